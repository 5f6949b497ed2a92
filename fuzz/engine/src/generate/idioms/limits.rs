//! Comparing values, and keeping them within bounds.

use limbwise_interp::Op;

use super::{bit, decide, mask, sign_mask};
use crate::generate::literals::{ones, power};
use crate::generate::term::{Term, Terms, any};

/// The ops of one signedness.
#[derive(Clone, Copy)]
struct Order {
    less: Op,
    at_least: Op,
    min: Op,
    max: Op,
}

fn order(s: &Terms<'_>) -> Order {
    s.one_of([
        Order { less: Op::IcmpUlt, at_least: Op::IcmpUge, min: Op::Umin, max: Op::Umax },
        Order { less: Op::IcmpSlt, at_least: Op::IcmpSge, min: Op::Smin, max: Op::Smax },
    ])
}

pub fn min_or_max<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (a, b, order) = (s.input(n), s.operand(n), order(s));
    let first = a.op(s.one_of([order.less, order.at_least]), b);
    let difference = a - b;
    any([
        first.select(a, b),
        first.select(b, a),
        b ^ (a ^ b) & mask(first, n),
        b + (difference & sign_mask(difference)),
        a.op(order.max, b) - a.op(order.min, b),
        first.select(b - a, difference),
    ])
}

pub fn absolute<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let x = s.input(n);
    let sign = sign_mask(x);
    any([
        x.op(Op::IcmpSlt, 0).select(-x, x),
        x.op(Op::IcmpSgt, x.all_ones()).select(x, -x),
        (x ^ sign) - sign,
        x + sign ^ sign,
        x.op(Op::Smax, -x),
        -x.unary(Op::Abs),
        (s.input(n) ^ sign) - sign,
    ])
}

/// The sign, a three-way comparison, and the zigzag code of a signed number.
pub fn sign<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, y, less) = (s.input(n), s.operand(n), order(s).less);
    any([
        bit(y.op(less, x), n) - bit(x.op(less, y), n),
        sign_mask(x) | -x >> x.top(),
        sign_mask(x) | 1,
        (x | -x) >> x.top(),
        x << 1 ^ sign_mask(x),
        x >> 1 ^ -(x & 1),
    ])
}

pub fn saturate<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (a, b, wide) = (s.input(n), s.operand(n), s.wider(n));
    let (sum, wide_sum) = (a + b, a.sext(wide) + b.sext(wide));
    let wrapped = sum.op(Op::IcmpUlt, a);
    let overflowed = ((sum ^ a) & (sum ^ b)).op(Op::IcmpSlt, 0);
    any([
        wrapped.select(a.all_ones(), sum),
        sum | mask(wrapped, n),
        a.op(Op::Umin, !b) + b,
        a.op(Op::IcmpUgt, b).select(a - b, a.like(0)),
        a.op(Op::Umax, b) - b,
        overflowed
            .select(any([sign_mask(a) ^ a.signed_max(), sign_mask(sum) ^ a.signed_min()]), sum),
        (a.zext(wide) + b.zext(wide)).op(Op::Umin, ones(n)).trunc(n),
        wide_sum.op(Op::Smin, ones(n - 1)).op(Op::Smax, !ones(n - 1)).trunc(n),
    ])
}

pub fn clamp<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, order) = (s.input(n), order(s));
    let (low, high) = bounds(s, n);
    let capped = x.op(order.less, high).select(x, high);
    any([
        x.op(order.max, low).op(order.min, high),
        x.op(order.min, high).op(order.max, low),
        x.op(order.less, low).select(low, capped),
        // One step of reduction by a modulus.
        x.op(order.at_least, high).select(x - high, x),
    ])
}

pub fn in_range<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, order, k) = (s.input(n), order(s), s.position(n));
    let (low, high) = bounds(s, n);
    let inside = any([
        x.op(order.at_least, low) & x.op(order.less, high),
        (x - low).op(Op::IcmpUlt, high),
        (x >> k).op(Op::IcmpEq, 0),
        (x + power(k - 1)).op(Op::IcmpUlt, power(k)),
        x.trunc(s.narrower(n)).cast(s.one_of([Op::Zext, Op::Sext]), n).op(Op::IcmpEq, x),
    ]);
    decide(s, inside, n)
}

pub fn overflows<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (a, b) = (s.input(n), s.operand(n));
    let (sum, difference) = (a + b, a - b);
    let overflowed = any([
        sum.op(order(s).less, a),
        ((sum ^ a) & (sum ^ b)).op(Op::IcmpSlt, 0),
        ((a ^ b) & (a ^ difference)).op(Op::IcmpSlt, 0),
        difference.op(Op::IcmpSlt, 0),
        (a.zext(2 * n) * b.zext(2 * n)).op(Op::IcmpUgt, ones(n)),
    ]);
    decide(s, overflowed, n)
}

/// The range of a narrower type, or any two values.
fn bounds<'a>(s: &'a Terms<'a>, n: u32) -> (Term<'a>, Term<'a>) {
    let (low, limit) = (s.operand(n), ones(s.position(n)));
    s.one_of([
        (low.like(0), low.like(limit)),
        (low.like(!limit), low.like(limit)),
        (low, s.operand(n)),
    ])
}
