//! A finding's files show its failure without Limbwise.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::common::{Example, LAVAPIPE, gpu};
use limbwise_fuzz::Subject;
use tempfile::TempDir;

fn save(selector: &str, example: &Example) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in gpu(selector).attachments(example.job()) {
        let path = folder.path().join(file.path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, file.contents).unwrap();
    }
    folder
}

fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Cargo would build wgpu again for minutes, so it only resolves the manifest, and the source is
/// compiled against the wgpu that is already beside this test.
fn build(folder: &Path) {
    let project = folder.join("repro");
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let lock = folders.map(|it| it.join("Cargo.lock")).find(|it| it.exists()).unwrap();
    fs::copy(lock, project.join("Cargo.lock")).unwrap();
    succeeds(Command::new(env!("CARGO")).args(["tree", "--offline"]).current_dir(&project));

    let libraries = env::current_exe().unwrap().with_file_name("");
    let wgpu = fs::read_dir(&libraries).unwrap().map(Result::unwrap).filter(|file| {
        let name = file.file_name().into_string().unwrap();
        name.starts_with("libwgpu-") && name.ends_with(".rlib")
    });
    let wgpu = wgpu.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap();
    succeeds(
        Command::new("rustc")
            .args(["--edition=2024", "-Dwarnings", "--out-dir"])
            .args([folder, &project.join("src/main.rs")])
            .arg(format!("-Ldependency={}", libraries.display()))
            .arg(format!("--extern=wgpu={}", wgpu.path().display())),
    );
}

fn assert_exits(status: i32, folder: &TempDir, arguments: &[&str], text: &str) {
    let output = Command::new(folder.path().join("main")).args(arguments).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code() == Some(status) && printed.contains(text), "{printed}");
}

#[test]
#[ignore = "needs Mesa's Vulkan and EGL drivers"]
fn the_project_fails_where_the_finding_did_and_passes_elsewhere() {
    let folder = save("gl:llvmpipe", &Example::division_by_zero("guards=wgsl"));
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    assert_eq!(read("input.bin"), [22, 0, 0, 0, 0, 0, 0, 0].repeat(64));
    assert_eq!(read("expected.bin"), [22, 0, 0, 0, 0, 0, 0, 0].repeat(64));
    assert_eq!(read("expected-mask.bin"), [255, 255, 255, 255, 0, 0, 0, 0].repeat(64));
    assert!(read("shader.comp").starts_with(b"#version 450"));
    assert!(read("shader.spv").starts_with(&0x0723_0203_u32.to_le_bytes()));

    build(folder.path());
    assert_exits(1, &folder, &[], "<- wrong");
    assert_exits(0, &folder, &["vulkan", "llvmpipe"], "expected 0x16, actual 0x16");
    assert_exits(2, &folder, &["vulkan", "no such card"], "llvmpipe");
}

#[test]
#[ignore = "needs Mesa's Vulkan and EGL drivers"]
fn the_project_passes_spirv_through() {
    let program = "define i128 @f(i128 %a, i128 %b) {\n%r = add i128 %a, %b\nret i128 %r\n}";
    let example = Example::new(program, &[&[u64::MAX, 3], &[1, 2]], "limb=u64,carry=native");
    let folder = save(LAVAPIPE, &example);
    build(folder.path());
    assert_exits(0, &folder, &[], "output 1: expected 0x1, actual 0x1\n0 of 2 rows differ");
    assert_exits(2, &folder, &["gl"], "needs Vulkan");
}
