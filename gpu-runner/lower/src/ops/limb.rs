//! Arithmetic on single limbs: carries, double-width products, shifts.

use super::Context;
use crate::axes::{Carry, Limb, Shift};
use crate::ir::build::{Operand, Val};
use crate::ir::{CarryOp, Ty};

impl Limb {
    /// Drops what a u16 limb has above its 16 bits.
    pub fn wrap(self, bits: Val<'_>) -> Val<'_> {
        bits & bits.like(self.mask())
    }
}

impl<'f> Context<'f> {
    /// All ones if the condition holds, else zero.
    pub fn fill(self, limb: Limb, condition: Val<'f>) -> Val<'f> {
        condition.select(self.builder.constant(limb.ty(), limb.mask()), 0).named("fill")
    }

    /// `a + b + carry` and the carry out. A carry is a limb that is 0 or 1.
    pub fn add_limbs(self, limb: Limb, [a, b, carry]: [Val<'f>; 3]) -> [Val<'f>; 2] {
        if let Some(results) = self.builder.shared("limb_add", &[a, b, carry]) {
            return results;
        }
        let [sum, carry] = match self.lowering.carry {
            Carry::Compare => {
                let partial = limb.wrap(a + b).named("partial");
                let wraps = partial.lt(a);
                if carry.is(0) {
                    [partial, wraps.cast(limb.ty())]
                } else {
                    let sum = limb.wrap(partial + carry);
                    [sum, (wraps | sum.lt(partial).named("ripples")).cast(limb.ty())]
                }
            }
            Carry::Majority => {
                let sum = limb.wrap(a + b + carry);
                [sum, (a & b | (a | b) & !sum) >> (limb.bits() - 1)]
            }
            Carry::Native | Carry::NativeLanes => self.native_chain(CarryOp::Add, [a, b, carry]),
        };
        [sum.named("sum"), carry.named("carry")]
    }

    /// `a - b - borrow` and the borrow out.
    pub fn sub_limbs(self, limb: Limb, [a, b, borrow]: [Val<'f>; 3]) -> [Val<'f>; 2] {
        if let Some(results) = self.builder.shared("limb_sub", &[a, b, borrow]) {
            return results;
        }
        let [difference, borrow] = match self.lowering.carry {
            Carry::Compare => {
                let partial = limb.wrap(a - b).named("partial");
                if borrow.is(0) {
                    [partial, a.lt(b).cast(limb.ty())]
                } else {
                    let ripples = partial.lt(borrow).named("borrow_ripples");
                    [limb.wrap(partial - borrow), (a.lt(b) | ripples).cast(limb.ty())]
                }
            }
            Carry::Majority => {
                let difference = limb.wrap(a - b - borrow);
                [difference, (!a & b | (!a | b) & difference) >> (limb.bits() - 1)]
            }
            Carry::Native | Carry::NativeLanes => self.native_chain(CarryOp::Sub, [a, b, borrow]),
        };
        [difference.named("difference"), borrow.named("borrow")]
    }

    /// The instructions have no carry in, so it takes a second one or a second lane.
    fn native_chain(self, op: CarryOp, [a, b, carry]: [Val<'f>; 3]) -> [Val<'f>; 2] {
        if self.lowering.carry == Carry::NativeLanes {
            let partial = if op == CarryOp::Add { a + b } else { a - b };
            let [[_, first], [result, second]] = self.builder.carry(op, [[a, b], [partial, carry]]);
            return [result, first | second];
        }
        let [[partial, first]] = self.builder.carry(op, [[a, b]]);
        if carry.is(0) {
            return [partial, first];
        }
        let [[result, second]] = self.builder.carry(op, [[partial, carry]]);
        partial.hinted("partial");
        [result, first.hinted("wraps") | second.hinted("ripples")]
    }

    /// The low and the high limb of `a * b`.
    pub fn mul_limbs(self, limb: Limb, a: Val<'f>, b: Val<'f>) -> [Val<'f>; 2] {
        if let Some(results) = self.builder.shared("limb_mul", &[a, b]) {
            return results;
        }
        let [low, high] = match self.lowering.carry {
            Carry::Native => self.builder.carry(CarryOp::Mul, [[a, b]])[0],
            Carry::NativeLanes => {
                let [[low, _], [_, high]] = self.builder.carry(CarryOp::Mul, [[a, b], [b, a]]);
                [low, high]
            }
            Carry::Compare | Carry::Majority if limb == Limb::U16 => {
                let product = a * b;
                [limb.wrap(product), product >> 16]
            }
            Carry::Compare | Carry::Majority => [a * b, high_product(a, b)],
        };
        [low.named("low"), high.named("high")]
    }

    /// `a * b + c` as a low and a high limb.
    pub fn mul_add_limbs(self, limb: Limb, [a, b, c]: [Val<'f>; 3]) -> [Val<'f>; 2] {
        let shared = self.builder.shared("limb_mul_add", &[a, b, c]);
        shared.unwrap_or_else(|| self.accumulate(limb, self.mul_limbs(limb, a, b), c))
    }

    /// Adds a limb to a pair of limbs that has room for it.
    pub fn accumulate(
        self,
        limb: Limb,
        [low, high]: [Val<'f>; 2],
        addend: Val<'f>,
    ) -> [Val<'f>; 2] {
        if addend.is(0) {
            return [low, high];
        }
        let [sum, carry] = self.add_limbs(limb, [low, addend, low.like(0)]);
        [sum, high + carry]
    }

    /// A logical right shift by less than the size of the type.
    pub fn lshr_limb(self, bits: Val<'f>, count: impl Operand<'f>) -> Val<'f> {
        let count = count.value(self.builder, Ty::U32);
        if self.lowering.shift == Shift::Casts && !count.is(0) {
            (bits.signed() >> count).unsigned() & bits.like(u64::MAX) >> count
        } else {
            bits >> count
        }
    }
}

/// The halves of a machine integer, the low one first.
pub fn halves(bits: Val<'_>) -> [Val<'_>; 2] {
    let half = bits.ty().bits() / 2;
    [bits & bits.like(bits.ty().mask() >> half), bits >> half]
}

/// The high word of a product, from four products of halves. No sum here can wrap.
fn high_product<'f>(a: Val<'f>, b: Val<'f>) -> Val<'f> {
    let half = a.ty().bits() / 2;
    let ([a0, a1], [b0, b1]) = (halves(a), halves(b));
    for (part, name) in [(a0, "a_low"), (a1, "a_high"), (b0, "b_low"), (b1, "b_high")] {
        part.hinted(name);
    }
    let [middle_low, middle_high] = halves((a1 * b0 + ((a0 * b0) >> half)).named("middle"));
    a1 * b1 + middle_high + ((a0 * b1 + middle_low) >> half).named("cross_carry")
}
