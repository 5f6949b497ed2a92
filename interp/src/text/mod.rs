//! Programs and cases as LLVM's textual IR. `docs/cases.md` describes the format.

mod attributes;
mod body;
mod call;
mod case;
#[doc(hidden)]
mod cursor;
mod diagnostic;
mod directive;
#[doc(hidden)]
mod lexer;
mod limits;
mod literal;
#[doc(hidden)]
mod module;
mod names;
mod printer;
mod scope;
mod types;

pub use case::{Case, Run};
pub use diagnostic::ParseError;

/// The parser's parts, for `limbwise-formats` and the command. Any release may change them.
#[doc(hidden)]
pub mod parts {
    pub use super::argument_flag;
    pub use super::body::function;
    pub use super::call::find_op;
    pub use super::case::{apply_directives, clean, find_program};
    pub use super::cursor::Cursor;
    pub use super::diagnostic::{Fault, Parsed};
    pub use super::lexer::{Kind, Lexed, Name, Token, lex};
    pub use super::limits::{check_fields, check_literal, check_ops, check_run_values};
    pub use super::literal::in_code as literal;
    pub use super::module::{Tables, outline, skip_definition};
    pub use super::names::global;
}

use crate::{Flag, Op, Syntax};

/// The flag that a call of `op` spells as a last, constant `i1` argument.
pub fn argument_flag(op: Op) -> Option<Flag> {
    op.flags().iter().find(|flag| matches!(flag, Flag::MinPoison | Flag::ZeroPoison))
}

/// What comes before the op's name in a call, if the op is written as a call.
fn namespace(syntax: Syntax) -> Option<&'static str> {
    match syntax {
        Syntax::Keyword => None,
        Syntax::Llvm => Some("llvm."),
        Syntax::Limbwise => Some("limbwise."),
    }
}

/// Splits a function's name into its namespace and the rest, if it is an intrinsic's.
fn split_intrinsic(name: &str) -> Option<(Syntax, &str)> {
    [Syntax::Llvm, Syntax::Limbwise]
        .into_iter()
        .find_map(|syntax| Some((syntax, name.strip_prefix(namespace(syntax)?)?)))
}
