use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use limbwise_fuzz::{Answer, CampaignError, Identity, Kind, Source, SubjectError};
use limbwise_interp::{Batch, Op, Width};

use crate::fakes::{ADD, Fake, campaign, generated, given, right_results, run};

fn threads(count: usize) -> NonZeroUsize {
    NonZeroUsize::new(count).unwrap()
}

#[test]
fn a_right_subject_has_no_finding_and_covers_every_op() {
    let directory = tempfile::tempdir().unwrap();
    let out = directory.path().join("findings");
    let summary = run(campaign(generated(), [Fake::right()]).programs(700).out(&out));
    println!("{:?} in {:?}", summary.totals, summary.elapsed);
    assert!(summary.findings.is_empty() && !summary.interrupted && !out.exists());
    assert_eq!((summary.totals.programs, summary.totals.skipped), (700, 0));
    assert!(summary.totals.results > (700 * 1500).max(summary.totals.undefined * 9));
    assert_eq!(Vec::from_iter(summary.subjects[0].ops.clone()), Op::ALL);
    assert_eq!(summary.subjects[0].identity.adapter, "Fake adapter");
}

#[test]
fn a_seed_gives_every_subject_the_same_jobs_on_any_number_of_threads() {
    let jobs = |seed, thread_count| {
        let logs: [Arc<Mutex<Vec<_>>>; 2] = Default::default();
        let fakes = logs.clone().map(|log| {
            Fake::new(move |job| {
                let text = format!("{} {}", job.program, job.variant);
                log.lock().unwrap().push((text, job.inputs.clone()));
                Ok(Answer::Results(right_results(job)))
            })
        });
        let campaign = campaign(generated(), fakes).seed(seed).threads(threads(thread_count));
        assert_eq!(run(campaign.programs(37)).totals.programs, 2 * 37);
        let [first, second] = logs.map(|log| {
            let mut log = log.lock().unwrap().clone();
            log.sort_by(|a, b| a.0.cmp(&b.0));
            log
        });
        assert!(first == second);
        first
    };
    let (alone, other_seed) = (jobs(5, 1), jobs(6, 1));
    assert!(alone.len() < 37, "tiny programs are packed");
    assert!(alone == jobs(5, 5));
    assert!(alone.iter().all(|job| !other_seed.contains(job)));
}

#[test]
fn the_number_of_programs_is_exact() {
    for programs in 0..12 {
        let summary = run(campaign(generated(), [Fake::right()]).programs(programs));
        assert_eq!(summary.totals.programs, programs);
    }
}

#[test]
fn skips_are_counted_by_reason_and_never_pass() {
    let fake = Fake::always(Ok(Answer::Skipped("no int64".into())));
    let summary = run(campaign(generated(), [fake]).programs(20));
    assert_eq!((summary.totals.skipped, summary.totals.results), (20, 0));
    assert_eq!(summary.subjects[0].skips, [("no int64".to_owned(), 20)].into());
    assert!(summary.subjects[0].ops.is_empty() && summary.findings.is_empty());
}

#[test]
fn a_given_program_without_a_defined_result_is_skipped_by_name() {
    let text = format!("{ADD}define i8 @bad(i8 %a) {{\n %r = udiv i8 %a, 0\n ret i8 %r\n}}");
    let summary = run(campaign(given(&text), [Fake::right()]).programs(6));
    assert_eq!((summary.totals.skipped, summary.totals.results), (3, 3 * 2048));
    assert!(summary.subjects[0].skips.keys().all(|reason| reason.contains("@bad")));
}

#[test]
fn an_unusable_subject_is_no_finding_and_stops_no_other() {
    let no_rows =
        Fake::new(|job| Ok(Answer::Results(right_results(job).values().select([]).into())));
    let no_columns = Fake::new(|_| Ok(Answer::Results(Batch::new([Width::BOOL; 0]).into())));
    let other_type = Fake::new(|job| {
        let mut batch = Batch::new([Width::BOOL]);
        let zero = [limbwise_interp::Value::zero(Width::BOOL)];
        (0..job.inputs.rows()).for_each(|_| batch.push(&zero).unwrap());
        Ok(Answer::Results(batch.into()))
    });
    let sick = Fake::always(Err(SubjectError::Unusable("sick".into())));
    let absent = Identity::new("gl", "Absent", "");
    let summary = run(campaign(given(ADD), [Fake::right(), sick, no_rows, no_columns, other_type])
        .subject(absent.clone(), || Err(SubjectError::Unusable("cannot open".into())))
        .threads(threads(2))
        .programs(5));
    assert!(summary.findings.is_empty());
    assert_eq!((summary.totals, summary.totals.programs), (summary.subjects[0].counts, 5));
    let reasons: Vec<_> = summary.subjects.iter().map(|s| s.unusable.as_deref()).collect();
    assert_eq!([reasons[0], reasons[1], reasons[5]], [None, Some("sick"), Some("cannot open")]);
    assert!(reasons[2..5].iter().all(|reason| reason.unwrap().contains("2048 rows of [i64]")));
    assert_eq!(summary.subjects[5].identity, absent);
}

#[test]
fn stopping_keeps_findings_and_is_not_taken_for_a_crash() {
    let (stop, jobs) = (Arc::new(AtomicBool::new(false)), AtomicUsize::new(0));
    let flag = stop.clone();
    let fake = Fake::new(move |_| {
        flag.fetch_or(jobs.fetch_add(1, Ordering::Relaxed) == 2, Ordering::Relaxed);
        Ok(Answer::Failed(Kind::Hang, String::new()))
    });
    let summary = run(campaign(given(ADD), [fake]).stop(stop));
    assert!(summary.interrupted);
    let [finding] = &summary.findings[..] else { panic!("{:?}", summary.findings) };
    assert!(finding.kind == Kind::Hang && finding.evidence[0].contains("interrupted"));

    let stop = Arc::new(AtomicBool::new(false));
    let flag = stop.clone();
    let killed = Fake::new(move |_| {
        flag.store(true, Ordering::Relaxed);
        Ok(Answer::Failed(Kind::Crash, String::new()))
    });
    let summary = run(campaign(given(ADD), [killed]).stop(stop));
    assert!(summary.interrupted && summary.findings.is_empty());

    let summary = run(campaign(given(ADD), [Fake::always(Err(SubjectError::Interrupted))]));
    assert!(summary.interrupted && summary.findings.is_empty());
    assert_eq!(summary.subjects[0].unusable, None);
}

#[test]
fn every_subject_is_checked_however_short_the_time() {
    let fakes = [Fake::right(), Fake::right(), Fake::right()];
    let summary = run(campaign(given(ADD), fakes).time(Duration::ZERO));
    assert!(summary.subjects.iter().all(|subject| subject.counts.programs == 1));
}

#[test]
fn progress_shows_each_finding_once_and_ends_with_the_totals() {
    let (mut shown, mut last) = (0, None);
    let campaign = campaign(generated(), [Fake::drops_a_carry()]).programs(60);
    let summary = campaign.run(|progress| {
        shown += progress.new_findings.len();
        last = Some(progress.totals);
    });
    let summary = summary.unwrap();
    assert!(shown > 0);
    assert_eq!((shown, last), (summary.findings.len(), Some(summary.totals)));
}

#[test]
fn a_campaign_needs_a_subject_and_a_program() {
    assert!(matches!(campaign(generated(), []).run(|_| ()), Err(CampaignError::NoSubjects)));
    let empty = campaign(Source::Programs(Vec::new()), [Fake::right()]);
    assert!(matches!(empty.run(|_| ()), Err(CampaignError::NoPrograms)));
}

#[test]
#[should_panic = "panicked"]
fn a_panic_in_a_subject_ends_an_endless_campaign() {
    run(campaign(given(ADD), [Fake::right(), Fake::new(|_| panic!())]).threads(threads(2)));
}

#[test]
fn subjects_join_late_and_an_absent_ones_jobs_go_back_in_its_queue() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    let (runs, asks) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let leaves = Fake::new(move |job| match runs.fetch_add(1, Relaxed) {
        1 | 2 => Err(SubjectError::Absent),
        _ => limbwise_fuzz::Subject::run(&mut Fake::right(), job),
    });
    let late: limbwise_fuzz::Factory = std::sync::Arc::new(|| Ok(Box::new(Fake::right())));
    let joining = move || {
        Vec::from_iter(
            (asks.fetch_add(1, Relaxed) == 0).then(|| (Default::default(), late.clone())),
        )
    };
    let summary = run(campaign(generated(), [leaves]).programs(30).joining(joining));
    let [first, second] = &summary.subjects[..] else { panic!("{summary:?}") };
    assert!(
        first.counts == second.counts
            && first.counts.programs == 30
            && first.unusable.is_none()
            && first.limits[0].contains("hidden")
    );
}
