//! The interpreter against the reference.

mod expansion;
mod operands;
mod programs;
mod single_ops;

use std::ops::AddAssign;

use limbwise_interp::{Batch, Flags, Op, Outcome, Program};

/// How many outcomes of each kind were compared, so that a test can show that it checked something.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    values: usize,
    poison: usize,
    unspecified: usize,
    ub: usize,
}

impl Tally {
    fn count(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Value(_) => self.values += 1,
            Outcome::Poison => self.poison += 1,
            Outcome::Unspecified => self.unspecified += 1,
            Outcome::Ub => self.ub += 1,
        }
    }

    fn total(&self) -> usize {
        self.values + self.poison + self.unspecified + self.ub
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.values += other.values;
        self.poison += other.poison;
        self.unspecified += other.unspecified;
        self.ub += other.ub;
    }
}

/// Asserts that both implementations agree on every row.
fn compare(program: &Program, inputs: &Batch) -> Tally {
    let outcomes = program.eval_batch(inputs).unwrap();
    assert_eq!(outcomes.rows(), inputs.rows());
    let mut tally = Tally::default();
    for row in 0..inputs.rows() {
        let arguments = inputs.row(row);
        let expected = limbwise_reference::eval(program, &arguments);
        assert_eq!(outcomes.row(row), expected, "reference on the right; {arguments:?}\n{program}");
        for (column, outcome) in expected.into_iter().enumerate() {
            // `Value` clears the bits above the width, so only the raw words can show stray ones.
            assert_eq!(outcomes.words(row, column), outcome.value().as_ref().map(|it| it.words()));
            tally.count(outcome);
        }
    }
    tally
}

/// Every subset of the op's flags.
fn flag_sets(op: Op) -> Vec<Flags> {
    op.flags().iter().fold(vec![Flags::NONE], |sets, flag| {
        sets.into_iter().flat_map(|set| [set, set.with(flag)]).collect()
    })
}
