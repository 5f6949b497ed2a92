//! Failures that are easily lost: behind another bug, as flaky, or on the way to their case.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use limbwise_fuzz::{
    Answer, Job, Kind, Known, Source, Subject, SubjectError, Summary, Sweep, Verdict, replay,
};
use limbwise_interp::{Batch, Op, Value, Width};

use crate::fakes::{ADD, Fake, campaign, given, right_results, run};

fn has(job: Job<'_>, op: Op) -> bool {
    job.program.instructions().iter().any(|instruction| instruction.op() == op)
}

/// One job, which packs `and`, `or` and `xor`.
fn pack() -> Source {
    Source::Sweep(Sweep::new(vec![Width::new(32).unwrap()], &"and,or,xor".parse().unwrap()))
}

/// Flips the low bit of each result that is computed by an op for which `is_wrong` holds.
fn wrong_ops(job: Job<'_>, is_wrong: impl Fn(Op) -> bool) -> Answer {
    let (right, mut given) = (right_results(job), Batch::new(job.program.result_widths()));
    let wrong = job.program.instructions().iter().filter(|i| is_wrong(i.op()));
    let wrong: Vec<_> = wrong.map(|instruction| instruction.results()[0]).collect();
    for row in 0..job.inputs.rows() {
        let mut values = right.values().row(row);
        for (value, id) in values.iter_mut().zip(job.program.results()) {
            let low = value.words()[0] ^ u64::from(wrong.contains(id));
            *value = Value::from_u64(value.width(), low);
        }
        given.push(&values).unwrap();
    }
    Answer::Results(given.into())
}

fn kinds_and_ops(summary: &Summary) -> Vec<(Kind, usize)> {
    summary.findings.iter().map(|finding| (finding.kind, finding.ops())).collect()
}

fn assert_replays(mut fake: Fake, summary: &Summary) {
    let finding = &summary.findings[0];
    let case = limbwise_interp::Case::parse(&finding.case.to_string()).unwrap();
    let verdicts = replay(&case, &mut fake, &finding.variant).unwrap();
    assert!(verdicts.iter().any(|verdict| matches!(verdict, Verdict::Failed(_))), "{case}");
}

#[test]
fn a_members_wrong_value_does_not_hide_a_crash_of_its_pack() {
    let fake = Fake::new(|job| match has(job, Op::Or) && has(job, Op::Xor) {
        true => Ok(Answer::Failed(Kind::Crash, "signal 11".into())),
        false => Ok(wrong_ops(job, |op| op == Op::And)),
    });
    let summary = run(campaign(pack(), [fake]));
    assert_eq!(kinds_and_ops(&summary), [(Kind::Mismatch, 1), (Kind::Crash, 2)]);
}

#[test]
fn a_members_wrong_value_does_not_hide_one_that_needs_a_neighbour() {
    let fake = Fake::new(|job| {
        Ok(wrong_ops(job, |op| op == Op::And || op == Op::Xor && has(job, Op::Or)))
    });
    let summary = run(campaign(pack(), [fake]));
    assert_eq!(kinds_and_ops(&summary), [(Kind::Mismatch, 1), (Kind::Mismatch, 2)]);
}

#[test]
fn a_cell_says_whether_its_failure_is_known() {
    let out = tempfile::tempdir().unwrap();
    let fake = |wrong: &'static [Op]| Fake::new(|job| Ok(wrong_ops(job, |op| wrong.contains(&op))));
    run(campaign(pack(), [fake(&[Op::And])]).out(out.path()));
    let known = Known::load(&[out.path().to_owned()]).unwrap();
    let summary = run(campaign(pack(), [fake(&[Op::And, Op::Xor])]).known(known));
    let cells = summary.subjects[0].cells.values().map(|cell| (cell.failed, cell.known));
    assert_eq!(Vec::from_iter(cells), [(1, 1), (0, 0), (1, 0)]);
}

#[test]
fn a_crash_at_changing_addresses_is_not_flaky() {
    let address = AtomicUsize::new(0x7f0a);
    let fake = Fake::new(move |_| {
        let message = format!("fault at {:#x}", address.fetch_add(1, Ordering::Relaxed));
        Ok(Answer::Failed(Kind::Crash, message))
    });
    assert_eq!(run(campaign(given(ADD), [fake]).programs(1)).findings[0].kind, Kind::Crash);
}

#[test]
fn a_fault_that_comes_to_need_its_row_is_not_flaky() {
    let fake = Fake::wrong_if(|job, row| {
        job.program.result_widths().all(|width| width.bits() == 64) || row == 40
    });
    let summary = run(campaign(given(ADD), [fake.clone()]).programs(1));
    assert_eq!(summary.findings[0].kind, Kind::Mismatch);
    assert_replays(fake, &summary);
}

#[test]
fn a_crash_on_a_poison_row_replays() {
    let fake = Fake::new(|job| {
        let outcomes = job.program.eval_batch(job.inputs).unwrap();
        match (0..outcomes.rows()).any(|row| outcomes.words(row, 0).is_none()) {
            true => Ok(Answer::Failed(Kind::Crash, "signal 8".into())),
            false => Ok(Answer::Results(right_results(job))),
        }
    });
    let source = given(&ADD.replace("= add", "= add nuw"));
    assert_replays(fake.clone(), &run(campaign(source, [fake]).programs(1)));
}

#[test]
fn a_confirmed_failure_outlives_its_subject() {
    let runs = AtomicUsize::new(0);
    let fake = Fake::new(move |job| match runs.fetch_add(1, Ordering::Relaxed) {
        0..3 => Fake::drops_a_carry().run(job),
        _ => Err(SubjectError::Unusable("device lost".into())),
    });
    let summary = run(campaign(given(ADD), [fake]).programs(2));
    assert!(summary.findings[0].evidence[0].ends_with("device lost"));
    assert_eq!(summary.subjects[0].unusable.as_deref(), Some("device lost"));
}

#[cfg(unix)]
#[test]
fn a_link_to_a_known_finding_counts() {
    let (out, links) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let summary = run(campaign(given(ADD), [Fake::drops_a_carry()]).programs(1).out(out.path()));
    let folder = summary.findings[0].folder.as_ref().unwrap();
    std::os::unix::fs::symlink(folder, links.path().join("bug")).unwrap();
    assert_eq!(Known::load(&[links.path().to_owned()]).unwrap().len(), 1);
}

#[test]
fn a_flaky_finding_is_small_and_excuses_only_its_like() {
    let fails_once = |nth, failure: fn(Job<'_>) -> Answer| {
        let runs = AtomicUsize::new(0);
        Fake::new(move |job| match runs.fetch_add(1, Ordering::Relaxed) == nth {
            true => Ok(failure(job)),
            false => Ok(Answer::Results(right_results(job))),
        })
    };
    let crash = |_: Job<'_>| Answer::Failed(Kind::Crash, "signal 11".into());
    let out = tempfile::tempdir().unwrap();
    let flaky = run(campaign(given(ADD), [fails_once(0, crash)]).programs(1).out(out.path()));
    assert_eq!((flaky.findings[0].kind, flaky.findings[0].case.runs().len()), (Kind::Flaky, 16));

    let is_excused = |fake| {
        let known = Known::load(&[out.path().to_owned()]).unwrap();
        run(campaign(given(ADD), [fake]).programs(1).known(known)).findings[0].known
    };
    // The first run replays the known finding.
    assert!(is_excused(fails_once(1, crash)));
    assert!(!is_excused(fails_once(1, |job| wrong_ops(job, |_| true))));
    assert!(!is_excused(Fake::drops_a_carry()));
}

#[test]
fn a_stop_while_a_known_bug_is_reduced_reports_nothing_new() {
    let known =
        Known::from_iter(&run(campaign(given(ADD), [Fake::drops_a_carry()]).programs(1)).findings);
    let (stop, runs) = (Arc::new(AtomicBool::new(false)), AtomicUsize::new(0));
    let stopper = Arc::clone(&stop);
    let fake = Fake::new(move |job| {
        stopper.store(runs.fetch_add(1, Ordering::Relaxed) >= 4, Ordering::Relaxed);
        Fake::drops_a_carry().run(job)
    });
    let longer =
        ADD.replace("%r = add i64 %a,", "%x = xor i64 %a, 0\n%y = or i64 %x, 0\n%r = add i64 %y,");
    let summary = run(campaign(given(&longer), [fake]).programs(1).known(known).stop(stop));
    assert!(summary.interrupted && summary.findings.iter().all(|finding| finding.known));
}
