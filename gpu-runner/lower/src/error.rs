use limbwise_fuzz::VariantError;

use crate::Language;
use crate::kernel::LOOP_BUDGET;

/// Why a lowering cannot be chosen, made, simulated or translated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a list of `axis=value`.
    #[error(transparent)]
    Syntax(#[from] VariantError),
    /// An axis or a value is unknown, or two values exclude each other; the text says which.
    #[error("{0}")]
    Axis(String),
    /// The text names no integer type.
    #[error("`{}` is no type: write uN or iN, with N from 1 to 1024", .0.escape_debug())]
    UnknownType(String),
    /// A polyfill has no function of this name; the second text lists those that it has.
    #[error("these types have no function `{}`; they have {}", .0.escape_debug(), .1)]
    UnknownFunction(String, String),
    /// Some drivers silently leave loops after 65,535 passes, so such a shader is never made.
    #[error(
        "the shader's loops could take more than {LOOP_BUDGET} passes; `shape=unrolled` takes fewer"
    )]
    LoopBudget,
    /// The shader would be too large for any driver to compile in reasonable time.
    #[error("the shader would have more than {0} statements")]
    TooLarge(usize),
    /// The lowered code did something that a shader language leaves undefined: a bug of ours.
    #[error("the lowered code has undefined behaviour: {0}")]
    Undefined(String),
    /// The language lacks something that the lowering needs; the text says what.
    #[error("{0} is written by naga, which gives it no {1}")]
    Inexpressible(Language, &'static str),
    /// naga's parser or validator refuses the WGSL, with this diagnostic.
    #[error("naga refuses the WGSL: {0}")]
    NagaRefused(String),
    /// naga finds the WGSL valid, and its back end then fails.
    #[error("naga finds the WGSL valid but cannot write it as {0}: {1}")]
    NagaCannotWrite(Language, String),
    /// naga panicked, with this message.
    #[error("naga panics: {0}")]
    NagaPanicked(String),
    /// naga's thread could not be started, or gave no answer in time.
    #[error("naga does not finish: {0}")]
    NagaUnfinished(String),
}
