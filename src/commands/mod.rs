//! One module for each subcommand: its arguments, and what it prints.

pub mod agent;
pub mod check;
pub mod completions;
#[cfg(feature = "server")]
pub mod db;
pub mod devices;
pub mod emit;
pub mod eval;
pub mod fuzz;
pub mod generate;
pub mod import;
pub mod oracle;
pub mod polyfill;
pub mod reduce;
pub mod run;
#[cfg(feature = "server")]
pub mod serve;
pub mod sweep;
pub mod test;
#[cfg(feature = "server")]
pub mod token;

use limbwise_interp::{Error, Value, Width};

/// A seed is spelled like any literal.
fn parse_seed(text: &str) -> Result<u64, Error> {
    Ok(Value::parse(Width::new(u64::BITS)?, text)?.words()[0])
}
