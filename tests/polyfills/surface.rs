//! The Rust polyfill's types, as their users meet them.

use std::fs;
use std::process::Command;

use limbwise_interp::{Value, Width};

use super::library::{Language, Library, succeed};

/// Runs a program that has the library as its module `polyfill`.
fn run(library: &Library, main: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("polyfill.rs"), &library.text).unwrap();
    fs::write(path("main.rs"), main).unwrap();
    let options = ["--edition=2024", "-Cdebug-assertions=on", "-Dwarnings", "-o"];
    succeed(Command::new("rustc").args(options).args([path("main"), path("main.rs")]));
    succeed(&mut Command::new(path("main")))
}

/// Compiles the library as a `no_std` crate, with every warning an error.
fn lint(tool: &str, library: &Library) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lib.rs");
    fs::write(&path, format!("#![no_std]\n#![forbid(unsafe_code)]\n{}", library.text)).unwrap();
    let options = ["--edition=2021", "--crate-type=lib", "--emit=metadata", "-Dwarnings"];
    succeed(Command::new(tool).args(options).arg("--out-dir").arg(folder.path()).arg(path));
}

#[test]
fn methods_and_operators_mean_what_std_s_do() {
    for limb_bits in [32, 64] {
        let library = Library::new(Language::Rust, "u16,i16,u128,i128", limb_bits);
        assert_eq!(run(&library, include_str!("rust/against_std.rs")), "355697\n");
    }
}

#[test]
fn widths_that_std_lacks_have_their_limits_and_layout() {
    let library = Library::with_ops(Language::Rust, "i1,u96,i255,u1024", &["add"]);
    let main = r#"mod polyfill;
        use polyfill::*;
        fn main() {
            println!("{} {} {:x} {} {} {}", I1::MIN, I1::MAX, U96::MAX, I255::MIN, I255::MAX, U1024::MAX);
            assert_eq!(I255::MAX + I255::ONE, I255::MIN);
            assert_eq!((size_of::<U96>(), size_of::<I255>()), (12, 32));
        }"#;
    let ones = |bits| Value::all_ones(Width::new(bits).unwrap()).to_unsigned_decimal();
    let min = Value::signed_min(Width::new(255).unwrap()).to_signed_decimal();
    let expected = format!("-1 0 {} {min} {} {}\n", "f".repeat(24), ones(254), ones(1024));
    assert_eq!(run(&library, main), expected);
}

#[test]
fn any_one_comparison_gives_the_order() {
    let main = "mod polyfill;
        use polyfill::I96;
        fn main() { print!(\"{:?}\", [I96::MIN, I96::ZERO, I96::MAX].map(|it| it.cmp(&I96::ZERO))) }";
    for op in ["lt", "le", "gt", "ge"] {
        let library = Library::with_ops(Language::Rust, "i96", &[op]);
        assert_eq!(run(&library, main), "[Less, Equal, Greater]", "{op}");
    }
}

#[test]
fn it_needs_neither_std_nor_64_bit_types() {
    let library = Library::new(Language::Rust, "u64,i64,u128,i128,u1024", 32);
    lint("rustc", &library);
    let code = library.text.lines().map(|line| line.split("//").next().unwrap());
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let wide = ["u64", "i64", "u128", "i128"];
    for word in words.filter(|word| !word.contains("_from_")) {
        // This finds a literal's suffix too.
        assert!(!wide.iter().any(|ty| word.ends_with(ty)), "{word}");
    }
}

#[test]
#[ignore = "needs clippy"]
fn clippy_finds_nothing() {
    lint("clippy-driver", &Library::new(Language::Rust, "u1,i1,u32,i32,i64,u96,u255,i256", 32));
    lint("clippy-driver", &Library::new(Language::Rust, "u8,i64,i96,u128", 64));
}

#[test]
fn each_op_compiles_alone() {
    let all = Library::new(Language::Rust, "u96,i96", 32);
    let names = all.functions.iter().map(|it| it.name().split_once('_').unwrap().1.to_owned());
    let ops = std::collections::BTreeSet::from_iter(names);
    assert!(ops.len() > 45);
    let module = |op: &String| {
        let library = Library::with_ops(Language::Rust, "u96,i96", &[op]);
        format!("pub mod only_{op} {{\n{}}}\n", library.text)
    };
    lint("rustc", &Library { text: ops.iter().map(module).collect(), ..all });
}
