//! How an op is spelled as a call.

use crate::{Flag, Op, Syntax, Width};

/// The flag that a call of `op` spells as a last, constant `i1` argument.
pub fn argument_flag(op: Op) -> Option<Flag> {
    op.flags().iter().find(|flag| matches!(flag, Flag::MinPoison | Flag::ZeroPoison))
}

/// What comes before the op's name in a call, if the op is written as a call.
pub(super) fn namespace(syntax: Syntax) -> Option<&'static str> {
    match syntax {
        Syntax::Keyword => None,
        Syntax::Llvm => Some("llvm."),
        Syntax::Limbwise => Some("limbwise."),
    }
}

/// Splits a function's name into its namespace and the rest, if it is an intrinsic's.
pub(super) fn split_intrinsic(name: &str) -> Option<(Syntax, &str)> {
    [Syntax::Llvm, Syntax::Limbwise]
        .into_iter()
        .find_map(|syntax| Some((syntax, name.strip_prefix(namespace(syntax)?)?)))
}

/// The name of `op` at these types, with the suffixes that LLVM gives it.
pub(super) fn intrinsic_name(op: Op, own: Width, target: Option<Width>) -> Option<String> {
    let namespace = namespace(op.syntax())?;
    Some(match target {
        Some(target) => format!("{namespace}{op}.{target}.{own}"),
        None => format!("{namespace}{op}.{own}"),
    })
}

/// The op that a function's name stands for, and whether the name has a type suffix.
pub fn find_op(name: &str) -> Option<(Op, bool)> {
    let (syntax, full) = split_intrinsic(name)?;
    let mut bare = full;
    while let Some((stem, digits)) = bare.rsplit_once(".i")
        && digits.parse::<u32>().is_ok()
    {
        bare = stem;
    }
    let op = bare.parse().ok().filter(|op: &Op| op.syntax() == syntax)?;
    Some((op, bare != full))
}
