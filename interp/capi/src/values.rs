//! Operands and outcomes as C sees them.

use limbwise_interp::{Outcome, Value, Width};

use crate::pointers::array;
use crate::status::{Failure, LimbwiseStatus};

/// The number of words in the widest value.
pub const LIMBWISE_MAX_WORDS: usize = 16;

/// The bits of an operand. Missing high words are zero, so a negative number needs all its words.
/// A set bit above the operand's width is an error.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct LimbwiseOperand {
    /// The least significant word comes first.
    pub words: *const u64,
    /// At least 1.
    pub word_count: usize,
}

/// What an outcome is. No kind is 0, so zeroed memory is never taken for a value.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimbwiseKind {
    /// The one right answer.
    Value = 1,
    /// A flag or an edge rule was broken; any answer is right.
    Poison = 2,
    /// It depends on `undef` or on a frozen poison, so there is no single right answer.
    Unspecified = 3,
    /// Undefined behaviour, or a trap. Every outcome of the evaluation has this kind.
    Ub = 4,
}

/// One result of an evaluation.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LimbwiseOutcome {
    /// Check this before `words`.
    pub kind: LimbwiseKind,
    /// The result's width in bits.
    pub width: u32,
    /// The number of words that `width` needs if this is a value, and otherwise 0.
    pub word_count: usize,
    /// The least significant word comes first. Every bit outside the value is zero.
    pub words: [u64; LIMBWISE_MAX_WORDS],
}

impl LimbwiseOperand {
    /// # Safety
    /// `words` is null or points to `word_count` words.
    pub(crate) unsafe fn read(&self, width: Width, index: usize) -> Result<Value, Failure> {
        let name = format!("operands[{index}].words");
        let words = unsafe { array(self.words, self.word_count, &name) }?;
        if words.is_empty() {
            return Err(Failure(LimbwiseStatus::InvalidArgument, format!("`{name}` is empty")));
        }
        let value = Value::from_words(width, words);
        let kept = value.words().iter().chain(std::iter::repeat(&0));
        if words.iter().zip(kept).any(|(given, kept)| given != kept) {
            let message = format!("`{name}` does not fit in {width}");
            return Err(Failure(LimbwiseStatus::OutOfRange, message));
        }
        Ok(value)
    }
}

impl LimbwiseOutcome {
    pub(crate) fn new(outcome: &Outcome, width: Width) -> Self {
        let (kind, used) = match outcome {
            Outcome::Value(value) => (LimbwiseKind::Value, value.words()),
            Outcome::Poison => (LimbwiseKind::Poison, &[][..]),
            Outcome::Unspecified => (LimbwiseKind::Unspecified, &[][..]),
            Outcome::Ub => (LimbwiseKind::Ub, &[][..]),
        };
        let mut words = [0; LIMBWISE_MAX_WORDS];
        words[..used.len()].copy_from_slice(used);
        Self { kind, width: width.bits(), word_count: used.len(), words }
    }
}
