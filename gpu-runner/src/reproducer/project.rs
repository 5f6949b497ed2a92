//! The Cargo project that shows a failure with wgpu alone.

use limbwise_fuzz::Identity;
use limbwise_lower::Shader;

use super::Buffers;
use crate::adapter::model;
use crate::instance::WGPU_VERSION;

pub(super) fn manifest() -> String {
    include_str!("Cargo.toml.template").replace("@WGPU@", WGPU_VERSION)
}

/// Text from outside enters the source only as string literals, which `{:?}` escapes.
pub(super) fn source(identity: &Identity, shader: &Shader, buffers: &Buffers) -> String {
    let limb = |limb: &u64| format!("{limb:#x}");
    let expected =
        |limb: &Option<u64>| limb.map_or("None".into(), |limb| format!("Some({limb:#x})"));
    let constants = [
        format!("BACKEND: &str = {:?}", identity.backend),
        format!("ADAPTER: &str = {:?}", model(identity)),
        format!("ELEMENT_BYTES: usize = {}", buffers.element_size),
        format!("INPUTS: &[&[u64]] = {}", table(&buffers.inputs, limb)),
        format!("EXPECTED: &[&[Option<u64>]] = {}", table(&buffers.expected, expected)),
        format!("SHADER: Shader = {}", shader_literal(shader)),
    ];
    let case = constants.map(|constant| format!("const {constant};\n")).concat();
    include_str!("main.rs.template").replacen("@CASE@", &case, 1)
}

fn shader_literal(shader: &Shader) -> String {
    match shader {
        Shader::Wgsl(text) => {
            let lines = text.split_inclusive('\n').map(|line| format!("{line:?}"));
            format!("Shader::Wgsl(concat!({}))", indented(lines))
        }
        Shader::Spirv(words) => {
            let lines = words.chunks(8).map(|words| list(words, |word| format!("{word:#010x}")));
            format!("Shader::Spirv(&[{}])", indented(lines))
        }
        _ => unreachable!("the shader's language is newer than this runner"),
    }
}

fn table<T>(rows: &[Vec<T>], literal: impl Fn(&T) -> String) -> String {
    format!("&[{}]", indented(rows.iter().map(|row| format!("&[{}]", list(row, &literal)))))
}

fn list<T>(items: &[T], literal: impl Fn(&T) -> String) -> String {
    items.iter().map(literal).collect::<Vec<_>>().join(", ")
}

fn indented(items: impl Iterator<Item = String>) -> String {
    items.fold("\n".to_owned(), |text, item| text + "    " + &item + ",\n")
}

#[test]
fn a_device_name_stays_inside_its_literal() {
    let identity = Identity::new("gl", "a\";\n@CASE@\\\u{202e}", "");
    let buffers = Buffers { element_size: 4, inputs: vec![vec![]], expected: vec![vec![None]] };
    let source = source(&identity, &Shader::Wgsl("// \"#\r\n".into()), &buffers);
    assert!(source.contains(r#"const ADAPTER: &str = "a\";\n@CASE@\\\u{202e}";"#), "{source}");
    assert!(source.contains(r##"    "// \"#\r\n","##), "{source}");
}
