use std::fmt;

use ruint::aliases::U1024;

use crate::{Error, Width};

/// A signless integer of a [`Width`]. It prints as `0x` hexadecimal.
///
/// The bits above the width are always zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value {
    width: Width,
    bits: U1024,
}

impl Value {
    /// The low `width` bits of little-endian `words`; missing words are zero.
    #[inline]
    pub fn from_words(width: Width, words: &[u64]) -> Self {
        let mut limbs = [0; U1024::LIMBS];
        let top_mask = u64::MAX >> (width.bits().wrapping_neg() % u64::BITS);
        // Most values are one word, which needs no call of `memcpy`.
        if width.words() == 1 {
            limbs[0] = words.first().map_or(0, |word| word & top_mask);
        } else {
            let kept = words.len().min(width.words());
            limbs[..kept].copy_from_slice(&words[..kept]);
            limbs[width.words() - 1] &= top_mask;
        }
        Self { width, bits: U1024::from_limbs(limbs) }
    }

    /// The low `width` bits of `value`.
    #[inline]
    pub fn from_u64(width: Width, value: u64) -> Self {
        Self::from_words(width, &[value])
    }

    /// Zero.
    pub fn zero(width: Width) -> Self {
        Self { width, bits: U1024::ZERO }
    }

    /// Every bit set: -1, or the largest unsigned number.
    pub fn all_ones(width: Width) -> Self {
        Self::from_words(width, U1024::MAX.as_limbs())
    }

    /// Only the top bit set: the most negative signed number.
    #[inline]
    pub fn signed_min(width: Width) -> Self {
        let mut bits = U1024::ZERO;
        bits.set_bit(width.bits() as usize - 1, true);
        Self { width, bits }
    }

    /// Reads a decimal or `0x` hexadecimal integer, with an optional `-` and any `_`.
    /// It must fit the width as a signed or as an unsigned number.
    pub fn parse(width: Width, text: &str) -> Result<Self, Error> {
        let unsigned = text.strip_prefix('-');
        let (negative, unsigned) = (unsigned.is_some(), unsigned.unwrap_or(text));
        let (radix, digits) = match unsigned.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (16, digits),
            _ => (10, unsigned),
        };
        let digits = digits.replace('_', "");
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return Err(Error::NotAnInteger(text.to_owned()));
        }
        let limit = if negative { Self::signed_min(width) } else { Self::all_ones(width) };
        let magnitude = U1024::from_str_radix(&digits, radix.into())
            .ok()
            .filter(|magnitude| *magnitude <= limit.bits)
            .ok_or_else(|| Error::OutOfRange(text.to_owned(), width))?;
        let bits = if negative { magnitude.wrapping_neg() } else { magnitude };
        Ok(Self::from_words(width, bits.as_limbs()))
    }

    /// The type.
    pub fn width(&self) -> Width {
        self.width
    }

    /// The bits as [`Width::words`] little-endian words.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.bits.as_limbs()[..self.width.words()]
    }

    /// The unsigned number, if it is below 2^64.
    pub fn to_u64(&self) -> Option<u64> {
        self.bits.try_into().ok()
    }

    /// Whether no bit is set.
    pub fn is_zero(&self) -> bool {
        self.bits.is_zero()
    }

    /// Whether the top bit is set.
    pub fn is_negative(&self) -> bool {
        self.bits.bit(self.width.bits() as usize - 1)
    }

    /// The unsigned number in decimal.
    pub fn to_unsigned_decimal(&self) -> String {
        self.bits.to_string()
    }

    /// The two's complement number in decimal.
    pub fn to_signed_decimal(&self) -> String {
        if self.is_negative() {
            let magnitude = Self::from_words(self.width, self.bits.wrapping_neg().as_limbs());
            format!("-{}", magnitude.bits)
        } else {
            self.to_unsigned_decimal()
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:#x}", self.bits))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {self}", self.width)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(bits: u32, text: &str) -> Result<String, Error> {
        Value::parse(Width::new(bits)?, text).map(|value| value.to_string())
    }

    #[test]
    fn integers_fit_as_signed_or_as_unsigned() {
        assert_eq!(parse(8, "255").unwrap(), "0xff");
        assert_eq!(parse(8, "-128").unwrap(), "0x80");
        assert_eq!(parse(8, "-0").unwrap(), "0x0");
        assert_eq!(parse(1, "-1").unwrap(), "0x1");
        assert_eq!(parse(96, "18446744073709551620").unwrap(), "0x10000000000000004");
        assert_eq!(parse(13, "-0x1_0").unwrap(), "0x1ff0");
        assert_eq!(parse(1024, "-1").unwrap(), format!("0x{}", "f".repeat(256)));
    }

    #[test]
    fn integers_are_never_narrowed() {
        let past_1024_bits = format!("0x1{}", "0".repeat(256));
        for (bits, text) in [(8, "256"), (8, "-129"), (1, "2"), (1024, &past_1024_bits)] {
            assert!(matches!(parse(bits, text), Err(Error::OutOfRange(..))), "{text}");
        }
    }

    #[test]
    fn other_text_is_not_an_integer() {
        for text in ["", "-", "0x", "_", "1.5", "ff", "--1", "0xg", "１", "1 "] {
            assert!(matches!(parse(32, text), Err(Error::NotAnInteger(_))), "{text}");
        }
    }

    #[test]
    fn decimals_round_trip_at_every_width() {
        for width in Width::all() {
            for value in [Value::signed_min(width), Value::all_ones(width), Value::zero(width)] {
                assert_eq!(Value::parse(width, &value.to_signed_decimal()), Ok(value));
                assert_eq!(Value::parse(width, &value.to_unsigned_decimal()), Ok(value));
            }
        }
    }
}
