//! Operands that take one instruction down its rare paths.

use fastrand::Rng;
use limbwise_interp::{Edge, Family, Op, Width};
use ruint::aliases::U1024;

use super::patterns::{
    self, count, low_bits, position, power_of_two, sometimes_negated, uniform, within_one,
};
use super::tuning::TUNING;

/// The operands of one instruction in one row. Bits above the width do not count.
pub(super) struct Recipe<'a> {
    pub rng: &'a mut Rng,
    pub width: Width,
    /// What they are so far, and afterwards what they should be.
    pub operands: &'a mut [U1024],
    /// Which of them the inputs can change; at least one.
    pub free: &'a [bool],
}

impl Recipe<'_> {
    pub fn apply(mut self, op: Op) {
        match (op.edge(), op.family()) {
            (Some(Edge::UnsignedDivision), _) => self.division(false),
            (Some(Edge::SignedDivision), _) => self.division(true),
            (Some(Edge::ShiftCount), _) => self.shift(),
            (Some(Edge::BitField), _) => self.field(),
            (_, Family::Shift) => self.funnel(),
            (_, Family::Add) => self.sum(subtracts(op)),
            (_, Family::Multiply) if op != Op::Clmul => self.product(op),
            (_, Family::Compare) if self.operands.len() == 2 => self.comparison(),
            _ => (0..self.operands.len()).for_each(|place| self.redraw(place)),
        }
    }

    /// Chooses the result first. Where it has limbs of zeros or of ones, carries ripple.
    fn sum(&mut self, subtracts: bool) {
        let (given, made) = self.sides();
        self.redraw(given);
        let result = if TUNING.result_at_limit.sample(self.rng) {
            let limit = [U1024::ZERO, self.sign_bit(), self.power_of_two()][self.rng.usize(..3)];
            within_one(self.rng, limit)
        } else {
            self.pattern()
        };
        let other = self.operands[given];
        self.operands[made] = match (subtracts, made) {
            (false, _) => result.wrapping_sub(other),
            (true, 0) => result.wrapping_add(other),
            (true, _) => other.wrapping_sub(result),
        };
    }

    /// Operands whose top limbs are equal, so that a lower one decides.
    fn comparison(&mut self) {
        let (given, made) = self.sides();
        self.redraw(given);
        let other = self.operands[given];
        self.operands[made] = match self.rng.u8(..3) {
            0 => within_one(self.rng, other),
            1 => other ^ self.power_of_two(),
            _ => other ^ self.pattern() & low_bits(position(self.rng, self.width)),
        };
    }

    /// A product just below or above what fits, or one of factors that are nearly all ones.
    fn product(&mut self, op: Op) {
        let (given, made) = self.sides();
        if TUNING.full_columns.sample(self.rng) {
            for place in [given, made] {
                let nearly_all_ones = !(self.pattern() & self.pattern() & self.pattern());
                self.set_if_free(place, nearly_all_ones);
            }
            return;
        }
        let signed = matches!(op, Op::Smulh | Op::SmulOverflow) || op == Op::Mul && self.rng.bool();
        let factor = self.at_most(self.bits());
        let factor = self.with_any_sign(factor, signed);
        self.set_if_free(given, factor);
        let most = low_bits(self.bits() - usize::from(signed)) / self.magnitude(given, signed);
        let near = within_one(self.rng, most);
        self.operands[made] = self.with_any_sign(near, signed);
    }

    /// A dividend at or next to a multiple of the divisor. Just below one, the digit estimated from
    /// the top limbs is too large, so Knuth's algorithm D takes its add-back step.
    fn division(&mut self, signed: bool) {
        let room = self.bits() - usize::from(signed);
        if !self.free[0] {
            let dividend = self.magnitude(0, signed);
            let divisor = dividend / self.quotient(dividend.bit_len()).max(U1024::ONE);
            let divisor = within_one(self.rng, divisor).max(U1024::ONE);
            self.operands[1] = self.with_any_sign(divisor, signed);
            return;
        }
        let divisor = self.divisor(room);
        let divisor = self.with_any_sign(divisor, signed);
        self.set_if_free(1, divisor);
        let divisor = self.magnitude(1, signed);
        let quotient = self.quotient((room + 1).saturating_sub(divisor.bit_len()));
        let quotient = quotient.min(low_bits(room) / divisor);
        let remainder = match self.rng.u8(..6) {
            0 => U1024::ZERO,
            1 => self.pattern() % divisor,
            2 => U1024::MAX,
            _ => divisor - U1024::ONE,
        };
        let dividend = quotient.wrapping_mul(divisor).wrapping_add(remainder);
        self.operands[0] = self.with_any_sign(dividend, signed);
    }

    fn divisor(&mut self, room: usize) -> U1024 {
        if !TUNING.worst_case_divisor.sample(self.rng) {
            return self.at_most(room).max(U1024::ONE);
        }
        // The smallest leading digit over the largest rest makes the estimate worst. Digits are
        // counted from the top set bit, and may be half limbs.
        let (length, digit) = (self.length(room), 8 << self.rng.usize(..4));
        power_of_two(length - 1) | low_bits(length.saturating_sub(digit))
    }

    /// A number of up to `room` bits, often with digits at or near all ones.
    fn quotient(&mut self, room: usize) -> U1024 {
        let quotient = match self.rng.u8(..4) {
            0 => U1024::MAX - U1024::from(self.rng.u8(..4)),
            1 => uniform(self.rng, self.width),
            _ => self.pattern(),
        };
        quotient & low_bits(if self.rng.bool() { room } else { self.length(room) })
    }

    /// A count at a limb edge, and sometimes a value that just fits once shifted.
    fn shift(&mut self) {
        let places = position(self.rng, self.width);
        self.set_if_free(1, U1024::from(places));
        self.redraw(0);
        if TUNING.shifted_to_limit.sample(self.rng) {
            let limit = self.sign_bit() >> self.as_count(1).saturating_sub(self.rng.usize(..2));
            let near = within_one(self.rng, limit);
            self.operands[0] = sometimes_negated(self.rng, near);
        }
    }

    /// A count at a limb edge, often with higher bits that a lowering may fail to read.
    fn funnel(&mut self) {
        (0..2).for_each(|place| self.redraw(place));
        let above = match self.rng.u8(..4) {
            0 => power_of_two(16 << self.rng.usize(..3)),
            1 => self.power_of_two(),
            2 => U1024::from(self.width.bits() * self.rng.u32(1..4)),
            _ => U1024::ZERO,
        };
        self.operands[2] = above + U1024::from(count(self.rng, self.width.bits()));
    }

    /// A field that fits, with its ends at limb edges.
    fn field(&mut self) {
        let size = self.operands.len() - 1;
        (0..size - 1).for_each(|place| self.redraw(place));
        let (first, second) = if self.free[size] { (size - 1, size) } else { (size, size - 1) };
        let taken = count(self.rng, self.width.bits());
        self.set_if_free(first, U1024::from(taken));
        let rest = self.bits() - self.as_count(first);
        self.operands[second] = U1024::from(count(self.rng, rest as u32));
    }

    /// Of the first two operands, the one to start from and the one to fit to it.
    fn sides(&mut self) -> (usize, usize) {
        if self.free[0] && (!self.free[1] || self.rng.bool()) { (1, 0) } else { (0, 1) }
    }

    fn set_if_free(&mut self, place: usize, bits: U1024) {
        if self.free[place] {
            self.operands[place] = bits & low_bits(self.bits());
        }
    }

    fn redraw(&mut self, place: usize) {
        if self.free[place] {
            self.operands[place] = self.pattern();
        }
    }

    /// An operand without its sign, and at least 1.
    fn magnitude(&self, place: usize, signed: bool) -> U1024 {
        let bits = self.operands[place];
        let bits = if signed && bits.bit(self.bits() - 1) { bits.wrapping_neg() } else { bits };
        (bits & low_bits(self.bits())).max(U1024::ONE)
    }

    /// An operand as a count, up to the width.
    fn as_count(&self, place: usize) -> usize {
        self.operands[place].saturating_to::<usize>().min(self.bits())
    }

    fn with_any_sign(&mut self, bits: U1024, signed: bool) -> U1024 {
        if signed && self.rng.bool() { bits.wrapping_neg() } else { bits }
    }

    /// A number of any length up to `room` bits.
    fn at_most(&mut self, room: usize) -> U1024 {
        let bits = if self.rng.bool() { self.pattern() } else { uniform(self.rng, self.width) };
        bits & low_bits(self.length(room))
    }

    fn length(&mut self, room: usize) -> usize {
        count(self.rng, room as u32).max(1) as usize
    }

    fn pattern(&mut self) -> U1024 {
        patterns::to_bits(&patterns::value(self.rng, self.width))
    }

    fn power_of_two(&mut self) -> U1024 {
        power_of_two(position(self.rng, self.width))
    }

    fn sign_bit(&self) -> U1024 {
        power_of_two(self.bits() - 1)
    }

    fn bits(&self) -> usize {
        self.width.bits() as usize
    }
}

pub(super) fn subtracts(op: Op) -> bool {
    use Op::{SsubOverflow, SsubSat, Sub, Subb, UsubOverflow, UsubSat};
    [Sub, UsubOverflow, SsubOverflow, UsubSat, SsubSat, Subb].contains(&op)
}
