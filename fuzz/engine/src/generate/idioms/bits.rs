//! Moving, masking and testing bits.

use limbwise_interp::Op;

use super::{count, decide, join, merge, sign_mask, split, total_op};
use crate::generate::literals::{ones, power};
use crate::generate::term::{Term, Terms, any};

pub fn join_halves<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (a, b, half) = (s.input(n), s.input(n), n / 2);
    let (high, low) = split(a);
    any([
        join(s.input(half), s.input(half), n),
        join(low, high, n),
        join(high, s.input(half), n),
        merge(a << half, b & ones(half)),
        merge(a & !ones(half), b >> half),
    ])
}

pub fn split_halves<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, op) = (s.input(n), total_op(s));
    let (high, low) = split(s.input(2 * n));
    any([high, high.op(op, low), (x >> n / 2).op(op, x & ones(n / 2)), split(x).0.zext(n)])
}

pub fn rotate<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, k, c) = (s.input(n), s.position(n), count(s, n));
    // With another value, it is a funnel shift.
    let y = s.one_of([x, x, s.input(n)]);
    let rest = if n.is_power_of_two() { -c & n - 1 } else { (x.like(n) - c) % n };
    any([
        merge(x << k, y >> n - k),
        merge(x >> k, y << n - k),
        x << c | y >> rest,
        x >> c | y << rest,
        merge(x << c, y >> 1 >> x.like(n - 1) - c),
        x.ternary(s.one_of([Op::Fshl, Op::Fshr]), x, any([x.like(k), s.input(n)])),
    ])
}

pub fn sign_extend<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, k, narrow) = (s.input(n), s.position(n), s.narrower(n));
    let (low, sign, c, half) = (x & ones(k), power(k - 1), count(s, n), s.input(n / 2));
    any([
        (x << n - k).ashr(n - k),
        (x << c).ashr(c),
        (low ^ sign) - sign,
        low - ((x & sign) << 1),
        low | -(x & sign),
        x.trunc(narrow).sext(n),
        join(sign_mask(half), half, n),
    ])
}

pub fn extract_field<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, offset) = (s.input(n), s.position(n));
    let size = s.one_of([1, 4, 8, 8, 16, 32, offset]).min(n - offset);
    let (right, extend) = s.one_of([(Op::Lshr, Op::Zext), (Op::Ashr, Op::Sext)]);
    any([
        x.op(right, offset) & ones(size),
        (x & ones(size) << offset as usize).op(right, offset),
        (x << n - offset - size).op(right, n - size),
        x.op(right, offset).trunc(s.narrower(n)).cast(extend, n),
        x.op(right, count(s, n)) & ones(size),
        x & (x.like(1) << count(s, n)) - 1,
    ])
}

pub fn insert_field<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, y, offset) = (s.input(n), s.input(n), s.position(n));
    let low = ones(s.one_of([1, 8, 16, offset]).min(n - offset));
    let (field, any_mask) = (low << offset as usize, s.input(n));
    any([
        merge(x & !field, any([y << offset & field, (y & low) << offset, y & field])),
        merge(x & !any_mask, y & any_mask),
        x ^ (x ^ y) & any([x.like(field), any_mask]),
    ])
}

pub fn test_bit<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, k) = (s.input(n), s.position(n));
    let c = any([x.like(k), count(s, n)]);
    let flag = any([x.like(power(k)), x.like(1) << count(s, n), s.constant(n)]);
    let equal = s.one_of([Op::IcmpEq, Op::IcmpNe]);
    let set = any([
        (x & flag).op(equal, 0),
        (x & flag).op(equal, flag),
        (x >> c & 1).op(equal, 0),
        (x >> c).trunc(1),
        (x << c).op(Op::IcmpSlt, 0),
    ]);
    any([decide(s, set, n), decide(s, set, n), any([x | flag, x & !flag, x ^ flag])])
}

pub fn lowest_and_highest<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let x = s.input(n);
    let zeros = x.unary(s.one_of([Op::Ctlz, Op::Cttz]));
    any([
        x & -x,
        x & x - 1,
        x ^ x - 1,
        (!x & x - 1).unary(Op::Ctpop),
        decide(s, (x & x - 1).op(Op::IcmpEq, 0), n),
        x.like(n - 1) - x.unary(Op::Ctlz),
        x.op(Op::IcmpEq, 0).select(any([x.like(n), x.all_ones()]), zeros),
        zeros >> n.ilog2(),
    ])
}

pub fn shift_twice<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, k) = (s.input(n), s.position(n));
    let shift = || s.one_of([Op::Shl, Op::Lshr, Op::Ashr]);
    let first = x.op(shift(), k);
    let between = any([first, first, first.op(total_op(s), any([x, s.constant(n)]))]);
    between.op(shift(), s.one_of([k, n - k, n - 1, n / 2, 1]))
}

/// The ways in which languages give a shift a value whatever its count.
pub fn shift_by_any_count<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let (x, c, shift) = (s.operand(n), s.input(n), s.one_of([Op::Shl, Op::Lshr, Op::Ashr]));
    any([
        x.op(shift, count(s, n)),
        x.op(shift, c.op(Op::Umin, n - 1)),
        c.op(Op::IcmpUlt, n).select(x.op(shift, c), x.like(0)),
    ])
}
