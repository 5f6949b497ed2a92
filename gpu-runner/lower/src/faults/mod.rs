//! Measures the fuzzer by planting faults in the limb IR and seeing which it catches.

mod branches;
mod detect;
mod pairs;
mod plant;
mod reports;
mod table;
mod tests;

use limbwise_interp::Op;

use crate::ir::{Binary, Unary};

/// A wrong value for some scalars of some ops.
#[derive(Clone, Copy, Debug)]
struct Fault {
    name: &'static str,
    ops: &'static [Op],
    /// The axis values without which it does not exist.
    axes: &'static str,
    site: Site,
    /// It takes effect when all of these hold.
    triggers: &'static [Trigger],
    change: Change,
}

/// Which scalars of an op's code are wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Site {
    Named(&'static str),
    Binary(Binary),
    Unary(Unary),
    Select,
}

/// A scalar, as seen from a site. A site that lacks it is left alone.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Term {
    /// The site's right value.
    Own,
    /// An operand of the site, then an operand of that one, and so on.
    Operand(&'static [usize]),
    /// The latest scalar of this name.
    Latest(&'static str),
    /// The counter of the innermost loop, or else the number of sites so far in this op. In a walk
    /// over limbs, either tells how far the walk has come.
    Step,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trigger {
    Is(Term, Number),
    AtLeast(Term, Number),
}

/// A constant that may depend on the size of a limb.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Number {
    Just(u64),
    Ones,
    TopBit,
    LimbBits,
    LastBit,
}

/// What a site holds instead of its right value.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Set(Number),
    Copy(Term),
    /// The right value combined with a constant.
    Apply(Binary, Number),
    /// Another op on the same two operands.
    Replace(Binary),
    /// The same op on only these bits of its two operands.
    Narrow(u64),
}

impl Fault {
    const fn new(name: &'static str, ops: &'static [Op], site: Site, change: Change) -> Self {
        Self { name, ops, axes: "", site, triggers: &[], change }
    }

    fn named(name: &str) -> Self {
        *table::FAULTS.iter().find(|fault| fault.name == name).expect("the table has it")
    }

    const fn on(self, axes: &'static str) -> Self {
        Self { axes, ..self }
    }

    const fn when(self, triggers: &'static [Trigger]) -> Self {
        Self { triggers, ..self }
    }
}
