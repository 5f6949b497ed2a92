//! Whether one program may replace another.

use std::collections::HashSet;

use fastrand::Rng;
use limbwise_interp::{
    Batch, Definition, Error, Instruction, Op, Outcome, Outcomes, Program, Value, ValueId, Width,
};

use crate::operands::{
    defined, every_input, every_input_in_range, generate_inputs, unsifted_inputs,
};
use crate::trial::SHORT;
use crate::{Observed, Undefined, allows};

/// A function that holds many values at once is tested in batches of about this many 64-bit words.
const WORDS_AT_ONCE: usize = 1 << 23;
const LEAST_ROWS: usize = 64;
/// The fewest rows for each parameter that is poison.
const POISON_ROWS: usize = 16;
/// Two choices of one bit differ under only half of the fills.
const SEEDED_FILLS: usize = 14;

/// What testing a rewrite showed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refinement {
    /// How many of the source's values the target was held to.
    pub compared: u64,
    /// How many inputs were [not evaluated](Outcomes::is_unfinished) in the target, though the source gives a value.
    pub unfinished: u64,
    /// An input on which the target fails, if one was found.
    pub counterexample: Option<Counterexample>,
}

/// An input on which a target gives what its source cannot.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterexample {
    /// The input.
    pub arguments: Vec<Value>,
    /// The positions of the arguments that are poison, whatever their values.
    pub poisoned: Vec<usize>,
    /// The source's results.
    pub source: Vec<Outcome>,
    /// The target's, for one choice of its unspecified values.
    pub target: Vec<Outcome>,
}

/// Tests that wherever `source` gives a value, `target` gives it too, and that it adds neither poison
/// nor undefined behaviour, on every input if there are at most `rows`. Otherwise up to `rows` suit
/// each of the two, and as many again seek the target's poison and undefined behaviour.
///
/// The target's `undef`s and frozen poisons are tried as 0, all ones and seeded values.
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
    let affordable = WORDS_AT_ONCE / most_live_words(source).max(most_live_words(target)).max(1);
    let at_once = affordable.max(LEAST_ROWS);
    let plans = match every_input(source, rows) {
        Some(all) => vec![Plan::Listed(all)],
        None => {
            vec![Plan::suiting(source, rows), Plan::suiting(target, rows), Plan::Unfiltered(target)]
        }
    };
    let batches = (0..rows).step_by(at_once).flat_map(|first| {
        let (rows, seed) = (at_once.min(rows - first), seed.wrapping_add(first as u64));
        plans.iter().map(move |plan| match plan {
            Plan::Listed(all) => all.select(first..all.rows().min(first + rows)),
            Plan::Defined(program) => generate_inputs(program, rows, seed),
            Plan::Unfiltered(program) => unsifted_inputs(program, rows, seed),
        })
    });
    refute(source, target, batches, seed)
}

/// After `tried` rows that suit the source: all that there are if those are few, or else some that are
/// aimed at the target. A short program gets few, since a campaign has thousands like it.
pub(crate) fn refute_further(
    source: &Program,
    target: &Program,
    tried: usize,
    seed: u64,
) -> Option<Counterexample> {
    let inputs = match every_input(source, 512) {
        Some(all) if all.rows() <= tried => return None,
        Some(all) => all,
        None if source.is_flattened() || source.instructions().len() <= SHORT => {
            unsifted_inputs(target, 16, seed)
        }
        None => return check_refinement(source, target, 128, seed).ok()?.counterexample,
    };
    refute(source, target, [inputs].into_iter(), seed).ok()?.counterexample
}

/// Tries these inputs with poison for each parameter that is not `noundef`, in turn.
pub(crate) fn refute_with_poison(
    source: &Program,
    target: &Program,
    inputs: &Batch,
    seed: u64,
) -> Option<Counterexample> {
    let inputs =
        inputs.select((0..inputs.rows()).step_by(inputs.rows().div_ceil(POISON_ROWS).max(1) | 1));
    // Of a vector's many lanes, a few will do.
    let step = source.parameters().len().div_ceil(4).max(1);
    poisonable(source).skip(seed as usize % step).step_by(step).find_map(|position| {
        let [source, target] = [source, target].map(|it| it.clone().with_poison(&[position]));
        refute(&source, &target, [inputs.clone()].into_iter(), seed).ok()?.counterexample
    })
}

fn poisonable(program: &Program) -> impl Iterator<Item = usize> {
    (0..program.parameters().len()).filter(|at| !program.parameter_attributes(*at).noundef)
}

fn refute(
    source: &Program,
    target: &Program,
    batches: impl Iterator<Item = Batch>,
    seed: u64,
) -> Result<Refinement, Error> {
    let fills = fills(target, seed);
    let (mut compared, mut unfinished) = (0, 0);
    for inputs in batches {
        let expected = source.eval_batch(&inputs)?;
        for (position, fill) in fills.iter().enumerate() {
            let actual = target.eval_batch_choosing(&inputs, *fill)?;
            let finished =
                (0..inputs.rows()).filter(|row| position == 0 && !actual.is_unfinished(*row));
            compared += finished.map(|row| defined(&expected, row) as u64).sum::<u64>();
            let is_left = |row: &usize| {
                position == 0 && actual.is_unfinished(*row) && defined(&expected, *row) > 0
            };
            unfinished += (0..inputs.rows()).filter(is_left).count() as u64;
            let is_allowed = |row, at| allows(&expected, row, at, words(&actual, row, at));
            let wrong = (0..inputs.rows())
                .filter(|row| !(0..expected.columns()).all(|at| is_allowed(*row, at)));
            if let Some(row) = wrong.min_by_key(|row| complexity(&inputs, *row)) {
                let (arguments, poisoned) = (inputs.row(row), source.poisoned());
                let (source, target) = (expected.row(row), actual.row(row));
                return Ok(Refinement {
                    compared,
                    unfinished,
                    counterexample: Some(Counterexample { arguments, poisoned, source, target }),
                });
            }
        }
    }
    Ok(Refinement { compared, unfinished, counterexample: None })
}

/// As [`check_refinement`], and then with poison for each parameter that is not `noundef`, in turn.
pub fn check_refinement_with_poison(
    source: &Program,
    target: &Program,
    rows: usize,
    seed: u64,
) -> Result<Refinement, Error> {
    let mut refinement = check_refinement(source, target, rows, seed)?;
    let parameters = source.parameters().len();
    for position in poisonable(source) {
        if refinement.counterexample.is_none() {
            let [source, target] = [source, target].map(|it| it.clone().with_poison(&[position]));
            let rows = (rows / 4 / parameters).max(rows.min(POISON_ROWS));
            refinement.counterexample =
                check_refinement(&source, &target, rows, seed)?.counterexample;
        }
    }
    Ok(refinement)
}

/// A compiler's output, run once for each of the values that are tried for what it leaves unspecified.
pub struct Executions(Vec<Outcomes>);

impl Executions {
    /// The values are always the same, so that a failure comes back when the job is run again.
    pub fn new(target: &Program, inputs: &Batch) -> Self {
        let run = |fill| target.eval_batch_choosing(inputs, fill).expect("the inputs fit it");
        Self(fills(target, 0).into_iter().map(run).collect())
    }

    /// The low bits of a result, if every execution gives the same.
    pub fn observe(&self, row: usize, column: usize, width: Width) -> Observed {
        let low_bits = |it| words(it, row, column).map(|words| Value::from_words(width, words));
        self.0[1..].iter().map(low_bits).fold(low_bits(&self.0[0]), |all, one| match (all, one) {
            (Ok(all), Ok(one)) if all == one => Ok(all),
            _ => Err(all.err().max(one.err()).unwrap_or(Undefined::Arbitrary)),
        })
    }
}

fn words(execution: &Outcomes, row: usize, column: usize) -> Result<&[u64], Undefined> {
    if execution.is_unfinished(row) {
        return Err(Undefined::Unfinished);
    }
    let why = if execution.is_ub(row) { Undefined::Ub } else { Undefined::Poison };
    execution.words(row, column).ok_or(why)
}

/// Where some of the inputs come from.
enum Plan<'a> {
    Listed(Batch),
    /// Rows on which this program is defined.
    Defined(&'a Program),
    /// The source may give a value where this program does not, even outside a `range` of its own.
    Unfiltered(&'a Program),
}

impl<'a> Plan<'a> {
    fn suiting(program: &'a Program, rows: usize) -> Self {
        every_input_in_range(program, rows).map_or(Self::Defined(program), Self::Listed)
    }
}

/// What to try for the target's unspecified values.
fn fills(target: &Program, seed: u64) -> Vec<u64> {
    let has_choices = target.instructions().iter().any(|it| it.op() == Op::Freeze)
        || target.values().any(|value| *target.definition(value) == Definition::Undef);
    let mut rng = Rng::with_seed(seed);
    let others = [u64::MAX].into_iter().chain((0..SEEDED_FILLS).map(|_| rng.u64(..)));
    [0].into_iter().chain(others.filter(|_| has_choices)).collect()
}

/// The most words that one row's values take at a time. The evaluator reuses its buffers, so each
/// may grow to the widest type. A literal takes one from its first use to its last.
fn most_live_words(program: &Program) -> usize {
    let mut last_use = vec![0; program.values().len()];
    for (at, instruction) in program.instructions().iter().enumerate() {
        values_of(instruction).for_each(|value| last_use[value.index()] = at);
    }
    program.results().iter().for_each(|value| last_use[value.index()] = usize::MAX);
    let mut live: HashSet<_> = program.parameters().iter().collect();
    let mut most = live.len();
    for (at, instruction) in program.instructions().iter().enumerate() {
        live.extend(values_of(instruction));
        most = most.max(live.len());
        for value in values_of(instruction).filter(|value| last_use[value.index()] == at) {
            live.remove(value);
        }
    }
    let widest = program.values().map(|value| program.width(value).words()).max().unwrap_or(1);
    most.max(program.results().len()) * widest.next_power_of_two()
}

fn values_of(instruction: &Instruction) -> impl Iterator<Item = &ValueId> {
    instruction.operands().iter().chain(instruction.results())
}

fn complexity(inputs: &Batch, row: usize) -> usize {
    inputs.row(row).iter().map(crate::reduce::weight).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes 40 values of 16 words, and only then combines them.
    fn many_live_values(last: u32) -> Program {
        let make = |n| format!("%v{n} = add i1024 %a, {}\n", if n == 39 { last } else { n });
        let combine = |n| format!("%s{} = xor i1024 %s{n}, %v{n}\n", n + 1);
        let body: String = (0..40).map(make).chain((0..40).map(combine)).collect();
        let header = "define i1024 @f(i1024 %a, i1024 %s0)";
        format!("{header} {{\n{body}ret i1024 %s40\n}}").parse().unwrap()
    }

    #[test]
    fn a_function_that_holds_many_values_still_gets_every_row() {
        let (source, rows) = (many_live_values(39), 14_000);
        assert_eq!(most_live_words(&source), 43 * 16);
        assert!(rows * most_live_words(&source) > WORDS_AT_ONCE);
        let same = check_refinement(&source, &source, rows, 1).unwrap();
        assert_eq!((same.compared, same.counterexample), (3 * rows as u64, None));
        assert!(
            check_refinement(&source, &many_live_values(0), 9, 1).unwrap().counterexample.is_some()
        );
    }

    #[test]
    fn a_literal_is_held_between_its_uses() {
        let step = |n: usize| format!("%s{} = xor i192 %s{n}, {}\n", n + 1, n % 50);
        let body: String = (0..100).map(step).collect();
        let text = format!("define i192 @f(i192 %s0) {{\n{body}ret i192 %s100\n}}");
        assert_eq!(most_live_words(&text.parse().unwrap()), 52 * 4);
    }

    #[test]
    fn batches_cover_few_inputs_once_each() {
        for (of, range, programs) in [("i16", "", 1), ("i32", "range(i32 0, 65536)", 3)] {
            let function = |tail: &str| -> Program {
                let make = |n| format!("%v{n} = zext {of} %a to i1024\n");
                let combine = |n| format!("%s{} = or i1024 %s{n}, %v{n}\n", n + 1);
                let start = format!("%s0 = zext {of} %a to i1024\n");
                let body: String =
                    (0..9).map(make).chain([start]).chain((0..9).map(combine)).collect();
                format!("define i1 @f({of} {range} %a) {{\n{body}{tail}\n}}").parse().unwrap()
            };
            let (source, rows) = (function("ret i1 false"), 1 << 16);
            assert!(rows * most_live_words(&source) > WORDS_AT_ONCE);
            let same = check_refinement(&source, &source, rows, 1).unwrap();
            assert_eq!(same.compared, programs * rows as u64);
            // Always false too, but poison outside the range, as the target is.
            let source = function("%r = icmp eq i1024 %s9, -1\nret i1 %r");
            let target =
                function("%m = mul i1024 %s9, 3\n%r = icmp eq i1024 %m, 195003\nret i1 %r");
            let found = check_refinement(&source, &target, rows, 1).unwrap().counterexample;
            assert_eq!(found.unwrap().arguments[0].to_u64(), Some(65_001));
        }
    }

    #[test]
    fn an_argument_outside_the_sources_range_is_tried() {
        let source = "define i1 @f(i8 range(i8 0, 10) %a) {\nret i1 false\n}".parse().unwrap();
        let target =
            "define i1 @f(i8 %a) {\n%r = icmp eq i8 %a, 200\nret i1 %r\n}".parse().unwrap();
        let found = check_refinement(&source, &target, 256, 1).unwrap().counterexample;
        assert_eq!(found.unwrap().arguments[0].to_u64(), Some(200));
    }
}
