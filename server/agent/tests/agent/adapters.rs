//! What is reported of adapters that are buggy, sick or changing.

use std::collections::BTreeSet;
use std::fs;
use std::sync::atomic::Ordering;

use limbwise_fuzz::{Kind, Source, Variant, signature};
use limbwise_interp::{Case, Value};
use limbwise_protocol::{Finding, MAX_MESSAGE_BYTES, MAX_NAME_BYTES};

use crate::fakes::{Machine, eventually, shader_hash, upload};
use crate::mock::Mock;

fn findings(server: &Mock) -> Vec<Finding> {
    server.reports().into_iter().flat_map(|report| report.findings).collect()
}

/// What a server checks of a mismatch.
fn assert_verifiable(finding: &Finding) {
    let case = Case::parse(&finding.case).unwrap();
    let recomputed = signature(Kind::Mismatch, &case.programs()[0], &Variant::default());
    assert_eq!((&finding.signature, &*finding.layer), (&recomputed, "driver"));
    assert_eq!(finding.shader_hash, shader_hash(&case.programs()[0]), "a retest would differ");
    let wrong = &finding.wrong[0];
    let expected =
        case.runs()[wrong.run as usize].expected()[wrong.result as usize].value().unwrap();
    let actual = Value::parse(expected.width(), &wrong.actual).unwrap();
    assert!(wrong.actual.starts_with("0x") && actual.words()[0] == expected.words()[0] ^ 1);
    assert!(finding.evidence[0].len() <= MAX_MESSAGE_BYTES);
}

#[test]
fn a_clean_run_reports_what_passed_under_its_labels() {
    let (machine, server) = (Machine::new(), Mock::start());
    machine.card().identity.details.insert("naga".into(), "1.2.3".into());
    let summary = machine.fuzz();
    upload(&mut machine.agent(&server).labels([("commit".into(), "4f2a".into())].into()), &summary);
    let [report] = &server.reports()[..] else { panic!("not one report") };
    assert_eq!((report.programs, report.results), (10, summary.totals.results));
    assert_eq!((&*report.driver.labels["commit"], &*report.tools.naga), ("4f2a", "1.2.3"));
    assert!(report.coverage.iter().any(|it| it.op == "mul" && it.widths == "32" && it.passed > 0));
}

#[test]
fn a_bug_is_blamed_once_and_counted_in_later_rounds() {
    let (machine, server) = (Machine::buggy(), Mock::start());
    let distinct =
        || BTreeSet::from_iter(findings(&server).into_iter().map(|it| it.signature)).len();
    machine
        .run(machine.agent(&server), || eventually(|| findings(&server).len() >= distinct() + 5));
    findings(&server).iter().for_each(assert_verifiable);
    assert_eq!(machine.card().explained, distinct() as u64);
}

#[test]
fn a_sick_or_vanished_adapter_is_reported_without_its_findings() {
    for (absent, reason) in [(false, "overheated"), (true, "no longer listed")] {
        let (machine, server) = (Machine::buggy(), Mock::start());
        let summary = machine.fuzz();
        assert!(!summary.findings.is_empty());
        machine.card().sick = true;
        machine.card().absent = absent;
        upload(&mut machine.agent(&server), &summary);
        let [report] = &server.reports()[..] else { panic!("not one report") };
        assert!(report.unusable.as_ref().unwrap().contains(reason));
        assert!(report.findings.is_empty() && report.coverage.is_empty() && report.programs == 0);
    }
}

#[test]
fn an_adapter_that_comes_back_is_fuzzed_again() {
    let (machine, server) = (Machine::new(), Mock::start());
    let latest_is_sick = || server.reports().last().map(|report| report.unusable.is_some());
    machine.run(machine.agent(&server), || {
        for absent in [false, true, false] {
            machine.card().absent = absent;
            eventually(|| latest_is_sick() == Some(absent));
        }
    });
}

#[test]
fn an_upgrade_within_a_round_files_nothing_under_the_old_driver() {
    let (machine, server) = (Machine::new(), Mock::start());
    let watched = server.clone();
    machine.before_each_job(move |card, _| {
        if !watched.reports().is_empty() {
            (card.identity.driver, card.buggy) = ("2.0".into(), true);
        }
    });
    machine.run(machine.agent(&server), || eventually(|| !findings(&server).is_empty()));
    let reports = server.reports();
    assert_eq!((&*reports[0].driver.driver, reports[0].findings.len()), ("1.0", 0));
    assert!(reports[1..].iter().all(|it| it.driver.driver == "2.0" && it.unusable.is_none()));
}

#[test]
fn a_reduction_that_a_stop_cut_short_is_finished_by_the_next_agent() {
    let (machine, server) = (Machine::buggy(), Mock::start());
    let text =
        "define i32 @f(i32 %a, i32 %b) {\n%c = add i32 %a, %b\n%d = mul i32 %c, %b\nret i32 %d\n}";
    machine.before_each_job(|card, _| card.interrupted = card.jobs > 2);
    let summary = machine.fuzz_on(Source::Programs(vec![text.parse().unwrap()]), 1);
    let mut agent = machine.agent(&server);
    machine.stop.store(true, Ordering::Relaxed);
    agent.submit(&summary).unwrap();
    drop(agent);
    assert_eq!(machine.files("unfinished").len(), 1);

    machine.before_each_job(|card, _| card.interrupted = false);
    machine.card().buggy = false;
    let clean = machine.fuzz();
    machine.card().buggy = true;
    upload(&mut machine.agent(&server), &clean);
    let [finding] = &findings(&server)[..] else { panic!("not one finding") };
    assert_verifiable(finding);
    assert!(!finding.case.contains(" add ") && machine.files("unfinished").is_empty());
}

#[test]
fn stopping_uploads_the_round_in_progress() {
    let (machine, server) = (Machine::new(), Mock::start());
    let (agent, stop) = (machine.agent(&server), machine.stop.clone());
    machine.before_each_job(move |_, _| stop.store(true, Ordering::Relaxed));
    let delivery = machine.run(agent, || eventually(|| machine.stop.load(Ordering::Relaxed)));
    assert!(delivery.sent == 1 && server.reports()[0].results > 0);
}

#[test]
fn a_case_over_the_limit_is_kept_here_and_the_rest_is_sent() {
    let (machine, server) = (Machine::buggy(), Mock::start());
    let mut summary = machine.fuzz();
    summary.findings.truncate(1);
    let case = &mut summary.findings[0].case;
    let run = case.runs()[0].clone();
    for _ in 0..20_000 {
        case.add_run(run.function(), run.arguments().to_vec(), run.expected().to_vec()).unwrap();
    }
    let text = case.to_string();
    let delivery = upload(&mut machine.agent(&server), &summary);
    assert_eq!((delivery.sent, delivery.set_aside, findings(&server).len()), (1, 1, 0));
    assert!(fs::read_to_string(&machine.files("set-aside")[0]).unwrap() == text);
}

#[test]
fn long_names_are_cut_and_stay_apart() {
    let (machine, server) = (Machine::new(), Mock::start());
    for version in ["1", "2"] {
        machine.card().identity.driver = "\u{e9}".repeat(1000) + version;
        upload(&mut machine.agent(&server), &machine.fuzz());
    }
    let names = BTreeSet::from_iter(server.reports().into_iter().map(|it| it.driver.driver));
    assert!(names.len() == 2 && names.iter().all(|name| name.len() <= MAX_NAME_BYTES));
}

#[test]
fn a_subject_that_is_described_as_no_adapter_is_never_reported() {
    let (machine, server) = (Machine::buggy(), Mock::start());
    for is_users in [false, true] {
        let mut summary = machine.fuzz();
        let subject = &mut summary.subjects[0];
        match is_users {
            true => _ = subject.identity.details.insert("on".into(), "polyfill:p.wgsl".into()),
            false => subject.description.on = Some("a-new-compiler".into()),
        }
        upload(&mut machine.agent(&server), &summary);
    }
    assert!(server.state().requests.is_empty() && machine.files("reports").is_empty());
}

#[test]
fn the_simulator_and_the_interpreter_are_never_reported() {
    let (machine, server) = (Machine::buggy(), Mock::start());
    for backend in ["sim", "interp"] {
        machine.card().identity.backend = backend.into();
        upload(&mut machine.agent(&server), &machine.fuzz());
    }
    assert!(server.state().requests.is_empty() && machine.files("reports").is_empty());
}
