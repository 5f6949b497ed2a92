//! Each op as code on limbs.

mod add;
mod bits;
mod cast;
mod divide;
mod field;
mod limb;
mod logic;
mod multiply;
mod native;
mod shift;
mod wide;

use add::Direction::{Add, Sub};
pub use limb::halves;
use limbwise_interp::Op;
use logic::Sign::{Signed, Unsigned};
use shift::{Count, Towards};
pub use wide::{Context, Wide};

use crate::ir::Binary;
use crate::ir::build::Val;
use crate::layout::Format;

/// What an op does with the spare bits of a top limb.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpareBits {
    /// Its operands must have them clear, and its results do.
    Clear,
    /// Its result has them set only if an operand has.
    Passed,
    /// Its result may have them set.
    Dirty,
}

pub fn spare_bits(op: Op) -> SpareBits {
    match op {
        Op::And | Op::Or | Op::Xor | Op::Select | Op::Freeze => SpareBits::Passed,
        Op::Add | Op::Sub | Op::Mul | Op::Clmul | Op::Shl | Op::Trunc | Op::Sext => {
            SpareBits::Dirty
        }
        _ => SpareBits::Clear,
    }
}

/// Whether the operand at `position` must have its spare bits clear.
pub fn reads_spare_bits(op: Op, position: usize) -> bool {
    spare_bits(op) == SpareBits::Clear
        || matches!((op, position), (Op::Select | Op::Sext, 0) | (Op::Shl, 1))
}

impl<'f> Context<'f> {
    /// Writes the code of one op, whose results have these formats.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub fn apply(self, op: Op, operands: &[Wide<'f>], formats: &[Format]) -> Vec<Wide<'f>> {
        let to = formats[0];
        if let Some(result) = self.native(op, operands, to) {
            return vec![result];
        }
        let [a, b, c, d] =
            [0, 1, 2, 3].map(|position| operands.get(position).unwrap_or(&operands[0]));
        let number = |number: Val<'f>| self.number(to, number);
        let flagged = |(result, flag)| vec![result, self.number(formats[1], flag)];
        let [first, second] = [|[x, _]: [Wide<'f>; 2]| x, |[_, x]: [Wide<'f>; 2]| x];
        let result = match op {
            Op::Add => self.add_or_sub(Add, a, b),
            Op::Sub => self.add_or_sub(Sub, a, b),
            Op::Mul => self.mul(a, b),
            Op::Udiv => first(self.udivrem(a, b)),
            Op::Urem => second(self.udivrem(a, b)),
            Op::Sdiv => self.sdiv(a, b),
            Op::Srem => self.srem(a, b),
            Op::Smod => self.to_modulus(&self.srem(a, b), b),
            Op::Shl => self.shift_left(a, Count::below_width(b), to),
            Op::Lshr => self.shift_right(a, Count::below_width(b), None),
            Op::Ashr => self.ashr(a, Count::below_width(b)),
            Op::And => self.bitwise(Binary::And, a, b),
            Op::Or => self.bitwise(Binary::Or, a, b),
            Op::Xor => self.bitwise(Binary::Xor, a, b),
            Op::Trunc | Op::Zext => self.resize(Unsigned, a, to),
            Op::Sext => self.resize(Signed, a, to),
            Op::IcmpEq => number(self.equal(a, b)),
            Op::IcmpNe => number(!self.equal(a, b)),
            Op::IcmpUlt => number(self.less(Unsigned, a, b)),
            Op::IcmpUle => number(!self.less(Unsigned, b, a)),
            Op::IcmpUgt => number(self.less(Unsigned, b, a)),
            Op::IcmpUge => number(!self.less(Unsigned, a, b)),
            Op::IcmpSlt => number(self.less(Signed, a, b)),
            Op::IcmpSle => number(!self.less(Signed, b, a)),
            Op::IcmpSgt => number(self.less(Signed, b, a)),
            Op::IcmpSge => number(!self.less(Signed, a, b)),
            Op::Select => self.choose(a.get(0).ne(0), b, c),
            Op::Freeze => self.build("frozen", to, |i| a.get(i)),
            Op::Abs => self.magnitude(a),
            Op::Smin => self.choose(self.less(Signed, a, b), a, b),
            Op::Smax => self.choose(self.less(Signed, a, b), b, a),
            Op::Umin => self.choose(self.less(Unsigned, a, b), a, b),
            Op::Umax => self.choose(self.less(Unsigned, a, b), b, a),
            Op::Scmp => self.ordering(to, self.less(Signed, a, b), self.less(Signed, b, a)),
            Op::Ucmp => self.ordering(to, self.less(Unsigned, a, b), self.less(Unsigned, b, a)),
            Op::Bitreverse => self.reverse(a, 1),
            Op::Bswap => self.reverse(a, 8),
            Op::Ctpop => number(self.count_ones(a)),
            Op::Ctlz => number(self.leading_zeros(a)),
            Op::Cttz => number(self.trailing_zeros(a)),
            Op::Fshl => self.funnel(Towards::High, [a, b, c]),
            Op::Fshr => self.funnel(Towards::Low, [a, b, c]),
            Op::Clmul => self.clmul(a, b),
            Op::Umulh => second(self.mul_halves(Unsigned, a, b)),
            Op::Smulh => second(self.mul_halves(Signed, a, b)),
            Op::UaddOverflow => return flagged(self.unsigned_overflow(Add, a, b)),
            Op::SaddOverflow => return flagged(self.signed_overflow(Add, a, b)),
            Op::UsubOverflow => return flagged(self.unsigned_overflow(Sub, a, b)),
            Op::SsubOverflow => return flagged(self.signed_overflow(Sub, a, b)),
            Op::UmulOverflow => return flagged(self.mul_overflow(Unsigned, a, b)),
            Op::SmulOverflow => return flagged(self.mul_overflow(Signed, a, b)),
            Op::UaddSat => self.unsigned_saturating(Add, a, b),
            Op::SaddSat => self.signed_saturating(Add, a, b),
            Op::UsubSat => self.unsigned_saturating(Sub, a, b),
            Op::SsubSat => self.signed_saturating(Sub, a, b),
            Op::UshlSat => self.shl_saturating(Unsigned, a, Count::below_width(b)),
            Op::SshlSat => self.shl_saturating(Signed, a, Count::below_width(b)),
            Op::Addc => return flagged(self.with_carry(Add, a, b, c.get(0).ne(0))),
            Op::Subb => return flagged(self.with_carry(Sub, a, b, c.get(0).ne(0))),
            Op::Ubfe => self.extract(Unsigned, [a, b, c]),
            Op::Sbfe => self.extract(Signed, [a, b, c]),
            Op::Bfi => self.insert([a, b, c, d]),
            _ => unreachable!("`{op}` is newer than this lowering"),
        };
        vec![result]
    }
}
