//! Runs shaders for one failing job on any adapter, and records the results as evidence.

use limbwise_fuzz::{Answer, Job, Kind, Results, SubjectError};
use limbwise_interp::Outcomes;
use limbwise_lower::Kernel;

use super::relation::Relation;
use crate::dispatch::Code;
use crate::supervisor::Supervisor;
use crate::{Adapter, execute};

/// How a run compares with the interpreter and with the failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Observed {
    Right,
    /// The same wrong values, or the same kind of failure.
    Alike,
    /// Another failure, or no run at all.
    Other,
}

/// An adapter on which to try shaders.
pub(super) struct Target<'a> {
    pub adapter: &'a Adapter,
    pub relation: Relation,
    pub supervisor: &'a mut Supervisor,
}

impl Target<'_> {
    fn name(&self) -> String {
        let relation = match self.relation {
            Relation::Itself => return "this adapter".into(),
            Relation::SameDevice => "the same device through another back end",
            Relation::Related => "a driver that may share code with this one",
            Relation::Unrelated => "an unrelated driver",
        };
        let identity = self.adapter.identity();
        format!("{relation} ({}: {}, {})", identity.backend, identity.adapter, identity.driver)
    }
}

pub(super) struct Experiments<'a> {
    job: Job<'a>,
    failure: &'a Answer,
    expected: Outcomes,
    pub evidence: Vec<String>,
}

impl<'a> Experiments<'a> {
    pub fn new(job: Job<'a>, failure: &'a Answer) -> Result<Self, SubjectError> {
        let expected = job.program.eval_batch(job.inputs);
        let expected = expected.map_err(|error| SubjectError::Unusable(error.to_string()))?;
        Ok(Self { job, failure, expected, evidence: Vec::new() })
    }

    /// Adds a sentence. Devices' and tools' text in it stays on one line.
    pub fn note(&mut self, sentence: impl AsRef<str>) {
        let words = sentence.as_ref().split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        self.evidence.push(format!("{}.", line.trim_end_matches('.')));
    }

    /// Notes and says whether the simulator is right.
    pub fn check_simulator(&mut self, kernel: &Kernel) -> bool {
        let is_right = self.simulator_is_right(kernel);
        self.note(match is_right {
            true => "The same limb IR gives the right values in the simulator",
            false => "The same limb IR fails in the simulator, where no driver runs",
        });
        is_right
    }

    pub fn simulator_is_right(&self, kernel: &Kernel) -> bool {
        kernel.simulate(self.job.inputs).is_ok_and(|results| self.is_right(&results))
    }

    /// Runs `code`, which has `kernel`'s buffers, and notes the result under its `name`.
    pub fn run(
        &mut self,
        target: &mut Target<'_>,
        kernel: &Kernel,
        name: &str,
        code: &Code,
    ) -> Result<Observed, SubjectError> {
        let answer = execute::kernel(target.supervisor, kernel, code.clone(), self.job.inputs);
        self.observe(target, name, answer)
    }

    /// Notes what the shader of this `name` did.
    pub fn observe(
        &mut self,
        target: &Target<'_>,
        name: &str,
        answer: Result<Answer, SubjectError>,
    ) -> Result<Observed, SubjectError> {
        let answer = match answer {
            Err(SubjectError::Unusable(reason)) => Answer::Skipped(reason),
            Err(absent @ SubjectError::Absent) => Answer::Skipped(absent.to_string()),
            answer => answer?,
        };
        let (observed, what) = self.classify(&answer);
        self.note(format!("On {}, {name} {what}", target.name()));
        Ok(observed)
    }

    pub fn note_skipped(&mut self, target: &Target<'_>, reason: &str) {
        self.note(format!("Nothing could be tried on {}: {reason}", target.name()));
    }

    fn classify(&self, answer: &Answer) -> (Observed, String) {
        match (answer, self.failure) {
            (Answer::Results(results), _) if self.is_right(results) => {
                (Observed::Right, "gives the right values".into())
            }
            (Answer::Results(results), Answer::Results(wrong)) if self.agree(results, wrong) => {
                (Observed::Alike, "gives the same wrong values".into())
            }
            (Answer::Results(_), _) => (Observed::Other, "gives wrong values of its own".into()),
            (Answer::Failed(kind, _), Answer::Failed(first, _)) if kind == first => {
                (Observed::Alike, format!("{} too", verb(*kind)))
            }
            (Answer::Failed(kind, message), _) => {
                (Observed::Other, format!("{}: {}", verb(*kind), first_line(message)))
            }
            (Answer::Skipped(reason), _) => {
                (Observed::Other, format!("could not be run: {}", first_line(reason)))
            }
            _ => (Observed::Other, "could not be run".into()),
        }
    }

    fn is_right(&self, results: &Results) -> bool {
        self.defined().all(|(row, column, words)| cell(results, row, column) == (words, None))
    }

    fn agree(&self, one: &Results, other: &Results) -> bool {
        self.defined().all(|(row, column, _)| cell(one, row, column) == cell(other, row, column))
    }

    /// The row, column and words of each result that has a value.
    fn defined(&self) -> impl Iterator<Item = (usize, usize, &[u64])> {
        let expected = &self.expected;
        (0..expected.rows()).flat_map(move |row| {
            let value = move |column| Some((row, column, expected.words(row, column)?));
            (0..expected.columns()).filter_map(value)
        })
    }
}

fn cell(results: &Results, row: usize, column: usize) -> (&[u64], Option<&str>) {
    (results.values().words(row, column), results.garbled(row, column))
}

fn verb(kind: Kind) -> &'static str {
    match kind {
        Kind::Rejected => "is refused",
        Kind::Crash => "crashes",
        Kind::Hang => "hangs",
        _ => "fails",
    }
}

pub(super) fn first_line(text: &str) -> &str {
    text.trim().lines().next().unwrap_or_default()
}
