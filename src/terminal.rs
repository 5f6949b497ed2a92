//! Printing. Results go to standard output, and logs to standard error.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use limbwise_fuzz::Identity;
use serde::Serialize;

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Prints lines of results.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    write(format!("{}\n", printable(text.as_ref())).as_bytes())
}

/// Prints one JSON value on one line.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    write(format!("{}\n", serde_json::to_string(value)?).as_bytes())
}

/// Writes to standard output. A reader that has left, such as `head`, changes no exit status.
pub fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            if !IS_CLOSED.swap(true, Ordering::Relaxed) {
                log("note: standard output was closed, so the rest is not printed");
            }
            Ok(())
        }
        result => result.context("cannot write to standard output"),
    }
}

/// Whether a write has found that the reader of standard output has left.
pub fn is_closed() -> bool {
    IS_CLOSED.load(Ordering::Relaxed)
}

/// Prints lines of progress or diagnostics.
pub fn log(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", printable(text.as_ref()));
}

/// Drops the characters by which a driver's or a file's text could command the terminal.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c), "")
}

/// Foreign text that must stay on one line.
pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// A subject as a person knows it, such as `vulkan: llvmpipe, Mesa 22.3.6`.
pub fn label(identity: &Identity) -> String {
    let driver = identity.details.get("driver_version").unwrap_or(&identity.driver);
    let names = [identity.adapter.as_str(), driver].into_iter();
    let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    // Tells identical cards apart.
    let index = identity.details.get("index").filter(|index| *index != "0");
    let index = index.map(|index| format!(":#{index}")).unwrap_or_default();
    one_line(&format!("{}{index}: {}", identity.backend, names.join(", ")))
}

/// A count with its noun, such as `1 program` or `3,686,400 results`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

/// Text moved right, to stand under a heading.
pub fn indent(text: &str) -> String {
    text.lines()
        .map(|line| format!("    {line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn a_device_cannot_command_the_terminal() {
    let identity = Identity::new("gl", "a\x1b]0;title\x07\r\nb", "c\u{9b}2J\u{202e}");
    assert_eq!(label(&identity), "gl: a]0;title b, c2J");
}
