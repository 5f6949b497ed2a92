//! Command lines that can be pasted into a shell.

use std::env;

/// The words as one line, each quoted where it needs it.
pub fn join<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::Quoter::new().allow_nul(true).join(words).expect("only a NUL can be refused")
}

/// This process's command line, with `options` added after the subcommand.
pub fn this_command(options: &[&str]) -> String {
    let given: Vec<_> = env::args_os().skip(1).map(|word| word.display().to_string()).collect();
    let mut given = given.iter().map(String::as_str);
    let start = ["limbwise"].into_iter().chain(given.next());
    join(start.chain(options.iter().copied()).chain(given))
}
