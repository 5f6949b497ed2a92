//! Remembers what has crashed a tool, so that a campaign does not pay for one bug over and over.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use limbwise_fuzz::Variant;
use limbwise_interp::{Definition, Instruction, Op, Program};

/// An op as a code generator tells it from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    op: Op,
    widths: &'static str,
    is_power_of_two: bool,
    /// A constant count or divisor takes another path.
    ends_in_constant: bool,
}

impl Part {
    fn of(program: &Program, instruction: &Instruction) -> Self {
        let bits =
            instruction.width().max(instruction.target().unwrap_or(instruction.width())).bits();
        let widths = match bits {
            1 => "i1",
            2..=32 => "i2 to i32",
            33..=64 => "i33 to i64",
            65..=128 => "i65 to i128",
            _ => "over i128",
        };
        let last = instruction.operands().last().map(|operand| program.definition(*operand));
        let ends_in_constant = matches!(last, Some(Definition::Literal(_)));
        Self {
            op: instruction.op(),
            widths,
            is_power_of_two: bits.is_power_of_two(),
            ends_in_constant,
        }
    }
}

/// The parts of a program, without their order or data flow.
#[derive(Clone, Debug)]
pub(super) struct Shape(BTreeSet<Part>);

impl Shape {
    pub fn of(program: &Program) -> Self {
        Self(program.instructions().iter().map(|it| Part::of(program, it)).collect())
    }

    /// Such as `fshl (over i128)`.
    pub fn describe(&self) -> String {
        let parts = self.0.iter().map(|part| format!("{} ({})", part.op, part.widths));
        parts.collect::<Vec<_>>().join(" with ")
    }
}

/// The smallest shapes that have failed, each with the unusual choices that it needs. A reduction feeds
/// it ever smaller ones.
#[derive(Debug, Default)]
pub(super) struct Avoided(Vec<(Variant, Shape)>);

impl Avoided {
    pub fn learn(&mut self, choices: &Variant, shape: Shape) {
        // A program without ops is part of every other.
        if !shape.0.is_empty() && self.within(choices, || shape.clone()).is_none() {
            self.0.retain(|(with, known)| !includes(with, choices) || !shape.0.is_subset(&known.0));
            self.0.push((choices.clone(), shape));
        }
    }

    /// A shape that has failed and is part of this one.
    pub fn within(&self, variant: &Variant, shape: impl FnOnce() -> Shape) -> Option<&Shape> {
        let shape = LazyCell::new(shape);
        let found = self
            .0
            .iter()
            .find(|(with, known)| includes(variant, with) && known.0.is_subset(&shape.0));
        found.map(|(_, known)| known)
    }
}

pub(super) fn includes(variant: &Variant, choices: &Variant) -> bool {
    choices.iter().all(|(key, value)| variant.get(key) == Some(value))
}
