//! The types that a polyfill's functions take and give.

use std::fmt;
use std::str::FromStr;

use limbwise_interp::{Value, Width};

use crate::Error;
use crate::axes::Limb;

/// An integer type with a sign, such as `u128` or `i96`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IntType {
    pub(crate) width: Width,
    pub(crate) signed: bool,
}

impl IntType {
    /// The number of bits.
    pub fn width(self) -> Width {
        self.width
    }

    /// Whether it is `iN`.
    pub fn is_signed(self) -> bool {
        self.signed
    }

    /// The name of its struct, such as `U128`. Languages have their own `u64` and `u128`.
    pub fn struct_name(self) -> String {
        self.to_string().to_uppercase()
    }

    /// The limbs of `ZERO`, `ONE`, `MIN` or `MAX`.
    pub(super) fn constant(self, name: &str, limb: Limb) -> Vec<u64> {
        let ones = Value::all_ones(self.width);
        let min = if self.signed { Value::signed_min(self.width) } else { Value::zero(self.width) };
        let limb_at = |index| match name {
            "ZERO" => 0,
            "ONE" => u64::from(index == 0),
            "MIN" => limb.of(min.words(), index),
            _ => limb.of(ones.words(), index) ^ limb.of(min.words(), index),
        };
        (0..self.width.bits().div_ceil(limb.bits())).map(limb_at).collect()
    }
}

impl FromStr for IntType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parsed = text.split_at_checked(1).and_then(|(sign, bits)| {
            let signed = ["u", "i"].iter().position(|it| it.eq_ignore_ascii_case(sign))? == 1;
            Some(Self { width: Width::new(bits.parse().ok()?).ok()?, signed })
        });
        parsed.ok_or_else(|| Error::UnknownType(text.to_owned()))
    }
}

impl fmt::Display for IntType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.signed { 'i' } else { 'u' }, self.width.bits())
    }
}

/// The type of a parameter, or of a field of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValueType {
    /// One of the polyfill's structs.
    Wide(IntType),
    /// The language's own.
    U32,
    /// The language's own.
    I32,
    /// The language's own.
    Bool,
}

impl ValueType {
    /// Its type in the function's [definition](super::Function::definition).
    pub fn width(self) -> Width {
        match self {
            Self::Wide(wide) => wide.width,
            Self::U32 | Self::I32 => Width::new(32).expect("32 is a width"),
            Self::Bool => Width::BOOL,
        }
    }
}
