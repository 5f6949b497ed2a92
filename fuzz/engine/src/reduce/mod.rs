//! Shrinks a failing job while its result stays defined and its failure stays the same.
//!
//! Every step costs a compilation, so the steps that decide a finding's signature come first: once
//! that is the signature of an earlier finding, the rest can be left out.

mod backend;
mod batched;
mod candidate;
mod edits;
mod probes;
mod reshaped;
mod values;

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};

use limbwise_interp::{Batch, Program};

use crate::merge::merge;
use crate::operands::push;
use crate::trial::Trial;
use crate::{FORM, Job, Kind, Subject, SubjectError, cost, generate_inputs};
use edits::Edit;
pub(crate) use values::weight;

/// Effort is counted in estimated cost and not by the clock, so that a reduction repeats exactly.
const BUDGET: u64 = 120_000;
const COST_OF_A_RUN: u64 = 150;
/// A hang takes its whole deadline.
const COST_OF_A_HANG: u64 = 15_000;

/// The wrong rows that are carried from step to step.
const KEPT_ROWS: usize = 32;
/// The rows that are added for a program whose values have changed.
const FRESH_ROWS: usize = 512;
/// The most runs that are spent on shrinking the inputs.
const ROUNDS: usize = 24;

/// Why the steps ended early.
enum Stop {
    Familiar,
    OverBudget,
    Subject(SubjectError),
}

type Step<T = ()> = Result<T, Stop>;

pub(crate) type IsFamiliar<'a> = &'a dyn Fn(&dyn Subject, &Trial) -> bool;

pub(crate) struct Reduced {
    pub trial: Trial,
    /// Why the subject could not go on. The trial is then the smallest so far.
    pub error: Option<SubjectError>,
}

/// What a reduction may do with the rows that are right.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RightRows {
    /// Once the first program has failed without them, drop them at every step, untried.
    Forget,
    /// Drop them only where a run shows that the failure stays.
    Keep,
}

/// Reduces a trial that failed. It stops at the first form that `is_familiar`.
pub(crate) fn reduce(
    subject: &mut dyn Subject,
    failed: Trial,
    right_rows: RightRows,
    is_familiar: IsFamiliar<'_>,
    stop: &AtomicBool,
) -> Reduced {
    let mut reducer = Reducer {
        subject,
        is_familiar,
        stop,
        best: failed,
        right_rows,
        rows_are_independent: false,
        tried: HashSet::new(),
        passed: HashSet::new(),
        spent: 0,
        steps: 0,
    };
    let error = match reducer.run() {
        Err(Stop::Subject(error)) => Some(error),
        Ok(()) | Err(Stop::Familiar | Stop::OverBudget) => None,
    };
    Reduced { trial: reducer.best, error }
}

struct Reducer<'a> {
    subject: &'a mut dyn Subject,
    is_familiar: IsFamiliar<'a>,
    stop: &'a AtomicBool,
    best: Trial,
    right_rows: RightRows,
    /// Whether a wrong row has been seen to stay wrong without the others.
    rows_are_independent: bool,
    tried: HashSet<u64>,
    /// The jobs that have passed in a batch, and need no run of their own.
    passed: HashSet<u64>,
    spent: u64,
    /// How many candidates have been accepted.
    steps: u32,
}

impl Reducer<'_> {
    fn run(&mut self) -> Step {
        self.check_familiar()?;
        self.drop_rows()?;
        if self.subject.runs_by_name() {
            self.shrink_inputs()?;
            return self.minimise_inputs();
        }
        let steps = self.steps;
        self.reduce_reshaped()?;
        // Its candidates have rows of their own, which only a mismatch has picked from.
        if self.best.kind() != Some(Kind::Mismatch) && self.steps > steps {
            self.drop_rows()?;
        }
        if self.best.origin.is_some()
            || self.best.program.is_flattened() && self.subject.description().takes_text
        {
            self.drop_choices()?;
            return self.shrink_inputs();
        }
        loop {
            let before = self.steps;
            self.pass(edits::fewer_attributes)?;
            self.pass(edits::fewer_results)?;
            if self.best.program.instructions().len() >= 3 {
                self.return_first_wrong_value()?;
            }
            self.pass(edits::shallower)?;
            self.pass(edits::fewer_ops)?;
            self.try_probes()?;
            self.drop_choices()?;
            self.run_together(&edits::narrower(&self.best))?;
            self.pass(edits::narrower)?;
            self.pass(edits::simpler_operands)?;
            // Last, so that a stored finding is still recognised by the form that it has by now.
            if self.steps == before && !self.try_lower_level_ops()? {
                break;
            }
        }
        if self.subject.description().takes_text {
            self.pass(edits::no_ops)?;
        }
        self.pass(edits::smaller_literals)?;
        self.shrink_inputs()
    }

    /// Applies edits until none of those proposed keeps the failure. After one that does, it goes on
    /// from the same place, since those before it have just been tried on a similar program.
    fn pass(&mut self, propose: fn(&Trial) -> Vec<Edit>) -> Step {
        let (mut edits, mut next) = (propose(&self.best), 0);
        while let Some(edit) = edits.get(next) {
            if self.try_edit(edit)? {
                edits = propose(&self.best);
            } else {
                next += 1;
            }
        }
        Ok(())
    }

    fn try_edit(&mut self, edit: &Edit) -> Step<bool> {
        let Some((program, inputs)) = self.edited(edit) else { return Ok(false) };
        self.try_program(&program, &inputs)
    }

    fn edited(&self, edit: &Edit) -> Option<(Program, Batch)> {
        let (program, mut inputs) = edit.apply(&self.best)?;
        // Retyping a comparison's `i1` changes nothing, and new rows must not make that a step.
        if edit.changes_values() && program.to_string() == self.best.program.to_string() {
            return None;
        }
        if edit.changes_values() && self.can_add_rows() {
            let fresh = generate_inputs(&program, FRESH_ROWS, 0);
            (0..fresh.rows()).for_each(|row| push(&mut inputs, &fresh.row(row)));
        }
        Some((program, inputs))
    }

    /// Keeps only the rows that matter. A crash does not say which those are.
    fn drop_rows(&mut self) -> Step {
        let mut suspects = self.best.wrong_rows();
        suspects.truncate(KEPT_ROWS);
        if suspects.is_empty() {
            suspects.push(0);
        }
        self.rows_are_independent = self.right_rows == RightRows::Forget
            && (suspects.len() == self.best.inputs.rows() || self.try_rows(&suspects)?);
        if self.rows_are_independent {
            return Ok(());
        }
        'halving: loop {
            let rows: Vec<_> = (0..self.best.inputs.rows()).collect();
            // Halves and quarters only: single rows out of thousands would take the whole budget.
            for fewer in edits::without_chunks(&rows).take(6) {
                if self.try_rows(&fewer)? {
                    continue 'halving;
                }
            }
            return Ok(());
        }
    }

    fn try_rows(&mut self, rows: &[usize]) -> Step<bool> {
        self.try_inputs(&self.best.inputs.select(rows.iter().copied()))
    }

    fn try_inputs(&mut self, inputs: &Batch) -> Step<bool> {
        self.try_program(&self.best.program.clone(), inputs)
    }

    fn try_program(&mut self, program: &Program, inputs: &Batch) -> Step<bool> {
        self.attempt(Job { program, inputs, variant: &self.best.variant.clone() })
    }

    /// Looks at every value in one run, and ends the program at the first that is wrong.
    fn return_first_wrong_value(&mut self) -> Step {
        let instructions = self.best.program.instructions();
        if self.best.kind() != Some(Kind::Mismatch) {
            return Ok(());
        }
        let values: Vec<_> = instructions.iter().flat_map(|i| i.results()).copied().collect();
        let Some((program, inputs)) = Edit::Return(values.clone()).apply(&self.best) else {
            return Ok(());
        };
        let Some(all) = self.observe(&program, &inputs)? else { return Ok(()) };
        if let Some(&first) = all.wrong_results().first() {
            self.try_edit(&Edit::Return(vec![values[first]]))?;
        }
        Ok(())
    }

    /// A probe must be wrong on every row on which the program is, or it may be another bug.
    fn try_probes(&mut self) -> Step {
        if !self.can_add_rows() {
            return Ok(());
        }
        let mut probes = probes::probes(&self.best);
        probes.retain(|(probe, _)| !self.is_probed_apart(probe));
        let parts = probes.iter().map(|(program, inputs)| (program, inputs));
        let Some((program, inputs)) = merge(parts) else { return Ok(()) };
        let Some(all) = self.observe(&program, &inputs)? else { return Ok(()) };
        for (column, (program, inputs)) in probes.iter().enumerate() {
            let wrong = all.comparison.wrong.iter().filter(|(_, wrong)| *wrong == column).count();
            if wrong == all.inputs.rows() && self.try_program(program, inputs)? {
                break;
            }
        }
        Ok(())
    }

    /// Goes back to the subject's defaults, first all at once and then one key at a time.
    fn drop_choices(&mut self) -> Step {
        let (program, inputs) = (self.best.program.clone(), self.best.inputs.clone());
        let unusual = self.subject.unusual_choices(&self.best.variant);
        let keys = unusual.iter().map(|(key, _)| Some(key));
        for dropped in [None].into_iter().chain(keys) {
            // From the whole variant, so that what a dropped choice implied is kept.
            let mut fewer = self.subject.complete_variant(&self.best.variant);
            let is_fixed = |key: &str| key == FORM && self.best.origin.is_some();
            fewer.retain(|key, _| is_fixed(key) || dropped.is_some_and(|dropped| dropped != key));
            let variant = &self.subject.complete_variant(&fewer);
            self.attempt(Job { program: &program, inputs: &inputs, variant })?;
        }
        Ok(())
    }

    /// Each round tries many simpler rows in one run, and goes on from the simplest that is wrong.
    fn shrink_inputs(&mut self) -> Step {
        if !self.can_add_rows() {
            return Ok(());
        }
        for _ in 0..ROUNDS {
            let row = self.best.inputs.row(0);
            let mut rows = Batch::new(self.best.inputs.widths());
            for (column, value) in row.iter().enumerate() {
                for simpler in values::simpler(value) {
                    push(&mut rows, &[&row[..column], &[simpler], &row[column + 1..]].concat());
                }
            }
            if !self.try_inputs(&rows)? {
                break;
            }
        }
        self.try_rows(&[0]).map(drop)
    }

    /// For a function whose widths cannot be narrowed: finds the wrong row with the fewest bits in
    /// use, which shows the limb at which the failure begins.
    fn minimise_inputs(&mut self) -> Step {
        if !self.can_add_rows() {
            return Ok(());
        }
        for _ in 0..ROUNDS {
            let smaller = values::smaller_rows(&self.best.inputs.row(0));
            let rows = Batch::of_rows(self.best.inputs.widths(), smaller);
            let Some(mut trial) = self.observe(&self.best.program.clone(), &rows)? else { break };
            let wrong = trial.wrong_rows().into_iter();
            let Some(least) = wrong.min_by_key(|row| values::size(&trial.inputs.row(*row))) else {
                break;
            };
            trial.keep_rows(&[least]);
            self.best = trial;
        }
        Ok(())
    }

    /// Runs a candidate, and takes it if it fails as the best so far does.
    fn attempt(&mut self, job: Job<'_>) -> Step<bool> {
        let is_best = self.key(job) == self.key(self.best.job());
        let trial = if is_best { None } else { self.run_once(job)? };
        trial.map_or(Ok(false), |trial| {
            self.accept(Trial { origin: self.best.origin.clone(), ..trial })
        })
    }

    fn accept(&mut self, mut trial: Trial) -> Step<bool> {
        // A value of the wrong type breaks another rule in each op that uses it.
        let is_malformed_part =
            [&trial, &self.best].iter().all(|it| it.kind() == Some(Kind::Malformed))
                && trial.program.instructions().len() < self.best.program.instructions().len();
        if !trial.fails_like(&self.best) && !is_malformed_part {
            return Ok(false);
        }
        if self.rows_are_independent && trial.kind() == Some(Kind::Mismatch) {
            let mut rows = trial.wrong_rows();
            rows.sort_by_cached_key(|row| {
                trial.inputs.row(*row).iter().map(values::weight).sum::<usize>()
            });
            // The simplest, and a spread of the others, which tell this bug from a similar one.
            let step = rows.len().div_ceil(KEPT_ROWS);
            trial.keep_rows(&rows.into_iter().step_by(step).collect::<Vec<_>>());
        }
        self.best = trial;
        self.steps += 1;
        self.check_familiar().map(|()| true)
    }

    fn observe(&mut self, program: &Program, inputs: &Batch) -> Step<Option<Trial>> {
        self.run_once(Job { program, inputs, variant: &self.best.variant.clone() })
    }

    fn check_limits(&self) -> Step {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Stop::Subject(SubjectError::Interrupted));
        }
        if self.spent > BUDGET { Err(Stop::OverBudget) } else { Ok(()) }
    }

    /// `None` for a job that has been run before, or has passed in a batch.
    fn run_once(&mut self, job: Job<'_>) -> Step<Option<Trial>> {
        self.check_limits()?;
        let key = self.key(job);
        if !self.tried.insert(key) {
            return Ok(None);
        }
        // Capped, so that a large program still gets the steps that make it small.
        self.spent += COST_OF_A_RUN + cost::of_program(job.program).min(BUDGET / 100);
        if self.passed.contains(&key) {
            return Ok(None);
        }
        let trial = Trial::run(self.subject, job).map_err(Stop::Subject)?;
        if trial.kind() == Some(Kind::Hang) {
            self.spent += COST_OF_A_HANG;
        }
        Ok(Some(trial))
    }

    /// Only a mismatch shows which of the added rows can be dropped again.
    fn can_add_rows(&self) -> bool {
        self.rows_are_independent && self.best.kind() == Some(Kind::Mismatch)
    }

    fn key(&self, job: Job<'_>) -> u64 {
        self.tried.hasher().hash_one((
            reshaped::text(job.program),
            job.program.poisoned(),
            job.inputs,
            job.variant,
        ))
    }

    fn check_familiar(&self) -> Step {
        if (self.is_familiar)(self.subject, &self.best) { Err(Stop::Familiar) } else { Ok(()) }
    }
}
