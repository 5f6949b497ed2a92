//! One module for each subcommand: its arguments, and what it prints.

pub mod devices;
pub mod emit;
pub mod eval;
pub mod fuzz;
pub mod reduce;
pub mod run;
pub mod sweep;
pub mod test;
