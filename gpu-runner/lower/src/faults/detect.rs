//! Tries many faults on the jobs of one campaign.

use std::sync::{Arc, Mutex};

use arbitrary::Unstructured;
use limbwise_fuzz::{Answer, Campaign, Identity, Job, Source, Subject, SubjectError, Variant};
use limbwise_interp::{Batch, Outcomes, Program, Value};

use super::Fault;
use crate::{Kernel, Simulator};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operands {
    /// The campaign's own.
    Generated,
    /// As many rows of random bits.
    Uniform,
}

/// For each fault, the programs that a campaign ran until it saw a wrong result, if it did.
pub(super) fn detect(
    faults: &[Fault],
    campaign: Campaign,
    simulator: Simulator,
    operands: Operands,
) -> Vec<Option<u64>> {
    let caught_at = Arc::new(Mutex::new(vec![None; faults.len()]));
    let (faults, shared) = (faults.to_vec(), caught_at.clone());
    let mut job_number = 0;
    let jobs = watch(campaign, simulator, move |job, right| {
        let uniform = (operands == Operands::Uniform).then(|| uniform(job.inputs, job_number));
        let inputs = uniform.as_ref().unwrap_or(job.inputs);
        let mut expected = None;
        for (fault, caught_at) in faults.iter().zip(shared.lock().unwrap().iter_mut()) {
            if caught_at.is_none()
                && let Some(faulty) = fault.plant(job, right)
            {
                let expected =
                    expected.get_or_insert_with(|| job.program.eval_batch(inputs).unwrap());
                if let Some(row) = first_wrong_row(&faulty, inputs, expected) {
                    assert_agrees(job.program, right, &inputs.select([row]));
                    *caught_at = Some(job_number as usize);
                }
            }
        }
        job_number += 1;
    });
    let programs_through = |job: usize| jobs[..=job].iter().sum();
    caught_at.lock().unwrap().iter().map(|job| job.map(programs_through)).collect()
}

pub(super) fn blind_campaign(programs: u64, seed: u64) -> Campaign {
    Campaign::new(Source::Generated(Default::default())).programs(programs).seed(seed)
}

/// Shows each job of a campaign and its kernel to `visit`, and gives the programs in each job.
pub(super) fn watch(
    campaign: Campaign,
    simulator: Simulator,
    visit: impl FnMut(Job<'_>, &Kernel) + Send + 'static,
) -> Vec<u64> {
    let identity = simulator.identity();
    let watcher = Mutex::new(Some(Watcher { simulator, visit, jobs: 0 }));
    let only_instance = move || Ok(Box::new(watcher.lock().unwrap().take().unwrap()) as _);
    let summary = campaign.subject(identity, only_instance).run(|_| {}).unwrap();
    let skips = &summary.subjects[0].skips;
    (0..).map_while(|job| skips.get(&format!("job {job}")).copied()).collect()
}

/// Skips every job under its number, so that the summary tells how many programs each held.
struct Watcher<F> {
    simulator: Simulator,
    visit: F,
    jobs: u64,
}

impl<F: FnMut(Job<'_>, &Kernel) + Send> Subject for Watcher<F> {
    fn identity(&self) -> Identity {
        self.simulator.identity()
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let Ok(kernel) = Kernel::of_job(job) else { return self.simulator.run(job) };
        (self.visit)(job, &kernel);
        self.jobs += 1;
        Ok(Answer::Skipped(format!("job {}", self.jobs - 1)))
    }

    fn pick_variant(&self, program: &Program, choices: &mut Unstructured<'_>) -> Variant {
        self.simulator.pick_variant(program, choices)
    }
}

pub(super) fn assert_agrees(program: &Program, kernel: &Kernel, inputs: &Batch) {
    let expected = program.eval_batch(inputs).unwrap();
    assert_eq!(first_wrong_row(kernel, inputs, &expected), None, "{program}");
}

/// Only a wrong value counts: a device would not refuse what the simulator refuses.
fn first_wrong_row(kernel: &Kernel, inputs: &Batch, expected: &Outcomes) -> Option<usize> {
    (0..inputs.rows()).step_by(ROWS_AT_ONCE).find_map(|start| {
        let rows = start..inputs.rows().min(start + ROWS_AT_ONCE);
        let actual = kernel.simulate(&inputs.select(rows.clone())).unwrap();
        let is_wrong = |row, column| {
            expected.words(row, column).is_some_and(|words| {
                words != actual.values().words(row - start, column)
                    || actual.garbled(row - start, column).is_some()
            })
        };
        rows.into_iter().find(|row| (0..expected.columns()).any(|column| is_wrong(*row, column)))
    })
}

const ROWS_AT_ONCE: usize = 128;

fn uniform(like: &Batch, seed: u64) -> Batch {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let mut batch = Batch::new(like.widths());
    for _ in 0..like.rows() {
        let value = |width| Value::from_words(width, &[(); 16].map(|()| rng.u64(..)));
        batch.push(&like.widths().map(value).collect::<Vec<_>>()).unwrap();
    }
    batch
}
