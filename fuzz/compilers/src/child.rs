//! Runs a subject's commands under its deadline and stop flag.

use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use limbwise_fuzz::SubjectError;
use limbwise_process::{Deadline, Error, Output};

/// How often a command that is killed from outside is run before that counts as its crash.
pub(crate) const TRIES: usize = 3;
const DEFAULT_DEADLINE: Duration = Duration::from_secs(20);

/// How long a subject waits for its command.
#[derive(Clone, Debug, Default)]
pub struct Patience {
    pub(crate) deadline: Option<Duration>,
    stop: Arc<AtomicBool>,
}

impl Patience {
    /// Calls it a hang when one program takes longer than this. The default is 20 seconds.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Stops waiting, with [`SubjectError::Interrupted`], once this is set.
    pub fn stop_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    pub(crate) fn allowance(&self) -> Duration {
        self.deadline.unwrap_or(DEFAULT_DEADLINE)
    }

    pub(crate) fn start(&self) -> Deadline<'_> {
        Deadline::new(self.allowance(), &self.stop)
    }
}

/// Runs a command on `input`, to its end or the deadline, and again if it is killed from outside.
pub(crate) fn run(
    command: impl Fn() -> Command,
    input: &[u8],
    patience: &Patience,
) -> Result<Output, SubjectError> {
    let program = command().get_program().to_owned();
    let run = || limbwise_process::run(command(), input, patience.start());
    let is_over =
        |it: &Result<Output, _>| !it.as_ref().is_ok_and(|it| it.status.is_some_and(is_killed));
    (1..TRIES).map(|_| run()).find(is_over).unwrap_or_else(run).map_err(|error| match error {
        Error::Stopped => SubjectError::Interrupted,
        _ => SubjectError::Unusable(format!("cannot run {}: {error}", program.display())),
    })
}

/// The command as it would be typed in a shell.
pub(crate) fn shell_line(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(AsRef::as_ref)).expect("only a nul is ever refused")
}

/// Windows has no signals, and a command's status 1 is its own.
pub(crate) fn is_killed(status: ExitStatus) -> bool {
    cfg!(unix) && limbwise_process::was_killed(status)
}
