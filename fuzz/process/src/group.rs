//! A child and whatever it starts: a process group on Unix, and a job on Windows.

use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use process_wrap::std::{self as wrap, ChildWrapper, CommandWrap};

/// How long a killed child gets to exit. One that is stuck in the kernel never does.
const REAP_TIME: Duration = Duration::from_secs(5);

pub(crate) struct Group(pub Box<dyn ChildWrapper>, Instant);

impl Group {
    /// In a group of its own, the child does not get the terminal's Ctrl-C and seem to crash.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(wrap::ProcessGroup::leader());
        #[cfg(windows)]
        {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            command.wrap(wrap::CreationFlags(CREATE_NEW_PROCESS_GROUP)).wrap(wrap::JobObject);
        }
        command.spawn().map(|child| Self(child, Instant::now()))
    }

    /// Waits for the child alone, since what it started may outlive it.
    pub fn wait(&mut self, timeout: Duration) -> io::Result<Option<ExitStatus>> {
        // A child that has run for long is asked less often.
        let (started, pause) =
            (Instant::now(), (self.1.elapsed() / 50).min(timeout).max(Duration::from_millis(1)));
        loop {
            match self.0.inner_mut().try_wait()? {
                None if started.elapsed() < timeout => thread::sleep(pause),
                status => return Ok(status),
            }
        }
    }

    /// A child that is already exiting keeps its own status.
    pub fn kill(mut self) -> Option<ExitStatus> {
        let _ = self.0.start_kill();
        // The child may have left its group.
        let _ = self.0.inner_mut().start_kill();
        self.wait(REAP_TIME).ok()?
    }
}

/// The name of the signal that ended a child, such as `SIGSEGV`. Windows has none.
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn signal(status: ExitStatus) -> Option<&'static str> {
    #[cfg(unix)]
    if let Some(number) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return nix::sys::signal::Signal::try_from(number).ok().map(|signal| signal.as_str());
    }
    None
}

/// Whether something outside ended a child. On Windows that is the status of Ctrl-C, or the one that
/// the task manager gives.
pub fn was_killed(status: ExitStatus) -> bool {
    const CONTROL_C_EXIT: i32 = 0xC000_013A_u32 as i32;
    matches!(signal(status), Some("SIGKILL" | "SIGTERM" | "SIGINT" | "SIGHUP"))
        || (cfg!(windows) && matches!(status.code(), Some(1 | CONTROL_C_EXIT)))
}
