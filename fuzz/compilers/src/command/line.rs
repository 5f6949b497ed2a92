//! A user's command, and the message for its exit status.

use std::fmt;
use std::process::{Command, ExitStatus};
use std::str::FromStr;

use limbwise_fuzz::{Attachment, Identity};

use crate::child::{is_killed, shell_line};

/// How much of a command's standard error is quoted.
pub(super) const QUOTED_BYTES: usize = 4096;
pub(super) const KILLED: &str = "was killed from outside";

/// A program and its arguments. Text is split as a POSIX shell would, but nothing is expanded.
/// On Windows, a backslash is part of a path and no escape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine(Vec<String>);

/// Why text is not a [`CommandLine`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CommandLineError {
    /// It has no words.
    #[error("the command is empty")]
    Empty,
    /// It cannot be split.
    #[error("the command has an unclosed quote, or ends in a backslash")]
    Unclosed,
}

impl CommandLine {
    /// It gets no token, since reports quote what it prints.
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).env_remove("LIMBWISE_TOKEN");
        command
    }

    pub(super) fn identity(&self, backend: &str) -> Identity {
        let mut identity = Identity::new(backend, &self.to_string(), "");
        identity.details.insert("on".into(), format!("{backend}:{self}"));
        identity
    }

    /// The files with which to ask again without Limbwise.
    pub(super) fn attachments(&self, request: String) -> Vec<Attachment> {
        let files =
            [("command.txt", format!("{self} < request.json\n")), ("request.json", request)];
        files.map(|(path, text)| Attachment::new(path, text)).into()
    }
}

impl FromStr for CommandLine {
    type Err = CommandLineError;

    fn from_str(text: &str) -> Result<Self, CommandLineError> {
        let text = if cfg!(windows) { keep_backslashes(text) } else { text.to_owned() };
        let words = shlex::split(&text).ok_or(CommandLineError::Unclosed)?;
        if words.is_empty() { Err(CommandLineError::Empty) } else { Ok(Self(words)) }
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&shell_line(&self.command()))
    }
}

pub(super) fn describe_exit(status: ExitStatus) -> String {
    let how = if is_killed(status) { KILLED } else { "ended" };
    format!("the command {how} ({status})")
}

/// Doubles each backslash that a POSIX shell would take for an escape.
fn keep_backslashes(text: &str) -> String {
    let (mut kept, mut quote) = (String::new(), None);
    for c in text.chars() {
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            ('\\', None | Some('"')) => kept.push(c),
            _ => {}
        }
        kept.push(c);
    }
    kept
}

#[test]
fn a_windows_path_keeps_its_backslashes() {
    let words = shlex::split(&keep_backslashes(r#"C:\x\y.exe "D:\it's\" 'E:\a b\'"#));
    assert_eq!(words.unwrap(), [r"C:\x\y.exe", r"D:\it's\", r"E:\a b\"]);
}
