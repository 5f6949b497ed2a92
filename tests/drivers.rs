//! The command on drivers that need no GPU.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};

use crate::common::{Printed, eventually, exits, folder, limbwise, signal};
use serde_json::{Value, json};

const SWIFTSHADER_ICD: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";

fn assert_agrees(on: &str, environment: &[(&str, &str)]) {
    let folder = folder(&[]);
    let run = |arguments: &str| {
        exits(0, limbwise(&folder, arguments).envs(environment.iter().copied())).json()
    };
    let (backend, name) = on.split_once(':').unwrap();
    let listed = run("devices --json")["devices"].as_array().unwrap().iter().any(|device| {
        let named = device["adapter"].as_str().unwrap().contains(name);
        named && device["backend"] == backend && device["usable"] == true
    });
    assert!(listed, "{on} is not listed as usable");

    let report = run(&format!("fuzz --on {on} --lowering limb=u32 --programs 20 --seed 1 --json"));
    assert_eq!((&report["programs"], &report["findings"]), (&json!(20), &json!([])));
    let simulated = run("fuzz --on sim --lowering limb=u32 --programs 20 --seed 1 --json");
    assert!(report["results"].as_u64().unwrap() > 10_000, "{report}");
    assert!(report["results"] == simulated["results"] && report["skipped"] == 0, "{report}");
}

fn assert_passes_the_corpus(on: &str, environment: (&str, &str)) {
    // These pins avoid the real bugs that the corpus holds.
    let arguments = format!("test --on {on} --lowering limb=u32,guards=ours --json");
    let corpus = exits(0, limbwise(".", &arguments).envs([environment])).json();
    let (all, with_values) = crate::common::corpus_lines();
    assert!(corpus["passed"] == with_values && corpus["skipped"] == all - with_values, "{corpus}");
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn lavapipe_agrees() {
    assert_agrees("vulkan:llvmpipe", &[]);
}

#[test]
#[ignore = "needs Mesa's EGL drivers"]
fn llvmpipe_gl_agrees() {
    assert_agrees("gl:llvmpipe", &[("LIBGL_ALWAYS_SOFTWARE", "1")]);
}

#[test]
#[ignore = "needs SwiftShader, from Debian's chromium"]
fn swiftshader_agrees() {
    assert_agrees("vulkan:SwiftShader", &[("VK_ICD_FILENAMES", SWIFTSHADER_ICD)]);
    assert_passes_the_corpus("vulkan:SwiftShader", ("VK_ICD_FILENAMES", SWIFTSHADER_ICD));
}

#[test]
#[ignore = "needs Mesa's Vulkan and EGL drivers"]
fn exhaustive_mesa_passes_the_corpus() {
    for on in ["vulkan:llvmpipe", "gl:llvmpipe"] {
        assert_passes_the_corpus(on, ("LIBGL_ALWAYS_SOFTWARE", "1"));
    }
}

/// A long campaign in a process group of its own, as a shell would start it.
struct Campaign(Option<Child>);

impl Campaign {
    fn start(folder: &tempfile::TempDir) -> Self {
        let options =
            "--lowering limb=u32 --ops xor --widths 32 --seed 1 --jobs 1 --time 5m --json";
        let mut command = limbwise(folder, &format!("fuzz --on vulkan:llvmpipe {options}"));
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(Some(command.spawn().unwrap()))
    }

    fn id(&self) -> i64 {
        self.0.as_ref().unwrap().id().into()
    }

    /// A worker that has answered several jobs, so it is past the known-good shader.
    fn busy_worker(&self) -> i64 {
        eventually(|| {
            let first = fs::read_dir("/proc").unwrap().flatten().find_map(|entry| {
                let pid = entry.file_name().to_str()?.parse().ok()?;
                (field(pid, "status", "PPid:")? == self.id()).then_some(pid)
            })?;
            (field(first, "io", "wchar:")? > 400_000).then_some(first)
        })
    }

    /// Presses Ctrl-C: the terminal signals the whole group.
    fn interrupt(mut self, status: i32) -> Printed {
        assert!(signal("INT", -self.id()));
        Printed::with_status(self.0.take().unwrap().wait_with_output().unwrap(), status)
    }
}

impl Drop for Campaign {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

fn field(pid: i64, file: &str, name: &str) -> Option<i64> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name))?.trim().parse().ok()
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn ctrl_c_is_no_crash_and_leaves_no_child() {
    let folder = folder(&[]);
    let campaign = Campaign::start(&folder);
    let worker = campaign.busy_worker();
    assert_eq!(field(worker, "status", "NSpgid:"), Some(worker), "it shares our process group");
    let report = campaign.interrupt(0).json();
    assert_eq!((&report["findings"], &report["interrupted"]), (&json!([]), &json!(true)));
    assert!(!signal("0", worker));
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn workers_that_are_killed_from_outside_give_no_finding() {
    let folder = folder(&[]);
    let campaign = Campaign::start(&folder);
    for name in ["KILL", "TERM"] {
        let victim = campaign.busy_worker();
        assert!(signal(name, victim));
        eventually(|| (campaign.busy_worker() != victim).then_some(()));
    }
    let report = campaign.interrupt(0).json();
    assert!(report["findings"] == json!([]) && report["skipped"] == 0, "{report}");
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn a_worker_does_not_outlive_a_killed_campaign() {
    let folder = folder(&[]);
    let campaign = Campaign::start(&folder);
    let worker = campaign.busy_worker();
    drop(campaign);
    // A process that has ended has no memory, even if nothing has reaped it yet.
    eventually(|| field(worker, "status", "VmRSS:").is_none().then_some(()));
}

fn divisions(ops: &[&str]) -> String {
    let function = |op: &&str| {
        format!(
            "define i32 @{op}(i32 %a, i32 %b) {{\n%z = icmp eq i32 %b, 0\n%d = select i1 %z, i32 1, i32 %b\n\
             %r = {op} i32 %a, %d\nret i32 %r\n}}\n"
        )
    };
    ops.iter().map(function).collect()
}

/// Fuzzes the divisions of `ops` at `width`, and leaves their guards to naga.
#[track_caller]
fn fuzz_divisions(status: i32, folder: &Path, ops: &[&str], width: &str, options: &str) -> Value {
    fs::write(folder.join("f.ll"), divisions(ops).replace("i32", width)).unwrap();
    let arguments = format!(
        "fuzz f.ll --on gl:llvmpipe --lowering guards=wgsl --programs {} --seed 1 --json {options}",
        ops.len()
    );
    exits(status, limbwise(folder, &arguments).env("LIBGL_ALWAYS_SOFTWARE", "1")).json()
}

#[test]
#[ignore = "needs Mesa's EGL drivers"]
fn nagas_unguarded_division_is_one_group_and_is_known_at_another_width() {
    let folder = folder(&[]);
    let all = fuzz_divisions(1, folder.path(), &["udiv", "urem"], "i32", "--out known");
    let (findings, groups) =
        (all["findings"].as_array().unwrap(), all["groups"].as_array().unwrap());
    assert_eq!((findings.len(), groups.len()), (2, 1), "{all}");
    assert!(findings.iter().all(|finding| finding["group"] == groups[0]["id"]));
    let shader =
        folder.path().join(findings[0]["case"].as_str().unwrap()).with_file_name("shader.wgsl");
    assert!(fs::read_to_string(shader).unwrap().lines().count() <= 9);

    let narrow = fuzz_divisions(0, folder.path(), &["udiv"], "i16", "--known known");
    let met = narrow["known"].as_array().unwrap().iter().filter(|known| known["count"] == 1);
    assert_eq!(met.count(), 1, "{narrow}");
}

#[test]
#[ignore = "needs Mesa's EGL drivers"]
fn exhaustive_a_known_member_of_a_group_excuses_only_its_own_shader() {
    let folder = folder(&[]);
    fuzz_divisions(1, folder.path(), &["udiv"], "i32", "--out known");
    let both = fuzz_divisions(1, folder.path(), &["udiv", "urem"], "i32", "--known known");
    assert_eq!(both["findings"].as_array().unwrap().len(), 1);
    let narrow = fuzz_divisions(0, folder.path(), &["udiv"], "i16", "--known known");
    assert_eq!(narrow["known"][0]["count"], 1);
}

#[test]
#[ignore = "needs Mesa 22, SwiftShader and Debian 12's spirv-opt"]
fn mesa_22_and_swiftshader_show_that_spirv_opt_is_at_fault() {
    let folder = folder(&[(
        "f.ll",
        "define i32 @f(i32 %a, i32 %b) {\n%q = udiv i32 %a, 4\n%r = sub i32 %b, %q\nret i32 %r\n}",
    )]);
    let lavapipe = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    let reduce = |status, pins: &str, drivers: &str| {
        let arguments = format!(
            "reduce f.ll --on vulkan:llvmpipe --json --lowering emit=spirv,style=respelled{pins}"
        );
        let mut command = limbwise(&folder, &arguments);
        exits(status, command.env("VK_ICD_FILENAMES", drivers)).json()["findings"][0].clone()
    };
    reduce(0, "", &lavapipe);
    assert_eq!(reduce(1, ",optimise=spirv-opt", &lavapipe)["layer"], "unknown");
    let finding = reduce(1, ",optimise=spirv-opt", &format!("{lavapipe}:{SWIFTSHADER_ICD}"));
    assert_eq!(finding["layer"], "compiler");
    assert!(finding["evidence"].to_string().contains("SPIRV-Tools v2023.1"), "{finding}");
    let agent = "agent --server http://127.0.0.1:1 --lowering optimise=spirv-opt";
    assert!(exits(2, &mut limbwise(&folder, agent)).stderr.contains("a farm tests drivers"));
}
