//! What people write by hand, in the spellings that they use. Optimisers have rules for these.
//!
//! An idiom gives a value of `n` bits. The interpreter says what that value is, so an idiom has
//! only to resemble the hand-written code, not to be correct.

#![expect(clippy::precedence, reason = "masks and shifts read as they do in the code they mimic")]

mod arithmetic;
mod bits;
mod limits;
mod peephole;

use limbwise_interp::Op;

pub(super) use peephole::peephole;

use super::term::{Term, Terms, any};

pub(super) type Idiom = for<'a> fn(&'a Terms<'a>, u32) -> Term<'a>;

pub(super) const IDIOMS: &[Idiom] = &[
    arithmetic::carry_chain,
    arithmetic::borrow_chain,
    arithmetic::multiply_high,
    arithmetic::multiply_by_halves,
    arithmetic::multiply_by_constant,
    arithmetic::divide_by_constant,
    arithmetic::round_to_multiple,
    arithmetic::average,
    arithmetic::widen_operate_narrow,
    arithmetic::narrow_operate_widen,
    bits::join_halves,
    bits::split_halves,
    bits::rotate,
    bits::sign_extend,
    bits::extract_field,
    bits::insert_field,
    bits::test_bit,
    bits::lowest_and_highest,
    bits::shift_twice,
    bits::shift_by_any_count,
    limits::min_or_max,
    limits::absolute,
    limits::sign,
    limits::saturate,
    limits::clamp,
    limits::in_range,
    limits::overflows,
];

/// A condition as 0 or 1.
fn bit(condition: Term<'_>, n: u32) -> Term<'_> {
    let wide = condition.zext(n);
    any([wide, condition.select(wide.like(1), wide.like(0))])
}

/// A condition as all zeros or all ones.
fn mask(condition: Term<'_>, n: u32) -> Term<'_> {
    let wide = condition.sext(n);
    any([wide, -condition.zext(n), condition.select(wide.all_ones(), wide.like(0))])
}

/// A value that depends on a condition.
fn decide<'a>(s: &'a Terms<'a>, condition: Term<'a>, n: u32) -> Term<'a> {
    any([bit(condition, n), mask(condition, n), condition.select(s.operand(n), s.operand(n))])
}

/// All ones if `x` is negative.
fn sign_mask(x: Term<'_>) -> Term<'_> {
    any([x.ashr(x.top()), x.ashr(x.top()), -(x >> x.top()), mask(x.op(Op::IcmpSlt, 0), x.bits)])
}

/// Two values that have no set bit in common, as one.
fn merge<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    any([a | b, b | a, a + b, a ^ b])
}

/// Two halves as a value of `n` bits.
fn join<'a>(high: Term<'a>, low: Term<'a>, n: u32) -> Term<'a> {
    merge(any([high.zext(n), high.zext(n), high.sext(n)]) << low.bits, low.zext(n))
}

/// The high and the low half.
fn split(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let half = x.bits / 2;
    (any([x >> half, x.ashr(half)]).trunc(half), x.trunc(half))
}

/// An input brought below `n`, to be a shift count.
fn count<'a>(s: &'a Terms<'a>, n: u32) -> Term<'a> {
    let limit = |c: Term<'a>| if n.is_power_of_two() { c & (n - 1) } else { c % n };
    let (same, narrow) = (s.input(n), s.input(s.narrower(n).max(n.ilog2() + 1)));
    any([limit(same), limit(same), limit(narrow).zext(n), limit(narrow.zext(n))])
}

/// An op that is defined for all operands.
fn total_op(s: &Terms<'_>) -> Op {
    use Op::{Add, And, Mul, Or, Smax, Smin, Sub, Umax, Umin, Xor};
    s.one_of([Add, Add, Sub, Sub, Mul, Mul, And, Or, Xor, Umin, Umax, Smin, Smax])
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, HashSet};

    use fastrand::Rng;
    use limbwise_interp::{Signature, Width};

    use super::*;
    use crate::Generator;
    use crate::generate::literals::Literals;
    use crate::generate::term::Node;

    fn all() -> impl Iterator<Item = Idiom> {
        IDIOMS.iter().copied().chain([peephole as Idiom])
    }

    /// The ops of what an idiom gives, if it is possible. Its types are checked on the way.
    fn spelling(generator: &Generator, idiom: Idiom, bits: u32, seed: u64) -> Option<Vec<Op>> {
        let (menu, mut rng) = (generator.menus.last().unwrap(), Rng::with_seed(seed));
        let terms = Terms::new(menu, Literals::new(rng.fork()), rng);
        let result = idiom(&terms, bits);
        let (mut widths, mut ops) = (BTreeMap::new(), Vec::new());
        for (position, node) in terms.needed_by(result)? {
            let width = match node {
                Node::Input(width) => width,
                Node::Literal(literal) => literal.width(),
                Node::Instruction(form, operands) => {
                    let given = operands.iter().map(|operand| widths[operand]);
                    assert!(given.eq(form.op.operand_widths(form.own)), "{form:?} at {bits}");
                    ops.push(form.op);
                    let is_condition = form.op.signature() == Signature::Compare;
                    if is_condition { Width::BOOL } else { form.target.unwrap_or(form.own) }
                }
            };
            widths.insert(position, width);
        }
        assert_eq!(widths.into_values().next_back().unwrap().bits(), bits, "{ops:?}");
        Some(ops)
    }

    #[test]
    fn every_idiom_is_well_typed_at_every_width() {
        let generator = Generator::default();
        for (bits, idiom) in (2..=1024).flat_map(|bits| all().map(move |i| (bits, i))) {
            for seed in 0..if bits <= 65 { 20 } else { 1 } {
                let ops = spelling(&generator, idiom, bits, u64::from(bits) << 8 | seed);
                assert!(ops.is_none_or(|ops| !ops.is_empty()));
            }
        }
    }

    #[test]
    fn every_idiom_has_several_spellings_at_the_machine_widths() {
        let generator = Generator::new(&"1,8,16,32,64".parse().unwrap(), &Default::default());
        let generator = generator.unwrap();
        for (position, idiom) in all().enumerate() {
            let spellings = (0..200).filter_map(|seed| {
                spelling(&generator, idiom, if seed % 2 == 0 { 32 } else { 64 }, seed)
            });
            assert!(spellings.collect::<HashSet<_>>().len() >= 3, "idiom {position}");
        }
    }
}
