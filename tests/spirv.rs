//! `.spv` files as programs, and `emit --as spirv-apint`.

use std::fs;

use crate::common::{exits, folder, limbwise};

const KERNELS: &str = "\
define i96 @bump(i96 %x) {
  %r = add i96 %x, 18446744073709551620
  ret i96 %r
}
define i13 @modulo(i13 %a, i13 %b) {
  %r = call i13 @limbwise.smod.i13(i13 %a, i13 %b)
  ret i13 %r
}
; run: @modulo(-7, 3) == 2
; run: @modulo(1, 0) == ub
";

fn with_module() -> tempfile::TempDir {
    let folder = folder(&[("k.ll", KERNELS)]);
    exits(0, &mut limbwise(&folder, "emit k.ll --as spirv-apint -o k.spv"));
    folder
}

#[test]
fn a_module_is_accepted_wherever_a_program_is() {
    let folder = with_module();
    let run = exits(0, &mut limbwise(&folder, "run k.spv @bump 1"));
    assert!(run.stdout.contains("0x10000000000000005"), "{}", run.stdout);
    exits(0, &mut limbwise(&folder, "check k.ll k.spv"));
    exits(0, &mut limbwise(&folder, "fuzz k.spv --on sim --programs 4"));
    let text = exits(0, &mut limbwise(&folder, "emit k.spv --as ll")).stdout;
    assert!(text.contains("%r = add i96 %x, u0x10000000000000004"), "{text}");
    assert!(exits(2, &mut limbwise(&folder, "test k.spv")).stderr.contains("no `; run:` line"));
}

#[test]
fn a_shader_is_refused_by_name_and_left_out_of_a_folder() {
    let folder = with_module();
    exits(0, &mut limbwise(&folder, "emit k.ll @bump --as spirv -o shader.spv"));
    let refusal = exits(2, &mut limbwise(&folder, "run shader.spv")).stderr;
    assert!(refusal.contains("shader.spv") && refusal.contains("not supported"), "{refusal}");
    fs::remove_file(folder.path().join("k.ll")).unwrap();
    let warnings = exits(0, &mut limbwise(&folder, "fuzz . --on sim --programs 4")).stderr;
    assert!(warnings.contains("left out") && warnings.contains("shader.spv"), "{warnings}");
}

#[test]
fn a_damaged_module_is_an_error_even_in_a_folder() {
    let folder = with_module();
    let path = folder.path().join("k.spv");
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() - 4]).unwrap();
    let error = exits(2, &mut limbwise(&folder, "fuzz . --on sim --programs 4")).stderr;
    assert!(error.contains("k.spv") && error.contains("malformed SPIR-V"), "{error}");
}

#[test]
fn expansion_leaves_only_what_llvm_has() {
    let folder = folder(&[("k.ll", KERNELS)]);
    exits(0, &mut limbwise(&folder, "emit k.ll --as ll --expand -o plain.ll"));
    let text = fs::read_to_string(folder.path().join("plain.ll")).unwrap();
    assert!(!text.contains("@limbwise.") && text.matches("; run:").count() == 1, "{text}");
    exits(0, &mut limbwise(&folder, "test plain.ll --on interp"));
    exits(0, &mut limbwise(&folder, "check k.ll plain.ll"));
    exits(2, &mut limbwise(&folder, "emit k.ll @bump --as wgsl --expand"));
}

#[test]
fn check_does_not_pass_over_a_function_that_it_cannot_read() {
    const OP_SMOD: [u8; 4] = [139, 0, 5, 0];
    const OP_FMOD: [u8; 4] = [141, 0, 5, 0];
    let folder = with_module();
    let mut bytes = fs::read(folder.path().join("k.spv")).unwrap();
    bytes.chunks_mut(4).find(|word| *word == OP_SMOD).unwrap().copy_from_slice(&OP_FMOD);
    fs::write(folder.path().join("part.spv"), bytes).unwrap();
    let printed = exits(2, &mut limbwise(&folder, "check part.spv k.spv"));
    assert!(printed.stdout.contains("@bump: no counterexample"), "{}", printed.stdout);
    assert!(printed.stderr.contains("@modulo could not be read"), "{}", printed.stderr);
    exits(0, &mut limbwise(&folder, "emit part.spv --as ll -o rest.ll"));
    exits(0, &mut limbwise(&folder, "check rest.ll part.spv"));
}
