//! One job of a campaign on one subject: what it adds to the summary, and what failed.

use limbwise_interp::{Op, Width};

use super::Counts;
use super::task::Task;
use crate::compare::{Comparison, compare};
use crate::merge::merge;
use crate::trial::Trial;
use crate::{Answer, Job, Kind, Subject, SubjectError, Variant};

const KEPT_CALLS: usize = 64;

/// What one job adds to its subject's summary.
#[derive(Default)]
pub(super) struct JobReport {
    pub counts: Counts,
    /// Each op and width of each program, and the position of that program's failure if it failed.
    pub cells: Vec<((Op, Width), Option<usize>)>,
    /// For each failure, whether it turned out to be a known bug.
    pub known: Vec<bool>,
    pub skip: Option<String>,
}

/// The jobs that hung under one variant, as one program.
pub(super) fn hung_together(jobs: &[Job<'_>], answers: &[Answer]) -> Option<Trial> {
    let hung = jobs.iter().zip(answers).filter_map(|(job, answer)| match answer {
        Answer::Failed(Kind::Hang, message) => Some((job, message)),
        _ => None,
    });
    let (first, message) = hung.clone().next()?;
    // A subject that runs by name must keep that name.
    let others = hung.filter(|(job, _)| job.variant == first.variant);
    let (program, inputs) = match others.clone().count() {
        1 => (first.program.clone(), first.inputs.clone()),
        _ => merge(others.map(|(job, _)| (job.program, job.inputs)))?,
    };
    let inputs = &inputs.select(0..inputs.rows().min(64));
    Some(Trial::failed(Job { program: &program, inputs, ..*first }, Kind::Hang, message.clone()))
}

/// Checks the answer to a task, and gives the failures to reduce: each member of a pack that
/// fails alone, or else the whole, since a fault may need several members.
pub(super) fn check(
    subject: &mut dyn Subject,
    task: &Task,
    variant: &Variant,
    answer: Answer,
    seed: u64,
) -> Result<(JobReport, Vec<Trial>), SubjectError> {
    let mut report = JobReport::default();
    let comparison = match &answer {
        Answer::Skipped(reason) => {
            return Ok((JobReport { skip: Some(reason.clone()), ..report }, vec![]));
        }
        Answer::Results(results) => compare(task.job(variant), &task.expected, results)?,
        Answer::Failed(..) => Comparison::default(),
    };
    report.counts.results = comparison.compared;
    report.counts.undefined = comparison.undefined;
    if comparison.wrong.is_empty()
        && let Some(failed) = Trial::refute(subject, task.job(variant), &answer, seed)?
    {
        report.add(task, Some(0));
        report.counts.failures = 1;
        return Ok((report, vec![failed]));
    }

    let has_results = matches!(answer, Answer::Results(_));
    let (mut failures, mut suspects) = (Vec::new(), Vec::new());
    for (member, columns) in task.programs() {
        if has_results && !comparison.wrong.iter().any(|(_, column)| columns.contains(column)) {
            report.add(member, None);
            continue;
        }
        let alone =
            if task.members.is_empty() { None } else { run_part(subject, member.job(variant))? };
        match alone {
            Some(alone) if alone.kind().is_some() => {
                report.add(member, Some(failures.len()));
                failures.push(alone);
            }
            alone => suspects.push((member, alone.map_or(0, |alone| alone.comparison.compared))),
        }
    }
    // If one member crashes alone, those that pass alone count as passed. One that only
    // gives a wrong value explains nothing.
    let explained = matches!(&answer, Answer::Failed(kind, _)
        if failures.iter().any(|alone| alone.kind() == Some(*kind)));
    for (member, compared_alone) in &suspects {
        report.counts.results += if has_results { 0 } else { *compared_alone };
        if !explained || *compared_alone > 0 {
            report.add(member, (!explained).then_some(failures.len()));
        }
    }
    if !explained && !suspects.is_empty() {
        let (program, inputs, expected) =
            (task.program.clone(), task.inputs.clone(), task.expected.clone());
        let variant = variant.clone();
        let mut whole =
            Trial { program, inputs, variant, expected, answer, comparison, origin: None };
        // Such a job has too many rows to run again or to save, and they are calls of one function.
        if has_results && subject.runs_by_name() {
            whole.keep_rows(&Vec::from_iter(whole.wrong_rows().into_iter().take(KEPT_CALLS)));
        }
        let rest = if has_results { run_rest(subject, task, &failures, &whole)? } else { None };
        failures.push(rest.unwrap_or(whole));
    }
    report.counts.failures = failures.len() as u64;
    Ok((report, failures))
}

/// The pack without the members that fail alone, if there are any and it still fails. With them, its
/// reduction would end at their bug.
fn run_rest(
    subject: &mut dyn Subject,
    pack: &Task,
    alone: &[Trial],
    whole: &Trial,
) -> Result<Option<Trial>, SubjectError> {
    let failed: Vec<_> = alone.iter().map(|trial| trial.program.to_string()).collect();
    let rest = pack.members.iter().filter(|member| !failed.contains(&member.program.to_string()));
    let rest = merge(rest.map(|member| (&member.program, &member.inputs)));
    let Some((program, inputs)) = rest.filter(|_| !alone.is_empty()) else { return Ok(None) };
    let job = Job { program: &program, inputs: &inputs, variant: &whole.variant };
    Ok(run_part(subject, job)?.filter(|rest| rest.fails_like(whole)))
}

/// An interruption must not lose the pack's failure.
fn run_part(subject: &mut dyn Subject, job: Job<'_>) -> Result<Option<Trial>, SubjectError> {
    match Trial::run(subject, job) {
        Err(SubjectError::Interrupted) => Ok(None),
        alone => alone.map(Some),
    }
}

impl JobReport {
    fn add(&mut self, program: &Task, failure: Option<usize>) {
        self.cells.extend(program.cells().into_iter().map(|cell| (cell, failure)));
    }
}
