//! Shell scripts stand in for workers.

use std::sync::atomic::Ordering;

use rustix::process::Pid;

use super::*;
use crate::dispatch::Code;

const LONG: Duration = Duration::from_secs(120);

/// A worker that greets as `version` and then runs `script`.
fn stand_in(version: &str, script: &str) -> WorkerCommand {
    let greeting = protocol::encode(&version).unwrap();
    let octal: String = greeting.iter().map(|byte| format!("\\{byte:03o}")).collect();
    let prelude = r#"ulimit -c 0; [ -z "$PID_FILE" ] || echo $$ > "$PID_FILE"; echo chatter"#;
    WorkerCommand::new("sh").arg("-c").arg(format!("{prelude}; printf '{octal}'; {script}"))
}

/// Sends more than a pipe holds, and checks that the worker is gone afterwards.
fn fault_of((mut worker, pid): (Worker, Pid), deadline: Duration) -> Fault {
    let (code, input) = (Code::Wgsl(String::new()), vec![0; 1 << 18]);
    let dispatch = Dispatch::new(code, input, vec![0; 4], 1);
    let fault = worker.run(&dispatch, deadline).unwrap_err();
    assert!(rustix::process::test_kill_process(pid).is_err(), "the worker was left behind");
    fault
}

fn start(script: &str) -> (Worker, Pid) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let command = stand_in(protocol::VERSION, script).env("PID_FILE", file.path());
    let worker = Worker::start(&command, LONG).unwrap();
    let pid = std::fs::read_to_string(file.path()).unwrap().trim().parse().unwrap();
    (worker, Pid::from_raw(pid).unwrap())
}

#[test]
fn a_crash_names_the_signal_and_quotes_the_last_output() {
    let fault = fault_of(start("seq 9999 >&2; echo bad node >&2; kill -SEGV $$"), LONG);
    let Fault::Crash(message) = fault else { panic!("{fault:?}") };
    assert!(message.contains("SIGSEGV") && message.contains("driver"), "{message}");
    assert!(message.ends_with("9999\nbad node") && message.len() < 4096, "{message}");
}

#[test]
fn a_kill_from_outside_is_not_blamed_on_the_driver() {
    for signal in ["KILL", "TERM"] {
        let fault = fault_of(start(&format!("kill -{signal} $$")), LONG);
        assert!(
            matches!(&fault, Fault::Disturbed(why) if why.contains("from outside")),
            "{fault:?}"
        );
    }
}

#[test]
fn a_worker_that_closes_its_output_does_not_count_as_hung() {
    let fault = fault_of(start("exec >&-; sleep 600"), LONG);
    assert!(matches!(&fault, Fault::Disturbed(_)), "{fault:?}");
}

#[test]
fn running_out_of_memory_is_no_crash() {
    let fault = fault_of(start("echo 'what(): std::bad_alloc' >&2; kill -ABRT $$"), LONG);
    assert_eq!(fault, Fault::Exhausted("out of memory".into()));
}

#[test]
fn a_worker_that_neither_reads_nor_answers_hangs() {
    assert!(matches!(fault_of(start("sleep 600"), Duration::ZERO), Fault::Hang(_)));
}

#[test]
fn the_stop_flag_ends_a_wait() {
    let (worker, pid) = start("sleep 600");
    worker.stop.store(true, Ordering::Relaxed);
    assert_eq!(fault_of((worker, pid), LONG), Fault::Interrupted);
}

#[test]
fn another_version_or_no_program_is_unusable() {
    for (command, cause) in [
        (stand_in("0.0.0", "sleep 600"), "version 0.0.0"),
        (WorkerCommand::new("/nonexistent/worker"), "cannot start /nonexistent/worker"),
    ] {
        let fault = Worker::start(&command, LONG).err();
        assert!(matches!(&fault, Some(Fault::Unusable(why)) if why.contains(cause)), "{fault:?}");
    }
}
