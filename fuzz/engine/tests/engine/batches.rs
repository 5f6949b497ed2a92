use std::sync::{Arc, Mutex};

use limbwise_fuzz::{Answer, Campaign, Identity, Job, Source, Subject, SubjectError, Summary};

use crate::fakes::{Fake, campaign, generated, run};

#[derive(Clone)]
struct Batched {
    fake: Fake,
    sizes: Arc<Mutex<Vec<usize>>>,
    answers_lost: usize,
}

impl Subject for Batched {
    fn identity(&self) -> Identity {
        self.fake.identity()
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        self.fake.run(job)
    }

    fn batch_size(&self) -> usize {
        16
    }

    fn run_batch(&mut self, jobs: &[Job<'_>]) -> Result<Vec<Answer>, SubjectError> {
        self.sizes.lock().unwrap().push(jobs.len());
        jobs[self.answers_lost..].iter().map(|job| self.fake.run(*job)).collect()
    }
}

fn run_batched(
    source: Source,
    programs: u64,
    fake: Fake,
    answers_lost: usize,
) -> (Summary, Vec<usize>) {
    let subject = Batched { fake, sizes: Arc::default(), answers_lost };
    let sizes = Arc::clone(&subject.sizes);
    let make = move || Ok(Box::new(subject.clone()) as Box<dyn Subject>);
    let summary = run(Campaign::new(source).subject(Identity::default(), make).programs(programs));
    (summary, sizes.lock().unwrap().clone())
}

#[test]
fn batches_check_what_single_jobs_check() {
    let (batched, sizes) = run_batched(generated(), 150, Fake::drops_a_carry(), 0);
    let single = run(campaign(generated(), [Fake::drops_a_carry()]).programs(150));
    assert_eq!(sizes.iter().max(), Some(&16));
    assert_eq!((batched.totals, batched.totals.programs), (single.totals, 150));
    assert!(batched.totals.failures > 0);
}

fn wide_sum() -> Source {
    let text = "define i1024 @f(i1024 %a, i1024 %b) {\n%s = add i1024 %a, %b\nret i1024 %s\n}";
    Source::Programs(vec![text.parse().unwrap()])
}

/// Wrong from 64 bits on, and the widths that it has been given.
fn wrong_when_wide() -> (Fake, Arc<Mutex<Vec<u32>>>) {
    let widths = Arc::<Mutex<Vec<u32>>>::default();
    let given = Arc::clone(&widths);
    let fake = Fake::wrong_if(move |job, row| {
        let bits = job.program.result_widths().next().unwrap().bits();
        given.lock().unwrap().extend((row == 0).then_some(bits));
        bits >= 64
    });
    (fake, widths)
}

#[test]
fn a_reduction_tries_widths_in_batches_until_one_fails_and_ends_as_without() {
    let (fake, widths) = wrong_when_wide();
    let (batched, sizes) = run_batched(wide_sum(), 1, fake, 0);
    let single = run(campaign(wide_sum(), [wrong_when_wide().0]).programs(1));
    assert_eq!(batched.findings[0].case.to_string(), single.findings[0].case.to_string());
    assert!(sizes.contains(&8), "{sizes:?}");
    let widths = widths.lock().unwrap();
    let runs = |bits| widths.iter().filter(|it| **it == bits).count();
    // The first batch passes, and the second has the failure. At `i64` the narrower ones are tried again.
    assert_eq!((runs(13), runs(512)), (2, 0), "{widths:?}");
}

#[test]
fn a_missing_answer_makes_the_subject_unusable() {
    let (summary, _) = run_batched(generated(), 150, Fake::right(), 1);
    assert_eq!(summary.subjects[0].unusable.as_deref(), Some("it gave 0 answers to 1 jobs"));
    assert!(summary.findings.is_empty());
}
