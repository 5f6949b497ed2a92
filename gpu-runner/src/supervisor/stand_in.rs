//! A stand-in for a hardware GPU, behind the worker's protocol. Lavapipe computes the results, and
//! the time that a dispatch takes is made up. Its resets are lines of a file that all workers read.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{env, fs, io::Write, process};

use limbwise_fuzz::{Campaign, Kind, Layer, Source, Summary};
use limbwise_interp::Program;

use crate::device::Device;
use crate::dispatch::{Code, Dispatch, Fault, Link, Output};
use crate::resets::Resets;
use crate::{Backend, Gpu, Runner, WorkerCommand, loop_limit, worker};

const WATCHDOG: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(300);

/// Ops, by what shows them in WGSL, on which the stand-in misbehaves.
const SLOW: (&str, &str) = ("llvm.ctpop", "countOneBits");
const FAULTY: (&str, &str) = ("llvm.bitreverse", "reverseBits");

struct StandIn {
    device: Device,
    /// What it does with [`FAULTY`].
    role: String,
    resets: PathBuf,
    resets_when_opened: usize,
}

impl StandIn {
    fn reset(&self) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        let mut file = fs::File::options().append(true).open(&self.resets).unwrap();
        // Two workers can get here at once, and only the first resets the GPU.
        file.lock().unwrap();
        // A reset ends every shader that is running, so those cause no further one.
        if reset_times(&self.resets).len() == self.resets_when_opened {
            file.write_all(format!("{now}\n").as_bytes()).unwrap();
        }
    }
}

impl Link for StandIn {
    fn run(&mut self, dispatch: &Dispatch, deadline: Duration) -> Result<Output, Fault> {
        let Code::Wgsl(text) = &dispatch.code else { return self.device.run(dispatch, deadline) };
        let each = if text.contains(SLOW.1) { 900 } else { u64::from(text == loop_limit::SHADER) };
        let mut time = Duration::from_millis(each) * dispatch.workgroups;
        let unwritten = |time| Ok(Output { bytes: dispatch.prefill.clone(), time });
        match self.role.as_str() {
            _ if !text.contains(FAULTY.1) => {}
            "crashes" => process::abort(),
            "refuses" => return Err(Fault::Rejected("no such instruction".into())),
            "writes nothing" => return unwritten(time),
            _ => time = 2 * WATCHDOG,
        }
        if time > WATCHDOG {
            self.reset();
            if self.role == "hangs in silence" {
                return unwritten(WATCHDOG);
            }
        }
        let bytes = self.device.run(dispatch, deadline)?.bytes;
        match reset_times(&self.resets).len() == self.resets_when_opened {
            true => Ok(Output { bytes, time }),
            false => Err(Fault::Lost("the GPU was reset".into())),
        }
    }
}

fn reset_times(file: &Path) -> Vec<f64> {
    fs::read_to_string(file).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

fn serve_if_worker() {
    if env::var_os("STAND_IN").is_some() {
        worker::serve(|adapter| {
            let [role, resets] = ["STAND_IN", "RESETS"].map(|name| env::var(name).unwrap());
            let (resets_when_opened, resets) = (reset_times(resets.as_ref()).len(), resets.into());
            if role == "never comes back" && resets_when_opened > 0 {
                return Err(Fault::Unusable("the adapter is gone".into()));
            }
            Ok(Box::new(StandIn {
                device: Device::open(adapter)?,
                role,
                resets,
                resets_when_opened,
            }))
        })
        .unwrap();
        process::exit(0);
    }
}

/// A campaign of three workers on one program for each of `ops` and a harmless one, and the times
/// of its resets.
fn campaign(role: &str, ops: &[&str], pause: Duration) -> (Summary, Vec<f64>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let test = "supervisor::stand_in::slow_shaders_are_split_or_retried_and_never_blamed";
    let command = WorkerCommand::new(env::current_exe().unwrap()).arg("--ignored").arg("--exact");
    let command = command.arg(test).env("STAND_IN", role).env("RESETS", file.path());
    let runner = Runner::workers(command).with_resets(Arc::new(Resets::with_pause(pause)));
    let mut adapter = runner.adapters(Backend::Vulkan).unwrap().remove(0);
    adapter.spirv = false;
    let program = |op: &&str| -> Program {
        let body = format!("%s = xor i32 %a, %b\n%r = call i32 @{op}(i32 %s)\nret i32 %r");
        format!("define i32 @f(i32 %a, i32 %b) {{\n{body}\n}}").parse().unwrap()
    };
    let programs = Vec::from_iter(["llvm.bswap"].iter().chain(ops).map(program));
    let pins = "limb=u32,emit=wgsl,bits=builtin,native=on".parse::<limbwise_lower::Pins>().unwrap();
    let campaign = Campaign::new(Source::Programs(programs)).programs(ops.len() as u64 + 1);
    let campaign =
        campaign.threads(3.try_into().unwrap()).subject(adapter.identity.clone(), move || {
            Ok(Box::new(Gpu::new(runner.clone(), adapter.clone(), pins.clone())))
        });
    let summary = campaign.run(|_| {}).unwrap();
    let times = reset_times(file.path());
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] >= pause.as_secs_f64()), "{times:?}");
    (summary, times)
}

fn kinds(summary: &Summary) -> Vec<(Kind, usize)> {
    summary.findings.iter().map(|finding| (finding.kind, finding.ops())).collect()
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn slow_shaders_are_split_or_retried_and_never_blamed() {
    serve_if_worker();
    let (summary, resets) = campaign("crashes", &[SLOW.0, SLOW.0, FAULTY.0], PAUSE);
    assert_eq!(kinds(&summary), [(Kind::Crash, 1)]);
    assert!(summary.totals.skipped == 0 && summary.subjects[0].unusable.is_none(), "{summary:?}");
    assert!((1..=2).contains(&resets.len()), "{resets:?}");
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn a_hang_that_recurs_alone_is_reported_and_its_neighbours_are_not() {
    assert_found_alone("hangs", Kind::Hang);
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn a_command_buffer_that_fails_in_silence_is_a_hang() {
    assert_found_alone("hangs in silence", Kind::Hang);
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn an_unwritten_output_and_a_refusal_are_reported() {
    assert_found_alone("writes nothing", Kind::Crash);
    assert_found_alone("refuses", Kind::Rejected);
}

fn assert_found_alone(role: &str, kind: Kind) {
    let (summary, _) = campaign(role, &[FAULTY.0, "llvm.bswap"], PAUSE / 3);
    assert_eq!((kinds(&summary), summary.totals.failures), (vec![(kind, 1)], 1), "{role}");
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn a_shader_after_which_the_device_never_comes_back_is_kept_and_not_blamed() {
    let (summary, resets) = campaign("never comes back", &[FAULTY.0], PAUSE);
    assert!(resets.len() == 1 && summary.subjects[0].unusable.is_some());
    assert!(summary.findings.iter().any(|it| it.case.to_string().contains(FAULTY.0)));
    assert!(summary.findings.iter().all(|it| it.layer == Layer::Unknown && it.interrupted));
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers, and waits for minutes"]
fn exhaustive_no_minute_has_more_than_two_resets() {
    let (summary, resets) = campaign("hangs", &[SLOW.0, FAULTY.0], crate::resets::PAUSE);
    assert_eq!(kinds(&summary), [(Kind::Hang, 1)]);
    assert!(resets.len() > 2 && resets.windows(3).all(|it| it[2] - it[0] > 60.0), "{resets:?}");
}
