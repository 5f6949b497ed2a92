//! Sums, products and quotients made from smaller or cheaper ones.

use limbwise_interp::Op;
use ruint::aliases::U1024;

use super::{bit, join, mask, sign_mask, total_op};
use crate::generate::literals::{ones, power};
use crate::generate::term::{Term, Terms, any};

pub fn carry_chain<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    chain(s, n, |a, b, a_high, b_high| {
        let (low, n) = (a + b, a.bits);
        let wrapped =
            any([low.op(Op::IcmpUlt, a), b.op(Op::IcmpUgt, low), (!a).op(Op::IcmpUlt, b)]);
        let majority = (a & b | (a | b) & !low) >> a.top();
        let widened = (a.zext(2 * n) + b.zext(2 * n) >> n).trunc(n);
        let (high, carry) = (a_high + b_high, any([bit(wrapped, n), majority, widened]));
        let chosen = wrapped.select(high + 1, high);
        (any([high + carry, a_high + carry + b_high, high - mask(wrapped, n), chosen]), low)
    })
}

pub fn borrow_chain<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    chain(s, n, |a, b, a_high, b_high| {
        let (low, n) = (a - b, a.bits);
        let wrapped = any([a.op(Op::IcmpUlt, b), low.op(Op::IcmpUgt, a)]);
        let majority = (!a & b | !(a ^ b) & low) >> a.top();
        let widened = (a.zext(2 * n) - b.zext(2 * n) >> 2 * n - 1).trunc(n);
        let (high, borrow) = (a_high - b_high, any([bit(wrapped, n), majority, widened]));
        let chosen = wrapped.select(high - 1, high);
        (any([high - borrow, a_high - (b_high + borrow), high + mask(wrapped, n), chosen]), low)
    })
}

/// Both halves joined, or the high limb alone with the low one left dead.
fn chain<'a>(
    s: &'a Terms<'a>,
    n: u32,
    limbs: impl Fn(Term<'a>, Term<'a>, Term<'a>, Term<'a>) -> (Term<'a>, Term<'a>),
) -> Term<'a> {
    let of = |bits| limbs(s.input(bits), s.operand(bits), s.input(bits), s.operand(bits));
    let (high, low) = of(n.div_ceil(2));
    any([of(n).0, join(high, low, n)])
}

pub fn multiply_high<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let extend = s.one_of([Op::Zext, Op::Sext]);
    let product = |from, to| {
        let other = s.one_of([extend, extend, extend, Op::Zext]);
        s.input(from).cast(extend, to) * any([s.input(from).cast(other, to), s.constant(to)])
    };
    let (wide, whole) = (product(n, 2 * n), product(n / 2, n));
    let shift = s.one_of([Op::Lshr, Op::Ashr]);
    any([wide.op(shift, n).trunc(n), whole.op(shift, n / 2), whole + s.input(n / 2).zext(n)])
}

/// A partial product of long multiplication.
pub fn multiply_by_halves<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (a, b, half) = (s.input(n), s.input(n), n / 2);
    let (a_low, b_low) = (a & ones(half), b & ones(half));
    let (low, cross) = (a_low * b_low, (a >> half) * b_low);
    any([low, cross + (low >> half), low + (cross << half), (a >> half) * (b >> half)])
}

pub fn multiply_by_constant<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, k, c) = (s.input(n), s.position(n), s.constant(n));
    any([(x << k) + x, (x << k) - x, x * c >> k, (x + s.constant(n)) * c, (x ^ x >> k) * c])
}

pub fn divide_by_constant<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, k) = (s.input(n), s.position(n));
    let everyday: u32 = s.one_of([3, 5, 7, 9, 10, 100, 255, 1000, 65_521, 1_000_000_007]);
    // Halving keeps it from wrapping to zero.
    let everyday = everyday >> (everyday.ilog2() + 1).saturating_sub(n);
    let d = any([x.like(everyday), x.like(everyday), x.like(power(k)), s.constant(n)]);
    let (divide, remainder) = s.one_of([(Op::Udiv, Op::Urem), (Op::Sdiv, Op::Srem)]);
    let reciprocal = ones(n) / U1024::from(everyday) + U1024::ONE;
    any([
        x.op(divide, d),
        x.op(remainder, d),
        x - x.op(divide, d) * d,
        (x + (d - 1)).op(divide, d),
        x.op(divide, d).op(remainder, d),
        bit(x.op(remainder, d).op(Op::IcmpEq, 0), n),
        (x.zext(2 * n) * reciprocal >> n).trunc(n),
        (x + (sign_mask(x) >> n - k)).ashr(k),
    ])
}

pub fn round_to_multiple<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, k) = (s.input(n), s.position(n));
    let (up, nearest) = (x + ones(k), x + power(k - 1));
    any([up & !ones(k), up >> k << k, (x - 1 | ones(k)) + 1, x - (x & ones(k)), nearest >> k])
}

pub fn average<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (a, b, wide) = (s.input(n), s.input(n), s.wider(n));
    let (extend, shift) = s.one_of([(Op::Zext, Op::Lshr), (Op::Sext, Op::Ashr)]);
    let half = (a ^ b).op(shift, 1);
    let widened = (a.cast(extend, wide) + b.cast(extend, wide)).op(shift, 1).trunc(n);
    any([(a & b) + half, (a | b) - half, a + (b - a).op(shift, 1), widened])
}

pub fn widen_operate_narrow<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let wide = s.wider(n);
    let widened = || s.input(n).cast(s.one_of([Op::Zext, Op::Sext]), wide);
    operate(s, widened(), any([widened(), s.operand(wide)])).trunc(n)
}

pub fn narrow_operate_widen<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, narrow) = (s.input(n), s.narrower(n));
    let other = any([s.input(n).trunc(narrow), s.operand(narrow)]);
    let result = operate(s, x.trunc(narrow), other).cast(s.one_of([Op::Zext, Op::Sext]), n);
    any([result, result.op(total_op(s), x)])
}

fn operate<'a>(s: &'a Terms<'a>, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (k, shift) = (s.position(a.bits), s.one_of([Op::Shl, Op::Lshr, Op::Ashr]));
    let combined = a.op(total_op(s), b);
    any([combined, combined.op(shift, k), a.op(shift, k), a.op(shift, k).op(total_op(s), b)])
}
