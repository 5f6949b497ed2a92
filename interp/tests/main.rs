//! Tests of the interpreter, in one binary, since each binary takes time to link.

mod dialects;
mod eval_builder;
mod eval_poison;
mod functions;
mod text_errors;
mod text_parse;
mod text_print;
