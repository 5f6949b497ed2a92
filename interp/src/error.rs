use crate::{Dialect, Flag, Op, Width};

/// A misuse of the API: a bad width, literal, op or type. Poison and undefined behaviour are
/// [`Outcome`](crate::Outcome)s, never errors.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The width, given in digits, is 0 or above 1024.
    #[error("i{0} is not supported: widths go from i1 to i1024")]
    UnsupportedWidth(String),
    /// The text is not of the form `iN`.
    #[error("`{0}` is not an integer type such as i128")]
    NotAType(String),
    /// The text is not an integer.
    #[error("`{0}` is not a decimal or 0x hexadecimal integer")]
    NotAnInteger(String),
    /// The integer fits the width neither as a signed nor as an unsigned number.
    #[error("{0} does not fit in {1}")]
    OutOfRange(String, Width),
    /// No op has this name.
    #[error("unknown op `{0}`")]
    UnknownOp(String),
    /// The op does not take the flag.
    #[error("`{0}` does not take the flag `{1}`")]
    UnsupportedFlag(Op, Flag),
    /// No dialect has this name.
    #[error("unknown dialect `{0}`; the dialects are llvm, spirv, smtlib, wgsl and wasm")]
    UnknownDialect(String),
    /// The program uses this, which only LLVM has.
    #[error("the dialect `{0}` has no {1}")]
    NotInDialect(Dialect, String),
    /// Operands, arguments or results have the wrong count or type; the text says how.
    #[error("{0}")]
    Type(String),
}
