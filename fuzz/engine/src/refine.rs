//! Whether one program may replace another.

use std::mem::replace;

use fastrand::Rng;
use limbwise_interp::{Batch, Definition, Error, Outcome, Outcomes, Program, Value, ValueId};

use crate::generate_inputs;

/// A function that holds many values at once is tested in batches of about this many 64-bit words.
const WORDS_AT_ONCE: usize = 1 << 23;
const LEAST_ROWS: usize = 64;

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
    let affordable = WORDS_AT_ONCE / most_live_words(source).max(most_live_words(target)).max(1);
    let at_once = if is_exhaustive { rows } else { affordable.max(LEAST_ROWS) };
    let programs = &[source, target][..if is_exhaustive { 1 } else { 2 }];
    let batches = (0..rows).step_by(at_once).flat_map(|first| {
        let (rows, seed) = (at_once.min(rows - first), seed.wrapping_add(first as u64));
        programs.iter().map(move |program| generate_inputs(program, rows, seed))
    });
    let mut compared = 0;
    for inputs in batches {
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

/// The most words that one row's values take at a time.
fn most_live_words(program: &Program) -> usize {
    let mut is_live = vec![false; program.values().len()];
    let mut set = |value: &ValueId, live| match replace(&mut is_live[value.index()], live) {
        was if was == live => 0,
        _ => program.width(*value).words(),
    };
    let kept = program.results().iter().chain(program.parameters());
    let mut words: usize = kept.map(|value| set(value, true)).sum();
    let mut most = words;
    for instruction in program.instructions().iter().rev() {
        words += instruction.operands().iter().map(|value| set(value, true)).sum::<usize>();
        most = most.max(words);
        let literals = instruction.operands().iter().filter(|it| is_constant(program, **it));
        words -=
            instruction.results().iter().chain(literals).map(|it| set(it, false)).sum::<usize>();
    }
    most
}

fn is_constant(program: &Program, value: ValueId) -> bool {
    !matches!(program.definition(value), Definition::Parameter(_) | Definition::Result { .. })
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes 40 values of 16 words, and only then combines them.
    fn hoarder(last: u32) -> Program {
        let make = |n| format!("%v{n} = add i1024 %a, {}\n", if n == 39 { last } else { n });
        let combine = |n| format!("%s{} = xor i1024 %s{n}, %v{n}\n", n + 1);
        let body: String = (0..40).map(make).chain((0..40).map(combine)).collect();
        let header = "define i1024 @f(i1024 %a, i1024 %s0)";
        format!("{header} {{\n{body}ret i1024 %s40\n}}").parse().unwrap()
    }

    #[test]
    fn a_function_that_holds_many_values_still_gets_every_row() {
        let (source, rows) = (hoarder(39), 14_000);
        assert_eq!(most_live_words(&source), 43 * 16);
        assert!(rows * most_live_words(&source) > WORDS_AT_ONCE);
        let same = check_refinement(&source, &source, rows, 1).unwrap();
        assert_eq!((same.compared, same.counterexample), (2 * rows as u64, None));
        assert!(check_refinement(&source, &hoarder(0), 9, 1).unwrap().counterexample.is_some());
    }
}
