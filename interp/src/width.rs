use std::{fmt, str::FromStr};

use crate::Error;

/// The size of an integer type, from 1 to 1024 bits. It parses from and prints as `iN`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Width(u16);

impl Width {
    /// `i1`, the type of conditions and carries.
    pub const BOOL: Self = Self(1);
    /// `i1024`, the widest type.
    pub const MAX: Self = Self(1024);

    /// The width of this many bits.
    pub fn new(bits: u32) -> Result<Self, Error> {
        if (1..=Self::MAX.bits()).contains(&bits) {
            Ok(Self(bits as u16))
        } else {
            Err(Error::UnsupportedWidth(bits.to_string()))
        }
    }

    /// The number of bits.
    pub const fn bits(self) -> u32 {
        self.0 as u32
    }

    /// The number of 64-bit words that hold a value.
    pub const fn words(self) -> usize {
        self.bits().div_ceil(u64::BITS) as usize
    }

    /// Every width, narrowest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        (1..=Self::MAX.0).map(Self)
    }

    /// The widths where emulation tends to break: tiny ones, and limb multiples with their
    /// neighbours. Narrowest first.
    pub fn boundaries() -> impl Iterator<Item = Self> + Clone {
        let around_limbs = [32, 64, 96, 128, 256, 512, 1024].map(|bits| [bits - 1, bits, bits + 1]);
        let tiny = [1, 2, 7, 8, 13, 16].into_iter();
        tiny.chain(around_limbs.into_iter().flatten()).filter_map(|bits| Self::new(bits).ok())
    }
}

impl FromStr for Width {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text
            .strip_prefix('i')
            .filter(|digits| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()))
            .ok_or_else(|| Error::NotAType(text.to_owned()))?;
        Self::new(digits.parse().map_err(|_| Error::UnsupportedWidth(digits.to_owned()))?)
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("i{}", self.0))
    }
}

impl fmt::Debug for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widths_out_of_range_are_refused_by_name() {
        for text in ["i0", "i1025", "i65537", "i99999999999999999999"] {
            let message = text.parse::<Width>().unwrap_err().to_string();
            assert!(message.starts_with(&format!("{text} is not supported")), "{message}");
        }
    }

    #[test]
    fn only_i_and_digits_is_a_type() {
        assert_eq!("i1024".parse(), Ok(Width::MAX));
        for text in ["", "i", "u8", "i+8", "i8 ", "128"] {
            assert_eq!(text.parse::<Width>(), Err(Error::NotAType(text.to_owned())));
        }
    }
}
