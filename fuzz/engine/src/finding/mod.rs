//! What is kept of a failure.

pub(crate) mod folder;
pub(crate) mod group;
pub(crate) mod known;
pub(crate) mod report;
pub(crate) mod signature;
pub(crate) mod triage;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use limbwise_interp::{Case, Outcome, Value};
use serde::{Deserialize, Serialize};

use crate::compare::fields;
use crate::{Cause, Description, Identity, Kind, Output, Variant};

/// A failure of one subject, with all that is needed to see it again.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Its [`signature`](crate::signature): equal for one bug, whatever the subject.
    pub signature: String,
    /// The id of its [`Group`](crate::Group): the signature itself, unless there is evidence of its cause.
    pub group: String,
    pub(crate) cause: Option<Cause>,
    /// The subject's own reproducer, in Markdown.
    pub(crate) reproducer: String,
    /// How the job failed.
    pub kind: Kind,
    /// The function that failed, if the subject [runs by name](crate::Subject::runs_by_name).
    pub function: Option<String>,
    /// Whose fault it is.
    pub layer: Layer,
    /// What the layer rests on, one sentence each.
    pub evidence: Vec<String>,
    /// How many programs failed with this signature on this subject.
    pub count: u64,
    /// Whether it is one of the [`Known`](crate::Known) findings. If so, it is not blamed again, and
    /// its folder is the known one's.
    pub known: bool,
    /// Whether its reduction or its blame was cut short. If so, its signature may not be its bug's.
    pub interrupted: bool,
    /// What failed.
    pub subject: Identity,
    /// What it says of itself.
    pub description: Description,
    /// The reduced program, with the `; lowering:` and `; run:` lines that replay the failure.
    pub case: Case,
    /// How the subject ran it.
    pub variant: Variant,
    /// The part of the variant that the failure needs.
    pub choices: Variant,
    /// What was seen.
    pub symptom: Symptom,
    /// How long it took to confirm, reduce and blame.
    pub reduction: Duration,
    /// Where it is saved, if it is.
    pub folder: Option<PathBuf>,
}

impl Finding {
    /// The number of instructions in the case.
    pub fn ops(&self) -> usize {
        self.case.programs().iter().map(|program| program.instructions().len()).sum()
    }

    /// The saved `case.ll`.
    pub fn case_path(&self) -> Option<PathBuf> {
        self.folder.as_ref().map(|path| path.join(folder::CASE))
    }
}

/// The part of the stack that a finding is blamed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layer {
    /// Limbwise's own lowering.
    Lowering,
    /// The shader translator.
    Translator,
    /// The driver.
    Driver,
    /// A compiler under test.
    Compiler,
    /// A hand-written polyfill under test.
    Polyfill,
    /// There is no evidence against any one layer.
    Unknown,
    /// A browser's shader compiler, or the driver below it.
    Browser,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What was seen of a failure. It prints as the message, or as the first wrong result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symptom {
    /// The subject gave no results, and said this.
    Message(String),
    /// The first few rows with wrong results.
    WrongRows(Vec<WrongRow>),
}

/// One input on which a subject and the interpreter differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WrongRow {
    /// The input.
    pub arguments: Vec<Value>,
    /// The interpreter's results.
    pub expected: Vec<Outcome>,
    /// The subject's results.
    pub actual: Vec<Output>,
    /// The positions of the results that differ.
    pub wrong: Vec<usize>,
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message(message) => f.write_str(message),
            Self::WrongRows(rows) => rows.first().map_or(Ok(()), |row| row.fmt(f)),
        }
    }
}

/// Prints only the results that differ.
impl fmt::Display for WrongRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.expected.len() > 1 {
            write!(f, "result {}: ", fields(&self.wrong))?;
        }
        let expected: Vec<_> = self.wrong.iter().filter_map(|at| self.expected.get(*at)).collect();
        let actual: Vec<_> = self.wrong.iter().filter_map(|at| self.actual.get(*at)).collect();
        write!(f, "expected {}, got {}", fields(&expected), fields(&actual))
    }
}
