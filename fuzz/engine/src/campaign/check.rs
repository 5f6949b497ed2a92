//! One job of a campaign on one subject: what it adds to the summary, and what failed.

use limbwise_interp::{Op, Width};

use super::Counts;
use super::task::Task;
use crate::compare::{Comparison, compare};
use crate::trial::Trial;
use crate::{Answer, Subject, SubjectError, Variant};

/// What one job adds to its subject's summary.
#[derive(Default)]
pub(super) struct Tally {
    pub counts: Counts,
    /// Each op and width of each program, and whether that program passed.
    pub cells: Vec<((Op, Width), bool)>,
    pub skip: Option<String>,
}

/// Runs a task, and gives the failures to look into: each member of a pack that fails alone, or
/// else the whole, since a fault may need its neighbours.
pub(super) fn check(
    subject: &mut dyn Subject,
    task: &Task,
    variant: &Variant,
) -> Result<(Tally, Vec<Trial>), SubjectError> {
    let mut tally = Tally::default();
    let answer = subject.run(task.job(variant))?;
    let comparison = match &answer {
        Answer::Skipped(reason) => {
            return Ok((Tally { skip: Some(reason.clone()), ..tally }, vec![]));
        }
        Answer::Results(results) => compare(task.job(variant), &task.expected, results)?,
        Answer::Failed(..) => Comparison::default(),
    };
    tally.counts.results = comparison.compared;
    tally.counts.undefined = comparison.undefined;

    let has_results = matches!(answer, Answer::Results(_));
    let (mut failures, mut suspects) = (Vec::new(), Vec::new());
    for (member, columns) in task.programs() {
        if has_results && !comparison.wrong.iter().any(|(_, column)| columns.contains(column)) {
            tally.add(member, true);
            continue;
        }
        let alone =
            if task.members.is_empty() { None } else { run_alone(subject, member, variant)? };
        match alone {
            Some(alone) if alone.kind().is_some() => {
                tally.add(member, false);
                failures.push(alone);
            }
            alone => suspects.push((member, alone.map_or(0, |alone| alone.comparison.compared))),
        }
    }
    // Where a neighbour explains a crash, the members that pass alone are cleared.
    let explained = !has_results && !failures.is_empty();
    for (member, compared_alone) in &suspects {
        tally.counts.results += if has_results { 0 } else { *compared_alone };
        if !explained || *compared_alone > 0 {
            tally.add(member, explained);
        }
    }
    if !explained && !suspects.is_empty() {
        let (program, inputs, expected) =
            (task.program.clone(), task.inputs.clone(), task.expected.clone());
        failures.push(Trial {
            program,
            inputs,
            variant: variant.clone(),
            expected,
            answer,
            comparison,
        });
    }
    tally.counts.failures = failures.len() as u64;
    Ok((tally, failures))
}

/// An interruption must not lose the pack's failure.
fn run_alone(
    subject: &mut dyn Subject,
    member: &Task,
    variant: &Variant,
) -> Result<Option<Trial>, SubjectError> {
    match Trial::run(subject, member.job(variant)) {
        Err(SubjectError::Interrupted) => Ok(None),
        alone => alone.map(Some),
    }
}

impl Tally {
    fn add(&mut self, program: &Task, passed: bool) {
        self.cells.extend(program.cells().into_iter().map(|cell| (cell, passed)));
    }
}
