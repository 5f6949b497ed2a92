//! Runs the output of `limbwise polyfill` in every language, against the interpreter.
#![cfg(target_os = "linux")]

mod caller;
mod library;
mod surface;
mod target;

use library::Language::{self, Glsl, Hlsl, HlslAsCpp, Msl, Rust, Wgsl};
use library::Library;
use target::Target;

/// Each type, and how many functions it has.
const TYPES: [(&str, usize); 8] = [
    ("u64", 45),
    ("i64", 45),
    ("u96", 45),
    ("u128", 45),
    ("i128", 45),
    ("u255", 44),
    ("u256", 45),
    ("u1024", 45),
];

fn every_type(target: &Target, language: Language) {
    for (name, functions) in TYPES {
        target.assert_agrees(&Library::new(language, name, 32), functions);
    }
}

/// One function in every `step`.
fn on_limbs_of_64_bits(target: &Target, language: Language, step: usize) {
    let (target, language) = match language {
        Hlsl => (&Target::Host, HlslAsCpp),
        _ => (target, language),
    };
    let mut library = Library::new(language, "i96,u128", 64);
    library.functions = library.functions.into_iter().step_by(step).collect();
    target.assert_agrees(&library, 92 / step);
}

/// Several types in one file, and files of a few ops joined together.
fn combined_files(target: &Target, language: Language) {
    let mut combined = Library::new(language, "u32,i33,u96,i128", 32);
    combined.functions.retain(|function| function.name().contains("_from_"));
    target.assert_agrees(&combined, 20);

    let first = Library::with_ops(language, "u96", &["rem", "overflowing_mul", "rotate_left"]);
    let second = Library::with_ops(language, "i96", &["rem", "overflowing_mul", "extract_bits"]);
    target.assert_agrees(&first.followed_by(second), 6);
}

/// Swaps `<` and `<=`, which differ only on equal operands.
fn planted_bugs_are_caught(target: &Target, language: Language) {
    let mut library = Library::with_ops(language, "u96", &["add", "lt", "le", "shl"]);
    let swap = [("u96_lt(", "swapped("), ("u96_le(", "u96_lt("), ("swapped(", "u96_le(")];
    library.text = swap.iter().fold(library.text, |text, (from, to)| text.replace(from, to));
    let wrong = target.wrong_functions(&library);
    let names = Vec::from_iter(wrong.iter().map(|line| line.split(' ').next().unwrap()));
    assert_eq!(names, ["u96_lt", "u96_le"]);
}

/// What lavapipe, which is slow to compile wide types, has time for in every run.
fn options_on_lavapipe(language: Language) {
    let target = Target::lavapipe();
    on_limbs_of_64_bits(&target, language, 4);
    combined_files(&target, language);
    planted_bugs_are_caught(&target, language);
}

macro_rules! shader_language {
    ($name:ident, $language:ident) => {
        mod $name {
            use super::*;

            #[test]
            #[ignore = "needs glslang and SwiftShader, from Debian's chromium"]
            fn exhaustive_every_type_agrees_on_swiftshader() {
                let target = Target::swiftshader();
                every_type(&target, $language);
                planted_bugs_are_caught(&target, $language);
            }

            #[test]
            #[ignore = "needs g++, glslang and Mesa's Vulkan drivers"]
            fn every_option_agrees_on_lavapipe() {
                options_on_lavapipe($language);
            }

            #[test]
            #[ignore = "needs glslang and Mesa's Vulkan drivers"]
            fn exhaustive_every_function_of_one_type_agrees_on_lavapipe() {
                Target::lavapipe().assert_agrees(&Library::new($language, "u128", 32), 45);
                on_limbs_of_64_bits(&Target::lavapipe(), $language, 1);
            }

            #[test]
            #[ignore = "needs glslang, Mesa's Vulkan drivers and over a minute"]
            fn benchmark_every_type_agrees_on_lavapipe() {
                every_type(&Target::lavapipe(), $language);
            }
        }
    };
}

shader_language!(wgsl, Wgsl);
shader_language!(glsl, Glsl);
shader_language!(hlsl, Hlsl);

#[test]
#[ignore = "needs glslang and Mesa's Vulkan drivers"]
fn hlsl_agrees_with_add_uint64() {
    let definition = "#define LIMBWISE_ADD_UINT64
        uint2 AddUint64(uint2 a, uint2 b) { return a + b + uint2(0u, uint(a.x + b.x < a.x)); }\n";
    let mut library = Library::with_ops(Hlsl, "u128", &["add", "mul", "carrying_add"]);
    assert!(library.text.contains("AddUint64("));
    library.text.insert_str(0, definition);
    Target::lavapipe().assert_agrees(&library, 3);
}

#[test]
#[ignore = "needs Mesa's EGL drivers and over a minute"]
fn benchmark_wgsl_agrees_on_llvmpipe_gl() {
    every_type(&Target::llvmpipe_gl(), Wgsl);
}

fn agrees_on_the_host(language: Language) {
    on_limbs_of_64_bits(&Target::Host, language, 1);
    combined_files(&Target::Host, language);
    planted_bugs_are_caught(&Target::Host, language);
}

#[test]
#[ignore = "needs g++"]
fn msl_agrees_as_cpp() {
    agrees_on_the_host(Msl);
}

#[test]
fn rust_agrees() {
    agrees_on_the_host(Rust);
    Target::Host.assert_agrees(&Library::new(Rust, "u255", 32), 44);
}

#[test]
#[ignore = "needs g++"]
fn exhaustive_every_type_agrees_in_msl_and_rust() {
    every_type(&Target::Host, Msl);
    every_type(&Target::Host, Rust);
}
