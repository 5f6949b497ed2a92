//! Rations the resets of a GPU. Windows stops the machine after a few in a minute, and a browser
//! takes WebGPU away from the page.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::dispatch::Fault;
use crate::lock;

/// Nothing runs for this long after a reset, so no minute has more than two.
pub(crate) const PAUSE: Duration = Duration::from_secs(31);

/// One for all of this machine's GPUs: a card is reached through several back ends, and Windows
/// counts the resets of all cards together.
pub(crate) static MACHINE: LazyLock<Arc<Resets>> = LazyLock::new(Arc::default);

/// Shared by all that runs on one GPU.
#[derive(Debug)]
pub(crate) struct Resets {
    pub has_watchdog: bool,
    pause: Duration,
    latest: Mutex<Option<Instant>>,
    running: RwLock<()>,
}

impl Default for Resets {
    fn default() -> Self {
        Self::with_pause(PAUSE)
    }
}

impl Resets {
    pub fn with_pause(pause: Duration) -> Self {
        Self { has_watchdog: true, pause, latest: Mutex::default(), running: RwLock::default() }
    }

    /// For a software driver whose one process runs all jobs, so that a crash still ends them all.
    #[cfg(feature = "browser")]
    pub fn without_watchdog() -> Self {
        Self { has_watchdog: false, ..Self::with_pause(Duration::from_secs(1)) }
    }

    pub fn latest(&self) -> Option<Instant> {
        *lock(&self.latest)
    }

    pub fn record(&self) {
        *lock(&self.latest) = Some(Instant::now());
    }

    /// Does `work` once the pause is over, and if `alone`, while nothing else runs.
    pub fn run<T>(
        &self,
        alone: bool,
        stop: &AtomicBool,
        work: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let _running = (alone.then(|| self.running.write()), (!alone).then(|| self.running.read()));
        self.wait(stop)?;
        work()
    }

    pub fn wait(&self, stop: &AtomicBool) -> Result<(), Fault> {
        while self.latest().is_some_and(|reset| reset.elapsed() < self.pause) {
            if stop.load(Ordering::Relaxed) {
                return Err(Fault::Interrupted);
            }
            thread::sleep(Duration::from_millis(25));
        }
        Ok(())
    }
}
