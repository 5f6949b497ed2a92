//! How much a reader accepts. `docs/limits.md` lists the limits.

use crate::Builder;

/// LLVM's limit on the bytes in a local name.
pub(super) const MAX_NAME_LENGTH: usize = 1024;
const MAX_OPS: usize = 1_000_000;
const MAX_STEPS: usize = 40_000_000;
const MAX_FIELDS: usize = 4096;
const MAX_LITERAL_LENGTH: usize = 1024;
const MAX_RUN_VALUES: usize = 10_000_000;

/// Refuses a function that has grown too long.
pub fn check_ops(builder: &Builder) -> Result<(), String> {
    check(builder.ops(), MAX_OPS, "a function has at most 1,000,000 ops")
}

/// Refuses a function that takes too much work to flatten, even if its ops fold away.
pub(super) fn check_steps(steps: usize) -> Result<(), String> {
    check(steps, MAX_STEPS, "flattening a function takes at most 40,000,000 steps")
}

/// Refuses too large a struct. LLVM spells its type for each field that is set, so its text is
/// quadratic.
pub fn check_fields(fields: usize) -> Result<(), String> {
    check(fields, MAX_FIELDS, "a function has at most 4,096 results, and a struct as many fields")
}

/// Refuses a number that is too long.
pub fn check_literal(text: &str) -> Result<(), String> {
    check(text.len(), MAX_LITERAL_LENGTH, "a type or a literal has at most 1024 characters")
}

/// Refuses a file with this many values in its `; run:` lines.
pub fn check_run_values(values: usize) -> Result<(), String> {
    let limit = "the `; run:` lines of a file have at most 10,000,000 arguments and results";
    check(values, MAX_RUN_VALUES, limit)
}

fn check(amount: usize, most: usize, limit: &str) -> Result<(), String> {
    if amount > most { Err(limit.to_owned()) } else { Ok(()) }
}
