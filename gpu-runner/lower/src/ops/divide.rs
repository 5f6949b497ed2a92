//! Division: Knuth's algorithm D, or one bit at a time.

use super::add::Direction;
use super::limb::halves;
use super::shift::Count;
use super::{Context, Wide};
use crate::axes::{Div, Limb};
use crate::ir::build::Val;
use crate::layout::Format;

impl<'f> Context<'f> {
    /// The unsigned quotient and remainder. A zero divisor acts as 1.
    pub fn udivrem(self, a: &Wide<'f>, b: &Wide<'f>) -> [Wide<'f>; 2] {
        self.builder.explain("A zero divisor acts as 1.");
        let mut divisor = self.build("divisor", b.format, |i| b.get(i));
        divisor.set(0, b.get(0) | self.is_zero(b).cast(b.format.limb.ty()));
        match self.lowering.div {
            Div::ShiftSubtract => self.shift_and_subtract(a, &divisor),
            Div::Knuth if a.len() == 1 => {
                let (dividend, divisor) = (a.get(0), divisor.get(0));
                [dividend / divisor, dividend % divisor].map(|limb| self.number(a.format, limb))
            }
            Div::Knuth => self.knuth(a, &divisor),
        }
    }

    pub fn sdiv(self, a: &Wide<'f>, b: &Wide<'f>) -> Wide<'f> {
        let [quotient, _] = self.udivrem(&self.magnitude(a), &self.magnitude(b));
        self.negate_if(&quotient, a.is_negative().ne(b.is_negative()))
    }

    pub fn srem(self, a: &Wide<'f>, b: &Wide<'f>) -> Wide<'f> {
        let [_, remainder] = self.udivrem(&self.magnitude(a), &self.magnitude(b));
        self.negate_if(&remainder, a.is_negative())
    }

    /// Turns a remainder with the dividend's sign into one with the sign of the divisor `b`.
    pub fn to_modulus(self, remainder: &Wide<'f>, b: &Wide<'f>) -> Wide<'f> {
        let wrong_side = !self.is_zero(remainder) & remainder.is_negative().ne(b.is_negative());
        let correction = self.only_if(wrong_side.named("wrong_side"), b);
        self.add_or_sub(Direction::Add, remainder, &correction).wrapped()
    }

    fn shift_and_subtract(self, a: &Wide<'f>, divisor: &Wide<'f>) -> [Wide<'f>; 2] {
        let Format { limb, bits } = a.format;
        let inner = self.nested(bits, 3 * (a.len() + 1));
        let mut dividend = a.clone();
        dividend.variable("dividend");
        let mut quotient = Wide::declare(self.builder, "quotient", a.format);
        let mut remainder = Wide::declare(self.builder, "remainder", a.format);
        self.builder.repeat(self.builder.u32(bits), bits, true, |position| {
            let (index, bit) = (position >> limb.bits().ilog2(), position & (limb.bits() - 1));
            // The remainder is at most the bits taken so far, so doubling it loses nothing.
            inner.double(&mut remainder, dividend.get(index) >> bit & 1);
            let (reduced, too_small) = inner.unsigned_overflow(Direction::Sub, &remainder, divisor);
            self.builder.when(!too_small, || {
                inner.each(self.up(a.len()), |i| remainder.set(i, reduced.get(i)));
                let digits = quotient.get(index);
                quotient.set(index, digits | digits.like(1) << bit);
            });
        });
        [quotient, remainder]
    }

    /// The divisor is shifted until the top bit of its top limb is set, by whole limbs too, so that
    /// no loop depends on how long it is.
    fn knuth(self, a: &Wide<'f>, b: &Wide<'f>) -> [Wide<'f>; 2] {
        let (limb, n) = (a.format.limb, a.len());
        let whole = Format::whole(limb, n);
        self.builder.explain("Knuth's algorithm D. Scale the divisor until its top bit is set.");
        let zeros = self.leading_zeros(&b.clone().with_bits(whole.bits));
        let scale = Count { value: zeros.named("scale"), max: whole.bits - 1 };
        let divisor = self.shift_left(b, scale, whole).hinted("scaled_divisor");
        self.builder.explain("Scale the dividend alike.");
        let mut rest = self.shift_left(a, scale, Format::whole(limb, 2 * n)).hinted("rest");
        let leading =
            [divisor.get(n - 1).named("divisor_top"), divisor.get(n - 2).named("divisor_next")];
        self.builder.explain(
            "Estimate each digit, subtract its multiple, and add back if it was one too many.",
        );
        let mut quotient = self.zeros("quotient", a.format);
        self.each(self.down(n), |j| {
            let top = [n, n - 1, n - 2].map(|offset| rest.get(j + offset));
            let digit = self.estimate_digit(limb, top, leading);
            let owed = self.fold(self.up(n), "owed", digit.like(0), |i, owed| {
                let [low, high] = self.mul_add_limbs(limb, [digit, divisor.get(i), owed]);
                let column = (j + i).hinted("column");
                let [difference, borrow] =
                    self.sub_limbs(limb, [rest.get(column), low, low.like(0)]);
                rest.set(column, difference);
                high + borrow
            });
            let add_back = top[0].hinted("top").lt(owed).named("add_back");
            self.add_back_if(add_back, &mut rest, j, &divisor);
            quotient.set(j, (digit - add_back.cast(limb.ty())).named("digit"));
        });
        self.builder.explain("What is left is the scaled remainder.");
        let scaled = self.build("scaled_remainder", whole, |i| rest.get(i));
        [
            quotient,
            self.shift_right(&scaled, scale, None).hinted("remainder").with_bits(a.format.bits),
        ]
    }

    /// The next quotient digit or one more, from the top three limbs and the divisor's top two.
    pub fn estimate_digit(
        self,
        limb: Limb,
        [u2, u1, u0]: [Val<'f>; 3],
        [v1, v0]: [Val<'f>; 2],
    ) -> Val<'f> {
        if let Some([digit]) = self.builder.shared("limb_estimate", &[u2, u1, u0, v1, v0]) {
            return digit.named("estimate");
        }
        let zero = v1.like(0);
        // The quotient of the top two limbs would not fit a limb.
        let clamped = u2.ge(v1).named("clamped");
        let [quotient, remainder] = self.divide_two_limbs(limb, clamped.select(zero, u2), u1, v1);
        let [clamped_remainder, spill] = self.add_limbs(limb, [u1, v1, zero]);
        let mut estimate = clamped.select(v1.like(limb.mask()), quotient).named("estimate");
        let mut remainder = clamped.select(clamped_remainder, remainder).hinted("rest");
        let mut remainder_fits = (!clamped | spill.eq(0)).hinted("fits");
        for name in ["first_correction", "second_correction"] {
            let [low, high] = self.mul_limbs(limb, estimate, v0);
            let exceeds = (high.gt(remainder) | high.eq(remainder) & low.gt(u0)).hinted("exceeds");
            let correct = (remainder_fits & exceeds).named(name);
            estimate = (estimate - correct.cast(limb.ty())).named("estimate");
            let [raised, spill] = self.add_limbs(limb, [remainder, v1, zero]);
            (remainder, remainder_fits) = (raised, correct & spill.eq(0));
        }
        estimate
    }

    fn add_back_if(
        self,
        condition: Val<'f>,
        rest: &mut Wide<'f>,
        from: Val<'f>,
        divisor: &Wide<'f>,
    ) {
        let limb = divisor.format.limb;
        let mut add_masked = |mask: Val<'f>| {
            self.fold(self.up(divisor.len()), "carry", mask.like(0), |i, carry| {
                let column = (from + i).hinted("column");
                let [sum, carry] =
                    self.add_limbs(limb, [rest.get(column), divisor.get(i) & mask, carry]);
                rest.set(column, sum);
                carry.named("add_back_carry")
            });
        };
        if self.looped {
            self.builder.when(condition, || add_masked(self.builder.constant(limb.ty(), u64::MAX)));
        } else {
            add_masked(self.fill(limb, condition));
        }
    }

    /// Divides `high:low` by a limb that is above `high` and has its top bit set.
    pub fn divide_two_limbs(
        self,
        limb: Limb,
        high: Val<'f>,
        low: Val<'f>,
        divisor: Val<'f>,
    ) -> [Val<'f>; 2] {
        if let Some(results) = self.builder.shared("limb_div", &[high, low, divisor]) {
            return results;
        }
        if limb == Limb::U16 {
            let dividend = high << 16 | low;
            return [dividend / divisor, dividend % divisor];
        }
        let (divisor_halves, [low_half, high_half]) = (halves(divisor), halves(low));
        let [upper, rest] = self.divide_half_limb(high, high_half, divisor, divisor_halves);
        let [lower, rest] = self.divide_half_limb(rest, low_half, divisor, divisor_halves);
        [upper << (limb.bits() / 2) | lower, rest]
    }

    /// A step of algorithm D again, on half limbs, which the machine can divide.
    pub fn divide_half_limb(
        self,
        rest: Val<'f>,
        next: Val<'f>,
        divisor: Val<'f>,
        [divisor_low, divisor_high]: [Val<'f>; 2],
    ) -> [Val<'f>; 2] {
        if let Some(results) = self.builder.shared("limb_div_half", &[rest, next, divisor]) {
            return results;
        }
        let (ty, divisor_high) = (rest.ty(), divisor_high.hinted("divisor_high"));
        let estimate = (rest / divisor_high).hinted("estimate");
        let have = ((rest % divisor_high) << (ty.bits() / 2) | next).hinted("have");
        let need = (estimate * divisor_low).hinted("need");
        let once = have.lt(need).named("half_correction");
        let raised = (have + divisor).hinted("raised");
        let twice = (once & raised.ge(divisor) & raised.lt(need)).named("second_half_correction");
        let excess = (once.cast(ty) + twice.cast(ty)).hinted("excess");
        [estimate - excess, have - need + excess * divisor]
    }
}
