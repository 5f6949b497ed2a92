//! The farm loop.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use limbwise_fuzz::{Campaign, Generator, Known, Source};
use tracing::{info, warn};

use crate::device::{name, open_unchanged};
use crate::{Agent, Delivery, Device, Error};

/// A new driver's rounds start this short and double, so that the server gets a report soon.
const FIRST_ROUND: Duration = Duration::from_secs(2);
/// A round lasts at least this many times as long as replaying its known bugs, which may be hangs.
const REPLAYS_PER_ROUND: u32 = 4;
/// How often a full spool, or an empty list of devices, is looked at.
const PAUSE: Duration = Duration::from_secs(1);
/// How long the last uploads may take.
const FINAL_UPLOAD_TIME: Duration = Duration::from_secs(5);

/// How an agent fuzzes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rounds {
    /// What makes the programs.
    pub generator: Generator,
    /// How many jobs run at once.
    pub threads: NonZeroUsize,
    /// How long one device is fuzzed before its results are uploaded and the next has its turn.
    pub length: Duration,
    /// Whether devices come and go, so that having none is no trouble.
    pub awaits_devices: bool,
}

/// Every op and width, on one thread, for a minute at a time.
impl Default for Rounds {
    fn default() -> Self {
        let length = Duration::from_secs(60);
        Self {
            generator: Generator::default(),
            threads: NonZeroUsize::MIN,
            length,
            awaits_devices: false,
        }
    }
}

/// The timing of one device's rounds.
struct Schedule {
    /// The length of its next round.
    length: Duration,
    /// When its last one ended.
    since: Instant,
}

impl Agent {
    /// Gives each device a round in turn, until it is [stopped](Self::stop). A round is the
    /// server's retests, a campaign, a health check and an upload.
    pub fn run(&mut self, rounds: &Rounds) -> Result<Delivery, Error> {
        let mut schedules = HashMap::new();
        self.relist();
        while !self.is_stopped() {
            let (started, mut any_worked) = (Instant::now(), false);
            for device in self.devices.clone().into_iter().filter(|device| !device.is_absent()) {
                self.wait_for_room()?;
                self.retest(device.as_ref())?;
                if self.is_stopped() {
                    break;
                }
                let first = Schedule { length: FIRST_ROUND.min(rounds.length), since: started };
                let schedule = schedules.entry(name(&device.identity())).or_insert(first);
                any_worked |= self.fuzz(device, rounds, schedule)?;
            }
            self.deliver()?;
            if rounds.awaits_devices && self.devices.iter().all(|device| device.is_absent()) {
                self.sleep_until(Instant::now() + PAUSE);
                self.relist();
            } else if !any_worked && !self.is_stopped() {
                warn!("no adapter compared anything; the next look is in {:?}", rounds.length);
                self.sleep_until(started + rounds.length);
                self.relist();
            }
        }
        self.flush(FINAL_UPLOAD_TIME)
    }

    /// Says whether the device did anything.
    fn fuzz(
        &mut self,
        device: Arc<dyn Device>,
        rounds: &Rounds,
        Schedule { length, since }: &mut Schedule,
    ) -> Result<bool, Error> {
        let (identity, seed) = (device.identity(), self.seeds.take(&self.outbox.spool)?);
        info!(seed, "fuzzing {} for {length:?}", name(&identity));
        let (known, mut replay): (Known, _) = (self.seen(&identity).collect(), Duration::ZERO);
        let replays = !known.is_empty();
        let mut summary = Campaign::new(Source::Generated(rounds.generator.clone()))
            .known(known)
            .subject(identity, move || open_unchanged(device.as_ref()))
            .seed(seed)
            .threads(rounds.threads)
            .time(*length)
            .stop(Arc::clone(&self.stop))
            .run(|progress| {
                if replays && progress.totals.programs == 0 {
                    replay = progress.elapsed;
                }
            })?;
        *length = length.saturating_mul(2).min(rounds.length).max(replay * REPLAYS_PER_ROUND);
        // With the others' turns counted in, the rates of a machine's drivers add up to its own.
        (summary.elapsed, *since) = (since.elapsed(), Instant::now());
        self.publish_campaign(&summary)?;
        let worked = summary.totals.results + summary.totals.failures > 0;
        Ok(worked && summary.subjects.iter().all(|subject| subject.unusable.is_none()))
    }

    fn wait_for_room(&mut self) -> Result<(), Error> {
        self.deliver()?;
        if self.is_stopped() || !self.outbox.spool.is_full()? {
            return Ok(());
        }
        let folder = self.outbox.spool.folder().display();
        warn!("pausing: {folder} is full, until its reports are sent or `set-aside` is emptied");
        while self.outbox.spool.is_full()? && !self.is_stopped() {
            self.sleep_until(self.outbox.retry_at.max(Instant::now() + PAUSE));
            self.deliver()?;
        }
        if !self.is_stopped() {
            info!("the spool has room again");
        }
        Ok(())
    }
}
