use limbwise_fuzz::VariantError;

use crate::kernel::LOOP_BUDGET;

/// Why a lowering cannot be chosen, made or simulated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a list of `axis=value`.
    #[error(transparent)]
    Syntax(#[from] VariantError),
    /// An axis or a value is unknown, or two values exclude each other; the text says which.
    #[error("{0}")]
    Axis(String),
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
}
