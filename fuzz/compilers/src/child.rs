//! Runs a subject's commands under its deadline and stop flag.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use limbwise_fuzz::SubjectError;
use limbwise_process::{Deadline, Error, Output};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(20);

/// How long a subject waits for its command.
#[derive(Clone, Debug, Default)]
pub struct Patience {
    deadline: Option<Duration>,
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

/// Runs `command` on `input`, to its end or the deadline.
pub(crate) fn run(
    command: Command,
    input: &[u8],
    patience: &Patience,
) -> Result<Output, SubjectError> {
    let program = command.get_program().to_owned();
    limbwise_process::run(command, input, patience.start()).map_err(|error| match error {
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
