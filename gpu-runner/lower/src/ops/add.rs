//! Addition and subtraction, with their overflows and saturation.

use super::{Context, Wide};
use crate::ir::build::Val;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Add,
    Sub,
}

impl<'f> Context<'f> {
    /// `a + b + carry` or `a - b - carry` with the spare bits not cleared, and the carry out of
    /// the top limb.
    fn chain(
        self,
        direction: Direction,
        a: &Wide<'f>,
        b: &Wide<'f>,
        carry: Val<'f>,
    ) -> (Wide<'f>, Val<'f>) {
        let limb = a.format.limb;
        let mut result = self.zeros("total", a.format);
        let carry = self.fold(self.up(a.len()), "carry", carry.cast(limb.ty()), |i, carry| {
            let [bits, carry] = match direction {
                Direction::Add => self.add_limbs(limb, [a.get(i), b.get(i), carry]),
                Direction::Sub => self.sub_limbs(limb, [a.get(i), b.get(i), carry]),
            };
            result.set(i, bits);
            carry
        });
        (result, carry)
    }

    /// Neither reads nor clears spare bits.
    pub fn add_or_sub(self, direction: Direction, a: &Wide<'f>, b: &Wide<'f>) -> Wide<'f> {
        self.chain(direction, a, b, self.builder.bool(false)).0
    }

    /// The wrapped result, and whether it wrapped as an unsigned number.
    pub fn with_carry(
        self,
        direction: Direction,
        a: &Wide<'f>,
        b: &Wide<'f>,
        carry: Val<'f>,
    ) -> (Wide<'f>, Val<'f>) {
        let (result, mut carry) = self.chain(direction, a, b, carry);
        if a.format.spare_bits() > 0 {
            carry = (result.top() >> a.format.top_bits()).named("spilled");
        }
        (result.wrapped(), carry.ne(0))
    }

    pub fn unsigned_overflow(
        self,
        direction: Direction,
        a: &Wide<'f>,
        b: &Wide<'f>,
    ) -> (Wide<'f>, Val<'f>) {
        self.with_carry(direction, a, b, self.builder.bool(false))
    }

    /// The wrapped result, and whether it wrapped as a signed number.
    pub fn signed_overflow(
        self,
        direction: Direction,
        a: &Wide<'f>,
        b: &Wide<'f>,
    ) -> (Wide<'f>, Val<'f>) {
        let result = self.add_or_sub(direction, a, b).wrapped();
        let sign = a.is_negative();
        let can_wrap = match direction {
            Direction::Add => sign.eq(b.is_negative()),
            Direction::Sub => sign.ne(b.is_negative()),
        };
        let overflows = (can_wrap & sign.ne(result.is_negative())).named("overflows");
        (result, overflows)
    }

    pub fn unsigned_saturating(self, direction: Direction, a: &Wide<'f>, b: &Wide<'f>) -> Wide<'f> {
        let (result, wraps) = self.unsigned_overflow(direction, a, b);
        let limit = self.filled(a.format, self.builder.bool(direction == Direction::Add));
        self.choose(wraps, &limit, &result)
    }

    pub fn signed_saturating(self, direction: Direction, a: &Wide<'f>, b: &Wide<'f>) -> Wide<'f> {
        let (result, wraps) = self.signed_overflow(direction, a, b);
        self.choose(wraps, &self.signed_limit(a), &result)
    }

    /// The signed minimum if `a` is negative, else the signed maximum.
    pub fn signed_limit(self, a: &Wide<'f>) -> Wide<'f> {
        let mut limit = self.filled(a.format, !a.is_negative());
        let top = limit.top();
        limit.set(a.len() - 1, (top ^ top.like(1 << (a.format.top_bits() - 1))).named("limit"));
        limit
    }

    pub fn negate_if(self, a: &Wide<'f>, condition: Val<'f>) -> Wide<'f> {
        let limb = a.format.limb;
        let flip = self.fill(limb, condition);
        let mut result = self.zeros("negated", a.format);
        self.fold(self.up(a.len()), "carry", condition.cast(limb.ty()), |i, carry| {
            let [bits, carry] = self.add_limbs(limb, [a.get(i) ^ flip, carry, carry.like(0)]);
            result.set(i, bits);
            carry
        });
        result.wrapped()
    }

    /// The absolute value as an unsigned number.
    pub fn magnitude(self, a: &Wide<'f>) -> Wide<'f> {
        self.negate_if(a, a.is_negative())
    }
}
