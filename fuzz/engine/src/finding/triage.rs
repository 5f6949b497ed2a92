//! The step from a job that failed to a finding: confirm, reduce, blame.

use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use limbwise_interp::Case;

use super::folder;
use super::known::Familiar;
use super::signature::Pattern;
use crate::compare::{compare, outputs};
use crate::reduce::{IsFamiliar, Reduced, RightRows, reduce};
use crate::trial::{NOTHING_DEFINED, Trial};
use crate::{
    Answer, Attachment, Blame, Finding, Job, Kind, Known, Layer, Results, Subject, SubjectError,
    Symptom, WrongRow,
};

/// How many wrong rows a finding shows.
const SHOWN_ROWS: usize = 4;
/// How many rows are kept of a failure that was never confirmed, and so could not be reduced.
const UNCONFIRMED_ROWS: usize = 16;

/// Checks single jobs as a campaign would, for one subject.
#[derive(Debug, Default)]
#[must_use]
pub struct Triage {
    known: Known,
    /// The known findings that still fail, once they have been replayed.
    familiar: Mutex<Option<Vec<Familiar>>>,
    out: Option<PathBuf>,
    command: String,
}

/// What became of a job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Checked {
    /// Every result that has a value agreed.
    #[non_exhaustive]
    Agreed {
        /// How many those were; at least one.
        results: u64,
    },
    /// Nothing was compared, for this reason.
    Skipped(String),
    /// It failed.
    Found(Box<Finding>),
}

/// Why a job has no verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TriageError {
    /// The subject cannot go on.
    #[error(transparent)]
    Subject(#[from] SubjectError),
    /// The finding could not be written.
    #[error("cannot save a finding")]
    #[non_exhaustive]
    Save {
        /// The cause.
        source: io::Error,
        /// The finding, without a folder.
        finding: Box<Finding>,
    },
}

impl Triage {
    /// Findings that reduce to one of `known` are marked so.
    pub fn new(known: Known) -> Self {
        Self { known, ..Self::default() }
    }

    /// Saves each new finding as a folder in this directory, which is made when needed.
    pub fn out(self, directory: impl Into<PathBuf>) -> Self {
        Self { out: Some(directory.into()), ..self }
    }

    /// Sets the command line that reports quote.
    pub fn command(self, command: String) -> Self {
        Self { command, ..self }
    }

    /// Runs a job and compares its results. A failure is confirmed, reduced and blamed.
    /// Rows with undefined behaviour are left out.
    ///
    /// # Panics
    /// If the job's inputs do not have the types of its program's parameters.
    pub fn check(&self, subject: &mut dyn Subject, job: Job<'_>) -> Result<Checked, TriageError> {
        let trial = Trial::run(subject, job)?;
        if trial.kind().is_none() {
            return Ok(match trial.answer {
                Answer::Skipped(reason) => Checked::Skipped(reason),
                _ if trial.comparison.compared == 0 => Checked::Skipped(NOTHING_DEFINED.to_owned()),
                _ => Checked::Agreed { results: trial.comparison.compared },
            });
        }
        let mut familiar = crate::lock(&self.familiar);
        if familiar.is_none() {
            *familiar = Some(self.known.replay(subject)?.1);
        }
        let familiar = familiar.as_deref().unwrap_or_default();
        let mut found = investigate(subject, trial, familiar, None, &AtomicBool::new(false))?;
        subject.show_progress(0, Some(&found.finding));
        if let Some(out) = self.out.as_ref().filter(|_| !found.finding.known) {
            match folder::create(out, &found.finding, &found.attachments, &self.command) {
                Ok(folder) => found.finding.folder = Some(folder),
                Err(source) => {
                    return Err(TriageError::Save { source, finding: found.finding.into() });
                }
            }
        }
        Ok(Checked::Found(found.finding.into()))
    }
}

pub(crate) struct Found {
    pub finding: Finding,
    pub pattern: Pattern,
    pub attachments: Vec<Attachment>,
}

/// Makes the finding for a trial that failed. One that turns out to be `familiar` takes that
/// signature, and is neither fully reduced nor blamed. An interruption gives what there is so far, and
/// so does a subject that stops working after the failure was confirmed. With a sentence on why it must
/// stay `unreduced`, it is not run again.
pub(crate) fn investigate(
    subject: &mut dyn Subject,
    first: Trial,
    familiar: &[Familiar],
    unreduced: Option<&str>,
    stop: &AtomicBool,
) -> Result<Found, SubjectError> {
    let started = Instant::now();
    let is_familiar = |subject: &dyn Subject, trial: &Trial| {
        let kind = trial.kind().unwrap_or(Kind::Flaky);
        let pattern = Pattern::on(subject, kind, &trial.program, &trial.variant);
        familiar.iter().any(|familiar| familiar.covers(&pattern, kind, false))
    };
    let original = case(&first, subject);
    let (mut trial, confirmation) = match unreduced {
        Some(why) => (first, Confirmation::NotTried(why.to_owned())),
        None => confirm_and_reduce(subject, first, &is_familiar, stop)?,
    };
    if confirmation == Confirmation::Flaky {
        let mut rows = trial.wrong_rows();
        rows.extend((0..trial.inputs.rows()).filter(|_| trial.comparison.wrong.is_empty()));
        trial.keep_rows(&rows[..rows.len().min(UNCONFIRMED_ROWS)]);
    }

    let seen = trial.kind().expect("only trials that fail are kept");
    let kind = if confirmation == Confirmation::Flaky { Kind::Flaky } else { seen };
    let pattern = Pattern::on(subject, kind, &trial.program, &trial.variant);
    let same = familiar.iter().find(|it| it.covers(&pattern, seen, kind == Kind::Flaky));
    let unknown = |why: String| Blame::new(Layer::Unknown, vec![why]);
    let mut interrupted = false;
    let mut unfinished = |why| {
        interrupted = true;
        unknown(why)
    };
    let blame = match confirmation {
        _ if same.is_some() => Blame::new(Layer::Unknown, Vec::new()),
        Confirmation::Flaky => {
            unknown(format!("It was a {seen} once, and not the same when it was run again."))
        }
        Confirmation::CutShort(error) => unfinished(cut_short(&error)),
        Confirmation::NotTried(why) => unfinished(why),
        Confirmation::Confirmed => subject
            .explain(trial.job(), &trial.answer)
            .unwrap_or_else(|error| unfinished(cut_short(&error))),
    };
    let reduction = started.elapsed();
    let reduced = blame.cause.as_ref().and_then(|cause| cause.reduced.as_ref());
    let is_alike =
        |it: &&Familiar| it.known.is_some() && reduced.is_some() && it.reduced.as_ref() == reduced;
    let same = same.or(familiar.iter().find(is_alike));
    let mut attachments = blame.attachments;
    if same.is_none() {
        if attachments.is_empty() {
            attachments = subject.attachments(trial.job());
        }
        attachments.push(Attachment::new("original.ll", original.to_string()));
    }
    let signature = same.map_or_else(|| pattern.signature(), |same| same.signature.clone());
    let group = same.map(|same| &same.group).or(blame.cause.as_ref().map(|cause| &cause.group));
    let finding = Finding {
        group: group.unwrap_or(&signature).clone(),
        signature,
        cause: blame.cause,
        reproducer: blame.report,
        kind,
        function: subject.runs_by_name().then(|| trial.program.name().to_owned()),
        layer: blame.layer,
        evidence: blame.evidence,
        count: 1,
        known: same.is_some_and(|same| same.known.is_some()),
        interrupted,
        subject: subject.identity(),
        description: subject.description(),
        case: case(&trial, subject),
        variant: subject.complete_variant(&trial.variant),
        choices: subject.unusual_choices(&trial.variant),
        symptom: symptom(&trial),
        reduction,
        folder: same.and_then(|same| same.known.clone()),
    };
    Ok(Found { finding, pattern, attachments })
}

fn cut_short(error: &SubjectError) -> String {
    const BEFORE: &str = "before this was fully reduced and blamed";
    match error {
        SubjectError::Interrupted => format!("The run was interrupted {BEFORE}."),
        error => format!("The subject stopped working {BEFORE}: {error}"),
    }
}

#[derive(PartialEq, Eq)]
enum Confirmation {
    Confirmed,
    Flaky,
    CutShort(SubjectError),
    /// With the reason.
    NotTried(String),
}

fn confirm_and_reduce(
    subject: &mut dyn Subject,
    first: Trial,
    is_familiar: IsFamiliar<'_>,
    stop: &AtomicBool,
) -> Result<(Trial, Confirmation), SubjectError> {
    let confirmed = match rerun(subject, first) {
        (second, Confirmation::Confirmed) => second,
        // The one failure may have been the first sign of that.
        (_, Confirmation::CutShort(error @ SubjectError::Unusable(_))) if !subject.was_wedged() => {
            return Err(error);
        }
        (_, Confirmation::CutShort(SubjectError::Absent)) => return Err(SubjectError::Absent),
        unconfirmed => return Ok(unconfirmed),
    };
    // A step may have been accepted by luck, or have needed a row that was then forgotten. Neither
    // makes the failure that was confirmed a flaky one.
    for right_rows in [RightRows::Forget, RightRows::Keep] {
        let reduced = match reduce(subject, confirmed.clone(), right_rows, is_familiar, stop) {
            Reduced { trial, error: Some(error) } => (trial, Confirmation::CutShort(error)),
            Reduced { trial, .. } if is_familiar(subject, &trial) => {
                (trial, Confirmation::Confirmed)
            }
            Reduced { trial, .. } => rerun(subject, trial),
        };
        if reduced.1 != Confirmation::Flaky {
            return Ok(reduced);
        }
    }
    Ok(rerun(subject, confirmed))
}

fn rerun(subject: &mut dyn Subject, trial: Trial) -> (Trial, Confirmation) {
    match Trial::run(subject, trial.job()) {
        Ok(again) if again.fails_like(&trial) => {
            (Trial { origin: trial.origin, ..again }, Confirmation::Confirmed)
        }
        Ok(_) => (trial, Confirmation::Flaky),
        Err(error) => (trial, Confirmation::CutShort(error)),
    }
}

/// The first wrong row, as a report shows it.
pub fn wrong_row(job: Job<'_>, actual: &Results) -> String {
    let mut trial = Trial::failed(job, Kind::Mismatch, String::new());
    trial.comparison = compare(job, &trial.expected, actual).unwrap_or_default();
    symptom(&Trial { answer: Answer::Results(actual.clone()), ..trial }).detail()
}

fn symptom(trial: &Trial) -> Symptom {
    let wrong_row = |row: usize, actual| WrongRow {
        arguments: trial.inputs.row(row),
        expected: trial.expected.row(row),
        actual: outputs(actual, row),
        wrong: trial.comparison.wrong.iter().filter(|at| at.0 == row).map(|at| at.1).collect(),
    };
    match &trial.answer {
        Answer::Results(actual) => {
            let rows = trial.wrong_rows().into_iter().take(SHOWN_ROWS);
            Symptom::WrongRows(rows.map(|row| wrong_row(row, actual)).collect())
        }
        Answer::Failed(_, message) | Answer::Skipped(message) => Symptom::Message(message.clone()),
    }
}

/// Every row is kept, since a row that is right or poison may be what makes another go wrong.
fn case(trial: &Trial, subject: &dyn Subject) -> Case {
    let start = if subject.description().takes_text { Case::as_written } else { Case::new };
    let job = Job { variant: &subject.complete_variant(&trial.variant), ..trial.job() };
    job.fill(start(trial.program.clone()))
}
