//! Single values of the kinds that often break emulated arithmetic.

use fastrand::Rng;
use limbwise_interp::{Value, Width};
use ruint::aliases::U1024;

use super::tuning::{Pattern, TUNING};
use crate::tuning::weighted;

pub(crate) fn value(rng: &mut Rng, width: Width) -> Value {
    let n = width.bits() as usize;
    let bits = match pattern(rng) {
        Pattern::Limbs => limbs(rng, width),
        Pattern::Uniform => uniform(rng, width),
        Pattern::Short => {
            let short = uniform(rng, width) & low_bits(position(rng, width) + 1);
            sometimes_negated(rng, short)
        }
        Pattern::Small => {
            let most = if rng.bool() { 4 } else { 70 };
            let small = U1024::from(rng.u64(..=most));
            sometimes_negated(rng, small)
        }
        Pattern::PowerOfTwo => {
            let power = power_of_two(position(rng, width));
            let near = within_one(rng, power);
            sometimes_negated(rng, near)
        }
        Pattern::Limit => {
            let limit = if rng.bool() { power_of_two(n - 1) } else { U1024::ZERO };
            within_one(rng, limit)
        }
        Pattern::Run => {
            let run = low_bits(position(rng, width) + 1) ^ low_bits(position(rng, width));
            if rng.bool() { run } else { !run }
        }
    };
    to_value(width, bits)
}

pub(crate) fn nonzero(rng: &mut Rng, width: Width) -> Value {
    Some(value(rng, width)).filter(|value| !value.is_zero()).unwrap_or(Value::from_u64(width, 1))
}

/// A number from 0 to `most`, often at an end or at a limb edge.
pub(crate) fn count(rng: &mut Rng, most: u32) -> u32 {
    if !TUNING.edge_count.sample(rng) {
        return rng.u32(..=most);
    }
    let limb = limb_bits(rng);
    let edge = rng.u32(..=most.div_ceil(limb)) * limb;
    (edge.min(most) + rng.u32(..=2)).saturating_sub(1).min(most)
}

/// A value that equals `other`, its negation or its complement, or differs from it slightly.
pub(super) fn related(rng: &mut Rng, width: Width, other: &Value) -> Value {
    let bits = to_bits(other);
    let bits = match rng.u8(..6) {
        0 | 1 => bits,
        2 => within_one(rng, bits),
        3 => bits.wrapping_neg(),
        4 => !bits,
        _ => bits ^ power_of_two(position(rng, width)),
    };
    to_value(width, bits)
}

/// A uniform value below `2^bits`.
pub(super) fn short(rng: &mut Rng, width: Width, bits: usize) -> Value {
    to_value(width, uniform(rng, width) & low_bits(bits))
}

fn pattern(rng: &mut Rng) -> Pattern {
    let drawn = rng.u32(..TUNING.patterns.iter().map(|(_, weight)| weight).sum::<u32>());
    let patterns = TUNING.patterns.map(|(pattern, weight)| (pattern, weight.into()));
    weighted(patterns, drawn.into()).expect("the number is below the sum of the weights")
}

fn limbs(rng: &mut Rng, width: Width) -> U1024 {
    let size = limb_bits(rng);
    let mut words = [0; U1024::LIMBS];
    let mut limb = 0;
    for start in (0..width.bits()).step_by(size as usize) {
        if start == 0 || !TUNING.equal_limb.sample(rng) {
            // The top limb may be short, and has its own top bit.
            limb = edge_limb(rng, size.min(width.bits() - start));
        }
        words[start as usize / 64] |= limb << (start % 64);
    }
    U1024::from_limbs(words)
}

fn edge_limb(rng: &mut Rng, bits: u32) -> u64 {
    let (ones, top) = (u64::MAX >> (64 - bits), 1 << (bits - 1));
    let random = rng.u64(..);
    let limbs = [0, 0, 0, 1, 2, ones, ones, ones, ones - 1, top, top - 1, top + 1, random, random];
    limbs[rng.usize(..limbs.len())] & ones
}

fn limb_bits(rng: &mut Rng) -> u32 {
    [16, 32, 32, 64][rng.usize(..4)]
}

pub(super) fn uniform(rng: &mut Rng, width: Width) -> U1024 {
    let mut words = [0; U1024::LIMBS];
    words[..width.words()].fill_with(|| rng.u64(..));
    U1024::from_limbs(words)
}

pub(super) fn position(rng: &mut Rng, width: Width) -> usize {
    count(rng, width.bits() - 1) as usize
}

pub(super) fn low_bits(count: usize) -> U1024 {
    let word =
        |index: usize| !u64::MAX.unbounded_shl(count.saturating_sub(64 * index).min(64) as u32);
    U1024::from_limbs(std::array::from_fn(word))
}

/// Much faster than a shift of all 1024 bits.
pub(super) fn power_of_two(exponent: usize) -> U1024 {
    let mut power = U1024::ZERO;
    power.set_bit(exponent, true);
    power
}

pub(super) fn within_one(rng: &mut Rng, bits: U1024) -> U1024 {
    match rng.u8(..3) {
        0 => bits.wrapping_sub(U1024::ONE),
        1 => bits.wrapping_add(U1024::ONE),
        _ => bits,
    }
}

pub(super) fn sometimes_negated(rng: &mut Rng, bits: U1024) -> U1024 {
    if rng.u8(..3) == 0 { bits.wrapping_neg() } else { bits }
}

pub(crate) fn to_value(width: Width, bits: U1024) -> Value {
    Value::from_words(width, bits.as_limbs())
}

pub(crate) fn to_bits(value: &Value) -> U1024 {
    from_words(value.words())
}

pub(super) fn from_words(words: &[u64]) -> U1024 {
    if let [word] = words { U1024::from(*word) } else { U1024::from_limbs_slice(words) }
}
