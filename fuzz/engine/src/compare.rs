//! The one place where a subject's results meet the interpreter's.

use std::fmt;

use limbwise_interp::{Outcomes, Value};

use crate::{Job, Results, SubjectError};

/// One result as a subject gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// A value of the result's type.
    Value(Value),
    /// Something else, as the subject described it.
    Garbled(String),
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(f),
            Self::Garbled(description) => write!(f, "garbled ({})", description.escape_debug()),
        }
    }
}

/// Why a result is not one value. A device can show only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Undefined {
    /// It depends on `undef` or frozen poison, or is garbled.
    Arbitrary,
    /// It is poison.
    Poison,
    /// The row has undefined behaviour.
    Ub,
    /// The row needs a loop to repeat more often than its bound, so nothing is known.
    Unfinished,
}

/// A result of a compiler's output, as the interpreter saw it.
pub type Observed = Result<Value, Undefined>;

/// The rule of refinement: a value must be kept, and neither poison nor undefined behaviour added.
#[inline]
pub fn allows(
    expected: &Outcomes,
    row: usize,
    column: usize,
    actual: Result<&[u64], Undefined>,
) -> bool {
    match (expected.words(row, column), actual) {
        (_, Err(Undefined::Unfinished)) => true,
        (Some(words), actual) => actual == Ok(words),
        (None, _) if expected.is_unfinished(row) => true,
        (None, Ok(_) | Err(Undefined::Arbitrary)) => true,
        (None, Err(Undefined::Poison)) => expected.may_be_poison(row, column),
        (None, Err(Undefined::Ub)) => expected.is_ub(row),
    }
}

/// Whether some result contradicts the interpreter.
pub fn is_wrong(job: Job<'_>, actual: &Results) -> bool {
    let expected = job.program.eval_batch(job.inputs).expect("a job's inputs fit its program");
    compare(job, &expected, actual).is_ok_and(|comparison| !comparison.wrong.is_empty())
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Comparison {
    pub compared: u64,
    pub undefined: u64,
    /// The row and column of each result that differs, by row.
    pub wrong: Vec<(usize, usize)>,
}

pub(crate) fn compare(
    job: Job<'_>,
    expected: &Outcomes,
    actual: &Results,
) -> Result<Comparison, SubjectError> {
    check_shape(job, actual)?;
    let mut comparison = Comparison::default();
    for row in 0..expected.rows() {
        for column in 0..expected.columns() {
            let actual = actual.words(row, column);
            match expected.words(row, column) {
                _ if actual == Err(Undefined::Unfinished) => {}
                Some(_) => comparison.compared += 1,
                None => comparison.undefined += 1,
            }
            if !allows(expected, row, column, actual) {
                comparison.wrong.push((row, column));
            }
        }
    }
    Ok(comparison)
}

fn check_shape(job: Job<'_>, actual: &Results) -> Result<(), SubjectError> {
    let given = (actual.values().rows(), actual.values().widths().collect::<Vec<_>>());
    let wanted = (job.inputs.rows(), job.program.result_widths().collect::<Vec<_>>());
    if given == wanted {
        return Ok(());
    }
    Err(SubjectError::Unusable(format!(
        "it gave {} rows of {:?} where {} rows of {:?} were asked for",
        given.0, given.1, wanted.0, wanted.1
    )))
}

pub(crate) fn outputs(results: &Results, row: usize) -> Vec<Output> {
    let output = |(column, value)| match results.garbled(row, column) {
        Some(description) => Output::Garbled(description.to_owned()),
        None => Output::Value(value),
    };
    results.values().row(row).into_iter().enumerate().map(output).collect()
}

/// Shows one result bare and several in braces, as `; run:` lines do.
pub(crate) fn fields(results: &[impl ToString]) -> String {
    let text = results.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if results.len() == 1 { text } else { format!("{{{text}}}") }
}
