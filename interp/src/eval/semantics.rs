//! What every op, flag and edge rule means. This file is the definition.

use super::int::{Int, Type};
use super::step::Step;
use crate::{Edge, Flag, Instruction, Op};

/// Runs one instruction on a batch, in a machine type of `B` bits that holds all of its types.
pub(super) fn execute<const B: usize, const L: usize>(instruction: &Instruction, step: &mut Step) {
    let ty = &Type::<B, L>::new(instruction.width);
    let to = &Type::new(instruction.target.unwrap_or(instruction.width));
    let n = instruction.width.bits() as usize;
    value(instruction.op, n, ty, to, step);
    if let Some(edge) = instruction.op.edge() {
        edge_rule(edge, n, ty, step);
    }
    for flag in instruction.flags.iter() {
        flag_rule(instruction.op, flag, ty, to, step);
    }
}

#[rustfmt::skip] // One line per op is easier to check by eye.
fn value<const B: usize, const L: usize>(op: Op, n: usize, ty: &Type<B, L>, to: &Type<B, L>, s: &mut Step) {
    let zero = ty.number(0);
    match op {
        Op::Add => s.give(ty, |[a, b]| a + b),
        Op::Sub => s.give(ty, |[a, b]| a - b),
        Op::Mul => s.give(ty, |[a, b]| a * b),
        Op::Udiv => s.give(ty, |[a, b]| a.udiv(b)),
        Op::Urem => s.give(ty, |[a, b]| a.urem(b)),
        Op::Sdiv => s.give(ty, |[a, b]| a.magnitude().udiv(b.magnitude()).negate_if((a ^ b).is_negative())),
        Op::Srem => s.give(ty, |[a, b]| srem(a, b)),
        Op::Smod => s.give(ty, |[a, b]| smod(a, b)),
        Op::Shl => s.give(ty, |[a, b]| a << b.count()),
        Op::Lshr => s.give(ty, |[a, b]| a >> b.count()),
        Op::Ashr => s.give(ty, |[a, b]| a.ashr(b.count())),
        Op::And => s.give(ty, |[a, b]| a & b),
        Op::Or => s.give(ty, |[a, b]| a | b),
        Op::Xor => s.give(ty, |[a, b]| a ^ b),
        Op::Trunc | Op::Zext => s.give(ty, |[a]| to.wrap(a.bits)),
        Op::Sext => s.give(ty, |[a]| a.signed_cast(to)),
        Op::IcmpEq => s.give(ty, |[a, b]| a == b),
        Op::IcmpNe => s.give(ty, |[a, b]| a != b),
        Op::IcmpUlt => s.give(ty, |[a, b]| a < b),
        Op::IcmpUle => s.give(ty, |[a, b]| a <= b),
        Op::IcmpUgt => s.give(ty, |[a, b]| a > b),
        Op::IcmpUge => s.give(ty, |[a, b]| a >= b),
        Op::IcmpSlt => s.give(ty, |[a, b]| a.signed_cmp(b).is_lt()),
        Op::IcmpSle => s.give(ty, |[a, b]| a.signed_cmp(b).is_le()),
        Op::IcmpSgt => s.give(ty, |[a, b]| a.signed_cmp(b).is_gt()),
        Op::IcmpSge => s.give(ty, |[a, b]| a.signed_cmp(b).is_ge()),
        Op::Select => s.give(ty, |[condition, a, b]| if condition.is_zero() { b } else { a }),
        Op::Freeze => s.give(ty, |[a]| a),
        Op::Abs => s.give(ty, |[a]| a.magnitude()),
        Op::Smin => s.give(ty, |[a, b]| if a.signed_cmp(b).is_lt() { a } else { b }),
        Op::Smax => s.give(ty, |[a, b]| if a.signed_cmp(b).is_gt() { a } else { b }),
        Op::Umin => s.give(ty, |[a, b]| if a < b { a } else { b }),
        Op::Umax => s.give(ty, |[a, b]| if a > b { a } else { b }),
        Op::Scmp => s.give(ty, |[a, b]| to.ordering(a.signed_cmp(b))),
        Op::Ucmp => s.give(ty, |[a, b]| to.ordering(a.bits.cmp(&b.bits))),
        Op::Bitreverse => s.give(ty, |[a]| a.reverse_bits()),
        Op::Bswap => s.give(ty, |[a]| a.reverse_bytes()),
        Op::Ctpop => s.give(ty, |[a]| ty.number(a.bits.count_ones())),
        Op::Ctlz => s.give(ty, |[a]| ty.number(n - a.bits.bit_len())),
        Op::Cttz => s.give(ty, |[a]| ty.number(a.bits.trailing_zeros().min(n))),
        Op::Fshl => s.give(ty, |[a, b, c]| a << c.modulo_width() | b >> (n - c.modulo_width())),
        Op::Fshr => s.give(ty, |[a, b, c]| a << (n - c.modulo_width()) | b >> c.modulo_width()),
        Op::Clmul => s.give(ty, |[a, b]| (0..n).filter(|i| b.bits.bit(*i)).fold(zero, |sum, i| sum ^ a << i)),
        Op::Umulh => s.give(ty, |[a, b]| a.mul_high(b)),
        Op::Smulh => s.give(ty, |[a, b]| smulh(a, b)),
        Op::UaddOverflow => s.give(ty, |[a, b]| (a + b, uadd_wraps(a, b))),
        Op::SaddOverflow => s.give(ty, |[a, b]| (a + b, sadd_wraps(a, b))),
        Op::UsubOverflow => s.give(ty, |[a, b]| (a - b, a < b)),
        Op::SsubOverflow => s.give(ty, |[a, b]| (a - b, ssub_wraps(a, b))),
        Op::UmulOverflow => s.give(ty, |[a, b]| (a * b, umul_wraps(a, b))),
        Op::SmulOverflow => s.give(ty, |[a, b]| (a * b, smul_wraps(a, b))),
        Op::UaddSat => s.give(ty, |[a, b]| if uadd_wraps(a, b) { ty.all_ones() } else { a + b }),
        Op::SaddSat => s.give(ty, |[a, b]| if sadd_wraps(a, b) { ty.signed_limit(a) } else { a + b }),
        Op::UsubSat => s.give(ty, |[a, b]| if a < b { zero } else { a - b }),
        Op::SsubSat => s.give(ty, |[a, b]| if ssub_wraps(a, b) { ty.signed_limit(a) } else { a - b }),
        Op::UshlSat => s.give(ty, |[a, b]| if ushl_wraps(a, b) { ty.all_ones() } else { a << b.count() }),
        Op::SshlSat => s.give(ty, |[a, b]| if sshl_wraps(a, b) { ty.signed_limit(a) } else { a << b.count() }),
        Op::Addc => s.give(ty, |[a, b, carry]| (a + b + carry, uadd_wraps(a, b) || uadd_wraps(a + b, carry))),
        Op::Subb => s.give(ty, |[a, b, borrow]| (a - b - borrow, a < b || a - b < borrow)),
        Op::Ubfe => s.give(ty, |[a, offset, size]| a >> offset.count() & ty.low_bits(size.count())),
        Op::Sbfe => s.give(ty, |[a, offset, size]| {
            let above = n.saturating_sub(size.count());
            (a >> offset.count() << above).ashr(above)
        }),
        Op::Bfi => s.give(ty, |[a, b, offset, size]| {
            let field = ty.low_bits(size.count()) << offset.count();
            a & !field | b << offset.count() & field
        }),
    }
}

/// Each rule reads operands by position, since it matters which of them are unspecified.
fn edge_rule<const B: usize, const L: usize>(edge: Edge, n: usize, ty: &Type<B, L>, s: &mut Step) {
    let last = s.operands.len() - 1;
    match edge {
        Edge::UnsignedDivision => s.ub_if(ty, [1], |[b]| b.is_none_or(Int::is_zero)),
        Edge::SignedDivision => s.ub_if(ty, [0, 1], |[a, b]| {
            let may_be_min = a.is_none_or(|a| a == ty.signed_min());
            b.is_none_or(|b| b.is_zero() || b == ty.all_ones() && may_be_min)
        }),
        Edge::ShiftCount => s.poison_if(ty, [last], |[count]| count.count() >= n),
        Edge::BitField => {
            s.poison_if(ty, [last - 1, last], |[offset, size]| {
                offset.count().saturating_add(size.count()) > n
            });
        }
    }
}

#[rustfmt::skip]
fn flag_rule<const B: usize, const L: usize>(op: Op, flag: Flag, ty: &Type<B, L>, to: &Type<B, L>, s: &mut Step) {
    match (op, flag) {
        (Op::Add, Flag::Nuw) => s.poison_if(ty, [0, 1], |[a, b]| uadd_wraps(a, b)),
        (Op::Add, Flag::Nsw) => s.poison_if(ty, [0, 1], |[a, b]| sadd_wraps(a, b)),
        (Op::Sub, Flag::Nuw) => s.poison_if(ty, [0, 1], |[a, b]| a < b),
        (Op::Sub, Flag::Nsw) => s.poison_if(ty, [0, 1], |[a, b]| ssub_wraps(a, b)),
        (Op::Mul, Flag::Nuw) => s.poison_if(ty, [0, 1], |[a, b]| umul_wraps(a, b)),
        (Op::Mul, Flag::Nsw) => s.poison_if(ty, [0, 1], |[a, b]| smul_wraps(a, b)),
        (Op::Shl, Flag::Nuw) => s.poison_if(ty, [0, 1], |[a, b]| ushl_wraps(a, b)),
        (Op::Shl, Flag::Nsw) => s.poison_if(ty, [0, 1], |[a, b]| sshl_wraps(a, b)),
        (Op::Trunc, Flag::Nuw) => s.poison_if(ty, [0], |[a]| to.wrap(a.bits) != a),
        (Op::Trunc, Flag::Nsw) => s.poison_if(ty, [0], |[a]| a.signed_cast(to).signed_cast(ty) != a),
        (Op::Udiv, Flag::Exact) => s.poison_if(ty, [0, 1], |[a, b]| !a.urem(b).is_zero()),
        (Op::Sdiv, Flag::Exact) => s.poison_if(ty, [0, 1], |[a, b]| !srem(a, b).is_zero()),
        (Op::Lshr | Op::Ashr, Flag::Exact) => s.poison_if(ty, [0, 1], |[a, b]| a >> b.count() << b.count() != a),
        (_, Flag::Disjoint) => s.poison_if(ty, [0, 1], |[a, b]| !(a & b).is_zero()),
        (_, Flag::Nneg) => s.poison_if(ty, [0], |[a]| a.is_negative()),
        (_, Flag::SameSign) => s.poison_if(ty, [0, 1], |[a, b]| (a ^ b).is_negative()),
        (_, Flag::ZeroPoison) => s.poison_if(ty, [0], |[a]| a.is_zero()),
        (_, Flag::MinPoison) => s.poison_if(ty, [0], |[a]| a == ty.signed_min()),
        (_, Flag::Nuw | Flag::Nsw | Flag::Exact) => unreachable!("the builder refuses `{op} {flag}`"),
    }
}

macro_rules! helpers {
    ($($name:ident($a:ident, $b:ident) -> $result:ty = $body:expr;)*) => {$(
        fn $name<'t, const B: usize, const L: usize>($a: Int<'t, B, L>, $b: Int<'t, B, L>) -> $result {
            $body
        }
    )*};
}

helpers! {
    uadd_wraps(a, b) -> bool = a + b < a;
    sadd_wraps(a, b) -> bool = a.is_negative() == b.is_negative() && (a + b).is_negative() != a.is_negative();
    ssub_wraps(a, b) -> bool = a.is_negative() != b.is_negative() && (a - b).is_negative() != a.is_negative();
    umul_wraps(a, b) -> bool = !a.mul_high(b).is_zero();
    smul_wraps(a, b) -> bool = smulh(a, b) != (a * b).sign_fill();
    ushl_wraps(a, b) -> bool = a << b.count() >> b.count() != a;
    sshl_wraps(a, b) -> bool = (a << b.count()).ashr(b.count()) != a;
    srem(a, b) -> Int<'t, B, L> = a.magnitude().urem(b.magnitude()).negate_if(a.is_negative());
    smod(a, b) -> Int<'t, B, L> = match srem(a, b) {
        rem if !rem.is_zero() && rem.is_negative() != b.is_negative() => rem + b,
        rem => rem,
    };
    // A negative operand read as unsigned is 2^N too large, which adds the other to the high half.
    smulh(a, b) -> Int<'t, B, L> = a.mul_high(b) - (a.sign_fill() & b) - (b.sign_fill() & a);
}
