//! Programs and cases as LLVM's textual IR. `docs/cases.md` describes the format.

mod attributes;
mod body;
mod call;
mod case;
#[doc(hidden)]
mod cursor;
mod diagnostic;
mod directive;
mod flatten;
mod intrinsic;
#[doc(hidden)]
mod lexer;
mod limits;
mod literal;
mod module;
mod names;
mod printer;
mod read;
mod scope;
#[doc(hidden)]
mod tables;
mod types;

pub use case::{Case, Run};
pub use diagnostic::ParseError;
pub use flatten::Written;

/// The parser's parts, for `limbwise-formats` and the command. Any release may change them.
#[doc(hidden)]
pub mod parts {
    pub use super::body::function;
    pub use super::cursor::Cursor;
    pub use super::diagnostic::{Fault, Parsed};
    pub use super::flatten::{Module, Options, Written};
    pub use super::intrinsic::{argument_flag, find_op};
    pub use super::lexer::{Kind, Lexed, Name, Token, lex};
    pub use super::limits::{check_fields, check_literal, check_ops, check_run_values};
    pub use super::literal::in_code as literal;
    pub use super::module::{outline, skip_definition};
    pub use super::names::global;
    pub use super::read::{apply_directives, clean, find_program, read_exact};
    pub use super::tables::Tables;
}
