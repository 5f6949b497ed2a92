//! The shape of most peephole rules: two to four common ops on one value, with related literals.

use limbwise_interp::Op;

use super::{decide, total_op};
use crate::generate::literals::ones;
use crate::generate::term::{Term, Terms, any};

pub fn peephole<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let x = s.input(n);
    let once = step(s, x);
    let twice = step(s, once);
    let other = s.one_of([x, step(s, x)]);
    let compare = s.one_of([Op::IcmpEq, Op::IcmpNe, Op::IcmpUlt, Op::IcmpUgt, Op::IcmpSlt]);
    let changed = |from| s.one_of([step(s, s.input(from)), step(s, step(s, s.input(from)))]);
    let resized = any([
        changed(s.wider(n)).trunc(n),
        changed(s.narrower(n)).cast(s.one_of([Op::Zext, Op::Sext]), n),
    ]);
    any([
        twice,
        twice,
        step(s, twice),
        once.op(total_op(s), other),
        twice.op(total_op(s), other),
        decide(s, once.op(compare, any([other, s.constant(n), x.like(0)])), n),
        step(s, resized),
    ])
}

/// One op with a literal.
fn step<'a>(s: &'a Terms<'a>, x: Term<'a>) -> Term<'a> {
    let (k, literal) = (s.position(x.bits), s.constant(x.bits));
    let (count, mask) = (s.count(x.bits), ones(s.one_of([k, x.bits.saturating_sub(k)])));
    let divide = s.one_of([Op::Udiv, Op::Urem, Op::Sdiv, Op::Srem]);
    any([
        x << count,
        x >> count,
        x.ashr(count),
        x & s.one_of([x.like(mask), x.like(mask), x.like(!mask), literal]),
        x.op(total_op(s), literal),
        x.op(total_op(s), literal),
        any([literal - x, x | literal, x ^ literal, x.op(divide, literal)]),
    ])
}
