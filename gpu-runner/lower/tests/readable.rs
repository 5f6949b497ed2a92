//! The text of polyfills, and of users' functions as readable shaders.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use crate::common::{generated, single_op};
use limbwise_fuzz::generate_inputs;
use limbwise_interp::{Op, Program, Width};
use limbwise_lower::polyfill::{Lang, Polyfill, shader};
use limbwise_lower::{Lowering, Pins, lower};
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Every op on the language's own types and on structs, and generated programs, on either limb.
fn programs() -> Vec<(Program, Lowering)> {
    let rng = &mut fastrand::Rng::with_seed(6);
    let mut programs = Vec::from_iter((0..120).map(|_| generated(rng)));
    for width in [1, 13, 40, 160].map(|bits| Width::new(bits).unwrap()) {
        programs.extend(Op::ALL.iter().filter_map(|op| single_op(*op, width, rng)));
    }
    let limbs = ["limb=u32", "limb=u64"].map(|pins| pins.parse::<Pins>().unwrap().or_default());
    programs.into_iter().map(|program| (program, limbs[rng.usize(..2)])).collect()
}

fn assert_naga_accepts(wgsl: &str) {
    let module = naga::front::wgsl::parse_str(wgsl);
    let module = module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::SHADER_INT64);
    validator.validate(&module).unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
}

fn assert_succeeds(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    let printed =
        || String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {}", printed());
    output.stdout
}

#[test]
fn each_language_reads_well() {
    let polyfill =
        Polyfill::new(&["u70".parse().unwrap()]).only(&["mul", "leading_zeros"]).unwrap();
    for lang in [Lang::Wgsl, Lang::Glsl, Lang::Hlsl, Lang::Msl, Lang::Rust] {
        let source = polyfill.source(lang);
        // The header has the version, and Rust's traits have tests of their own.
        let (_, code) = source.split_once("\n\n").unwrap();
        insta::assert_snapshot!(lang.to_string(), code.split("\nimpl U70").next().unwrap());
    }
}

#[test]
fn a_users_function_reads_well() {
    let program: Program = "define i1 @is_above(i96 %a, i32 %step) {
          %wide = zext i32 %step to i96
          %sum = add i96 %a, %wide
          %above = icmp ugt i96 %sum, 1000
          ret i1 %above
        }"
    .parse()
    .unwrap();
    let source = shader(&program, Lang::Wgsl, Lowering::default());
    insta::assert_snapshot!("function", source.split_once("\n\n").unwrap().1);
}

#[test]
fn naga_accepts_polyfills_of_any_width_together() {
    let types =
        ["u1", "i1", "i7", "u32", "i32", "i33", "u64", "i1023"].map(|it| it.parse().unwrap());
    assert_naga_accepts(&Polyfill::new(&types).source(Lang::Wgsl));
    assert_naga_accepts(&Polyfill::new(&types).with_u64_limbs().source(Lang::Wgsl));
    assert_naga_accepts(&types.map(|ty| Polyfill::new(&[ty]).source(Lang::Wgsl)).concat());
}

#[test]
fn naga_accepts_users_functions_whatever_their_names() {
    let hostile = r#"define i96 @main(i96 %fn, i96 %"a\0Ab */ é", i96 %__, i96 %i, i96 %"i.") {
          %inputs = add i96 %fn, %"a\0Ab */ é"
          %1 = mul i96 %inputs, %i
          ret i96 %1
        }"#;
    for (program, lowering) in
        programs().into_iter().chain([(hostile.parse().unwrap(), Lowering::default())])
    {
        assert_naga_accepts(&shader(&program, Lang::Wgsl, lowering));
    }
}

#[test]
fn a_function_may_have_more_parameters_than_wgsl_allows() {
    let parameters = Vec::from_iter((0..256).map(|at| format!("i40 %p{at}"))).join(", ");
    let text = format!("define i40 @f({parameters}) {{\n%r = add i40 %p0, %p255\nret i40 %r\n}}");
    let wgsl = shader(&text.parse().unwrap(), Lang::Wgsl, Lowering::default());
    let module = naga::front::wgsl::parse_str(&wgsl).unwrap();
    assert!(module.functions.iter().all(|(_, function)| function.arguments.len() <= 255));
    assert_naga_accepts(&wgsl);
}

#[test]
fn libraries_avoid_what_their_compilers_lack() {
    let source = |lang| Polyfill::new(&["u256".parse().unwrap()]).source(lang);
    assert!(source(Lang::Glsl).contains("precision highp int;"));
    let rust = source(Lang::Rust);
    assert!(rust.contains("impl PartialEq for U256") && rust.contains("fn lt(&self"));
    for line in source(Lang::Hlsl).lines() {
        let stored = line.split_once("] = ").and_then(|(place, _)| place.split_once(".limbs["));
        assert!(stored.is_none_or(|(_, index)| index.parse::<u32>().is_ok()), "FXC refuses {line}");
    }
    let wgsl = source(Lang::Wgsl);
    assert!(!wgsl.contains("moved_") && !wgsl.contains("crossing_"), "{wgsl}");
}

#[test]
#[ignore = "needs Dawn's tint"]
fn tint_accepts_what_the_writers_and_polyfills_give() {
    let folder = tempfile::tempdir().unwrap();
    let types = ["u1", "i33", "u128", "i1023"].map(|it| it.parse().unwrap());
    let rng = &mut fastrand::Rng::with_seed(1);
    let shaders = programs().into_iter().step_by(3).flat_map(|(program, _)| {
        let kernel = lower(&program, crate::common::pick("limb=u32,emit=wgsl", &program, rng));
        [shader(&program, Lang::Wgsl, Lowering::default()), kernel.unwrap().wgsl()]
    });
    for wgsl in shaders.chain([Polyfill::new(&types).source(Lang::Wgsl)]) {
        fs::write(folder.path().join("a.wgsl"), wgsl).unwrap();
        assert_succeeds(
            Command::new("tint").args(["--format", "wgsl", "a.wgsl"]).current_dir(&folder),
        );
    }
}

#[test]
fn an_unknown_op_is_refused_with_the_known_ones() {
    let refusal = Polyfill::new(&["u128".parse().unwrap()]).only(&["abs"]).unwrap_err().to_string();
    assert!(refusal.contains("`abs`") && refusal.contains("add, and"), "{refusal}");
}

#[test]
#[ignore = "needs glslangValidator"]
fn glslang_accepts_users_functions() {
    assert_glslang_accepts(50);
}

#[test]
#[ignore = "needs glslangValidator"]
fn exhaustive_glslang_accepts_more_users_functions() {
    assert_glslang_accepts(14);
}

fn assert_glslang_accepts(step: usize) {
    let folder = tempfile::tempdir().unwrap();
    for (program, lowering) in programs().into_iter().step_by(step) {
        // glslang's HLSL has no 64-bit literals.
        let hlsl = (Lang::Hlsl, Lowering::default(), &["-D", "-V", "-Od", "-e", "main"][..]);
        for (lang, lowering, options) in [(Lang::Glsl, lowering, &[][..]), hlsl] {
            fs::write(folder.path().join("shader.comp"), shader(&program, lang, lowering)).unwrap();
            let mut glslang = Command::new("glslangValidator");
            assert_succeeds(glslang.args(options).arg("shader.comp").current_dir(&folder));
        }
    }
}

const METAL_AS_CPP: &str = "
#include <stdio.h>
typedef unsigned uint;
typedef unsigned long ulong;
struct uint3 { uint x; };
#define constant const
#define device
#define kernel
namespace metal {
template <typename T> T min(T a, T b) { return b < a ? b : a; }
template <typename T> T max(T a, T b) { return a < b ? b : a; }
uint mulhi(uint a, uint b) { return ulong(a) * b >> 32; }
ulong mulhi(ulong a, ulong b) { return (unsigned __int128)a * b >> 64; }
uint clz(uint a) { return a ? __builtin_clz(a) : 32; }
uint ctz(uint a) { return a ? __builtin_ctz(a) : 32; }
uint popcount(uint a) { return __builtin_popcount(a); }
uint reverse_bits(uint a) { uint r = 0; for (int i = 0; i < 32; i++) r = r << 1 | (a >> i & 1); return r; }
}
template <typename T> void run(void entry(const T*, T*, uint3), uint rows, uint from, uint to) {
    static T inputs[1 << 16], outputs[1 << 16];
    fread(inputs, 1, from, stdin);
    for (uint row = 0; row < rows; row++) entry(inputs, outputs, {row});
    fwrite(outputs, 1, to, stdout);
}
";

/// It also shows that the entry point has a kernel's buffers.
#[test]
#[ignore = "needs g++"]
fn users_functions_in_msl_agree_as_cpp() {
    const ROWS: usize = 64;
    let (mut source, mut calls, mut buffers) = (METAL_AS_CPP.to_owned(), String::new(), Vec::new());
    let mut runs = Vec::new();
    for (number, (program, lowering)) in programs().into_iter().enumerate() {
        let Ok(kernel) = lower(&program, lowering) else { continue };
        let inputs = generate_inputs(&program, ROWS, 6);
        let (packed, rows) = (kernel.pack(&inputs), inputs.rows());
        let msl = shader(&program, Lang::Msl, lowering).replace("#include <metal_stdlib>", "");
        writeln!(source, "namespace p{number} {{\n{msl}}}").unwrap();
        let sizes = (packed.len(), kernel.prefill(rows).len());
        writeln!(calls, "run(p{number}::main_, {rows}, {}, {});", sizes.0, sizes.1).unwrap();
        buffers.extend(packed);
        runs.push((program, kernel, inputs, sizes.1));
    }
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("all.cpp"), format!("{source}int main() {{\n{calls}}}\n")).unwrap();
    fs::write(path("inputs"), buffers).unwrap();
    assert_succeeds(
        Command::new("g++").args(["-w", "-ftrapv", "all.cpp", "-o", "all"]).current_dir(&folder),
    );
    let outputs =
        assert_succeeds(Command::new(path("all")).stdin(fs::File::open(path("inputs")).unwrap()));

    let (mut rest, mut compared) = (&outputs[..], 0);
    for (program, kernel, inputs, size) in runs {
        let actual = kernel.unpack(rest.split_off(..size).unwrap(), inputs.rows());
        let expected = program.eval_batch(&inputs).unwrap();
        for (row, column) in
            (0..inputs.rows()).flat_map(|row| (0..expected.columns()).map(move |it| (row, it)))
        {
            let Some(wanted) = expected.get(row, column).value() else { continue };
            let got = (actual.values().get(row, column), actual.garbled(row, column));
            assert_eq!(
                got,
                (wanted, None),
                "{program}{}\n{:?}",
                kernel.lowering(),
                inputs.row(row)
            );
            compared += 1;
        }
    }
    assert!(compared > 15_000, "{compared}");
}
