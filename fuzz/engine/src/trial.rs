//! One job, run on a subject and compared with the interpreter.

use limbwise_interp::{Batch, Outcomes, Program};

use crate::compare::{Comparison, compare};
use crate::refine::{refute_further, refute_with_poison};
use crate::{Answer, Job, Kind, Results, Subject, SubjectError, Variant};

/// A program of at most this many ops gets all its inputs if there are few, and else few of them.
pub(crate) const SHORT: usize = 16;

pub(crate) const NOTHING_DEFINED: &str = "no input gives a defined result";

pub(crate) const NO_POISON: &str = "only the interpreter and llvm-opt can take a poison argument";

pub(crate) fn can_take(subject: &dyn Subject, program: &Program) -> bool {
    program.poisoned().is_empty() || subject.is_interpreter() || subject.description().takes_poison
}

#[derive(Clone)]
pub(crate) struct Trial {
    pub program: Program,
    pub inputs: Batch,
    pub variant: Variant,
    pub expected: Outcomes,
    pub answer: Answer,
    pub comparison: Comparison,
    /// What it was [reshaped](Subject::reshape) from, with the seed.
    pub origin: Option<Origin>,
}

pub(crate) type Origin = Box<(Program, u64)>;

impl Trial {
    /// Runs the rows that have no undefined behaviour. If none of them has a defined result, the
    /// answer is a skip, unless a subject whose output is read back shows more than values.
    pub fn run(subject: &mut dyn Subject, job: Job<'_>) -> Result<Self, SubjectError> {
        let Job { program, variant, .. } = job;
        let evaluate = |inputs| program.eval_batch(inputs).expect("a job's inputs fit its program");
        let all = evaluate(job.inputs);
        let inputs = job.inputs.select((0..all.rows()).filter(|row| all.can_run(*row)));
        let expected = evaluate(&inputs);
        let job = Job { inputs: &inputs, ..job };
        let is_defined = |row| (0..expected.columns()).any(|at| expected.words(row, at).is_some());
        let answer = if !can_take(subject, program) {
            Answer::Skipped(NO_POISON.to_owned())
        } else if (0..expected.rows()).any(is_defined) {
            subject.run(job)?
        } else if inputs.rows() > 0
            && subject.description().is_read_back
            && let Answer::Results(results) = subject.run(job)?
        {
            Answer::Results(results)
        } else {
            Answer::Skipped(NOTHING_DEFINED.to_owned())
        };
        let comparison = match &answer {
            Answer::Results(results) => compare(job, &expected, results)?,
            Answer::Failed(..) | Answer::Skipped(_) => Comparison::default(),
        };
        Ok(Self {
            program: program.clone(),
            inputs,
            variant: variant.clone(),
            expected,
            answer,
            comparison,
            origin: None,
        })
    }

    /// A failure on other inputs than the job's, which suit its program and may miss a rewrite's poison.
    pub fn refute(
        subject: &mut dyn Subject,
        job: Job<'_>,
        answer: &Answer,
        seed: u64,
    ) -> Result<Option<Self>, SubjectError> {
        let Answer::Results(Results { rewrite: Some(rewrite), .. }) = answer else {
            return Ok(None);
        };
        let on_poison = || {
            let inputs = subject.description().takes_poison.then_some(job.inputs)?;
            refute_with_poison(job.program, rewrite, inputs, seed)
        };
        let found =
            refute_further(job.program, rewrite, job.inputs.rows(), seed).or_else(on_poison);
        let Some(counterexample) = found else { return Ok(None) };
        let inputs = &Batch::of_row(&counterexample.arguments);
        let program = &job.program.clone().with_poison(&counterexample.poisoned);
        Ok(Some(Self::run(subject, Job { program, inputs, ..job })?)
            .filter(|trial| trial.kind().is_some()))
    }

    /// A job without undefined behaviour that has failed in this way.
    pub fn failed(job: Job<'_>, kind: Kind, message: String) -> Self {
        Self {
            program: job.program.clone(),
            inputs: job.inputs.clone(),
            variant: job.variant.clone(),
            expected: job.program.eval_batch(job.inputs).expect("a job's inputs fit its program"),
            answer: Answer::Failed(kind, message),
            comparison: Comparison::default(),
            origin: None,
        }
    }

    pub fn job(&self) -> Job<'_> {
        Job { program: &self.program, inputs: &self.inputs, variant: &self.variant }
    }

    /// How it failed, if it did.
    pub fn kind(&self) -> Option<Kind> {
        match &self.answer {
            Answer::Failed(kind, _) => Some(*kind),
            _ => (!self.comparison.wrong.is_empty()).then_some(Kind::Mismatch),
        }
    }

    /// Whether both failed in one way, and with one message apart from its numbers and details.
    pub fn fails_like(&self, other: &Self) -> bool {
        self.kind().is_some()
            && self.kind() == other.kind()
            && self.answer.gist() == other.answer.gist()
    }

    /// The rows with a wrong result, in order.
    pub fn wrong_rows(&self) -> Vec<usize> {
        let mut rows: Vec<_> = self.comparison.wrong.iter().map(|(row, _)| *row).collect();
        rows.dedup();
        rows
    }

    /// The positions of the results that are wrong in some row, in order.
    pub fn wrong_results(&self) -> Vec<usize> {
        let mut columns: Vec<_> = self.comparison.wrong.iter().map(|(_, column)| *column).collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// Forgets the other rows, as if only these had been run.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        self.inputs = self.inputs.select(rows.iter().copied());
        self.expected = self.program.eval_batch(&self.inputs).expect("the types are unchanged");
        if let Answer::Results(results) = &self.answer {
            let kept = results.select(rows);
            self.comparison =
                compare(self.job(), &self.expected, &kept).expect("the shape is kept");
            self.answer = Answer::Results(kept);
        }
    }
}
