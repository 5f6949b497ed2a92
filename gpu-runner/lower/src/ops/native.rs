//! Values of one machine integer, with the device's own signed ops and conversions.

use limbwise_interp::Op;

use super::logic::Sign;
use super::{Context, Wide};
use crate::axes::{Emit, Guards, Limb, Native, Shift};
use crate::ir::build::Val;
use crate::ir::{Binary, Expression, Ty, Unary};
use crate::layout::Format;

impl<'f> Context<'f> {
    /// `None` where the general code is the only way, or already does what a person would write.
    pub fn native(self, op: Op, operands: &[Wide<'f>], to: Format) -> Option<Wide<'f>> {
        use Sign::{Signed, Unsigned};
        let one_integer = |format: Format| format.len() == 1 && format.limb != Limb::U16;
        let mut formats = operands.iter().map(|operand| operand.format).chain([to]);
        if self.lowering.native == Native::Off || !formats.all(one_integer) {
            return None;
        }
        let bits = operands[0].format.bits;
        let read = |sign, position: usize| as_sign(sign, operands[position].get(0), bits);
        let binary = |sign, op| read(sign, 0).binary(op, read(sign, 1));
        let divide =
            |sign, op| self.divide(sign, op, [operands[0].get(0), operands[1].get(0)], bits);
        let result = match op {
            Op::Add => binary(Unsigned, Binary::Add),
            Op::Sub if read(Unsigned, 0).known() == Some(0) => {
                read(Unsigned, 1).signed().unary(Unary::Negate).unsigned()
            }
            Op::Sub => binary(Unsigned, Binary::Sub),
            Op::Mul => binary(Unsigned, Binary::Mul),
            Op::Udiv => divide(Unsigned, Binary::Div),
            Op::Urem => divide(Unsigned, Binary::Rem),
            Op::Sdiv => divide(Signed, Binary::Div),
            Op::Srem => divide(Signed, Binary::Rem),
            Op::Smod => {
                return Some(self.to_modulus(&self.native(Op::Srem, operands, to)?, &operands[1]));
            }
            Op::Ashr => self.native_ashr(read(Signed, 0), operands[1].count()),
            Op::Sext => read(Signed, 0).cast(to.limb.ty().signed()),
            Op::IcmpNe => binary(Unsigned, Binary::Ne),
            Op::IcmpUle => binary(Unsigned, Binary::Le),
            Op::IcmpUgt => binary(Unsigned, Binary::Gt),
            Op::IcmpUge => binary(Unsigned, Binary::Ge),
            Op::IcmpSlt => binary(Signed, Binary::Lt),
            Op::IcmpSle => binary(Signed, Binary::Le),
            Op::IcmpSgt => binary(Signed, Binary::Gt),
            Op::IcmpSge => binary(Signed, Binary::Ge),
            Op::Abs => read(Signed, 0).unary(Unary::Abs),
            Op::Smin => binary(Signed, Binary::Min),
            Op::Smax => binary(Signed, Binary::Max),
            Op::Umin => binary(Unsigned, Binary::Min),
            Op::Umax => binary(Unsigned, Binary::Max),
            Op::Scmp => {
                return Some(self.ordering(
                    to,
                    binary(Signed, Binary::Lt),
                    binary(Signed, Binary::Gt),
                ));
            }
            Op::Umulh | Op::Smulh if bits <= 32 && self.lowering.limb == Limb::U64 => {
                let (sign, ty) =
                    if op == Op::Umulh { (Unsigned, Ty::U64) } else { (Signed, Ty::I64) };
                (read(sign, 0).cast(ty) * read(sign, 1).cast(ty)) >> bits
            }
            _ => return None,
        };
        Some(if result.ty().is_signed() {
            self.number(to, result.unsigned()).wrapped()
        } else {
            self.number(to, result)
        })
    }

    fn native_ashr(self, a: Val<'f>, count: Val<'f>) -> Val<'f> {
        let count = count & (a.ty().bits() - 1);
        if self.lowering.shift != Shift::Casts {
            return a >> count;
        }
        let flip = (a >> (a.ty().bits() - 1)).unsigned();
        ((a.unsigned() ^ flip) >> count ^ flip).signed()
    }

    fn divide(self, sign: Sign, op: Binary, [a, b]: [Val<'f>; 2], bits: u32) -> Val<'f> {
        let a = as_sign(sign, a, bits);
        // WGSL's rule is for run-time divisors; a constant zero would be refused.
        if self.lowering.guards == Guards::Wgsl && b.known().is_none() {
            return a.binary(op, as_sign(sign, self.without_zero_guard(b).unwrap_or(b), bits));
        }
        let b = as_sign(sign, b, bits);
        let mut undefined = b.eq(0);
        if sign == Sign::Signed {
            undefined = undefined | a.eq(a.like(1 << (a.ty().bits() - 1))) & b.eq(b.like(u64::MAX));
        }
        let b = undefined.select(b.like(1), b).named("divisor");
        if op == Binary::Rem && sign == Sign::Signed && self.lowering.emit == Emit::Spirv {
            // Vulkan leaves `OpSRem` undefined for negative operands.
            return a - a / b * b;
        }
        a.binary(op, b)
    }

    /// The `d` of `select (d == 0), 1, d`, which is just what WGSL does to a divisor.
    fn without_zero_guard(self, divisor: Val<'f>) -> Option<Val<'f>> {
        let value = |id| self.builder.value(id);
        let Expression::Select(condition, one, unguarded) = divisor.definition()? else {
            return None;
        };
        let Expression::Binary(Binary::Eq, tested, zero) = value(condition).definition()? else {
            return None;
        };
        let constants = [zero, one].map(|id| value(id).known());
        (tested == unguarded && constants == [Some(0), Some(1)]).then(|| value(unguarded))
    }
}

/// A limb of `bits` bits as the machine integer of that sign and value.
fn as_sign(sign: Sign, limb: Val<'_>, bits: u32) -> Val<'_> {
    let spare = limb.ty().bits() - bits;
    match sign {
        Sign::Unsigned => limb,
        Sign::Signed => (limb << spare).signed() >> spare,
    }
}
