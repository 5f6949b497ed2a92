//! One run of a tool on one module, and what its exit status means.

use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitStatus};

use limbwise_fuzz::{Answer, Kind, SubjectError};
use limbwise_process::Output;

use crate::Patience;
use crate::child;

/// The names under which a finding keeps the module and the standard input.
pub(super) const MODULE: &str = "llvm/module.ll";
pub(super) const INPUT: &str = "llvm/input.bin";
/// How many lines of the tool's standard error a message holds.
const QUOTED_LINES: usize = 8;

pub(super) struct Invocation<'a> {
    pub path: &'a Path,
    pub arguments: &'a [String],
    pub module: String,
    pub input: Vec<u8>,
}

impl Invocation<'_> {
    /// Runs the tool. Its messages call the module [`MODULE`], so that they are the same each time.
    pub fn end(&self, patience: &Patience) -> Result<Output, SubjectError> {
        let file = tempfile::Builder::new().prefix("limbwise-").suffix(".ll").tempfile();
        let file = file.and_then(|mut file| file.write_all(self.module.as_bytes()).map(|()| file));
        let file = file
            .map_err(|error| SubjectError::Unusable(format!("cannot write a module: {error}")))?
            .into_temp_path();
        let command = || {
            let mut command = self.command(&file);
            // Naming the frames of a crash takes seconds.
            command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
            command
        };
        let output = child::run(command, &self.input, patience)?;
        Ok(Output { stderr: output.stderr.replace(&*file.to_string_lossy(), MODULE), ..output })
    }

    /// The standard output, or else the failure.
    pub fn run(&self, patience: &Patience) -> Result<Result<Vec<u8>, Answer>, SubjectError> {
        let Output { status, stdout, stderr } = self.end(patience)?;
        Ok(match status {
            Some(status) if status.success() => Ok(stdout),
            Some(status) => Err(failure(status, &stderr)),
            None => {
                let seconds = patience.allowance().as_secs_f32();
                Err(Answer::Failed(Kind::Hang, format!("no answer within {seconds:.1} s")))
            }
        })
    }

    /// The command that does the same in a finding's folder.
    pub fn spelled(&self) -> String {
        let command = child::shell_line(&self.command(Path::new(MODULE)));
        if self.input.is_empty() { command } else { format!("{command} < {INPUT}") }
    }

    fn command(&self, module: &Path) -> Command {
        let mut command = Command::new(self.path);
        command.args(self.arguments).arg(module);
        command
    }
}

/// Whether a refusal comes from LLVM's parser or its check of the input, which name the file.
pub(super) fn blames_module(message: &str) -> bool {
    message.contains(&format!("{MODULE}:"))
}

/// The first line of the message tells one failure from another, so it is the cause if there is one.
fn failure(status: ExitStatus, stderr: &str) -> Answer {
    // The JIT looks for helpers such as `__divti3` in its own process, and some builds lack them.
    if let Some(start) = stderr.find("Symbols not found: ") {
        let symbols = stderr[start..].lines().next().unwrap_or_default();
        return Answer::Skipped(format!("the tool lacks a run-time library. {symbols}"));
    }
    const FATAL: [&str; 3] = ["LLVM ERROR", "Assertion", "UNREACHABLE"];
    let is_fatal = |line: &&str| FATAL.iter().any(|sign| line.contains(sign));
    let printed = stderr.lines().take_while(|line| !line.starts_with("Stack dump without"));
    let printed: Vec<_> = printed.filter(|line| !line.trim().is_empty()).collect();
    let fatal = printed.iter().copied().find(is_fatal);
    // LLVM's tools report an error of the input with status 1.
    let kind =
        if fatal.is_none() && status.code() == Some(1) { Kind::Rejected } else { Kind::Crash };
    let cause = fatal.or(printed.iter().copied().find(|line| line.contains("error: ")));
    let ending = format!("ended with {status}");
    let rest =
        printed.iter().copied().filter(|line| Some(*line) != cause && !line.starts_with("PLEASE"));
    let lines = cause.into_iter().chain([ending.as_str()]).chain(rest.take(QUOTED_LINES));
    Answer::Failed(kind, lines.collect::<Vec<_>>().join("\n"))
}
