//! The C and C++ API of Limbwise's interpreter. The header is `include/limbwise.h`, and
//! `examples/oracle.c` shows its use. Rust callers want `limbwise-interp` instead.

#![allow(unsafe_code, reason = "C passes raw pointers")]

mod pointers;
mod program;
mod status;
mod values;

pub use program::{
    LimbwiseProgram, limbwise_eval_op, limbwise_program_eval, limbwise_program_free,
    limbwise_program_of_op, limbwise_program_parameter_widths, limbwise_program_parse,
    limbwise_program_result_widths,
};
pub use status::{LimbwiseStatus, limbwise_last_error};
pub use values::{LIMBWISE_MAX_WORDS, LimbwiseKind, LimbwiseOperand, LimbwiseOutcome};
