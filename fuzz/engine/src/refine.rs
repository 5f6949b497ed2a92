//! Whether one program may replace another.

use fastrand::Rng;
use limbwise_interp::{Batch, Error, Outcome, Program, Value};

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

/// An input on which a target does not give a value that its source gives.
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

/// Tests that wherever `source` gives a value, `target` gives it too, on up to `rows` inputs made for
/// each of the two. The target's `undef`s and frozen poisons are tried as 0, all ones and a seeded value.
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
    let mut compared = 0;
    for inputs in [source, target].map(|program| generate_inputs(program, rows, seed)) {
        let expected = source.eval_batch(&inputs)?;
        let cells = (0..inputs.rows())
            .flat_map(|row| (0..expected.columns()).map(move |column| (row, column)));
        let cells: Vec<_> =
            cells.filter(|(row, column)| expected.words(*row, *column).is_some()).collect();
        compared += cells.len() as u64;
        for fill in [0, u64::MAX, Rng::with_seed(seed).u64(..)] {
            let actual = target.eval_batch_choosing(&inputs, fill)?;
            let wrong = cells
                .iter()
                .filter(|(row, at)| expected.words(*row, *at) != actual.words(*row, *at));
            if let Some(row) =
                wrong.map(|(row, _)| *row).min_by_key(|row| complexity(&inputs, *row))
            {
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

fn complexity(inputs: &Batch, row: usize) -> usize {
    inputs.row(row).iter().map(crate::reduce::weight).sum()
}
