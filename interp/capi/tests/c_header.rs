//! The checked-in header, and the example built against it.

use std::{env, fs, path::Path};

#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
    let bindings = builder.generate().unwrap();
    let path = folder.join("include/limbwise.h");
    if env::var_os("LIMBWISE_UPDATE_HEADER").is_some() {
        bindings.write_to_file(&path);
    }
    let mut generated = Vec::new();
    bindings.write(&mut generated);
    assert!(
        fs::read_to_string(path).unwrap().lines().eq(str::from_utf8(&generated).unwrap().lines()),
        "limbwise.h is out of date: run this test with LIMBWISE_UPDATE_HEADER=1"
    );
}

#[cfg(unix)]
#[test]
#[ignore = "needs a C and a C++ compiler"]
fn the_example_runs_as_c_and_as_cpp_with_each_library() {
    const PRINTED: &str = "\
llvm: i96 ub
wgsl: i96 0x00000000000000010000000000000005
small square: i128 0xfffffffffffffffe0000000000000001
big square: i128 poison
error: `operands[0].words` does not fit in i64
";
    use std::process::Command;

    for (compiler, language, standard) in [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")] {
        for kind in ["a", env::consts::DLL_EXTENSION] {
            // Cargo builds the libraries beside the test.
            let test = env::current_exe().unwrap();
            let library = test.with_file_name("liblimbwise_capi").with_extension(kind);
            let example =
                Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("oracle-{language}-{kind}"));
            let compiled = Command::new(compiler)
                .current_dir(env!("CARGO_MANIFEST_DIR"))
                .args([standard, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Iinclude"])
                .args(["-x", language, "examples/oracle.c", "-x", "none"])
                .arg(library)
                .args(["-lpthread", "-ldl", "-lm", "-o"])
                .arg(&example)
                .output()
                .expect(compiler);
            assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
            let run = Command::new(&example).output().unwrap();
            assert!(run.status.success(), "{example:?}: {run:?}");
            assert_eq!(String::from_utf8_lossy(&run.stdout), PRINTED, "{example:?}");
        }
    }
}
