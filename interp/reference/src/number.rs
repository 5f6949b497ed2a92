//! Between values of a type and unbounded integers.

use std::ops::RangeInclusive;

use limbwise_interp::{Value, Width};
use num_bigint::BigInt;
use num_integer::Integer;

/// The two integers that a value stands for.
pub struct Number {
    pub bits: u32,
    pub unsigned: BigInt,
    pub signed: BigInt,
}

impl Number {
    /// Whether the signed reading is `integer`.
    pub fn is(&self, integer: i32) -> bool {
        self.signed == integer.into()
    }

    pub fn is_negative(&self) -> bool {
        self.signed < BigInt::ZERO
    }

    pub fn is_min(&self) -> bool {
        self.signed == *signed_range(self.bits).start()
    }

    /// The binary digits, least significant first.
    pub fn digits(&self) -> impl DoubleEndedIterator<Item = bool> {
        (0..self.bits).map(|position| self.unsigned.bit(position.into()))
    }

    /// The unsigned reading of a shift count, or of a field's offset or length, that is in range.
    pub fn count(&self) -> u32 {
        u32::try_from(&self.unsigned).expect("edge rules keep counts within the width")
    }
}

impl From<Value> for Number {
    fn from(value: Value) -> Self {
        let bits = value.width().bits();
        let bytes: Vec<_> = value.words().iter().flat_map(|word| word.to_le_bytes()).collect();
        let unsigned = BigInt::from_bytes_le(num_bigint::Sign::Plus, &bytes);
        Self { bits, signed: as_signed(&unsigned, bits), unsigned }
    }
}

/// 2 to the power of `exponent`.
pub fn power(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

pub fn unsigned_range(bits: u32) -> RangeInclusive<BigInt> {
    BigInt::ZERO..=power(bits) - 1
}

pub fn signed_range(bits: u32) -> RangeInclusive<BigInt> {
    -power(bits - 1)..=power(bits - 1) - 1
}

/// The two's complement reading of an unsigned number of this many bits.
pub fn as_signed(unsigned: &BigInt, bits: u32) -> BigInt {
    if unsigned * 2 < power(bits) { unsigned.clone() } else { unsigned - power(bits) }
}

/// The value that is congruent to `exact` modulo 2 to the power of the width.
pub fn wrap(exact: &BigInt, width: Width) -> Value {
    Value::from_words(width, &exact.mod_floor(&power(width.bits())).to_u64_digits().1)
}
