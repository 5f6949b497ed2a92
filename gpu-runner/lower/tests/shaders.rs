//! The writers' output is accepted by the tools that drivers rely on.

use std::process::Command;

use crate::common::{AXIS_VALUES, generated, pick, single_op};
use limbwise_interp::{Op, Program, Width};
use limbwise_lower::{Error, Kernel, Language, Pins, Shader, lower, translate};
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Every op at a native, an odd and a many-limbed width, and `extra` generated programs.
fn kernels(pins: &str, extra: usize) -> Vec<Kernel> {
    let rng = &mut fastrand::Rng::with_seed(4);
    let mut programs: Vec<_> = (0..extra).map(|_| generated(rng)).collect();
    for width in [13, 64, 160].map(|bits| Width::new(bits).unwrap()) {
        programs.extend(Op::ALL.iter().filter_map(|op| single_op(*op, width, rng)));
    }
    programs.iter().filter_map(|program| lower(program, pick(pins, program, rng)).ok()).collect()
}

fn assert_naga_accepts(wgsl: &str) {
    let module = naga::front::wgsl::parse_str(wgsl);
    let module = module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let validated =
        Validator::new(ValidationFlags::all(), Capabilities::SHADER_INT64).validate(&module);
    validated.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
}

#[test]
fn naga_accepts_the_wgsl() {
    assert!(
        kernels("", 300).iter().map(|kernel| assert_naga_accepts(&kernel.wgsl())).count() > 450
    );
}

#[test]
fn exhaustive_naga_accepts_the_wgsl_under_many_pins() {
    let kernels =
        AXIS_VALUES.iter().step_by(5).flat_map(|pins| kernels(pins, 0)).chain(kernels("", 2000));
    assert!(kernels.map(|kernel| assert_naga_accepts(&kernel.wgsl())).count() > 3000);
}

#[test]
fn users_names_cannot_break_a_shader() {
    let program: Program = r#"define i96 @main(i96 %fn, i96 %"a\0Ab */ é", i96 %__) {
          %inputs = add i96 %fn, %"a\0Ab */ é"
          %1 = mul i96 %inputs, %__
          ret i96 %1
        }"#
    .parse()
    .unwrap();
    for shape in AXIS_VALUES.iter().filter(|pins| pins.starts_with("shape")) {
        assert_naga_accepts(
            &lower(&program, shape.parse::<Pins>().unwrap().or_default()).unwrap().wgsl(),
        );
    }
}

#[test]
#[ignore = "needs spirv-val"]
fn spirv_val_accepts_the_spirv() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let kernels = kernels("emit=spirv", 300);
    assert!(kernels.len() > 450);
    for kernel in kernels {
        let Shader::Spirv(words) = kernel.shader() else { panic!("emit=spirv gave WGSL") };
        std::fs::write(&file, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
            .unwrap();
        let output = Command::new("spirv-val")
            .args(["--target-env", "vulkan1.0"])
            .arg(file.path())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}\n{}",
            String::from_utf8_lossy(&output.stderr),
            kernel.wgsl()
        );
    }
}

#[test]
fn naga_writes_every_language_that_has_what_the_lowering_needs() {
    for (limb, has_glsl) in [("u32", true), ("u64", false)] {
        for kernel in kernels(&format!("emit=wgsl,limb={limb}"), 20) {
            let wgsl = kernel.wgsl();
            for language in [Language::Spirv, Language::Hlsl, Language::Msl, Language::Glsl] {
                match translate(&wgsl, language) {
                    Err(Error::Inexpressible(Language::Glsl, _)) if !has_glsl => {}
                    Ok(_) if has_glsl || language != Language::Glsl => {}
                    other => panic!("{language}: {:?}\n{wgsl}", other.map(drop)),
                }
            }
        }
    }
}

#[test]
fn nagas_refusal_and_its_panic_are_errors() {
    let shader = |body| {
        let buffer = "@group(0) @binding(1) var<storage, read_write> outputs: array<u64>;";
        format!("{buffer} @compute @workgroup_size(64) fn main() {{ outputs[0] = {body}; }}")
    };
    let refused = translate(&shader("nothing"), Language::Spirv);
    assert!(matches!(refused, Err(Error::NagaRefused(_))), "{refused:?}");
    let panicked = translate(&shader("countLeadingZeros(outputs[1])"), Language::Spirv);
    assert!(matches!(panicked, Err(Error::NagaPanicked(_))), "{panicked:?}");
}

#[test]
#[ignore = "needs glslangValidator"]
fn glslang_accepts_the_glsl_and_the_hlsl() {
    check_with_glslang(15);
}

#[test]
#[ignore = "needs glslangValidator"]
fn exhaustive_glslang_accepts_more_shaders() {
    check_with_glslang(3);
}

fn check_with_glslang(step: usize) {
    let folder = tempfile::tempdir().unwrap();
    let kernels = kernels("emit=wgsl,limb=u32", 20);
    let hlsl = ["-D", "-V", "-e", "main"];
    for (language, options) in [(Language::Glsl, &[][..]), (Language::Hlsl, &hlsl)] {
        let translated = |kernel: &Kernel| translate(&kernel.wgsl(), language).unwrap();
        let sources = kernels.iter().step_by(step).map(translated);
        let mut sources: Vec<_> = sources.map(|bytes| String::from_utf8(bytes).unwrap()).collect();
        // glslang lacks HLSL's cast of zero to an array, by which naga clears one.
        sources.retain(|source| !source.contains("])0"));
        assert!(sources.len() > 60 / step, "{language}");
        for source in sources {
            std::fs::write(folder.path().join("shader.comp"), &source).unwrap();
            let mut glslang = Command::new("glslangValidator");
            let output = glslang.args(options).arg("shader.comp").current_dir(&folder).output();
            let output = output.unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            assert!(output.status.success(), "{language}: {printed}\n{source}");
        }
    }
}

#[test]
fn each_shape_reads_well() {
    let program: Program = "define i65 @f(i65 %a, i65 %b) {
          %sum = add i65 %a, %b
          %half = lshr i65 %sum, 1
          ret i65 %half
        }"
    .parse()
    .unwrap();
    for shape in ["by-value", "by-pointer", "unrolled", "looped"] {
        let lowering = format!("shape={shape}").parse::<Pins>().unwrap().or_default();
        insta::assert_snapshot!(shape, lower(&program, lowering).unwrap().wgsl());
    }
}
