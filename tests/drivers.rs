//! The command on drivers that need no GPU.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use crate::common::{Printed, eventually, exits, folder, limbwise, signal};
use serde_json::json;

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

    // These pins avoid the real bugs that the corpus holds.
    let corpus = run(&format!("test --on {on} --lowering limb=u32,guards=ours --json"));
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
}

/// A long campaign in a process group of its own, as a shell would start it.
struct Campaign(Option<Child>);

impl Campaign {
    fn start(folder: &tempfile::TempDir) -> Self {
        let options = "--lowering limb=u32 --widths 1-64 --seed 1 --jobs 1 --time 5m --json";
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
            (field(first, "io", "wchar:")? > 1_500_000).then_some(first)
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
