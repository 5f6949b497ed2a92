//! The ops and flags on unbounded integers. No operand is at an edge of its op.

use std::ops::RangeInclusive;

use limbwise_interp::{Flag, Op};
use num_bigint::{BigInt, Sign};
use num_integer::Integer;

use crate::number::{Number, as_signed, power, signed_range, unsigned_range};

/// The op's first result, before it is wrapped to its type.
#[deny(clippy::wildcard_enum_match_arm)]
pub fn exact(op: Op, operands: &[Number]) -> BigInt {
    let u = |position: usize| &operands[position].unsigned;
    let s = |position: usize| &operands[position].signed;
    let count = |position: usize| operands[position].count();
    let (a, n) = (&operands[0], operands[0].bits);
    match op {
        Op::Add | Op::UaddOverflow => u(0) + u(1),
        Op::Sub | Op::UsubOverflow => u(0) - u(1),
        Op::Mul | Op::UmulOverflow => u(0) * u(1),
        Op::SaddOverflow => s(0) + s(1),
        Op::SsubOverflow => s(0) - s(1),
        Op::SmulOverflow => s(0) * s(1),
        Op::Addc => u(0) + u(1) + u(2),
        Op::Subb => u(0) - u(1) - u(2),
        Op::Umulh => (u(0) * u(1)).div_floor(&power(n)),
        Op::Smulh => (s(0) * s(1)).div_floor(&power(n)),
        Op::Clmul => polynomial_product(a, &operands[1]),

        // `/` rounds towards zero, and `%` is what that leaves.
        Op::Udiv => u(0) / u(1),
        Op::Sdiv => s(0) / s(1),
        Op::Urem => u(0) % u(1),
        Op::Srem => s(0) % s(1),
        Op::Smod => s(0).mod_floor(s(1)),

        Op::Shl => u(0) * power(count(1)),
        Op::Lshr => u(0).div_floor(&power(count(1))),
        Op::Ashr => s(0).div_floor(&power(count(1))),
        Op::Fshl => (u(0) * power(n) + u(1)) * power(modulo(u(2), n)) / power(n),
        Op::Fshr => (u(0) * power(n) + u(1)) / power(modulo(u(2), n)),

        Op::UaddSat => clamp(u(0) + u(1), unsigned_range(n)),
        Op::SaddSat => clamp(s(0) + s(1), signed_range(n)),
        Op::UsubSat => clamp(u(0) - u(1), unsigned_range(n)),
        Op::SsubSat => clamp(s(0) - s(1), signed_range(n)),
        Op::UshlSat => clamp(u(0) * power(count(1)), unsigned_range(n)),
        Op::SshlSat => clamp(s(0) * power(count(1)), signed_range(n)),

        Op::And => u(0) & u(1),
        Op::Or => u(0) | u(1),
        Op::Xor => u(0) ^ u(1),
        Op::Select => u(if a.is(0) { 2 } else { 1 }).clone(),
        Op::Freeze | Op::Trunc | Op::Zext => u(0).clone(),
        Op::Sext => s(0).clone(),

        Op::IcmpEq => (u(0) == u(1)).into(),
        Op::IcmpNe => (u(0) != u(1)).into(),
        Op::IcmpUlt => (u(0) < u(1)).into(),
        Op::IcmpUle => (u(0) <= u(1)).into(),
        Op::IcmpUgt => (u(0) > u(1)).into(),
        Op::IcmpUge => (u(0) >= u(1)).into(),
        Op::IcmpSlt => (s(0) < s(1)).into(),
        Op::IcmpSle => (s(0) <= s(1)).into(),
        Op::IcmpSgt => (s(0) > s(1)).into(),
        Op::IcmpSge => (s(0) >= s(1)).into(),
        Op::Ucmp => signum(u(0) - u(1)),
        Op::Scmp => signum(s(0) - s(1)),
        Op::Umin => u(0).min(u(1)).clone(),
        Op::Umax => u(0).max(u(1)).clone(),
        Op::Smin => s(0).min(s(1)).clone(),
        Op::Smax => s(0).max(s(1)).clone(),
        Op::Abs => s(0).magnitude().clone().into(),

        Op::Ctpop => a.digits().filter(|digit| *digit).count().into(),
        Op::Ctlz => a.digits().rev().take_while(|digit| !digit).count().into(),
        Op::Cttz => a.digits().take_while(|digit| !digit).count().into(),
        Op::Bitreverse => reversed(a, 1),
        Op::Bswap => reversed(a, 8),
        Op::Ubfe => field(u(0), count(1), count(2)),
        Op::Sbfe => as_signed(&field(u(0), count(1), count(2)), count(2)),
        Op::Bfi => {
            let (old, new) = (field(u(0), count(2), count(3)), field(u(1), 0, count(3)));
            u(0) + (new - old) * power(count(2))
        }
        _ => panic!("the reference lacks `{op}`"),
    }
}

/// The second result of an op that has one: whether the first does not fit its type.
pub fn overflows(op: Op, operands: &[Number]) -> bool {
    let signed = matches!(op, Op::SaddOverflow | Op::SsubOverflow | Op::SmulOverflow);
    let range = if signed { signed_range } else { unsigned_range };
    !range(operands[0].bits).contains(&exact(op, operands))
}

/// Whether the operands keep the flag's promise.
pub fn keeps(flag: Flag, op: Op, operands: &[Number], result_bits: u32) -> bool {
    let fits_signed = |exact: BigInt| signed_range(result_bits).contains(&exact);
    match (flag, op, operands) {
        (Flag::Nuw, ..) => unsigned_range(result_bits).contains(&exact(op, operands)),
        (Flag::Nsw, Op::Add, [a, b]) => fits_signed(&a.signed + &b.signed),
        (Flag::Nsw, Op::Sub, [a, b]) => fits_signed(&a.signed - &b.signed),
        (Flag::Nsw, Op::Mul, [a, b]) => fits_signed(&a.signed * &b.signed),
        (Flag::Nsw, Op::Shl, [a, b]) => fits_signed(&a.signed * power(b.count())),
        (Flag::Nsw, Op::Trunc, [a]) => fits_signed(a.signed.clone()),
        (Flag::Exact, Op::Udiv, [a, b]) => a.unsigned.is_multiple_of(&b.unsigned),
        (Flag::Exact, Op::Sdiv, [a, b]) => a.signed.is_multiple_of(&b.signed),
        (Flag::Exact, Op::Lshr, [a, b]) => a.unsigned.is_multiple_of(&power(b.count())),
        (Flag::Exact, Op::Ashr, [a, b]) => a.signed.is_multiple_of(&power(b.count())),
        (Flag::Disjoint, Op::Or, [a, b]) => exact(op, operands) == &a.unsigned + &b.unsigned,
        (Flag::Nneg, Op::Zext, [a]) => !a.is_negative(),
        (Flag::SameSign, _, [a, b]) => a.is_negative() == b.is_negative(),
        (Flag::ZeroPoison, Op::Ctlz | Op::Cttz, [a]) => !a.is(0),
        (Flag::MinPoison, Op::Abs, [_]) => fits_signed(exact(op, operands)),
        _ => panic!("the reference lacks `{op} {flag}`"),
    }
}

fn clamp(exact: BigInt, range: RangeInclusive<BigInt>) -> BigInt {
    let (low, high) = range.into_inner();
    exact.clamp(low, high)
}

fn signum(integer: BigInt) -> BigInt {
    BigInt::from_biguint(integer.sign(), 1u8.into())
}

fn modulo(count: &BigInt, bits: u32) -> u32 {
    u32::try_from(count % bits).expect("a remainder is below its divisor")
}

/// The number that `count` binary digits form, from digit `offset` up.
fn field(integer: &BigInt, offset: u32, count: u32) -> BigInt {
    integer / power(offset) % power(count)
}

/// The number whose digits, each of `digit_bits` bits, are those of `a` in reverse order.
fn reversed(a: &Number, digit_bits: u32) -> BigInt {
    let radix = 2u32.pow(digit_bits);
    let (_, mut digits) = a.unsigned.to_radix_le(radix);
    digits.resize((a.bits / digit_bits) as usize, 0);
    BigInt::from_radix_be(Sign::Plus, &digits, radix).expect("the digits are in this radix")
}

/// The product of two polynomials whose coefficients, modulo 2, are the binary digits.
fn polynomial_product(a: &Number, b: &Number) -> BigInt {
    let degrees = (0u32..).zip(b.digits()).filter_map(|(degree, digit)| digit.then_some(degree));
    degrees.fold(BigInt::ZERO, |sum, degree| sum ^ (&a.unsigned << degree))
}
