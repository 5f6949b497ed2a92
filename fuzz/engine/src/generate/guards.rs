//! Divisors, shift counts and bit fields that keep a result defined.
//!
//! Each is a suitable literal, a value that the program itself forces into range, or a parameter
//! with no other use, for which [`crate::operands`] draws suitable inputs.

use limbwise_interp::{Edge, Op, Value, ValueId, Width};

use super::grower::Grower;
use super::menu::Form;
use crate::tuning::TUNING;

pub(super) struct Operand {
    pub value: ValueId,
    pub varies: bool,
}

impl Grower<'_, '_> {
    /// The last operands of an op, as many as its edge rule constrains. `shares` holds the
    /// instructions that each operand of the op may take.
    pub fn guarded(&mut self, form: Form, shares: &[u32]) -> Vec<Operand> {
        let (width, last) = (form.own, shares.len() - 1);
        match form.op.edge() {
            Some(Edge::UnsignedDivision | Edge::SignedDivision) => {
                vec![self.divisor(width, shares[last])]
            }
            Some(Edge::ShiftCount) => vec![self.count(width, width.bits() - 1, shares[last])],
            Some(Edge::BitField) => {
                let size = self.literals.count(width, width.bits()).max(1);
                let offset = self.count(width, width.bits() - size, shares[last - 1]);
                vec![offset, self.count(width, size, shares[last])]
            }
            _ => Vec::new(),
        }
    }

    /// A value other than zero. The rare row that divides the minimum by -1 is dropped later.
    fn divisor(&mut self, width: Width, ops: u32) -> Operand {
        let can_select = ops >= 2 && self.menu.allows(Op::IcmpEq);
        let guards = [Op::Select, Op::Or, Op::Umax].into_iter();
        let Some(guard) = self.pick_guard(guards.filter(|op| *op != Op::Select || can_select), ops)
        else {
            let literal = self.literals.nonzero(width);
            return self.unguarded(literal);
        };
        let one = self.number(width, 1);
        let value = if guard == Op::Select {
            let (divisor, zero) = (self.variable(width, ops - 2, &[]), self.number(width, 0));
            let is_zero = self.guard(Op::IcmpEq, &[divisor, zero]);
            self.guard(Op::Select, &[is_zero, one, divisor])
        } else {
            let divisor = self.variable(width, ops - 1, &[]);
            self.guard(guard, &[divisor, one])
        };
        Operand { value, varies: true }
    }

    /// A value from 0 to `most`.
    fn count(&mut self, width: Width, most: u32, ops: u32) -> Operand {
        // `urem` needs `most + 1` to fit, which `most` of 1 at `i1` does not.
        let guards = [Op::And, Op::Umin, Op::Urem].into_iter();
        let guards = guards.filter(|op| *op != Op::Urem || width != Width::BOOL);
        let Some(guard) = self.pick_guard(guards, ops) else {
            let literal = self.literals.count(width, most);
            return self.unguarded(Value::from_u64(width, literal.into()));
        };
        let mask = (1 << (most + 1).ilog2()) - 1;
        let bound = if guard == Op::And { mask } else { most + u32::from(guard == Op::Urem) };
        let operands = [self.variable(width, ops - 1, &[]), self.number(width, bound)];
        Operand { value: self.guard(guard, &operands), varies: most > 0 }
    }

    fn pick_guard(&mut self, guards: impl Iterator<Item = Op>, ops: u32) -> Option<Op> {
        self.choices.one_of(guards.filter(|op| ops > 0 && self.menu.allows(*op)))
    }

    fn unguarded(&mut self, literal: Value) -> Operand {
        if self.choices.chance(TUNING.literal_count_or_divisor) {
            Operand { value: self.builder.literal(literal), varies: false }
        } else {
            Operand { value: self.builder.parameter(literal.width()), varies: true }
        }
    }

    fn number(&mut self, width: Width, number: u32) -> ValueId {
        self.builder.literal(Value::from_u64(width, number.into()))
    }
}
