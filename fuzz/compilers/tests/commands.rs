//! Commands that misbehave in each way, written for `sh`.
#![cfg(unix)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use limbwise_compilers::{CommandLine, CommandLineError, Emitted, Exec, Patience, ShaderCommand};
use limbwise_fuzz::{Answer, Job, Kind, Layer, Subject, SubjectError, Variant};
use limbwise_interp::{Batch, Program, Value, Width};
use serde_json::json;

const SHORT: Duration = Duration::from_millis(300);

fn sh(script: &str) -> CommandLine {
    shlex::try_join(["sh", "-c", script]).unwrap().parse().unwrap()
}

/// Does `on_op` for a program that has an op, and skips any other. `say` sends an answer.
fn server(on_op: &str) -> CommandLine {
    sh(&format!(
        r#"say() {{ echo "{{\"id\":$id,$1}}"; }}
        while read -r line; do
          id=${{line#*\"id\":}}; id=${{id%%,*}}
          case $line in *\"op\"*) {on_op};; *) say '"skip":"no op"';; esac
        done"#
    ))
}

fn exec(on_op: &str) -> Exec {
    Exec::new(server(on_op), Patience::default())
}

fn program() -> Program {
    "define i8 @f(i8 %a) {\n%r = add nuw i8 %a, 7\nret i8 %r\n}".parse().unwrap()
}

fn with_job<T>(rows: usize, work: impl FnOnce(Job<'_>) -> T) -> T {
    let inputs = Batch::of_row(&[Value::from_u64(Width::new(8).unwrap(), 16)]);
    let inputs = &inputs.select(vec![0; rows]);
    work(Job::new(&program(), inputs, &Variant::default()))
}

fn run(subject: &mut Exec) -> Result<Answer, SubjectError> {
    with_job(1, |job| subject.run(job))
}

/// The kind, the message and the layer of the failure that a subject must have.
fn failure(subject: &mut Exec) -> (Kind, String, Layer) {
    let answer = run(subject).unwrap();
    let layer = with_job(1, |job| subject.explain(job, &answer)).unwrap().layer;
    let Answer::Failed(kind, message) = answer else { panic!("{answer:?}") };
    (kind, message, layer)
}

#[track_caller]
fn assert_unusable<T: std::fmt::Debug>(result: Result<T, SubjectError>, cause: &str) {
    let named = matches!(&result, Err(SubjectError::Unusable(why)) if why.contains(cause));
    assert!(named, "{cause}: {result:?}");
}

#[test]
fn a_command_is_split_and_not_expanded() {
    let line: CommandLine = r#"a "b c" $HOME"#.parse().unwrap();
    assert_eq!(line.to_string(), "a 'b c' '$HOME'");
    assert_eq!(" ".parse::<CommandLine>(), Err(CommandLineError::Empty));
    assert_eq!("a 'b".parse::<CommandLine>(), Err(CommandLineError::Unclosed));
}

#[test]
fn a_request_holds_the_program_twice_and_its_inputs() {
    let files = with_job(2, |job| exec(":").attachments(job));
    let request = files.iter().find(|file| file.path == "request.json").unwrap();
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&request.contents).unwrap(),
        json!({
            "protocol": 1, "id": 1, "name": "f", "llvm": program().to_string(),
            "widths": [8, 8, 8], "parameters": [0], "constants": [[1, "0x7"]],
            "instructions": [{"op": "add", "flags": ["nuw"], "operands": [0, 1], "results": [2]}],
            "returns": [2], "inputs": [["0x10"], ["0x10"]],
        })
    );
}

#[test]
fn values_out_of_range_are_garbled() {
    let mut subject = exec(r#"echo; say '"results":[["0x0Ff"],["0x100"],["-0x1"],[null]]'"#);
    let Ok(Answer::Results(results)) = with_job(4, |job| subject.run(job)) else { panic!() };
    assert_eq!(results.values().get(0, 0).to_u64(), Some(255));
    let garbled = [0, 1, 2, 3].map(|row| results.garbled(row, 0).is_some());
    assert_eq!(garbled, [false, true, true, true]);
}

#[test]
fn a_breach_of_the_protocol_is_an_error_and_no_finding() {
    for (on_op, cause) in [
        ("echo compiling", "the line was: compiling"),
        (r"printf '\377\n'", "no answer"),
        (r#"id=0; say '"skip":"stale"'"#, "`id` must be"),
        (r#"say '"result":[]'"#, "exactly one of"),
        (r#"say '"results":[]'"#, "0 rows for 1"),
        (r#"say '"results":[["0x1","0x2"]]'"#, "row 0 has 2 values"),
        (r#"say '"results":[["17"]]'"#, "is not 0x"),
        (r#"say '"results":[[23]]'"#, "expected a string"),
    ] {
        assert_unusable(run(&mut exec(on_op)), cause);
    }
}

#[test]
fn a_broken_command_is_an_error_and_no_finding() {
    for (line, cause) in [
        ("limbwise-has-no-such-command".parse().unwrap(), "cannot start"),
        (sh("echo no such file >&2; exit 2"), "no such file"),
        (sh(r#"read -r line; echo '{"id":1,"skip":""}'"#), "until its input ends"),
        (sh("sleep 60"), "flush"),
    ] {
        assert_unusable(run(&mut Exec::new(line, Patience::default().deadline(SHORT))), cause);
    }
}

#[test]
fn crashes_and_rejections_are_the_compilers_but_a_kill_is_not() {
    // The child that it leaves behind holds its pipes open.
    let mut subject = exec(r#"sleep 60 & printf '{"id"'; echo bad limb >&2; exit 3"#);
    let (kind, message, layer) = failure(&mut subject);
    assert_eq!((kind, layer), (Kind::Crash, Layer::Compiler));
    assert!(message.contains("exit status: 3") && message.ends_with("bad limb"), "{message}");
    let refusal = failure(&mut exec(r#"say '"reject":"too wide"'"#));
    assert_eq!(refusal, (Kind::Rejected, "too wide".into(), Layer::Compiler));
    assert_eq!(failure(&mut exec("kill -9 $$")).2, Layer::Unknown);
}

#[test]
fn a_hang_is_told_from_slowness() {
    for (seconds, blamed) in [(60.0, Layer::Compiler), (0.7, Layer::Unknown)] {
        let line = server(&format!(r#"sleep {seconds}; say '"skip":"late"'"#));
        let (kind, _, layer) = failure(&mut Exec::new(line, Patience::default().deadline(SHORT)));
        assert_eq!((kind, layer), (Kind::Hang, blamed));
    }
}

#[test]
fn full_pipes_block_nobody() {
    let flood = r#"head -c 300000 /dev/zero >&2; yes '' | head -c 300000"#;
    let script = format!(
        r#"for id in 1 2 3; do {flood}; read -r line; echo "{{\"id\":$id,\"skip\":\"${{#line}}\"}}"; done"#
    );
    let answer = with_job(20_000, |job| Exec::new(sh(&script), Patience::default()).run(job));
    let Ok(Answer::Skipped(length)) = answer else { panic!("{answer:?}") };
    assert!(length.parse::<u32>().unwrap() > 180_000);
}

#[test]
fn a_stop_ends_the_wait_and_the_commands_children() {
    let (folder, stop) = (tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(false)));
    let fifo = folder.path().join("fifo");
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let line = server(&format!("{{ sleep 60; echo survived; }} > '{}' & wait", fifo.display()));
    let mut subject = Exec::new(line, Patience::default().stop_on(Arc::clone(&stop)));
    let watcher = thread::spawn(move || {
        let held_by_the_child = fs::File::open(fifo).unwrap();
        stop.store(true, Ordering::Relaxed);
        std::io::read_to_string(held_by_the_child).unwrap()
    });
    assert_eq!(run(&mut subject).unwrap_err(), SubjectError::Interrupted);
    assert_eq!(watcher.join().unwrap(), "");
}

#[test]
fn a_deadline_ends_a_shader_commands_children() {
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("fifo");
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let line = sh(&format!("{{ sleep 20; echo survived; }} > '{}' & wait", fifo.display()));
    let watcher = thread::spawn(move || fs::read_to_string(fifo).unwrap());
    let patience = Patience::default().deadline(Duration::from_secs(2));
    assert_unusable(ShaderCommand::new(line, patience).check(), "no shader came");
    assert_eq!(watcher.join().unwrap(), "");
}

#[test]
fn endless_output_is_cut_off() {
    // A hole in the file stands in for the bytes.
    let line = sh("dd if=/dev/zero bs=1024 count=1 seek=300000; sleep 60");
    assert_unusable(ShaderCommand::new(line, Patience::default()).check(), "over 256 MiB");
}

#[test]
fn an_answer_may_have_a_byte_order_mark_and_crlf() {
    let answer = run(&mut exec(r#"printf '\357\273\277{"id":%s,"skip":"read"}\r\n' $id"#));
    assert!(matches!(&answer, Ok(Answer::Skipped(why)) if why == "read"), "{answer:?}");
}

#[test]
fn a_shader_commands_output_is_sorted() {
    let compile = |on_op: &str| {
        let script = format!(r#"if grep -q '"op"'; then {on_op}; else echo shader; fi"#);
        ShaderCommand::new(sh(&script), Patience::default()).compile(&program())
    };
    assert_eq!(compile(r"printf '\3\2\43\7\1\0\0\0'"), Ok(Emitted::Spirv(vec![0x0723_0203, 1])));
    assert_eq!(compile(r"printf '\357\273\277fn'"), Ok(Emitted::Wgsl("fn".into())));
    assert_eq!(compile(r#"echo '{"skip": "later"}'"#), Ok(Emitted::Skipped("later".into())));
    for (on_op, kind) in [
        (r"printf '\3\2\43\7\1'", Kind::Malformed),
        (r"printf '\377'", Kind::Malformed),
        (":", Kind::Malformed),
        ("echo half; exit 1", Kind::Rejected),
        (r#"echo '{"reject": "no"}'"#, Kind::Rejected),
        ("kill -TERM $$", Kind::Crash),
    ] {
        assert!(matches!(compile(on_op), Ok(Emitted::Failed(it, _)) if it == kind), "{on_op}");
    }
    assert_unusable(compile(r#"echo '{"skipped": 1}'"#), "no skip or rejection");
    let broken = ShaderCommand::new(sh("echo typo >&2; exit 2"), Patience::default());
    assert_unusable(broken.compile(&program()), "typo");
}
