//! Rules out many candidates in one run of a code generator, whose start costs far more than a function.

use limbwise_interp::{Batch, Program};

use super::edits::Edit;
use super::{Reducer, Step, Stop};
use crate::compare::compare;
use crate::{Answer, Job};

impl Reducer<'_> {
    /// Notes which of these edits lose the failure. That saves runs, and changes no step of the reduction.
    pub(super) fn run_together(&mut self, edits: &[Edit]) -> Step {
        let is_code_generator =
            self.subject.batch_size() > 1 && !self.subject.description().is_read_back;
        if !is_code_generator || !self.can_add_rows() {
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
        let jobs = Vec::from_iter(candidates.iter().map(|it| Job::new(&it.1, &it.2, variant)));
        if jobs.len() < 2 {
            return Ok(());
        }
        let answers = self.subject.run_batch(&jobs).map_err(Stop::Subject)?;
        for (((key, .., expected), job), answer) in candidates.iter().zip(jobs).zip(answers) {
            if let Answer::Results(results) = answer
                && compare(job, expected, &results).is_ok_and(|it| it.wrong.is_empty())
            {
                self.passed.insert(*key);
            }
        }
        Ok(())
    }
}
