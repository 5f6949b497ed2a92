//! Keeps a device working, and decides whether a failure is the shader's.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use limbwise_fuzz::SubjectError;
use limbwise_lower::Shader;

use crate::dispatch::{Dispatch, Fault, Link, Output};
use crate::resets::Resets;
use crate::{known_good, loop_limit};

/// For starting a worker, opening a device and the known-good shader.
pub(crate) const START_DEADLINE: Duration = Duration::from_secs(60);
/// How often something is tried that is disturbed from outside each time.
pub(crate) const TRIES: usize = 6;

const SHORTEST_DEADLINE: Duration = Duration::from_secs(20);
const LONGEST_DEADLINE: Duration = Duration::from_secs(600);

/// What one dispatch should take: a twentieth of the shortest watchdog, which is Windows's.
const DISPATCH_TIME: Duration = Duration::from_millis(100);
/// A workgroup that is estimated to take longer is not run.
const LONGEST_WORKGROUP: Duration = Duration::from_millis(500);
/// Later rows may be slower than those that were timed.
const MOST_GROWTH: u32 = 32;

/// Drivers leak, so a device is replaced after this many shaders.
const SHADERS_PER_DEVICE: u32 = 500;

type Open = Box<dyn FnMut() -> Result<Box<dyn Link>, Fault> + Send>;

/// What is known of a shader's cost.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    /// Its statements, which compiling takes time for.
    pub size: usize,
    /// The most statements that one invocation executes. Only Limbwise's own shaders have a bound.
    pub steps: Option<u64>,
}

impl Cost {
    pub fn of_foreign(shader: &Shader) -> Self {
        let size = match shader {
            Shader::Spirv(module) => module.len() / 5,
            Shader::Wgsl(text) => text.matches(';').count(),
            _ => 0,
        };
        Self { size, steps: None }
    }
}

pub(crate) struct Supervisor {
    open: Open,
    link: Option<Box<dyn Link>>,
    /// `None` for a software driver in a worker, whose failures reach no other.
    resets: Option<Arc<Resets>>,
    /// The last reset before the device was opened.
    opened_after: Option<Instant>,
    stop: Arc<AtomicBool>,
    shaders: u32,
    /// How long the known-good shader last took, which is mostly compiling.
    known_good_time: Duration,
    /// The seconds that a workgroup takes for one statement, where there is a watchdog.
    step_time: f64,
    fixed_deadline: Option<Duration>,
    /// Whether the device never came back after the last shader.
    pub was_wedged: bool,
}

impl Supervisor {
    pub fn new(
        open: Open,
        resets: Option<Arc<Resets>>,
        stop: Arc<AtomicBool>,
        fixed_deadline: Option<Duration>,
    ) -> Self {
        let (link, opened_after, shaders, known_good_time, step_time, was_wedged) =
            Default::default();
        Self {
            open,
            link,
            resets,
            opened_after,
            stop,
            shaders,
            known_good_time,
            step_time,
            fixed_deadline,
            was_wedged,
        }
    }

    /// Replaces the device by one that has just run the known-good shader.
    pub fn restart(&mut self) -> Result<(), Fault> {
        self.in_turn(false, |supervisor| supervisor.reopen())
    }

    /// Runs a shader. A fault is laid on it only if nothing outside explains that fault, and the
    /// adapter works afterwards; if it does not, that is [`Fault::Unusable`].
    pub fn run(&mut self, dispatch: &Dispatch, cost: Cost) -> Result<Vec<u8>, Fault> {
        self.was_wedged = false;
        let (mut doubted, mut disturbances, mut losses) = (None, 0, 0);
        loop {
            let alone = doubted.is_some();
            let output = self.in_turn(alone, |it| it.run_in_parts(dispatch, cost, alone));
            let doubt = match output {
                Ok(bytes) if !dispatch.has_unwritten_row(&bytes) => return Ok(bytes),
                Err(Fault::Disturbed(why)) if disturbances + 1 == TRIES => {
                    return Err(Fault::Exhausted(format!("{why}, each of {TRIES} times")));
                }
                Err(Fault::Disturbed(_)) => {
                    disturbances += 1;
                    continue;
                }
                Err(fault @ (Fault::Crash(_) | Fault::Exhausted(_))) => {
                    return self.recover(&fault).and(Err(fault));
                }
                Err(
                    fault @ (Fault::Rejected(_)
                    | Fault::Unusable(_)
                    | Fault::Interrupted
                    | Fault::Absent),
                ) => {
                    return Err(fault);
                }
                // A watchdog, another program's reset, sleep and swapping look the same as a bug.
                doubt @ (Ok(_) | Err(Fault::Lost(_) | Fault::Hang(_))) => doubt,
            };
            let unwritten = Fault::Crash("the shader ended without writing its output".into());
            self.recover(doubt.as_ref().err().unwrap_or(&unwritten))?;
            losses += usize::from(matches!(doubt, Err(Fault::Lost(_))));
            match (doubted.replace(doubt.clone()), doubt) {
                (None, _) => {}
                (_, Err(Fault::Lost(_))) if losses < self.most_losses() => {}
                (Some(Ok(_)), Ok(bytes)) => return self.judge_unwritten(dispatch, cost, bytes),
                (Some(Err(Fault::Lost(_))), Err(lost @ Fault::Lost(_))) => {
                    return Err(self.judge_reset(lost, cost));
                }
                (Some(Err(Fault::Hang(_))), hang @ Err(Fault::Hang(_))) => return hang,
                _ => {
                    return Err(Fault::Exhausted("the device failed in two different ways".into()));
                }
            }
        }
    }

    /// For a reset that came again while one workgroup ran alone.
    fn judge_reset(&self, lost: Fault, cost: Cost) -> Fault {
        let again = "the GPU was reset each time that one workgroup ran alone";
        match self.workgroup_time(cost) {
            _ if !self.has_watchdog() || lost.to_string().contains("was compiled") => {
                Fault::Crash(lost.to_string())
            }
            Some(time) if time > DISPATCH_TIME => too_slow(),
            Some(time) => {
                Fault::Hang(format!("{again}\nits work takes at most {time:.1?}\n{lost}"))
            }
            None => Fault::Hang(format!("{again}\nthe shader may only be slow\n{lost}")),
        }
    }

    /// For a row that stayed unwritten twice. Someone else's shader may simply not write it.
    fn judge_unwritten(
        &mut self,
        dispatch: &Dispatch,
        cost: Cost,
        bytes: Vec<u8>,
    ) -> Result<Vec<u8>, Fault> {
        if cost.steps.is_none() {
            return Ok(bytes);
        }
        // The right result may equal the pattern, but then not its inverse too.
        let prefill = dispatch.prefill.iter().map(|byte| !byte).collect();
        let inverse = Dispatch { prefill, ..dispatch.clone() };
        match self.in_turn(true, |it| it.run_in_parts(&inverse, cost, true)) {
            Ok(again) if !inverse.has_unwritten_row(&again) => Ok(again),
            Ok(_) => Err(Fault::Crash("the shader ended without writing its output".into())),
            Err(fault) if fault.is_final() => Err(fault),
            Err(fault) => Err(Fault::Exhausted(fault.to_string())),
        }
    }

    /// Restarts after a shader's fault.
    fn recover(&mut self, fault: &Fault) -> Result<(), Fault> {
        self.restart().map_err(|failure| match failure {
            Fault::Unusable(why) if !matches!(fault, Fault::Exhausted(_)) => {
                self.was_wedged = true;
                Fault::Unusable(format!("{why}\nthat followed a shader's failure: {fault}"))
            }
            _ => failure,
        })
    }

    fn in_turn<T>(
        &mut self,
        alone: bool,
        work: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let Some(resets) = self.resets.clone() else { return work(self) };
        resets.run(alone, &Arc::clone(&self.stop), || work(self))
    }

    fn reopen(&mut self) -> Result<(), Fault> {
        let (mut disturbances, mut losses) = (1, 0);
        loop {
            self.link = None;
            self.resets.iter().try_for_each(|resets| resets.wait(&self.stop))?;
            self.opened_after = self.latest_reset();
            let opened = (self.open)().map_err(|fault| ("it cannot be opened", fault));
            let checked = opened.and_then(|link| {
                self.measure(link).map_err(|fault| ("it fails on a known-good shader", fault))
            });
            match checked {
                Ok(()) => return Ok(()),
                Err((_, fault @ (Fault::Interrupted | Fault::Absent))) => return Err(fault),
                Err((_, Fault::Disturbed(_))) if disturbances < TRIES => disturbances += 1,
                Err((_, Fault::Disturbed(why))) => return Err(Fault::Exhausted(why)),
                // Another worker's shader may have reset the GPU meanwhile.
                Err((_, Fault::Lost(_)))
                    if self.resets.is_some() && losses < self.most_losses() =>
                {
                    losses += 1;
                    self.record_reset();
                }
                Err((what, fault)) => return Err(Fault::Unusable(format!("{what}: {fault}"))),
            }
        }
    }

    /// Takes the device if it works, and times it.
    fn measure(&mut self, mut link: Box<dyn Link>) -> Result<(), Fault> {
        self.known_good_time = known_good::check(link.as_mut(), START_DEADLINE)?;
        if self.has_watchdog() {
            self.step_time = loop_limit::step_time(link.as_mut(), START_DEADLINE)?;
        }
        (self.link, self.shaders) = (Some(link), 0);
        Ok(())
    }

    /// Spreads the workgroups over dispatches that each stay far below any watchdog.
    fn run_in_parts(
        &mut self,
        dispatch: &Dispatch,
        cost: Cost,
        singly: bool,
    ) -> Result<Vec<u8>, Fault> {
        let was_reset = self.opened_after != self.latest_reset();
        if self.link.is_none() || was_reset || self.shaders >= SHADERS_PER_DEVICE {
            self.reopen()?;
        }
        self.shaders += 1;
        if !self.has_watchdog() {
            return Ok(self.attempt(dispatch, cost)?.bytes);
        }
        let mut count = match self.workgroup_time(cost) {
            Some(time) if time > LONGEST_WORKGROUP => return Err(too_slow()),
            Some(time) if !singly => workgroups_in_time(time),
            _ => 1,
        };
        let (mut bytes, mut done) = (Vec::new(), 0);
        while done < dispatch.workgroups {
            count = count.min(dispatch.workgroups - done);
            let output = self.attempt(&dispatch.part(done..done + count), cost)?;
            bytes.extend(output.bytes);
            done += count;
            if !singly {
                count = workgroups_in_time(output.time / count).min(count * MOST_GROWTH);
            }
        }
        Ok(bytes)
    }

    /// Keeps the device only if it still works.
    fn attempt(&mut self, dispatch: &Dispatch, cost: Cost) -> Result<Output, Fault> {
        let mut link = self.link.take().expect("there is a device until an attempt fails");
        let output = match link.run(dispatch, self.deadline(cost.size)) {
            // Metal's watchdog ends a command buffer without any error.
            Ok(Output { bytes, time })
                if self.has_watchdog()
                    && time > LONGEST_WORKGROUP
                    && dispatch.has_unwritten_row(&bytes) =>
            {
                Err(Fault::Lost("the shader was stopped before it wrote its output".into()))
            }
            // A device that has silently stopped working refuses every shader.
            refusal @ Err(Fault::Rejected(_)) => known_good::check(link.as_mut(), START_DEADLINE)
                .map_or_else(
                    |fault| match fault {
                        Fault::Rejected(_) | Fault::Unusable(_) => {
                            Err(Fault::Crash(format!("the device stopped working: {fault}")))
                        }
                        _ => Err(fault),
                    },
                    |_| refusal,
                ),
            output => output,
        };
        match output {
            Ok(_) | Err(Fault::Rejected(_)) => self.link = Some(link),
            // Killing a worker whose shader still runs resets the GPU too.
            Err(Fault::Lost(_) | Fault::Hang(_)) => self.record_reset(),
            Err(_) => {}
        }
        output
    }

    fn workgroup_time(&self, cost: Cost) -> Option<Duration> {
        Some(Duration::from_secs_f64(self.step_time * cost.steps? as f64))
    }

    /// A browser cannot say whether its GPU process crashed or was killed, so it gets more tries if they are cheap.
    fn most_losses(&self) -> usize {
        if self.resets.is_some() && !self.has_watchdog() { TRIES } else { 2 }
    }

    fn has_watchdog(&self) -> bool {
        self.resets.as_ref().is_some_and(|resets| resets.has_watchdog)
    }

    fn latest_reset(&self) -> Option<Instant> {
        self.resets.as_ref()?.latest()
    }

    fn record_reset(&self) {
        self.resets.iter().for_each(|resets| resets.record());
    }

    /// Compile time grows faster than size, and a false hang costs more than a long wait.
    fn deadline(&self, size: usize) -> Duration {
        let factor = 100.0 + (size as f64 / 20.0).powf(1.5);
        let scaled =
            (self.known_good_time.as_secs_f64() * factor).min(LONGEST_DEADLINE.as_secs_f64());
        self.fixed_deadline.unwrap_or(SHORTEST_DEADLINE + Duration::from_secs_f64(scaled))
    }
}

fn workgroups_in_time(each: Duration) -> u32 {
    (DISPATCH_TIME.div_duration_f64(each) as u32).clamp(1, u16::MAX.into())
}

fn too_slow() -> Fault {
    Fault::Exhausted("one workgroup may take too long for the GPU's watchdog".into())
}

impl From<Fault> for SubjectError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Interrupted => Self::Interrupted,
            Fault::Absent => Self::Absent,
            _ => Self::Unusable(fault.to_string()),
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod stand_in;
#[cfg(test)]
mod tests;
