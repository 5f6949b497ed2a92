//! The end of what a worker printed, for the report of its crash or hang.

use std::io::Read;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const KEPT_BYTES: usize = 2048;

/// How long a dead worker's pipe gets to close. A process that it started may hold it open.
const CLOSING_TIME: Duration = Duration::from_secs(2);

pub(crate) struct LastWords {
    kept: Arc<Mutex<Vec<u8>>>,
    closed: Receiver<()>,
}

impl LastWords {
    /// Also gives the loop that reads the pipe, which needs a thread of its own.
    pub fn of(mut pipe: impl Read + Send) -> (Self, impl FnOnce() + Send) {
        let (close, closed) = mpsc::channel();
        let words = Self { kept: Arc::default(), closed };
        let kept = Arc::clone(&words.kept);
        let listen = move || {
            let mut chunk = [0; KEPT_BYTES];
            while let Ok(count @ 1..) = pipe.read(&mut chunk) {
                let mut kept = kept.lock().expect("no holder panics");
                kept.extend(&chunk[..count]);
                let excess = kept.len().saturating_sub(KEPT_BYTES);
                kept.drain(..excess);
            }
            drop(close);
        };
        (words, listen)
    }

    /// Drops what was printed so far: warnings from start-up would mislead in a later report.
    pub fn forget(&self) {
        self.kept.lock().expect("no holder panics").clear();
    }

    /// The words of a worker that has ended, as lines to append to a message.
    pub fn quote(&self) -> String {
        let _ = self.closed.recv_timeout(CLOSING_TIME);
        let kept = self.kept.lock().expect("no holder panics");
        match String::from_utf8_lossy(&kept).trim() {
            "" => String::new(),
            text => format!("\nits last output was:\n{text}"),
        }
    }
}
