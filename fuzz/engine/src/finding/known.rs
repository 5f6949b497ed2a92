//! Findings from earlier runs, and whether they still fail.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;
use limbwise_interp::{Batch, Case, Run};
use serde::Deserialize;
use walkdir::WalkDir;

use super::folder::{CASE, RECORD, VERSION};
use super::signature::Pattern;
use crate::trial::Trial;
use crate::{Answer, Finding, Identity, Job, Kind, Subject, SubjectError, Symptom, Variant};

/// Findings that were saved earlier. A failure that reduces to one of them is not new.
#[derive(Clone, Debug, Default)]
pub struct Known(Vec<Saved>);

#[derive(Clone, Debug)]
struct Saved {
    folder: PathBuf,
    signature: String,
    group: String,
    reduced: Option<String>,
    kind: Kind,
    subject: Identity,
    has_wrong_values: bool,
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
    pub group: String,
    /// Stands for its reduced shader or rewrite.
    pub reduced: Option<String>,
    /// Its folder, if it is from an earlier run.
    pub known: Option<PathBuf>,
    pub kind: Kind,
    /// Whether it showed as wrong values. All flaky failures have one signature, and differ in this.
    pub has_wrong_values: bool,
}

impl Familiar {
    /// Whether a failure that was `seen` in this way is this bug.
    pub fn covers(&self, failure: &Pattern, seen: Kind, is_flaky: bool) -> bool {
        let is_alike = is_flaky && self.has_wrong_values == (seen == Kind::Mismatch);
        self.pattern.covers(failure)
            && (self.kind != Kind::Flaky || self.known.is_none() || is_alike)
    }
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
        let mut entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            // A finding that is still being written has a hidden name.
            let is_hidden = |path: &Path| {
                path != folder
                    && path.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.')
            };
            let entry = match entry {
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) if error.path().is_some_and(is_hidden) => continue,
                entry => entry.map_err(io::Error::from)?,
            };
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            if is_folder && is_hidden(path) {
                entries.skip_current_dir();
            } else if is_folder && path.join(RECORD).exists() {
                self.0.push(Saved::read(path)?);
                entries.skip_current_dir();
            } else if !is_folder && (entry.depth() == 0 || entry.file_name() == CASE) {
                let why = format!("a known finding is a folder with both {CASE} and {RECORD}");
                return Err(KnownError::Invalid(path.to_owned(), why));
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
        let here = subject.identity();
        for saved @ Saved { folder, signature, kind, case, variant, .. } in &self.0 {
            let (program, rows) =
                (&*case.program_of(&case.runs()[0]), case.runs().iter().map(Run::arguments));
            let inputs = &Batch::of_rows(program.parameter_widths(), rows);
            let trial = Trial::run(subject, Job { program, inputs, variant })?;
            // A flaky one says nothing of its cause, and so nothing of another subject.
            let is_from_here =
                (&saved.subject.backend, &saved.subject.adapter) == (&here.backend, &here.adapter);
            let applies = if *kind == Kind::Flaky { is_from_here } else { trial.kind().is_some() };
            if applies {
                // From the case and not the record, so that it outlives a change of signatures.
                let pattern = Pattern::on(subject, *kind, program, variant);
                familiar.push(Familiar {
                    pattern,
                    signature: signature.clone(),
                    group: saved.group.clone(),
                    reduced: saved.reduced.clone(),
                    known: Some(folder.clone()),
                    kind: *kind,
                    has_wrong_values: saved.has_wrong_values,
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
            group: finding.group.clone(),
            reduced: finding.cause.as_ref().and_then(|cause| cause.reduced.clone()),
            kind: finding.kind,
            subject: finding.subject.clone(),
            has_wrong_values: matches!(finding.symptom, Symptom::WrongRows(_)),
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
            #[serde(default)]
            subject: Identity,
            group: Option<String>,
            reduced: Option<String>,
            rows: Option<serde::de::IgnoredAny>,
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
        let Record { signature, kind, subject, group, reduced, rows } =
            serde_json::from_str(text).map_err(|error| invalid(RECORD, &error))?;
        let case = Case::parse_exact(&fs::read_to_string(folder.join(CASE))?, None)
            .map_err(|error| invalid(CASE, &error))?;
        let is_alone =
            |run: &Run| case.programs().len() == 1 || case.program_of(run).written().is_some();
        let is_like_first =
            |run: &Run| run.function() == case.runs()[0].function() && is_alone(run);
        if case.runs().is_empty() || !case.runs().iter().all(is_like_first) {
            return Err(invalid(
                CASE,
                &"a finding has one function and at least one `; run:` line",
            ));
        }
        let variant =
            case.lowering().unwrap_or_default().parse().map_err(|error| invalid(CASE, &error))?;
        let (folder, has_wrong_values) = (folder.to_owned(), rows.is_some());
        let group = group.unwrap_or_else(|| signature.clone());
        Ok(Self {
            folder,
            signature,
            group,
            reduced,
            kind,
            subject,
            has_wrong_values,
            case,
            variant,
        })
    }
}
