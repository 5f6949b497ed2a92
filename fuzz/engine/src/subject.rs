//! What the engine asks of anything under test.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use arbitrary::Unstructured;
use limbwise_interp::{Batch, Case, Program};
use serde::{Deserialize, Serialize};

use crate::{Axes, Cause, Finding, Layer, Results, Variant};

/// A job that is skipped for this reason counts as never started.
pub const TIME_IS_UP: &str = "the time was up";

/// The axis that says how a function was [reshaped](Subject::reshape).
pub const FORM: &str = "form";

/// An implementation of wide integers: an adapter, a simulator or a compiler.
///
/// A job may have widths and ops that the campaign was not asked for, since the reducer tries any
/// that make a program simpler. Answer [`Answer::Skipped`] to what the subject lacks: a failure
/// there would be taken for a finding.
pub trait Subject: Send {
    /// What this is, for summaries and reports.
    fn identity(&self) -> Identity;

    /// What kind of subject this is, and what its variants choose.
    fn description(&self) -> Description {
        Description::default()
    }

    /// Runs a job. Whatever the job itself provokes, a crash included, is an [`Answer`]; an error
    /// means that the subject can no longer be trusted, and nothing is blamed on it.
    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError>;

    /// How many jobs a campaign should hand to [`run_batch`](Self::run_batch) at a time. More than
    /// one pays where starting costs more than a program does.
    fn batch_size(&self) -> usize {
        1
    }

    /// Runs jobs together, and answers each, in order, as [`run`](Self::run) would.
    fn run_batch(&mut self, jobs: &[Job<'_>]) -> Result<Vec<Answer>, SubjectError> {
        jobs.iter().map(|job| self.run(*job)).collect()
    }

    /// Whether it has a fixed set of functions, and takes only the name from a job's program, which
    /// says what that function must give. If so, the reducer shrinks nothing but the inputs, and a
    /// campaign keeps one finding for each function, over all such subjects.
    fn runs_by_name(&self) -> bool {
        false
    }

    /// Chooses how to run a program. The same `choices` give the same variant.
    fn pick_variant(&self, program: &Program, choices: &mut Unstructured<'_>) -> Variant {
        let _ = program;
        self.description().axes.draw(&Variant::default(), |_| true, choices)
    }

    /// The program as another function, such as one on vectors, and how to run that. `None` leaves it as it is.
    /// `choices` decide the axes that `pins` leave open, and each byte of `seed` a detail, which is simplest at zero.
    #[doc(hidden)]
    fn reshape(
        &self,
        program: &Program,
        pins: &Variant,
        choices: &mut Unstructured<'_>,
        seed: u64,
    ) -> Option<(Program, Variant)> {
        let _ = (program, pins, choices, seed);
        None
    }

    /// The choices in `variant` that are not this subject's defaults. The reducer drops them one at
    /// a time, and those that the failure needs become part of its signature.
    fn unusual_choices(&self, variant: &Variant) -> Variant {
        let axes = self.description().axes;
        if axes.is_empty() { variant.clone() } else { axes.unusual(variant) }
    }

    /// `variant` with this subject's default for every key that it lacks, so that a stored finding
    /// outlives a change of the defaults.
    fn complete_variant(&self, variant: &Variant) -> Variant {
        let axes = self.description().axes;
        if axes.is_empty() { variant.clone() } else { axes.complete(variant) }
    }

    /// Gathers evidence on whose fault it is that `job` got this `answer`: wrong results, or a
    /// failure. The job is already reduced, and is known to fail every time.
    fn explain(&mut self, job: Job<'_>, answer: &Answer) -> Result<Blame, SubjectError> {
        let _ = (job, answer);
        Ok(Blame::new(Layer::Unknown, Vec::new()))
    }

    /// Tries the subject's known limits, once per campaign. Gives a sentence on each that it has.
    /// These are no findings, since jobs stay within them.
    fn probe_limits(&mut self) -> Result<Vec<String>, SubjectError> {
        Ok(Vec::new())
    }

    /// Files to keep beside a failing job's case, such as its shader.
    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        let _ = job;
        Vec::new()
    }

    /// Says when the campaign's time is up. After that, [`run_batch`](Self::run_batch) should start
    /// nothing more, and skip the jobs that are left with the reason [`TIME_IS_UP`].
    #[doc(hidden)]
    fn end_at(&mut self, end: Instant) {
        let _ = end;
    }

    /// Tells it of more programs that were checked on it, or of a finding, for a subject that has a screen.
    #[doc(hidden)]
    fn show_progress(&self, programs: u64, finding: Option<&Finding>) {
        let _ = (programs, finding);
    }

    /// Whether it became unusable straight after the last job had failed on it.
    #[doc(hidden)]
    fn was_wedged(&self) -> bool {
        false
    }

    /// Whether this is the interpreter itself, which alone can confirm that a result is poison,
    /// unspecified or undefined behaviour.
    fn is_interpreter(&self) -> bool {
        false
    }
}

/// Gives one answer for each job.
pub(crate) fn run_batch(
    subject: &mut dyn Subject,
    jobs: &[Job<'_>],
) -> Result<Vec<Answer>, SubjectError> {
    let answers = if jobs.is_empty() { Vec::new() } else { subject.run_batch(jobs)? };
    if answers.len() != jobs.len() {
        let (answers, jobs) = (answers.len(), jobs.len());
        return Err(SubjectError::Unusable(format!("it gave {answers} answers to {jobs} jobs")));
    }
    Ok(answers)
}

/// What a [`Subject`] says of itself, so that nothing has to recognise it by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Whether it is an adapter that runs Limbwise's own shaders, so that a server may hear of it.
    pub is_adapter: bool,
    /// What its variants choose.
    pub axes: Axes,
    /// What follows `--on` to choose it, if the `limbwise` command has it.
    pub on: Option<String>,
    /// The further options that a replay needs, each without its dashes and with its value.
    pub options: Vec<(String, String)>,
    /// Whether the interpreter runs its output, which shows poison and undefined behaviour too.
    #[doc(hidden)]
    pub is_read_back: bool,
    /// Whether it is given a function as that was written, so that a finding must keep the text.
    #[doc(hidden)]
    pub takes_text: bool,
    /// Whether it can be checked on poison arguments.
    #[doc(hidden)]
    pub takes_poison: bool,
}

impl Description {
    /// A subject that is no adapter, and that `--on` spells so.
    pub fn new(on: &str, axes: Axes) -> Self {
        Self { on: Some(on.to_owned()), axes, ..Self::default() }
    }

    /// Adds `--reduce inputs`, if the subject runs by name for that reason.
    #[doc(hidden)]
    pub fn with_reduction(mut self, only_inputs: bool) -> Self {
        self.options.extend(only_inputs.then(|| ("reduce".to_owned(), "inputs".to_owned())));
        self
    }

    /// Adds the deadline that the user chose, without which a hang may not come again.
    #[doc(hidden)]
    pub fn with_deadline(mut self, deadline: Option<Duration>) -> Self {
        let option = |it: Duration| ("deadline".to_owned(), format!("{}ms", it.as_millis().max(1)));
        self.options.extend(deadline.map(option));
        self
    }
}

/// A program to run on some inputs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Job<'a> {
    /// The program.
    pub program: &'a Program,
    /// At least one row, and none that has undefined behaviour. A result may still be poison.
    pub inputs: &'a Batch,
    /// How to run it. Keys that are missing take the subject's defaults.
    pub variant: &'a Variant,
}

impl<'a> Job<'a> {
    /// A job from its parts. `inputs` must be as [its field](Self::inputs) says.
    pub fn new(program: &'a Program, inputs: &'a Batch, variant: &'a Variant) -> Self {
        Self { program, inputs, variant }
    }

    /// The case file: the program, the variant, and a `; run:` line for each row.
    #[doc(hidden)]
    pub fn to_case(self) -> Case {
        self.fill(Case::new(self.program.clone()))
    }

    pub(crate) fn fill(self, mut case: Case) -> Case {
        case.set_lowering(&self.variant.to_string());
        let expected = self.program.eval_batch(self.inputs).expect("the inputs fit the program");
        for row in 0..self.inputs.rows() {
            case.add_run(self.program.name(), self.inputs.row(row), expected.row(row))
                .expect("the outcomes fit too");
        }
        case
    }
}

/// A subject's reply to a [`Job`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Answer {
    /// It ran.
    Results(Results),
    /// It should have run and did not, in this way and with this message.
    Failed(Kind, String),
    /// It does not apply to this subject, for this reason. That is never a pass.
    Skipped(String),
}

impl Answer {
    /// A failure's kind, and the first line of its message apart from numbers. Whole words go, since an
    /// address has letters among its digits.
    #[doc(hidden)]
    pub fn gist(&self) -> Option<(Kind, Vec<&str>)> {
        let Self::Failed(kind, message) = self else { return None };
        let words =
            message.lines().next().unwrap_or_default().split(|c: char| !c.is_alphanumeric());
        Some((
            *kind,
            words.filter(|word| !word.is_empty() && !word.contains(char::is_numeric)).collect(),
        ))
    }
}

/// The way in which a job failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A result differs from the interpreter's.
    Mismatch,
    /// Valid input was refused.
    Rejected,
    /// What was produced is not valid in its own language.
    Malformed,
    /// The process died, or the device was lost.
    Crash,
    /// There was no answer in time.
    Hang,
    /// It failed, and then did not when it was run again.
    Flaky,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Why a subject cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SubjectError {
    /// It cannot be started, or fails on a program that is known to be good.
    #[error("{0}")]
    Unusable(String),
    /// It was asked to stop before it had an answer.
    #[error("interrupted")]
    Interrupted,
    /// It has left, as a browser's tab does when it is hidden, and may come back.
    #[error("its page is hidden or closed")]
    Absent,
}

/// Names a subject. The strings are as the device gave them, and may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// The kind of subject as `--on` spells it, such as `vulkan` or `sim`.
    pub backend: String,
    /// The adapter or the tool.
    pub adapter: String,
    /// The driver and its version.
    pub driver: String,
    /// Whatever else a bug report should state, such as the system and library versions.
    pub details: BTreeMap<String, String>,
}

impl Identity {
    /// An identity without details.
    pub fn new(backend: &str, adapter: &str, driver: &str) -> Self {
        let (backend, adapter, driver) = (backend.into(), adapter.into(), driver.into());
        Self { backend, adapter, driver, details: BTreeMap::new() }
    }
}

/// Whose fault a failure is, and how that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blame {
    /// The layer at fault.
    pub layer: Layer,
    /// What was tried and seen, one sentence each.
    pub evidence: Vec<String>,
    /// What puts it in one group with other failures.
    #[doc(hidden)]
    pub cause: Option<Cause>,
    /// The smallest reproducer with its command and its symptom, in Markdown, if there is a better one than the case.
    #[doc(hidden)]
    pub report: String,
    /// If there are any, they take the place of the subject's [attachments](Subject::attachments).
    #[doc(hidden)]
    pub attachments: Vec<Attachment>,
}

impl Blame {
    /// Blames `layer` on this evidence.
    pub fn new(layer: Layer, evidence: Vec<String>) -> Self {
        Self { layer, evidence, cause: None, report: String::new(), attachments: Vec::new() }
    }
}

/// A file in a finding's folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attachment {
    /// A relative path with `/` between its parts.
    pub path: String,
    /// The bytes.
    pub contents: Vec<u8>,
}

impl Attachment {
    /// A file at this relative path.
    pub fn new(path: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), contents: contents.into() }
    }
}
