//! `--on polyfill:FILE`: a user's own WGSL functions against their definitions.

use crate::common::{Printed, exits, folder, junit, limbwise, names};
use limbwise_gpu::PolyfillFile;
use limbwise_interp::{Program, Value};
use serde_json::json;

const U128: &str = include_str!("their_polyfill/u128.wgsl");
const SHAPES: &str = include_str!("their_polyfill/shapes.wgsl");
const LIMBS_13: &str = include_str!("../gpu-runner/examples/limbs13.wgsl");
const ON: &str = "--on polyfill:p.wgsl --on vulkan";

fn changed(text: &str, from: &str, to: &str) -> String {
    assert_eq!(text.matches(from).count(), 1, "{from}");
    text.replace(from, to)
}

fn with_two_bugs() -> String {
    changed(&changed(U128, " || r.words[i] < partial", ""), "count >= 64u", "count > 64u")
}

#[track_caller]
fn fuzz(status: i32, text: &str, options: &str) -> Printed {
    let folder = folder(&[("p.wgsl", text)]);
    exits(status, &mut limbwise(&folder, &format!("fuzz {ON} --seed 1 {options}")))
}

#[test]
fn a_file_that_cannot_be_tested_is_an_error_that_says_why() {
    let add = |ty: &str| format!("\nfn u64_add(a: {ty}, b: {ty}) -> {ty} {{ return a; }}");
    let unnamed_order = "struct R { a: vec2u, b: vec2u }
        fn u64_div_rem(a: vec2u, b: vec2u) -> R { return R(a, b); }";
    let uniform = "@group(0) @binding(0) var<uniform> p: vec2u;
        fn u64_not(a: vec2u) -> vec2u { return p; }";
    for (text, words) in [
        ("", "nothing to test"),
        ("fn add64(a: u32) {}", "add64 (is it u64_add?)"),
        ("\u{feff}// a\r\n// b\r\nfn u64_add( {", "p.wgsl:3:13"),
        ("\nfn u64_not(a: vec2u) -> vec2u { return a << a.x; }", "p.wgsl:2:"),
        (&add("array<u32, 5>"), "p.wgsl:2: u64_add: its parameter `a` is not `array<u32, 2>`"),
        (&add("vec2f"), "it must be `fn u64_add(a: U64, b: U64) -> U64`"),
        ("fn u64_eq(a: vec2u, b: vec2u) -> u32 { return 0u; }", "its result is not `bool`"),
        ("fn u64_not() {}", "the number of its parameters is 0"),
        (unnamed_order, "no field `quotient`"),
        (uniform, "it uses `p`"),
        ("enable f16; fn f(a: f16) {}", "needs an optional feature"),
    ] {
        let error = fuzz(2, text, "").stderr;
        assert!(error.contains(words), "{words}: {error}");
    }
}

#[test]
fn what_a_tested_function_calls_is_no_near_miss() {
    let text = "fn u32_limb_flip(a: u32) -> u32 { return ~a; }
        fn flip(a: ptr<function, u32>) { *a = u32_limb_flip(*a); }
        fn u32_not(a: u32) -> u32 { var r = a; loop { if true { flip(&r); } break; } return r; }
        fn u32_plus(a: u32, b: u32) -> u32 { return a + b; }
        fn helper() {}
        fn unused() { helper(); _ = u32_plus(1u, 2u); }";
    assert_eq!(PolyfillFile::parse("p", text).unwrap().near_misses(), ["u32_plus", "unused"]);

    let ours = exits(0, &mut limbwise(".", "polyfill --type i128 --lang wgsl")).stdout;
    assert_eq!(PolyfillFile::parse("p", &ours).unwrap().near_misses(), [""; 0]);
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    for (options, words) in [("--ops add", "do not apply"), ("--on sim", "only name the adapters")]
    {
        assert!(fuzz(2, U128, options).stderr.contains(words), "{options}");
    }
    let error = exits(2, &mut limbwise(".", "fuzz --on sim --edge-rules")).stderr;
    assert!(error.contains("needs --on polyfill"), "{error}");
}

#[test]
fn a_plain_program_is_the_definition_less_exactly_the_edge_cases() {
    let text = "struct D { quotient: u32, remainder: u32 }
        fn T_div(a: u32, b: u32) -> u32 { return a; }
        fn T_rem(a: u32, b: u32) -> u32 { return a; }
        fn T_mod(a: u32, b: u32) -> u32 { return a; }
        fn T_div_rem(a: u32, b: u32) -> D { return D(); }
        fn T_shl(a: u32, n: u32) -> u32 { return a; }
        fn T_shr(a: u32, n: u32) -> u32 { return a; }
        fn T_rotate_left(a: u32, n: u32) -> u32 { return a; }
        fn T_rotate_right(a: u32, n: u32) -> u32 { return a; }
        fn T_extract_bits(a: u32, o: u32, n: u32) -> u32 { return a; }
        fn T_insert_bits(a: u32, b: u32, o: u32, n: u32) -> u32 { return a; }";
    let rows = |program: &Program| {
        program.parameter_widths().fold(vec![Vec::new()], |rows: Vec<Vec<u64>>, width| {
            let numbers = 0..if width.bits() == 3 { 8 } else { 10 };
            numbers.flat_map(|n| rows.iter().map(move |row| [&row[..], &[n]].concat())).collect()
        })
    };
    for ty in ["u3", "i3"] {
        let file = PolyfillFile::parse("p", &text.replace('T', ty)).unwrap();
        assert_eq!(file.edge_programs().len(), if ty == "i3" { 10 } else { 9 });
        for (plain, total) in file.programs().iter().zip(file.edge_programs()) {
            for row in rows(plain) {
                let is_open = match (&plain.name()[3..], &row[..]) {
                    ("div" | "rem" | "mod" | "div_rem", _) => {
                        row[1] == 0 || (ty == "i3" && row == [4, 7])
                    }
                    ("extract_bits" | "insert_bits", [.., offset, count]) => offset + count > 3,
                    _ => row[1] >= 3,
                };
                let values =
                    plain.parameter_widths().zip(&row).map(|(w, n)| Value::from_u64(w, *n));
                let values: Vec<_> = values.collect();
                let outcomes = plain.eval(&values).unwrap();
                assert_eq!(outcomes[0].value().is_none(), is_open, "{} {row:?}", plain.name());
                assert!(is_open || outcomes == total.eval(&values).unwrap(), "{plain} {row:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn open_edge_cases_fail_only_on_request() {
    let report = fuzz(0, U128, "--json --programs 8").json();
    assert_eq!(report["subjects"][0]["functions"]["passed"].as_array().unwrap().len(), 6);
    let report = fuzz(1, U128, "--json --edge-rules --programs 8").json();
    assert_eq!(report["subjects"][0]["functions"]["failed"], json!(["u128_rem", "u128_shl"]));
    assert!(report["findings"][0]["evidence"].to_string().contains("edge rules"), "{report}");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_lost_carry_and_a_wrong_shift_at_64_are_found_once_and_replay() {
    let folder = folder(&[("p.wgsl", &with_two_bugs()), ("fixed.wgsl", U128)]);
    let run = |status, line: &str| exits(status, &mut limbwise(&folder, line));
    let text = run(1, &format!("fuzz {ON} --seed 1 --programs 12")).stdout;
    for words in ["mismatch in u128_add", "p.wgsl:6: fn u128_add", "(0x1, 0x40)", "2 new findings"]
    {
        assert!(text.contains(words), "{words}: {text}");
    }
    let inputs = ["(0x1, 0xffffffffffffffff)", "(0xffffffffffffffff, 0x1)"];
    assert!(inputs.iter().any(|input| text.contains(input)), "{text}");
    assert!(!text.contains("fault: driver"), "{text}");

    assert!(run(1, &format!("test findings {ON}")).stdout.contains("0 passed, 2 failed"));
    assert!(
        run(0, "test findings --on polyfill:fixed.wgsl --on vulkan").stdout.contains("2 passed")
    );
    let case = text.lines().find_map(|line| line.trim().strip_prefix("folder: ")).unwrap();
    let again = run(1, &format!("reduce {case}/case.ll {ON} --out again --json")).json();
    assert_eq!(again["findings"][0]["function"], "u128_add");

    run(0, &format!("sweep {ON} --known findings --shard 1/3 --junit j.xml"));
    assert_eq!(names(&junit(&folder, "j.xml")), ["polyfill u128_add", "polyfill u128_rem"]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn nothing_passes_without_being_tested() {
    assert!(fuzz(2, U128, "--programs 1").stdout.contains("5 functions NOT CHECKED"));
    let other =
        "define i128 @u128_add(i128 %a, i128 %b) {\n ret i128 %a\n}\n; run: @u128_add(1, 2) == 1";
    let folder = folder(&[("p.wgsl", U128), ("other.ll", other)]);
    let text = exits(2, &mut limbwise(&folder, &format!("test other.ll {ON}"))).stdout;
    assert!(text.contains("is not what u128_add must give"), "{text}");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn types_and_files_are_taken_as_people_write_them() {
    let run = fuzz(0, &format!("\u{feff}{}", SHAPES.replace('\n', "\r\n")), "--programs 7");
    assert!(run.stdout.contains("7 functions passed"), "{}", run.stdout);
    assert!(run.stderr.contains("xorU64 (is it u64_xor?)"), "{}", run.stderr);
    let spare_bits = changed(&changed(SHAPES, "0xfffffffflu", "~0lu"), "0xffu", "0x1ffu");
    let report = fuzz(1, &spare_bits, "--programs 7 --json").json();
    assert_eq!(report["subjects"][0]["functions"]["failed"], json!(["u40_not", "u96_not"]));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_example_on_13_bit_limbs_passes() {
    assert!(fuzz(0, LIMBS_13, "--programs 4").stdout.contains("4 functions passed"));
}

#[test]
#[ignore = "needs Mesa 22's lavapipe"]
fn a_loop_that_mesa_22_cuts_short_is_no_finding() {
    let slow = "fn u32_not(a: u32) -> u32 {
        var r = a;
        for (var i = 0u; i < 70000u + (a & 1u); i++) { r = select(a, ~a, i > 69000u); }
        return r;
    }";
    assert!(fuzz(2, slow, "--programs 1").stdout.contains("loop passes that this adapter allows"));
}

#[test]
#[ignore = "needs Mesa's llvmpipe for GL, and SwiftShader"]
fn the_code_is_blamed_when_swiftshader_agrees_with_mesa() {
    let folder = folder(&[("p.wgsl", &with_two_bugs())]);
    let mut command = limbwise(&folder, "fuzz --on polyfill:p.wgsl --seed 1 --programs 1 --json");
    command.env("VK_ICD_FILENAMES", "/usr/lib/chromium/vk_swiftshader_icd.json");
    let report = exits(1, &mut command).json();
    assert_eq!(report["subjects"].as_array().unwrap().len(), 2);
    assert_eq!(report["findings"].as_array().unwrap().len(), 1);
    assert_eq!(report["findings"][0]["layer"], "polyfill");
}
