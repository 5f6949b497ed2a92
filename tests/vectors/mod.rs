//! Other projects' test vectors, written out as cases for `limbwise test`.

mod hlsl;
mod kernels;
mod wasm;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs, thread};

use crate::common::{exits, folder, limbwise};
use serde_json::{Value, json};

/// 32-bit limbs through naga, the device's own 64-bit integers, and our own SPIR-V.
const LOWERINGS: [&str; 3] =
    ["limb=u32", "limb=u64,native=on", "limb=u32,native=off,emit=spirv,carry=native"];

/// What a suite became.
#[derive(Default)]
struct Suite {
    /// The name and the text of each case.
    cases: Vec<(String, String)>,
    /// How many assertions were left out for each reason.
    left_out: BTreeMap<&'static str, usize>,
}

impl Suite {
    fn leave_out(&mut self, reason: &'static str, count: usize) {
        *self.left_out.entry(reason).or_default() += count;
    }

    /// The numbers of passed and skipped lines. A failed line fails the test.
    fn test(&self, options: &str) -> Value {
        let files: Vec<_> = self.cases.iter().map(|(name, text)| (&**name, &**text)).collect();
        let folder = folder(&files);
        let report = exits(0, &mut limbwise(&folder, &format!("test . --json {options}"))).json();
        json!({ "passed": report["passed"], "skips": report["subjects"][0]["skips"] })
    }

    fn assert_on_lavapipe(&self, expected: &Value) {
        thread::scope(|scope| {
            for lowering in LOWERINGS {
                let options = format!("--on vulkan:llvmpipe --lowering {lowering}");
                scope.spawn(move || assert_eq!(self.test(&options), *expected, "{lowering}"));
            }
        });
    }
}

fn read(suite: &str, file: &str) -> String {
    let root = env::var_os("LIMBWISE_TEST_VECTORS").expect("LIMBWISE_TEST_VECTORS is not set");
    let path = PathBuf::from(root).join(suite).join(file);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

#[test]
#[ignore = "needs third-party vectors in $LIMBWISE_TEST_VECTORS"]
fn wasm_vectors_pass_on_the_interpreter() {
    let suite = wasm::suite();
    assert_eq!(suite.left_out, [(wasm::INVALID, 120), (wasm::MALFORMED, 4)].into());
    assert_eq!(suite.test(""), json!({ "passed": 912 + 34, "skips": {} }));
}

#[test]
#[ignore = "needs third-party vectors in $LIMBWISE_TEST_VECTORS, and Mesa's Vulkan drivers"]
fn exhaustive_wasm_vectors_pass_on_lavapipe() {
    let traps = json!({ "only the interpreter can check poison, unspecified and ub": 34 });
    wasm::suite().assert_on_lavapipe(&json!({ "passed": 912, "skips": traps }));
}

#[test]
#[ignore = "needs third-party vectors in $LIMBWISE_TEST_VECTORS"]
fn hlsl_vectors_pass_on_the_interpreter() {
    let suite = hlsl::suite();
    assert_eq!(suite.left_out, [(hlsl::PADDING, 8)].into());
    assert_eq!(suite.test(""), json!({ "passed": 120, "skips": {} }));
}

#[test]
#[ignore = "needs third-party vectors in $LIMBWISE_TEST_VECTORS, and Mesa's Vulkan drivers"]
fn hlsl_vectors_pass_on_lavapipe() {
    hlsl::suite().assert_on_lavapipe(&json!({ "passed": 120, "skips": {} }));
}
