//! Whether one program may replace another.

use fastrand::Rng;
use limbwise_interp::{Batch, Error, Outcome, Outcomes, Program, Value};

use crate::generate_inputs;

/// What testing a rewrite showed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refinement {
    /// How many of the source's values the target was held to.
    pub compared: u64,
    /// An input on which the target fails, if one was found.
    pub counterexample: Option<Counterexample>,
}

/// An input on which a target gives what its source cannot.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterexample {
    /// The input.
    pub arguments: Vec<Value>,
    /// The source's results.
    pub source: Vec<Outcome>,
    /// The target's, for one choice of its unspecified values.
    pub target: Vec<Outcome>,
}

/// Tests that wherever `source` gives a value, `target` gives it too, and that it adds neither poison
/// nor undefined behaviour, on up to `rows` inputs made for each of the two.
///
/// The target's `undef`s and frozen poisons are tried as 0, all ones and a seeded value.
pub fn check_refinement(
    source: &Program,
    target: &Program,
    rows: usize,
    seed: u64,
) -> Result<Refinement, Error> {
    if !source.parameter_widths().eq(target.parameter_widths())
        || !source.result_widths().eq(target.result_widths())
    {
        return Err(Error::Type("the two functions have different types".to_owned()));
    }
    // The source's inputs are then all that it is defined on, and the target's would repeat them.
    let bits: u32 = source.parameter_widths().map(|width| width.bits()).sum();
    let is_exhaustive = rows.checked_ilog2().is_some_and(|most| bits <= most);
    let mut compared = 0;
    for program in [source, target].into_iter().take(if is_exhaustive { 1 } else { 2 }) {
        let inputs = generate_inputs(program, rows, seed);
        let expected = source.eval_batch(&inputs)?;
        let cells = (0..inputs.rows())
            .flat_map(|row| (0..expected.columns()).map(move |column| (row, column)));
        compared +=
            cells.filter(|(row, column)| expected.words(*row, *column).is_some()).count() as u64;
        for fill in [0, u64::MAX, Rng::with_seed(seed).u64(..)] {
            let actual = target.eval_batch_choosing(&inputs, fill)?;
            let wrong = (0..inputs.rows()).filter(|row| !allows(&expected, &actual, *row));
            if let Some(row) = wrong.min_by_key(|row| complexity(&inputs, *row)) {
                let (arguments, source, target) =
                    (inputs.row(row), expected.row(row), actual.row(row));
                return Ok(Refinement {
                    compared,
                    counterexample: Some(Counterexample { arguments, source, target }),
                });
            }
        }
    }
    Ok(Refinement { compared, counterexample: None })
}

fn allows(source: &Outcomes, target: &Outcomes, row: usize) -> bool {
    let allows_at = |column| match source.words(row, column) {
        Some(value) => target.words(row, column) == Some(value),
        None => source.may_be_poison(row, column) || !target.may_be_poison(row, column),
    };
    source.is_ub(row) || (!target.is_ub(row) && (0..source.columns()).all(allows_at))
}

fn complexity(inputs: &Batch, row: usize) -> usize {
    inputs.row(row).iter().map(crate::reduce::weight).sum()
}
