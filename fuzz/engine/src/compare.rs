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

#[derive(Clone, Debug, Default)]
pub(crate) struct Comparison {
    pub compared: u64,
    pub undefined: u64,
    /// The row and column of each result that differs, by row.
    pub wrong: Vec<(usize, usize)>,
}

/// Compares every result for which the interpreter has a value.
pub(crate) fn compare(
    job: Job<'_>,
    expected: &Outcomes,
    actual: &Results,
) -> Result<Comparison, SubjectError> {
    check_shape(job, actual)?;
    let mut comparison = Comparison::default();
    for row in 0..expected.rows() {
        for column in 0..expected.columns() {
            let Some(words) = expected.words(row, column) else {
                comparison.undefined += 1;
                continue;
            };
            comparison.compared += 1;
            if words != actual.values().words(row, column) || actual.garbled(row, column).is_some()
            {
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
