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
        jobs[self.answers_lost..].iter().map(|job| self.run(*job)).collect()
    }
}

fn run_batched(source: Source, fake: Fake, answers_lost: usize) -> (Summary, Vec<usize>) {
    let subject = Batched { fake, sizes: Arc::default(), answers_lost };
    let sizes = Arc::clone(&subject.sizes);
    let make = move || Ok(Box::new(subject.clone()) as Box<dyn Subject>);
    let summary = run(Campaign::new(source).subject(Identity::default(), make).programs(150));
    (summary, sizes.lock().unwrap().clone())
}

#[test]
fn batches_check_what_single_jobs_check() {
    let (batched, sizes) = run_batched(generated(), Fake::drops_a_carry(), 0);
    let single = run(campaign(generated(), [Fake::drops_a_carry()]).programs(150));
    assert_eq!(sizes.iter().max(), Some(&16));
    assert_eq!((batched.totals, batched.totals.programs), (single.totals, 150));
    assert!(batched.totals.failures > 0);
}

#[test]
fn a_reduction_tries_its_widths_in_one_batch_and_ends_as_without() {
    let text = "define i64 @f(i64 %a, i64 %b) {\n%s = add i64 %a, %b\nret i64 %s\n}";
    let source = || Source::Programs(vec![text.parse().unwrap()]);
    let (batched, sizes) = run_batched(source(), Fake::drops_a_carry(), 0);
    let single = run(campaign(source(), [Fake::drops_a_carry()]).programs(150));
    assert!(sizes.iter().sum::<usize>() > 150, "{sizes:?}");
    assert_eq!(batched.findings[0].case.to_string(), single.findings[0].case.to_string());
}

#[test]
fn a_missing_answer_makes_the_subject_unusable() {
    let (summary, _) = run_batched(generated(), Fake::right(), 1);
    assert_eq!(summary.subjects[0].unusable.as_deref(), Some("it gave 0 answers to 1 jobs"));
    assert!(summary.findings.is_empty());
}
