//! Rules out many candidates in one run of a code generator, whose start costs far more than a function.

use limbwise_interp::{Batch, Program};

use super::edits::Edit;
use super::{COST_OF_A_HANG, Reducer, Step, Stop};
use crate::compare::compare;
use crate::subject::run_batch;
use crate::{Answer, Job, Kind};

/// Few, since the candidates after the first that fails are run in vain, and may hang.
const BATCH_SIZE: usize = 8;

impl Reducer<'_> {
    /// Notes which of these edits lose the failure, up to the first batch in which one does not.
    pub(super) fn run_together(&mut self, edits: &[Edit]) -> Step {
        let size = self.subject.batch_size().min(BATCH_SIZE);
        if size < 2 || self.subject.description().is_read_back || !self.can_add_rows() {
            return Ok(());
        }
        let variant = &self.best.variant;
        let candidate = |(program, inputs): (Program, Batch)| {
            let key = self.key(Job::new(&program, &inputs, variant));
            let all = program.eval_batch(&inputs).ok()?;
            let inputs = inputs.select((0..all.rows()).filter(|row| all.can_run(*row)));
            let expected = program.eval_batch(&inputs).ok()?;
            let is_due = inputs.rows() > 0 && !self.tried.contains(&key);
            is_due.then_some((key, program, inputs, expected))
        };
        let candidates = Vec::from_iter(edits.iter().filter_map(|it| candidate(self.edited(it)?)));
        for batch in candidates.chunks(size).filter(|batch| batch.len() > 1) {
            self.check_limits()?;
            let jobs = Vec::from_iter(batch.iter().map(|it| Job::new(&it.1, &it.2, variant)));
            let answers = run_batch(self.subject, &jobs).map_err(Stop::Subject)?;
            let mut has_failed = false;
            for (((key, .., expected), job), answer) in batch.iter().zip(jobs).zip(answers) {
                match answer {
                    Answer::Results(results)
                        if compare(job, expected, &results).is_ok_and(|it| it.wrong.is_empty()) =>
                    {
                        self.passed.insert(*key);
                    }
                    Answer::Skipped(_) => {}
                    Answer::Failed(Kind::Hang, _) => {
                        self.spent += COST_OF_A_HANG;
                        has_failed = true;
                    }
                    _ => has_failed = true,
                }
            }
            if has_failed {
                break;
            }
        }
        Ok(())
    }
}
