//! `limbwise import`, and the commands that import on the fly.

use std::fs;
use std::process::Command;

use crate::common::{exits, folder, limbwise};
use limbwise_formats::{case_from_llvm, from_llvm};
use limbwise_fuzz::{check_refinement, generate_inputs};
use limbwise_interp::{Outcome, Program, Value};
use serde_json::json;

fn only(text: &str) -> Program {
    let [function] = <[_; 1]>::try_from(from_llvm(text).unwrap()).unwrap();
    function.program.unwrap()
}

#[track_caller]
fn assert_same(imported: &Program, expected: &str) {
    let expected: Program = expected.parse().unwrap();
    for (source, target) in [(imported, &expected), (&expected, imported)] {
        let refinement = check_refinement(source, target, 2048, 1).unwrap();
        assert!(refinement.counterexample.is_none() && refinement.compared > 0, "{imported}");
    }
}

fn eval(program: &Program, arguments: &[u64]) -> Vec<Option<u64>> {
    let values = program.parameter_widths().zip(arguments).map(|(w, n)| Value::from_u64(w, *n));
    let outcomes = program.eval(&values.collect::<Vec<_>>()).unwrap();
    outcomes.into_iter().map(|outcome| outcome.value()?.to_u64()).collect()
}

/// HLSL's `AddUint64` on `pairs` numbers, as a front end writes it without optimisation.
fn add_uint64(pairs: usize) -> String {
    let mask = |lanes: Vec<usize>| {
        let lanes: Vec<_> = lanes.iter().map(|lane| format!("i32 {lane}")).collect();
        format!("<{} x i32> <{}>", lanes.len(), lanes.join(", "))
    };
    let [low, high] = [0, 1].map(|half| mask((0..pairs).map(|pair| 2 * pair + half).collect()));
    let woven = mask((0..pairs).flat_map(|pair| [pair, pairs + pair]).collect());
    let (all, half) = (format!("<{} x i32>", 2 * pairs), format!("<{pairs} x i32>"));
    let sum = format!("{{ {half}, <{pairs} x i1> }}");
    format!(
        "define noundef {all} @add({all} noundef %a, {all} noundef %b) {{
         entry:
           %a.addr = alloca {all}, align 8
           %b.addr = alloca {all}, align 8
           store {all} %a, ptr %a.addr, align 8
           store {all} %b, ptr %b.addr, align 8
           %0 = load {all}, ptr %a.addr, align 8
           %1 = load {all}, ptr %b.addr, align 8
           %low.a = shufflevector {all} %0, {all} poison, {low}
           %high.a = shufflevector {all} %0, {all} poison, {high}
           %low.b = shufflevector {all} %1, {all} poison, {low}
           %high.b = shufflevector {all} %1, {all} poison, {high}
           %2 = call {sum} @llvm.uadd.with.overflow.v{pairs}i32({half} %low.a, {half} %low.b)
           %3 = extractvalue {sum} %2, 1
           %4 = extractvalue {sum} %2, 0
           %carry = zext <{pairs} x i1> %3 to {half}
           %high = add {half} %high.a, %high.b
           %carried = add {half} %high, %carry
           %r = shufflevector {half} %4, {half} %carried, {woven}
           ret {all} %r
         }}"
    )
}

#[test]
fn add_uint64_is_one_function_that_agrees_with_add_i64() {
    let add: Program =
        "define i64 @f(i64 %a, i64 %b) { %r = add i64 %a, %b ret i64 %r }".parse().unwrap();
    for pairs in [1, 2] {
        let program = only(&add_uint64(pairs));
        assert_eq!((program.parameters().len(), program.results().len()), (4 * pairs, 2 * pairs));
        let inputs = generate_inputs(&add, 1000, 1);
        for first in 0..inputs.rows() - 1 {
            let rows = first..first + pairs;
            let halves = |number: u64| [number & 0xffff_ffff, number >> 32];
            let column = |column| rows.clone().map(move |row| (row, column));
            let operands = column(0).chain(column(1)).map(|(r, c)| inputs.words(r, c)[0]);
            let sums = rows.clone().map(|row| eval(&add, &[0, 1].map(|c| inputs.words(row, c)[0])));
            let expected: Vec<_> = sums.flat_map(|sum| halves(sum[0].unwrap()).map(Some)).collect();
            assert_eq!(eval(&program, &Vec::from_iter(operands.flat_map(halves))), expected);
        }
    }
}

#[test]
fn lanes_move_as_llvm_moves_them() {
    let text = "define { i64, i8, i8 } @f(<3 x i8> %v, i8 %x, i2 %i) {
        %w = insertelement <3 x i8> %v, i8 %x, i2 %i
        %halves = bitcast <3 x i8> %w to <2 x i12>
        %whole = bitcast <2 x i12> %halves to i24
        %wide = zext i24 %whole to i64
        %picked = extractelement <3 x i8> %v, i2 %i
        %sum = call i8 @llvm.vector.reduce.add.v3i8(<3 x i8> %v)
        %a = insertvalue { i64, i8, i8 } poison, i64 %wide, 0
        %b = insertvalue { i64, i8, i8 } %a, i8 %picked, 1
        %c = insertvalue { i64, i8, i8 } %b, i8 %sum, 2
        ret { i64, i8, i8 } %c
    }";
    assert_eq!(eval(&only(text), &[1, 2, 4, 0xab, 1]), [Some(0x04_ab01), Some(2), Some(7)]);
    assert_eq!(eval(&only(text), &[1, 2, 4, 0xab, 3]), [None, None, Some(7)]);
    let top = "target datalayout = \"E-i64:64\"\ndefine i16 @f(<2 x i8> %v) {
        %r = bitcast <2 x i8> %v to i16\n ret i16 %r }";
    assert_eq!(eval(&only(top), &[1, 2]), [Some(0x0102)]);
}

#[test]
fn a_load_is_forwarded_only_where_one_store_certainly_reaches_it() {
    let is_forwarded = |between: &str, after: &str| {
        let text = format!(
            "declare void @g(ptr)\ndefine i32 @f(i32 %x, i1 %c, i64 %n) {{
               %p = alloca [8 x i8]\n store i32 %x, ptr %p\n br i1 %c, label %side, label %join
             side:\n {between}\n br label %join
             join:\n %v = load i32, ptr %p\n %r = add i32 %v, 1\n {after}
               br i1 %c, label %join, label %end
             end:\n ret i32 %r\n }}"
        );
        let function = from_llvm(&text).unwrap().remove(0);
        assert_eq!(function.program.unwrap().parameters().len(), 3 + function.inputs.len());
        function.inputs.is_empty()
    };
    let at = |offset| format!("%q = getelementptr i8, ptr %p, i64 {offset}\n store i8 0, ptr %q");
    assert!(is_forwarded("", "") && is_forwarded(&at("4"), ""));
    assert!(!is_forwarded("", "store i32 %r, ptr %p"), "around the loop");
    for between in [
        "store i32 7, ptr %p",
        "store i8 7, ptr %p",
        "store float 1.0, ptr %p",
        "store volatile i32 7, ptr %p",
        &at("3"),
        &at("%n"),
        "call void @g(ptr %p)",
        "store ptr %p, ptr null",
        "%q = select i1 %c, ptr %p, ptr null",
        "call void @llvm.lifetime.start.p0(ptr %p)",
        "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr null, i64 4, i1 false)",
    ] {
        assert!(!is_forwarded(between, ""), "{between}");
    }
}

#[test]
fn divisions_on_opposite_branches_stay_checkable() {
    let program = only(
        "define i8 @f(i8 %x, i8 %a, i8 %b) {
           %c = icmp ugt i8 %a, %b\n br i1 %c, label %up, label %down
         up:\n %d = sub nuw i8 %a, %b\n %q = udiv i8 %x, %d\n ret i8 %q
         down:\n %e = sub nuw i8 %b, %a\n %r = udiv i8 %x, %e\n ret i8 %r\n }",
    );
    let inputs = generate_inputs(&program, 64, 1);
    assert_eq!(inputs.rows(), 64);
    assert!(!program.eval(&inputs.row(0)).unwrap().contains(&Outcome::Ub));
}

const MIXED: &str = r#"
%node = type { %node*, [2 x i64] }
@g = global i32 0
declare i64 @other(i64)
define float @floats(float %x) {
  %r = fadd fast float %x, 1.0e+00
  ret float %r
}
define i96 @"../con"(%node* %n, i2048 %huge, <vscale x 2 x i64> %s) personality i8* bitcast (i32* @g to i8*) {
  %p = getelementptr inbounds %node, %node* %n, i64 0, i32 1, i64 1
  %a = atomicrmw add i64* %p, i64 1 seq_cst
    #dbg_value(i64 %a, !1, !DIExpression(), !2)
  %b = add i64 %a, ptrtoint (i32* @g to i64)
  %c = invoke i64 @other(i64 %b)
          to label %ok unwind label %bad
ok:
  %d = trunc i2048 %huge to i96
  %e = zext i64 %c to i96
  %f = mul i96 %d, %e
  switch i64 %c, label %done [
    i64 1, label %done
  ]
done:
  ret i96 %f
bad:
  %l = landingpad { i8*, i32 }
          cleanup
  resume { i8*, i32 } %l
}
define i128 @square(i128 %x) {
  %r = mul i128 %x, %x
  ret i128 %r
}
define i128 @again(i128 %y) {
  %s = mul i128 %y, %y
  ret i128 %s
}
"#;

#[test]
fn import_reports_deduplicates_and_overwrites_nothing() {
    let folder = folder(&[("m.ll", MIXED), ("cases/square.ll", "mine")]);
    for _ in 0..2 {
        let report = exits(0, &mut limbwise(&folder, "import m.ll --out cases --json")).json();
        let [floats, wild, square, again] = &report["functions"].as_array().unwrap()[..] else {
            panic!("{report}");
        };
        assert_eq!(floats["reason"], "it computes no integer");
        assert_eq!(wild["case"], "cases/___con.ll");
        assert_eq!(wild["widths"], json!([32, 64, 96, 2048]));
        let inputs = json!({
            "a call": 1, "a constant expression": 1,
            "an atomic operation": 1, "an integer wider than i1024": 1,
        });
        assert_eq!(wild["inputs"], inputs);
        assert_eq!(square["case"], "cases/square-2.ll");
        assert_eq!((&again["case"], &again["duplicate"]), (&square["case"], &json!(true)));
    }
    let mine = folder.path().join("cases/square.ll");
    assert_eq!(fs::read_to_string(&mine).unwrap(), "mine");
    fs::remove_file(mine).unwrap();
    let report = exits(0, &mut limbwise(&folder, "test cases --on sim --json")).json();
    assert!(report["passed"].as_u64().unwrap() > 48 && report["skipped"] == 0, "{report}");
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn import_says_what_an_adapter_emulates() {
    let folder = folder(&[("m.ll", MIXED)]);
    let report = exits(0, &mut limbwise(&folder, "import m.ll --json")).json();
    let mut emulated = report["functions"][1]["emulated"].as_object().unwrap().iter();
    let lavapipe = emulated.find(|(name, _)| name.starts_with("vulkan: llvmpipe")).unwrap();
    assert_eq!(*lavapipe.1, json!([96, 2048]));
}

#[test]
fn fuzz_and_test_import_on_the_fly() {
    let folder = folder(&[("m.ll", MIXED)]);
    let fuzzed = exits(0, &mut limbwise(&folder, "fuzz m.ll --on sim --programs 3"));
    assert!(fuzzed.stderr.contains("@floats of m.ll is left out"), "{}", fuzzed.stderr);
    exits(0, &mut limbwise(&folder, "test m.ll --on sim"));
    for command in ["test m.ll", "test m.ll --on interp"] {
        let printed = exits(2, &mut limbwise(&folder, command));
        assert!((printed.stdout + &printed.stderr).contains("check nothing on the interpreter"));
    }
}

#[test]
fn a_typo_is_an_error_and_never_an_input() {
    for (line, cause) in [
        ("%r = ad i8 %a, 1", "unknown instruction `ad`"),
        ("%r = add i8 %b, 1", "`%b` is not defined"),
        ("%r = add i8 %a, 256", "256"),
        ("%r = add i16 %a, 1", "`%a` is i8, not i16"),
        ("%r = call i8 @llvm.ctpopp.i8(i8 %a)", "not a supported integer intrinsic"),
        ("%r = call i8 @llvm.ctpop.i16(i8 %a)", "the intrinsic is `@llvm.ctpop.i8`"),
    ] {
        let text = format!("define i8 @typo(i8 %a) {{\n{line}\nret i8 %r\n}}\n{MIXED}");
        let error = case_from_llvm(&text).unwrap_err();
        assert!(error.line() == 2 && error.message().contains(cause), "{error}");
        let functions = from_llvm(&text).unwrap();
        assert!(functions[0].program.is_err() && functions[2].program.is_ok());
    }
}

#[test]
fn damaged_and_deep_modules_never_panic() {
    let text = format!("{MIXED}{}", add_uint64(2));
    let words: Vec<_> = text.split(' ').filter(|word| !word.is_empty()).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut damaged = words.clone();
        damaged[rng.usize(..words.len())] =
            if rng.bool() { "" } else { words[rng.usize(..words.len())] };
        let _ = case_from_llvm(&damaged.join(" "));
    }
    let deep = format!("{}i8{}", "{".repeat(50_000), "}".repeat(50_000));
    let text =
        format!("define i8 @f({deep} %x) {{\n %r = extractvalue {deep} %x, 0\n ret i8 1\n }}");
    assert_eq!(eval(&only(&text), &[]), [Some(1)]);
}

/// Compiles `source` to `out.ll`, checks its cases on the simulator, and gives its functions.
fn compiled(command: &str, source: (&str, &str)) -> limbwise_interp::Case {
    let folder = folder(&[source]);
    let mut words = command.split(' ');
    let mut compiler = Command::new(words.next().unwrap());
    exits(0, compiler.args(words).args([source.0, "-o", "out.ll"]).current_dir(&folder));
    exits(0, &mut limbwise(&folder, "test out.ll --on sim"));
    let text = fs::read_to_string(folder.path().join("out.ll")).unwrap();
    let (case, functions) = case_from_llvm(&text).unwrap();
    assert!(functions.iter().all(|function| function.program.is_ok()), "{functions:?}");
    case
}

#[test]
fn rustcs_optimised_u128_code_imports() {
    let source = "
        #[no_mangle] pub fn mix(a: u128, b: u128, out: &mut u128) { *out = a.wrapping_mul(b).rotate_left(7) }
        #[no_mangle] pub fn divide(a: u128, b: u128) -> u128 { a / b }
        #[no_mangle] pub fn total(all: &[u128]) -> Option<u128> {
            all.iter().try_fold(0_u128, |sum, x| sum.checked_add(*x))
        }";
    let case = compiled("rustc -O -g --crate-type=lib --emit=llvm-ir", ("k.rs", source));
    assert_eq!(case.programs().len(), 3);
    assert_same(
        case.program("mix").unwrap(),
        "define i128 @f(i128 %a, i128 %b) { %p = mul i128 %a, %b
           %r = call i128 @llvm.fshl(i128 %p, i128 %p, i128 7) ret i128 %r }",
    );
    assert_eq!(eval(case.program("divide").unwrap(), &[42, 5]), [Some(8), Some(0)]);
}

#[test]
#[ignore = "needs clang-22"]
fn clang_22s_bit_int_code_imports() {
    let source = "typedef unsigned _BitInt(200) wide;
        void scale(unsigned long a, unsigned long b, wide *out) {
            wide x = (wide)a << 130; wide y = x * b + a; *out = y / 7;
        }
        wide fused(wide a, wide b, wide c) { return a * b + c; }";
    for level in ["-O0", "-O2"] {
        let command = format!("clang-22 --target=x86_64-linux-gnu {level} -g -S -emit-llvm");
        let case = compiled(&command, ("k.c", source));
        let fused = case.program("fused").unwrap();
        assert!(fused.instructions().iter().any(|it| it.op().name() == "mul"), "{fused}");
        // In memory the type takes 256 bits.
        assert_same(
            case.program("scale").unwrap(),
            "define i256 @f(i64 %a, i64 %b) { %c = zext i64 %a to i200 %d = zext i64 %b to i200
               %x = shl i200 %c, 130 %p = mul i200 %x, %d %y = add i200 %p, %c
               %q = udiv i200 %y, 7 %r = zext i200 %q to i256 ret i256 %r }",
        );
    }
}
