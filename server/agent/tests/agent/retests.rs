//! The server's examples.

use limbwise_protocol::{Example, MAX_CASE_BYTES, MAX_CASE_OPS, MAX_CASE_STEPS, Retest, Verdict};

use crate::fakes::{Machine, eventually, shader_hash, upload};
use crate::mock::Mock;

const MUL: &str = "\
define i32 @f(i32 %a, i32 %b) {
  %r = mul i32 %a, %b
  ret i32 %r
}
; run: @f(2, 3) == 6
";

fn offer(server: &Mock, cases: &[String]) {
    let example = |(id, case): (usize, &String)| Example {
        id: id.to_string(),
        case: case.clone(),
        kind: if case.contains("a crash") { "crash" } else { "mismatch" }.into(),
        ..Example::default()
    };
    server.state().examples = cases.iter().enumerate().map(example).collect();
}

/// The verdicts, and how many jobs they took. `prepare` sets the card up for them.
fn retest(cases: &[String], prepare: impl FnOnce(&Machine)) -> (Vec<Retest>, u64) {
    let (machine, server) = (Machine::new(), Mock::start());
    let summary = machine.fuzz();
    offer(&server, cases);
    machine.card().jobs = 0;
    prepare(&machine);
    upload(&mut machine.agent(&server), &summary);
    (server.retests(), machine.card().jobs)
}

#[test]
fn three_runs_decide() {
    let patterns = [
        ([true, true, true], Verdict::Failing),
        ([false, false, false], Verdict::Passing),
        ([false, false, true], Verdict::Flaky),
        ([true, false, false], Verdict::Flaky),
    ];
    for (fails, verdict) in patterns {
        let (retests, jobs) = retest(&[MUL.into()], |machine| {
            machine.before_each_job(move |card, _| card.buggy = fails[card.jobs as usize - 1]);
        });
        assert_eq!((retests[0].verdict, jobs), (verdict, 3));
        assert_eq!(retests[0].shader_hash, shader_hash(&MUL.parse().unwrap()));
        assert_eq!(retests[0].reason.contains("got 0x7"), verdict != Verdict::Passing);
    }
}

#[test]
fn a_failure_of_another_kind_is_no_verdict_on_this_bug() {
    let (retests, _) =
        retest(&[format!("; a crash\n{MUL}")], |machine| machine.card().buggy = true);
    assert!(retests[0].verdict == Verdict::NotApplicable && retests[0].reason.contains("got 0x7"));
}

#[test]
fn a_variant_that_the_adapter_lacks_is_no_pass() {
    let (retests, _) = retest(&[format!("; lowering: limb=u64\n{MUL}")], |_| {});
    assert_eq!(
        (retests[0].verdict, &*retests[0].reason),
        (Verdict::NotApplicable, "no 64-bit integers")
    );
}

#[test]
fn a_sick_adapter_gives_no_verdict() {
    let (retests, jobs) = retest(&[MUL.into()], |machine| {
        machine.before_each_job(|card, _| card.sick = true);
    });
    assert_eq!((retests, jobs), (vec![], 3));
}

#[test]
fn a_bad_example_never_reaches_the_driver() {
    let padding: String = (0..MAX_CASE_OPS).map(|n| format!("%p{n} = add i32 %a, %b\n")).collect();
    let long = MUL.replace("  ret", &format!("{}ret", padding.split_once('\n').unwrap().1));
    let bad = [
        ("@compute @workgroup_size(64) fn main() {}".to_owned(), "cannot be parsed"),
        (format!("{MUL}; run: @f(2, 4) == 9\n"), "contradicts the interpreter"),
        (format!("{MUL};{}", " ".repeat(MAX_CASE_BYTES)), "bytes"),
        (MUL.replace("  ret", &format!("{padding}ret")), "instructions"),
        (long + &"; run: @f(2, 3) == 6\n".repeat(MAX_CASE_STEPS / MAX_CASE_OPS), "steps"),
        (format!("{MUL}{}", MUL.replace("@f", "@g")), "one function"),
        (MUL.replace("; run:", ";"), "run lines"),
        (format!("; lowering: anything\n{MUL}"), "lowering"),
    ];
    let (retests, jobs) = retest(&bad.clone().map(|(case, _)| case), |_| {});
    assert_eq!((retests.len(), jobs), (bad.len(), 0));
    for (retest, (_, words)) in retests.iter().zip(bad) {
        assert!(
            retest.verdict == Verdict::NotApplicable && retest.reason.contains(words),
            "{retest:?}"
        );
    }
}

#[test]
fn a_running_agent_retests_new_examples_unprompted_however_many() {
    let (machine, server) = (Machine::new(), Mock::start());
    machine.run(machine.agent(&server), || {
        eventually(|| !server.reports().is_empty());
        offer(&server, &vec![MUL.to_owned(); 300]);
        eventually(|| server.retests().len() == 300);
    });
    assert!(server.reports().iter().all(|it| it.retests.len() <= limbwise_protocol::MAX_RETESTS));
}
