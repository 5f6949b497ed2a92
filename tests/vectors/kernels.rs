//! A kernel from Metal.jl, and tests of LLVM's own, through the importer.

use std::fs;

use limbwise_formats::from_llvm;
use limbwise_interp::{Batch, Op, Outcome, Program, Value};

use super::read;
use crate::common::{exits, folder, limbwise};

const LLVM_FILES: [&str; 7] = [
    "SPV_ALTERA_arbitrary_precision_integers.ll",
    "UAddc.ll",
    "apint-constant.ll",
    "bitcount.ll",
    "funnel-shift.ll",
    "i128-addsub.ll",
    "saturating-shl.ll",
];

fn broadcast() -> tempfile::TempDir {
    folder(&[("k.ll", &read("metal-jl", "int128-broadcast.ll"))])
}

fn assert_broadcast_agrees(on: &str, environment: &[(&str, &str)]) {
    let folder = broadcast();
    let mut command = limbwise(&folder, &format!("test k.ll --json --on {on}"));
    let report = exits(0, command.envs(environment.iter().copied())).json();
    assert!(report["passed"].as_u64().unwrap() > 200 && report["skipped"] == 0, "{report}");
}

#[test]
#[ignore = "needs third-party vectors in $LIMBWISE_TEST_VECTORS"]
fn julias_vectors_import_and_need_no_128_bit_type_in_msl() {
    let folder = broadcast();
    let report = exits(0, &mut limbwise(&folder, "import k.ll --out cases --json")).json();
    let function = &report["functions"][0];
    assert_eq!(function["widths"], serde_json::json!([1, 8, 32, 64, 128]));
    let case = fs::read_to_string(folder.path().join(function["case"].as_str().unwrap())).unwrap();
    let program: Program = case.parse().unwrap();
    let wide = program.instructions().iter().filter(|it| it.width().bits() == 128);
    assert_eq!(Vec::from_iter(wide.map(|it| it.op())), [Op::Mul]);

    let msl = exits(0, &mut limbwise(&folder, "emit k.ll --as msl")).stdout;
    assert!(msl.contains("metal_stdlib"), "{msl}");
    let mut words = msl.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    assert!(!words.any(|word| word.trim_start_matches(['_', 'u']).starts_with("int128")), "{msl}");
    assert!(!msl.contains("_BitInt"), "{msl}");
}

#[test]
#[ignore = "needs third-party vectors in $LIMBWISE_TEST_VECTORS, and Mesa's Vulkan drivers"]
fn julias_vectors_agree_on_lavapipe() {
    assert_broadcast_agrees("vulkan:llvmpipe", &[]);
}

#[test]
#[ignore = "needs third-party vectors in $LIMBWISE_TEST_VECTORS, and Chromium's SwiftShader"]
fn julias_vectors_agree_on_swiftshader() {
    let driver = ("VK_ICD_FILENAMES", "/usr/lib/chromium/vk_swiftshader_icd.json");
    assert_broadcast_agrees("vulkan:SwiftShader", &[driver]);
}

/// Whether LLVM's constant is our outcome. If not, it must be one that our outcome allows.
fn is_equal(program: &Program, constant: &str) -> bool {
    let no_arguments = Batch::of_row(&[]);
    let outcomes = program.eval_batch(&no_arguments).unwrap();
    let (ours, name) = (outcomes.get(0, 0), program.name());
    let theirs = match constant {
        "poison" => Outcome::Poison,
        "undef" => Outcome::Unspecified,
        _ => Outcome::Value(Value::parse(program.width(program.results()[0]), constant).unwrap()),
    };
    let choosing = |fill| program.eval_batch_choosing(&no_arguments, fill).unwrap().get(0, 0);
    let is_allowed = outcomes.may_be_poison(0, 0)
        || ours == Outcome::Unspecified && [0, u64::MAX].map(choosing).contains(&theirs);
    assert!(ours == theirs || is_allowed, "@{name}: LLVM gives {theirs}, and we give {ours}");
    ours == theirs
}

#[test]
#[ignore = "needs third-party vectors in $LIMBWISE_TEST_VECTORS"]
fn llvms_vectors_import_and_their_constants_equal_or_refine_ours() {
    let (mut imported, mut equal, mut refined) = (0, 0, 0);
    for file in LLVM_FILES {
        let text = read("llvm-project", file);
        let (functions, texts) = (from_llvm(&text).unwrap(), text.split("\ndefine ").skip(1));
        assert_eq!(functions.len(), texts.clone().count(), "{file}");
        for (function, text) in functions.into_iter().zip(texts) {
            let program = function.program.unwrap_or_else(|why| panic!("{}: {why}", function.name));
            imported += 1;
            for line in text.lines().filter(|line| line.starts_with("; CHECK")) {
                match line.split_whitespace().collect::<Vec<_>>()[2..] {
                    ["ret", _, constant] if constant.starts_with("[[") => {}
                    ["ret", _, constant] if is_equal(&program, constant) => equal += 1,
                    ["ret", _, _] => refined += 1,
                    _ => {}
                }
            }
        }
    }
    assert_eq!((imported, equal, refined), (69, 27, 13));
}
