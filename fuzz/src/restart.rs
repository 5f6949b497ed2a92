//! Starts a target again, to change what a process cannot change for itself.

use std::process::Command;
use std::{env, io};

/// Runs this program with more flags before its own, and more variables. Returns only on an error.
pub(crate) fn with(flags: &[&str], variables: &[(&str, &str)]) -> io::Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command.args(flags).args(env::args_os().skip(1)).envs(variables.iter().copied());
    Err(hand_over(&mut command))
}

#[cfg(unix)]
fn hand_over(command: &mut Command) -> io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

#[cfg(not(unix))]
fn hand_over(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// Makes `-entropic=0` libFuzzer's default. Its other schedule searches a list for every feature of
/// every run, and with a generator's tens of thousands that takes longer than the run itself.
pub fn use_plain_schedule() {
    if !env::args_os().any(|flag| flag.as_encoded_bytes().starts_with(b"-entropic=")) {
        with(&["-entropic=0"], &[]).expect("the target can start itself again");
    }
}
