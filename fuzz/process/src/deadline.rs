//! Waits that end at a deadline or on a stop flag.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How often a wait looks at the stop flag.
pub const TICK: Duration = Duration::from_millis(25);

/// Why a wait has no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The stop flag is set.
    #[error("interrupted")]
    Stopped,
    /// No time is left.
    #[error("timed out")]
    TimedOut,
    /// The child could not be started or watched, or it wrote too much.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The time left for one or more waits. It is counted in ticks and not read from the clock, so that
/// it stands still while this process is suspended or starved.
pub struct Deadline<'a> {
    left: Duration,
    stop: &'a AtomicBool,
}

impl<'a> Deadline<'a> {
    /// Allows this much waiting, and none once `stop` is set.
    pub fn new(left: Duration, stop: &'a AtomicBool) -> Self {
        Self { left, stop }
    }

    /// Repeats `attempt`, which must block for a [`TICK`] before it gives `None`.
    pub fn poll<T>(
        &mut self,
        mut attempt: impl FnMut() -> io::Result<Option<T>>,
    ) -> Result<T, Error> {
        loop {
            let result = attempt();
            // This comes first, since the signal that set the flag may have killed the child too.
            if self.stop.load(Ordering::Relaxed) {
                return Err(Error::Stopped);
            }
            if let Some(value) = result? {
                return Ok(value);
            }
            self.left = self.left.checked_sub(TICK).ok_or(Error::TimedOut)?;
        }
    }
}
