//! Seeded operands that sit on both sides of every flag, edge rule and word boundary.

use fastrand::Rng;
use limbwise_interp::{Edge, Family, Op, Value, Width};
use num_bigint::{BigInt, Sign};
use num_integer::Integer;

/// One value: a special number, a run of ones, a pattern of limbs, or noise.
pub fn value(rng: &mut Rng, width: Width) -> Value {
    wrap(integer(rng, width.bits()), width)
}

/// The operands of one evaluation of `op` at type `width`.
pub fn row(rng: &mut Rng, op: Op, width: Width, target: Option<Width>) -> Vec<Value> {
    let bits = width.bits();
    let mut row: Vec<_> = op.operand_widths(width).map(|it| integer(rng, it.bits())).collect();
    match (op.edge(), op.family(), row.as_mut_slice()) {
        _ if rng.u8(..8) == 0 => {}
        (Some(Edge::ShiftCount), _, [a, count]) => *count = shift_count(rng, a, bits),
        (Some(Edge::BitField), _, [.., offset, count]) => (*offset, *count) = bit_field(rng, bits),
        (_, Family::Shift, [a, _, count]) => *count = shift_count(rng, a, bits),
        (_, Family::Divide, [a, b]) if rng.bool() => *a = near_multiple(rng, b, bits),
        (_, Family::Multiply, [a, b]) if rng.bool() => *b = near_cofactor(rng, a, bits),
        (_, Family::Add | Family::Compare | Family::Logic, [a, b, ..]) if rng.bool() => {
            *b = relative(rng, a, bits);
        }
        (_, Family::Cast, [a]) if rng.bool() => *a = integer(rng, target.unwrap().bits()),
        _ => {}
    }
    row.into_iter().zip(op.operand_widths(width)).map(|(it, width)| wrap(it, width)).collect()
}

/// An integer of about this many bits, of either sign.
fn integer(rng: &mut Rng, bits: u32) -> BigInt {
    let magnitude = match rng.u8(..8) {
        0 => nudge(rng),
        1 => power(bits - 1) + nudge(rng),
        2 => power(position(rng, bits)) + nudge(rng),
        3 => power(position(rng, bits)) - power(position(rng, bits)),
        4 => limb_pattern(rng, bits),
        5 => noise(rng, bits) >> position(rng, bits),
        6 => (noise(rng, bits) << position(rng, bits)) % power(bits),
        _ => noise(rng, bits),
    };
    if rng.u8(..3) == 0 { -magnitude } else { magnitude }
}

/// A position from 0 to `bits`, often next to a limb boundary.
fn position(rng: &mut Rng, bits: u32) -> u32 {
    let anywhere = rng.u32(..=bits);
    if rng.bool() {
        return anywhere;
    }
    (anywhere.next_multiple_of(32) + rng.u32(..3)).saturating_sub(1).min(bits)
}

fn noise(rng: &mut Rng, bits: u32) -> BigInt {
    let limbs = (0..bits.div_ceil(32)).map(|_| rng.u32(..)).collect();
    BigInt::new(Sign::Plus, limbs) >> (bits.next_multiple_of(32) - bits)
}

/// Words that make carries travel, and long division guess too high.
fn limb_pattern(rng: &mut Rng, bits: u32) -> BigInt {
    const WORDS: [u64; 8] = [0, 0, 1, 1 << 63, !0 >> 1, !0 - 1, !0, !0];
    let words = (0..rng.u32(1..=bits.div_ceil(64))).map(|_| rng.choice(WORDS).unwrap());
    BigInt::new(Sign::Plus, words.flat_map(|word| [word as u32, (word >> 32) as u32]).collect())
}

/// A count that just keeps or just loses a bit of `a`, one in range, or one out of range.
fn shift_count(rng: &mut Rng, a: &BigInt, bits: u32) -> BigInt {
    match rng.u8(..8) {
        0 | 1 => bits - BigInt::from(a.bits()) + nudge(rng),
        2 => a.trailing_zeros().unwrap_or(0) + nudge(rng),
        3 => bits + nudge(rng),
        4 => looks_small(rng, bits),
        _ => position(rng, bits - 1).into(),
    }
}

/// An offset and a count that fit, end at about the top, or only fit if they are cut or wrapped.
fn bit_field(rng: &mut Rng, bits: u32) -> (BigInt, BigInt) {
    let offset = position(rng, bits);
    match rng.u8(..10) {
        0..=2 => (offset.into(), bits - offset + nudge(rng)),
        3 => (looks_small(rng, bits), rng.u8(..2).into()),
        4 => (rng.u8(..2).into(), looks_small(rng, bits)),
        5 => (offset.into(), -BigInt::from(offset)),
        _ => (offset.into(), position(rng, bits - offset).into()),
    }
}

/// A count whose low bits are in range, with one higher bit set.
fn looks_small(rng: &mut Rng, bits: u32) -> BigInt {
    power(position(rng, bits - 1)) + rng.u32(..bits)
}

/// A multiple of `divisor` that fits, or a neighbour of one.
fn near_multiple(rng: &mut Rng, divisor: &BigInt, bits: u32) -> BigInt {
    let room = bits.saturating_sub(divisor.bits() as u32).max(1);
    divisor * integer(rng, room) + nudge(rng)
}

/// A factor that takes `a` to about an end of the signed or the unsigned range.
fn near_cofactor(rng: &mut Rng, a: &BigInt, bits: u32) -> BigInt {
    range_end(rng, bits).checked_div(a).unwrap_or_default() + nudge(rng)
}

/// A number that nearly equals `a`, shares no bit with it, or takes it to about an end of a range.
fn relative(rng: &mut Rng, a: &BigInt, bits: u32) -> BigInt {
    match rng.u8(..5) {
        0 => a + nudge(rng),
        1 => a ^ power(position(rng, bits)),
        2 => !a & noise(rng, bits),
        3 => range_end(rng, bits) - a + nudge(rng),
        _ => a - range_end(rng, bits) + nudge(rng),
    }
}

fn range_end(rng: &mut Rng, bits: u32) -> BigInt {
    rng.choice([power(bits), power(bits - 1), -power(bits - 1)]).unwrap()
}

fn nudge(rng: &mut Rng) -> BigInt {
    rng.choice([-1, 0, 0, 1]).unwrap().into()
}

fn power(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

fn wrap(integer: BigInt, width: Width) -> Value {
    Value::from_words(width, &integer.mod_floor(&power(width.bits())).to_u64_digits().1)
}
