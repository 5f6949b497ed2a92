//! Types, each of which is a flat list of scalars, and their literals.

use std::fmt;

use limbwise_interp::{Value, Width};

use super::{Result, malformed, unsupported};

/// The most scalars in one type. Nested composites would otherwise grow exponentially.
const MOST_SCALARS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    Bool,
    Int(Width),
}

impl Scalar {
    pub fn width(self) -> Width {
        match self {
            Self::Bool => Width::BOOL,
            Self::Int(width) => width,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int(width) => width.fmt(f),
        }
    }
}

pub(super) struct Type {
    pub scalars: Vec<Scalar>,
    pub form: Form,
}

pub(super) enum Form {
    Void,
    Scalar {
        signed: bool,
    },
    /// A vector, an array or a struct, with the type of each member and the position of its first
    /// scalar.
    Composite(Vec<(u32, usize)>),
    /// A pointer to this type.
    Pointer(u32),
}

impl Type {
    pub fn scalar(scalar: Scalar, signed: bool) -> Self {
        Self { scalars: vec![scalar], form: Form::Scalar { signed } }
    }

    pub fn composite<'a>(members: impl Iterator<Item = Result<(u32, &'a Self)>>) -> Result<Self> {
        let (mut scalars, mut starts) = (Vec::new(), Vec::new());
        for member in members {
            let (id, member) = member?;
            starts.push((id, scalars.len()));
            scalars.extend(&member.scalars);
            if member.scalars.is_empty() {
                return unsupported("a composite with a member that holds no integer");
            } else if scalars.len() > MOST_SCALARS {
                return unsupported(format!("a composite of more than {MOST_SCALARS} integers"));
            }
        }
        Ok(Self { scalars, form: Form::Composite(starts) })
    }

    /// The value of an `OpConstant` of this type.
    pub fn literal(&self, words: &[u32]) -> Result<Value> {
        let (&Form::Scalar { signed }, &[Scalar::Int(width)]) = (&self.form, &self.scalars[..])
        else {
            return malformed("OpConstant has a type that is no number");
        };
        let (given, wanted) = (words.len(), width.bits().div_ceil(u32::BITS) as usize);
        if given != wanted {
            return malformed(format!("an {width} literal has {given} words, not {wanted}"));
        }
        let join = |pair: &[u32]| pair.iter().rfold(0, |high, low| high << 32 | u64::from(*low));
        let value = Value::from_words(width, &words.chunks(2).map(join).collect::<Vec<_>>());
        let spare = !(u32::MAX >> (width.bits().wrapping_neg() % u32::BITS));
        let (found, sign) = (words[wanted - 1] & spare, signed && value.is_negative());
        // The specification demands copies of the sign only in a literal of one word.
        if (sign && found == spare) || (found == 0 && (!sign || wanted > 1)) {
            Ok(value)
        } else {
            malformed(format!("an {width} literal has wrong bits above its width"))
        }
    }
}

/// The operands of an `OpConstant`: as few words as hold the type, the low one first.
pub(super) fn literal_words(value: Value) -> Vec<u32> {
    let halves = value.words().iter().flat_map(|word| [*word as u32, (word >> 32) as u32]);
    halves.take(value.width().bits().div_ceil(u32::BITS) as usize).collect()
}
