//! Lets operands such as `-0x80` and `-1_000` stand on a command line without `--`.
//!
//! clap knows only plain decimal negatives. Its other setting takes every later option for an
//! operand too, so each negative operand is given a leading space that hides its `-`.

use std::ffi::OsString;

/// Hides the sign of negative operands from clap, in the subcommands that take operands.
pub fn shield(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if arguments.get(1).is_some_and(|subcommand| subcommand == "eval" || subcommand == "run") {
        for argument in &mut arguments {
            if matches!(argument.as_encoded_bytes(), [b'-', b'0'..=b'9', ..]) {
                *argument = format!(" {}", argument.display()).into();
            }
        }
    }
    arguments
}

/// The operand as it was typed.
pub fn unshield(argument: &str) -> &str {
    argument.trim_start()
}
