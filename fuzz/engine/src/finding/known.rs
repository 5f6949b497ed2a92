//! Findings from earlier runs, and whether they still fail.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;
use limbwise_interp::{Batch, Case, Run};
use serde::Deserialize;

use super::folder::{CASE, RECORD, VERSION};
use super::signature::Pattern;
use crate::trial::Trial;
use crate::{Answer, Finding, Job, Kind, Subject, SubjectError, Variant};

/// Findings that were saved earlier. A failure that reduces to one of them is not new.
#[derive(Clone, Debug, Default)]
pub struct Known(Vec<Saved>);

#[derive(Clone, Debug)]
struct Saved {
    folder: PathBuf,
    signature: String,
    kind: Kind,
    /// One function, with at least one run.
    case: Case,
    variant: Variant,
}

/// A folder of findings that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KnownError {
    /// A file or a folder cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// This file is not as it was saved, for this reason.
    #[error("{}: {}", .0.display(), .1)]
    Invalid(PathBuf, String),
}

/// What a known finding does on a subject now.
///
/// No release will add a variant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Retest {
    /// It fails, in whatever way.
    Failing,
    /// Every result agrees.
    Passing,
    /// The subject cannot run it, for this reason. That is no pass.
    NotApplicable(String),
}

/// A known finding that was run again.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replayed {
    /// Where it is saved.
    pub folder: PathBuf,
    /// Its signature, as saved.
    pub signature: String,
    /// What it did.
    pub state: Retest,
}

/// A bug that need not be reduced to the end again.
#[derive(Clone, Debug)]
pub(crate) struct Familiar {
    pub pattern: Pattern,
    pub signature: String,
    /// Its folder, if it is from an earlier run.
    pub known: Option<PathBuf>,
}

impl Known {
    /// Reads each path as a finding's folder, or else as a folder to search for them.
    pub fn load(directories: &[PathBuf]) -> Result<Self, KnownError> {
        let mut known = Self::default();
        directories.iter().try_for_each(|directory| known.search(directory))?;
        Ok(known)
    }

    /// The number of findings.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn search(&mut self, folder: &Path) -> Result<(), KnownError> {
        if folder.join(RECORD).exists() {
            self.0.push(Saved::read(folder)?);
            return Ok(());
        }
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            // Only a link to a finding is followed, since any other may lead in a circle.
            let is_folder = entry.file_type()?.is_dir() || entry.path().join(RECORD).exists();
            // A finding that is still being written has a hidden name.
            if is_folder && !entry.file_name().to_string_lossy().starts_with('.') {
                self.search(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Runs each on the subject. One that passes is no excuse for a later failure with its
    /// signature, since that would be a bug that its fix missed.
    pub(crate) fn replay(
        &self,
        subject: &mut dyn Subject,
    ) -> Result<(Vec<Replayed>, Vec<Familiar>), SubjectError> {
        let (mut replayed, mut familiar) = (Vec::new(), Vec::new());
        for Saved { folder, signature, kind, case, variant } in &self.0 {
            let (program, rows) = (&case.programs()[0], case.runs().iter().map(Run::arguments));
            let inputs = &Batch::of_rows(program.parameter_widths(), rows);
            let trial = Trial::run(subject, Job { program, inputs, variant })?;
            if trial.kind().is_some() || *kind == Kind::Flaky {
                // From the case and not the record, so that it outlives a change of signatures.
                let pattern = Pattern::on(subject, *kind, program, variant);
                familiar.push(Familiar {
                    pattern,
                    signature: signature.clone(),
                    known: Some(folder.clone()),
                });
            }
            let state = match (trial.kind(), trial.answer) {
                (_, Answer::Skipped(reason)) => Retest::NotApplicable(reason),
                (Some(_), _) => Retest::Failing,
                (None, _) => Retest::Passing,
            };
            replayed.push(Replayed { folder: folder.clone(), signature: signature.clone(), state });
        }
        Ok((replayed, familiar))
    }
}

/// Findings that are at hand, saved or not.
impl<'a> FromIterator<&'a Finding> for Known {
    fn from_iter<T: IntoIterator<Item = &'a Finding>>(findings: T) -> Self {
        let saved = |finding: &Finding| Saved {
            folder: finding.folder.clone().unwrap_or_default(),
            signature: finding.signature.clone(),
            kind: finding.kind,
            case: finding.case.clone(),
            variant: finding.variant.clone(),
        };
        Self(findings.into_iter().map(saved).collect())
    }
}

impl Saved {
    fn read(folder: &Path) -> Result<Self, KnownError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        #[derive(Deserialize)]
        struct Record {
            signature: String,
            kind: Kind,
        }
        let invalid = |file: &str, cause: &dyn ToString| {
            KnownError::Invalid(folder.join(file), cause.to_string())
        };
        let text = fs::read_to_string(folder.join(RECORD))?;
        let text = text.trim_start_matches('\u{feff}');
        // The version comes first, since a later record may have any other shape.
        let Header { version } =
            serde_json::from_str(text).map_err(|error| invalid(RECORD, &error))?;
        if version > VERSION {
            return Err(invalid(RECORD, &format!("format {version} is from a later Limbwise")));
        }
        let Record { signature, kind } =
            serde_json::from_str(text).map_err(|error| invalid(RECORD, &error))?;
        let case = Case::parse(&fs::read_to_string(folder.join(CASE))?)
            .map_err(|error| invalid(CASE, &error))?;
        let ([_], [_, ..]) = (case.programs(), case.runs()) else {
            return Err(invalid(
                CASE,
                &"a finding has one function and at least one `; run:` line",
            ));
        };
        let variant =
            case.lowering().unwrap_or_default().parse().map_err(|error| invalid(CASE, &error))?;
        Ok(Self { folder: folder.to_owned(), signature, kind, case, variant })
    }
}
