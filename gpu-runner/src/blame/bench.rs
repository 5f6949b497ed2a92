//! Runs shaders for one failing job on any adapter, and writes down what happens.

use limbwise_fuzz::{Answer, Job, Kind, Results, SubjectError};
use limbwise_interp::Outcomes;
use limbwise_lower::Kernel;

use super::kinship::Kinship;
use crate::Adapter;
use crate::dispatch::Code;
use crate::subject::execute;
use crate::supervisor::Supervisor;

/// How a run compares with the interpreter and with the failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Seen {
    Right,
    /// The same wrong values, or the same kind of failure.
    Alike,
    /// Another failure, or no run at all.
    Other,
}

/// An adapter on which to try shaders.
pub(super) struct Witness<'a> {
    pub adapter: &'a Adapter,
    pub kinship: Kinship,
    pub supervisor: &'a mut Supervisor,
}

impl Witness<'_> {
    fn name(&self) -> String {
        let kinship = match self.kinship {
            Kinship::Itself => return "this adapter".into(),
            Kinship::SameDevice => "the same device through another back end",
            Kinship::Related => "a driver that may share code with this one",
            Kinship::Unrelated => "an unrelated driver",
        };
        let identity = self.adapter.identity();
        format!("{kinship} ({}: {}, {})", identity.backend, identity.adapter, identity.driver)
    }
}

pub(super) struct Bench<'a> {
    job: Job<'a>,
    failure: &'a Answer,
    expected: Outcomes,
    pub evidence: Vec<String>,
}

impl<'a> Bench<'a> {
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

    pub fn simulator_is_right(&self, kernel: &Kernel) -> bool {
        kernel.simulate(self.job.inputs).is_ok_and(|results| self.is_right(&results))
    }

    /// Runs `code`, which has `kernel`'s buffers, and notes the result under its `name`.
    pub fn run(
        &mut self,
        witness: &mut Witness<'_>,
        kernel: &Kernel,
        name: &str,
        code: &Code,
    ) -> Result<Seen, SubjectError> {
        let answer = execute(witness.supervisor, kernel, code.clone(), self.job.inputs);
        self.observe(witness, name, answer)
    }

    /// Notes what the shader of this `name` did.
    pub fn observe(
        &mut self,
        witness: &Witness<'_>,
        name: &str,
        answer: Result<Answer, SubjectError>,
    ) -> Result<Seen, SubjectError> {
        let answer = match answer {
            Err(SubjectError::Unusable(reason)) => Answer::Skipped(reason),
            answer => answer?,
        };
        let (seen, what) = self.judge(&answer);
        self.note(format!("On {}, {name} {what}", witness.name()));
        Ok(seen)
    }

    pub fn note_skipped(&mut self, witness: &Witness<'_>, reason: &str) {
        self.note(format!("Nothing could be tried on {}: {reason}", witness.name()));
    }

    fn judge(&self, answer: &Answer) -> (Seen, String) {
        match (answer, self.failure) {
            (Answer::Results(results), _) if self.is_right(results) => {
                (Seen::Right, "gives the right values".into())
            }
            (Answer::Results(results), Answer::Results(wrong)) if self.agree(results, wrong) => {
                (Seen::Alike, "gives the same wrong values".into())
            }
            (Answer::Results(_), _) => (Seen::Other, "gives wrong values of its own".into()),
            (Answer::Failed(kind, _), Answer::Failed(first, _)) if kind == first => {
                (Seen::Alike, format!("{} too", verb(*kind)))
            }
            (Answer::Failed(kind, message), _) => {
                (Seen::Other, format!("{}: {}", verb(*kind), first_line(message)))
            }
            (Answer::Skipped(reason), _) => {
                (Seen::Other, format!("could not be run: {}", first_line(reason)))
            }
            _ => (Seen::Other, "could not be run".into()),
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
