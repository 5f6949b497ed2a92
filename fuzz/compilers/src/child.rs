//! Runs a tool to its end, under a deadline.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use limbwise_fuzz::SubjectError;
use wait_timeout::ChildExt;

/// How often a wait looks at the stop flag.
pub(crate) const GLANCE: Duration = Duration::from_millis(50);
/// How long a child gets to leave by itself, and a pipe to close.
pub(crate) const GRACE: Duration = Duration::from_secs(1);
/// Far above any answer. It keeps a command that never stops writing from filling memory or disk.
pub(crate) const MOST_BYTES: u64 = 256 << 20;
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

    pub(crate) fn check_stop(&self) -> Result<(), SubjectError> {
        if self.stop.load(Ordering::Relaxed) { Err(SubjectError::Interrupted) } else { Ok(()) }
    }
}

/// What a tool left behind.
pub(crate) struct Ended {
    /// `None` if it was killed at the deadline.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Runs `command` on `input`. Files stand in for pipes, so nothing blocks on a full one, or on a
/// grandchild that holds one open.
pub(crate) fn run(
    command: &mut Command,
    input: &[u8],
    patience: &Patience,
) -> Result<Ended, SubjectError> {
    let ended = run_with_files(command, input, patience).map_err(|error| {
        SubjectError::Unusable(format!("cannot run {}: {error}", command.get_program().display()))
    });
    // A tool that was killed on request did not hang.
    patience.check_stop()?;
    ended
}

/// The command as it would be typed in a shell.
pub(crate) fn spelled(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(AsRef::as_ref)).expect("only a nul is ever refused")
}

/// In a group of its own, a child misses the terminal's Ctrl-C, and [`kill`] reaches its children.
pub(crate) fn spawn(command: &mut Command) -> io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command.spawn()
}

/// Ends a child of [`spawn`] and, on Unix, whatever it started.
pub(crate) fn kill(mut child: Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait_timeout(GRACE);
}

fn run_with_files(command: &mut Command, input: &[u8], patience: &Patience) -> io::Result<Ended> {
    let (mut stdin, stdout, stderr) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut child =
        spawn(command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?))?;
    let status = wait(&mut child, [&stdout, &stderr], patience);
    if !matches!(status, Ok(Some(_))) {
        kill(child);
    }
    let status = status?;
    let stderr = String::from_utf8_lossy(&contents(stderr)?).into_owned();
    Ok(Ended { status, stdout: contents(stdout)?, stderr })
}

fn wait(
    child: &mut Child,
    outputs: [&File; 2],
    patience: &Patience,
) -> io::Result<Option<ExitStatus>> {
    let (started, mut status) = (Instant::now(), None);
    while status.is_none()
        && started.elapsed() < patience.allowance()
        && patience.check_stop().is_ok()
    {
        status = child.wait_timeout(GLANCE)?;
        for output in outputs {
            if output.metadata()?.len() > MOST_BYTES {
                return Err(io::Error::other(format!("it wrote over {} MiB", MOST_BYTES >> 20)));
            }
        }
    }
    Ok(status)
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
