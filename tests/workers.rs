//! Real workers on a real driver, killed and stopped.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::common::{LIMBWISE, folder, signal};
use limbwise_fuzz::{Answer, Job, Kind, Subject, SubjectError, Variant};
use limbwise_gpu::{Backend, Gpu, Runner, WorkerCommand};
use limbwise_interp::{Batch, Flags, Op, Program, Value, Width};
use tempfile::TempDir;

/// An adapter whose workers write their process id to `pid`, and do not start once `sick` exists.
struct Watched {
    gpu: Gpu,
    folder: TempDir,
}

impl Watched {
    fn new(configure: fn(Runner) -> Runner) -> Self {
        let folder = folder(&[]);
        let script = r#"cd "$1" && echo $$ >pid && ! test -e sick && exec "$0" worker"#;
        let command =
            WorkerCommand::new("sh").arg("-c").arg(script).arg(LIMBWISE).arg(folder.path());
        let mut watched = Self { gpu: vulkan(configure(Runner::workers(command))), folder };
        assert_multiplies(&mut watched.gpu);
        watched
    }

    fn pid(&self) -> i64 {
        fs::read_to_string(self.folder.path().join("pid")).unwrap().trim().parse().unwrap()
    }

    /// Signals the worker, and checks that the next job is a crash with these words, or else passes.
    fn assert_survives(mut self, signal_name: &str, words: Option<&str>) {
        let victim = self.pid();
        assert!(signal(signal_name, victim));
        match (multiply(&mut self.gpu).unwrap(), words) {
            (Answer::Failed(Kind::Crash, why), Some(words)) if why.contains(words) => {}
            (Answer::Results(_), None) => {}
            (answer, _) => panic!("{answer:?}"),
        }
        assert!(!signal("0", victim), "the old worker is still there");
        assert_multiplies(&mut self.gpu);
        let successor = self.pid();
        drop(self);
        assert!(!signal("0", successor), "the worker outlived its subject");
    }
}

fn vulkan(runner: Runner) -> Gpu {
    let adapter = runner.adapters(Backend::Vulkan).unwrap().pop().expect("a Vulkan driver");
    Gpu::new(runner, adapter, Default::default())
}

fn i96(text: &str) -> Value {
    Value::parse(Width::new(96).unwrap(), text).unwrap()
}

fn multiply(gpu: &mut Gpu) -> Result<Answer, SubjectError> {
    let inputs = Batch::of_row(&[i96("0xffff_ffff_ffff_ffff"), i96("3")]);
    let program = Program::of_op(Op::Mul, Flags::NONE, Width::new(96).unwrap(), None).unwrap();
    gpu.run(Job::new(&program, &inputs, &Variant::default()))
}

#[track_caller]
fn assert_multiplies(gpu: &mut Gpu) {
    match multiply(gpu).unwrap() {
        Answer::Results(results) => {
            assert_eq!(results.values().row(0), [i96("0x2_ffff_ffff_ffff_fffd")])
        }
        answer => panic!("{answer:?}"),
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_crash_is_reported_and_a_kill_from_outside_is_not() {
    Watched::new(|runner| runner).assert_survives("ABRT", Some("SIGABRT"));
    for signal in ["KILL", "TERM"] {
        Watched::new(|runner| runner).assert_survives(signal, None);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_worker_that_is_stopped_once_is_no_hang() {
    Watched::new(|runner| runner.with_deadline(Duration::from_secs(5)))
        .assert_survives("STOP", None);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_crash_on_an_adapter_that_stays_sick_is_no_finding() {
    let mut watched = Watched::new(|runner| runner);
    fs::write(watched.folder.path().join("sick"), "").unwrap();
    assert!(signal("KILL", watched.pid()));
    assert!(matches!(multiply(&mut watched.gpu), Err(SubjectError::Unusable(_))));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn what_a_driver_prints_harms_no_frame_and_is_quoted_only_if_it_then_dies() {
    let mut watched = Watched::new(|runner| runner);
    let stdout = format!("/proc/{}/fd/1", watched.pid());
    fs::write(&stdout, b"harmless \xfe\xff\xff\xff\x7f").unwrap();
    assert_multiplies(&mut watched.gpu);
    fs::write(&stdout, "assertion failed").unwrap();
    watched.assert_survives("ABRT", Some("its last output was:\nassertion failed"));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_in_process_runner_needs_no_worker() {
    assert_multiplies(&mut vulkan(Runner::in_process()));
}

#[test]
fn a_worker_greets_and_leaves_when_its_input_closes() {
    let output = Command::new(LIMBWISE).arg("worker").stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains(env!("CARGO_PKG_VERSION")));
}
