//! Keeps a device working, and decides whether a failure is the shader's or the adapter's.

use std::time::Duration;

use limbwise_fuzz::SubjectError;

use crate::dispatch::{Dispatch, Fault, Link};
use crate::known_good;

/// For starting a worker, opening a device and the known-good shader.
pub(crate) const START_DEADLINE: Duration = Duration::from_secs(60);

const SHORTEST_DEADLINE: Duration = Duration::from_secs(20);
const LONGEST_DEADLINE: Duration = Duration::from_secs(600);

/// Drivers leak, so a device is replaced after this many shaders.
const DISPATCHES_PER_DEVICE: u32 = 500;

type Open = Box<dyn FnMut() -> Result<Box<dyn Link>, Fault> + Send>;

pub(crate) struct Supervisor {
    open: Open,
    link: Option<Box<dyn Link>>,
    dispatches: u32,
    /// How long the known-good shader last took: the measure of the adapter's speed.
    known_good_time: Duration,
    fixed_deadline: Option<Duration>,
}

impl Supervisor {
    pub fn new(open: Open, fixed_deadline: Option<Duration>) -> Self {
        Self { open, link: None, dispatches: 0, known_good_time: Duration::ZERO, fixed_deadline }
    }

    /// Replaces the device by one that has just run the known-good shader.
    pub fn restart(&mut self) -> Result<(), Fault> {
        self.link = None;
        let mut link = (self.open)().map_err(|fault| unusable("it cannot be opened", fault))?;
        self.known_good_time = known_good::check(link.as_mut(), START_DEADLINE)
            .map_err(|fault| unusable("it fails on a known-good shader", fault))?;
        (self.link, self.dispatches) = (Some(link), 0);
        Ok(())
    }

    /// Runs a shader of `size` statements. A fault is blamed on the shader only if the adapter works
    /// afterwards; otherwise it is [`Fault::Unusable`].
    pub fn run(&mut self, dispatch: &Dispatch, size: usize) -> Result<Vec<u8>, Fault> {
        if self.link.is_none() || self.dispatches >= DISPATCHES_PER_DEVICE {
            self.restart()?;
        }
        let deadline = self.deadline(size);
        match self.attempt(dispatch, deadline) {
            // The restart found the machine much slower than the deadline assumed.
            Err(Fault::Hang(_)) if self.deadline(size) > deadline * 2 => {
                self.attempt(dispatch, self.deadline(size))
            }
            output => output,
        }
    }

    fn attempt(&mut self, dispatch: &Dispatch, deadline: Duration) -> Result<Vec<u8>, Fault> {
        let mut link = self.link.take().expect("a restart leaves a device or fails");
        self.dispatches += 1;
        let mut output = link.run(dispatch, deadline);
        // A device that has silently stopped working refuses every shader, or runs none.
        let suspect = match &output {
            Ok(bytes) => *bytes == dispatch.prefill,
            Err(fault) => matches!(fault, Fault::Rejected(_)),
        };
        if suspect && let Err(fault) = known_good::check(link.as_mut(), START_DEADLINE) {
            output = Err(match fault {
                Fault::Interrupted | Fault::Exhausted(_) => fault,
                _ => Fault::Crash(format!("the device stopped working: {fault}")),
            });
        }
        match output {
            Ok(_) | Err(Fault::Rejected(_)) => self.link = Some(link),
            Err(Fault::Crash(_) | Fault::Hang(_) | Fault::Exhausted(_)) => {
                drop(link);
                self.restart()?;
            }
            Err(Fault::Unusable(_) | Fault::Interrupted) => {}
        }
        output
    }

    /// Compile time grows faster than size, and a false hang costs more than a long wait.
    fn deadline(&self, size: usize) -> Duration {
        let factor = 100.0 + (size as f64 / 20.0).powf(1.5);
        let scaled =
            (self.known_good_time.as_secs_f64() * factor).min(LONGEST_DEADLINE.as_secs_f64());
        self.fixed_deadline.unwrap_or(SHORTEST_DEADLINE + Duration::from_secs_f64(scaled))
    }
}

fn unusable(what: &str, fault: Fault) -> Fault {
    match fault {
        Fault::Interrupted => fault,
        _ => Fault::Unusable(format!("{what}: {fault}")),
    }
}

impl From<Fault> for SubjectError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Interrupted => Self::Interrupted,
            _ => Self::Unusable(fault.to_string()),
        }
    }
}

#[cfg(test)]
mod tests;
