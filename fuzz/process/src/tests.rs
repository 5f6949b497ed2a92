use std::io::{BufRead, ErrorKind};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::*;

static NOT_STOPPED: AtomicBool = AtomicBool::new(false);

fn long() -> Deadline<'static> {
    Deadline::new(Duration::from_secs(120), &NOT_STOPPED)
}

fn sh(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

fn start(script: &str) -> Child {
    let child = Child::start(sh(script), 8, |pipe| {
        pipe.split(b'\n').next().unwrap_or(Err(ErrorKind::UnexpectedEof.into()))
    });
    child.unwrap()
}

#[test]
fn a_run_gives_both_outputs_and_the_signal() {
    let output = run(sh("cat; echo bad >&2; kill -TERM $$"), b"input", long()).unwrap();
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"input"[..], "bad\n"));
    assert_eq!(signal(output.status.unwrap()), Some("SIGTERM"));
    assert_eq!(signal(run(sh("exit 15"), b"", long()).unwrap().status.unwrap()), None);
}

#[test]
fn a_run_ends_at_the_deadline_or_the_stop_flag() {
    let short = |stop| Deadline::new(Duration::ZERO, stop);
    assert_eq!(run(sh("sleep 600"), b"", short(&NOT_STOPPED)).unwrap().status, None);
    assert!(matches!(
        run(sh("sleep 600"), b"", short(&AtomicBool::new(true))),
        Err(Error::Stopped)
    ));
}

#[test]
fn an_exit_is_seen_while_a_grandchild_holds_the_pipes() {
    let mut child = start("sleep 600 & read -r line; echo $line; seq 99 >&2; exit 3");
    child.send(b"hello\n".into());
    assert_eq!(child.receive(&mut long()).unwrap().unwrap(), b"hello");
    assert_eq!(child.receive(&mut long()).unwrap(), None);
    assert_eq!(child.wait(&mut long()).unwrap().code(), Some(3));
    assert_eq!(child.kill_and_quote(), "\nits last output was:\n7\n98\n99");
}

#[test]
fn a_dropped_child_sees_its_input_close() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut child = start(&format!("echo; cat; echo done > '{}'", file.path().display()));
    child.receive(&mut long()).unwrap();
    drop(child);
    assert_eq!(std::fs::read(file.path()).unwrap(), b"done\n");
}

/// No child is signalled, since a shell's background job ignores INT, and HUP under `nohup`.
#[test]
fn hup_int_kill_and_term_come_from_outside() {
    let was_killed =
        |signal: &i32| crate::was_killed(std::os::unix::process::ExitStatusExt::from_raw(*signal));
    assert_eq!(Vec::from_iter((1..32).filter(was_killed)), [1, 2, 9, 15]);
}
