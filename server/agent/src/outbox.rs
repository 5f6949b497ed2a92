//! Takes reports from the spool to the server, and backs off while that fails.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use limbwise_protocol::{Assignment, WorkRequest};
use tracing::{error, info, warn};

use crate::client::RequestError;
use crate::spool::Subfolder;
use crate::{Client, Spool};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// A report on which the server fails this often no longer holds up those behind it.
const MAX_SERVER_ERRORS: u32 = 3;

/// The state of an agent's uploads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delivery {
    /// The reports that the server acknowledged.
    pub sent: u64,
    /// The reports that are still in the spool.
    pub waiting: u64,
    /// What will never be sent, and is kept in the spool's `set-aside` folder.
    pub set_aside: u64,
    /// Why the latest request failed, if it did.
    pub trouble: Option<String>,
}

pub(crate) struct Outbox {
    client: Client,
    pub spool: Spool,
    pub delivery: Delivery,
    /// No request is made before this.
    pub retry_at: Instant,
    failures_in_a_row: u32,
    server_errors: HashMap<PathBuf, u32>,
}

impl Outbox {
    pub fn new(client: Client, spool: Spool) -> Self {
        let (delivery, failures_in_a_row, server_errors) = Default::default();
        Self { client, spool, delivery, retry_at: Instant::now(), failures_in_a_row, server_errors }
    }

    /// Sends the oldest reports first, while that works and `proceed` holds.
    pub fn deliver(&mut self, proceed: impl Fn() -> bool) -> io::Result<()> {
        let paths = self.spool.list(Subfolder::Reports)?;
        self.delivery.waiting = paths.len() as u64;
        for path in paths {
            if Instant::now() < self.retry_at || !proceed() {
                break;
            }
            self.deliver_one(&path)?;
        }
        Ok(())
    }

    /// The server's work for a driver, unless it cannot be asked now.
    pub fn assignment(&mut self, request: &WorkRequest) -> Option<Assignment> {
        if Instant::now() < self.retry_at {
            return None;
        }
        let answer = self.client.assignment(request);
        answer.map_err(|failure| self.back_off(failure)).inspect(|_| self.recover()).ok()
    }

    pub fn set_aside(&mut self, path: &Path, reason: &str) -> io::Result<()> {
        let kept = self.spool.set_aside(path, reason)?;
        error!("{} is set aside and will not be sent: {reason}", kept.display());
        self.delivery.set_aside += 1;
        Ok(())
    }

    fn deliver_one(&mut self, path: &Path) -> io::Result<()> {
        match self.spool.read(path).map(|report| self.client.send(&report)) {
            Ok(Ok(())) => {
                fs_err::remove_file(path)?;
                self.delivery.sent += 1;
                self.recover();
            }
            Err(reason) | Ok(Err(RequestError { status: Some(413 | 422), reason, .. })) => {
                self.set_aside(path, &reason)?;
            }
            Ok(Err(failure)) => {
                let server_errors = self.server_errors.entry(path.to_owned()).or_default();
                *server_errors += u32::from(failure.status == Some(500));
                if failure.status == Some(500) && *server_errors > MAX_SERVER_ERRORS {
                    warn!("{} stays in the spool: {}", path.display(), failure.reason);
                    self.delivery.trouble = Some(failure.reason);
                } else {
                    self.back_off(failure);
                }
                return Ok(());
            }
        }
        self.server_errors.remove(path);
        self.delivery.waiting -= 1;
        Ok(())
    }

    fn recover(&mut self) {
        if self.failures_in_a_row > 0 {
            info!("the server is answering again");
        }
        (self.failures_in_a_row, self.delivery.trouble) = (0, None);
    }

    fn back_off(&mut self, RequestError { status, reason, retry_after }: RequestError) {
        let wait = wait(self.failures_in_a_row, retry_after);
        let plan = format!("reports stay in the spool, and the next try is in {wait:.1?} or later");
        match status {
            Some(401 | 403) => error!("{reason}; {plan}"),
            _ => warn!("{reason}; {plan}"),
        }
        self.retry_at = Instant::now() + wait;
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        self.delivery.trouble = Some(reason);
    }
}

/// The jitter keeps a farm from coming back all at once.
fn wait(earlier_failures: u32, retry_after: Option<Duration>) -> Duration {
    let doubled = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(earlier_failures));
    let jittered = doubled.min(LONGEST_WAIT).mul_f64(0.5 + fastrand::f64() / 2.0);
    retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER) + jittered
}

#[test]
fn waits_grow_to_a_limit_vary_and_are_never_less_than_the_server_asks() {
    assert!(wait(0, None) <= FIRST_WAIT && wait(4, None) >= 8 * FIRST_WAIT);
    assert!((LONGEST_WAIT / 2..=LONGEST_WAIT).contains(&wait(u32::MAX, None)));
    assert_ne!(wait(9, None), wait(9, None));
    assert!(wait(0, Some(Duration::from_secs(90))) > Duration::from_secs(90));
    assert!(wait(0, Some(Duration::MAX)) <= LONGEST_RETRY_AFTER + FIRST_WAIT);
}
