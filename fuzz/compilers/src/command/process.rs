//! A long-lived child that answers a line with a line.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use limbwise_fuzz::{Kind, SubjectError};
use wait_timeout::ChildExt;

use super::line::{QUOTED_BYTES, ending, quote};
use crate::child::{self, GLANCE, GRACE, MOST_BYTES, Patience};

/// Threads serve the pipes, so that a full one blocks neither side. Dropping it ends the child.
pub(super) struct Process {
    /// `None` once it has been killed.
    child: Option<Child>,
    /// `None` closes the child's input.
    requests: Option<Sender<String>>,
    lines: Receiver<Vec<u8>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_closed: Receiver<()>,
}

pub(super) enum Heard {
    Line(Vec<u8>),
    /// A crash or a hang. The child is gone.
    Nothing(Kind, String),
}

impl Process {
    pub fn start(mut command: Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = child::spawn(&mut command)?;
        let mut stdin = child.stdin.take().expect("piped");
        let stdout = child.stdout.take().expect("piped");
        let stderr_pipe = child.stderr.take().expect("piped");
        let (requests, unsent) = mpsc::channel::<String>();
        let (heard, lines) = mpsc::sync_channel(1);
        let (close, stderr_closed) = mpsc::channel();
        let (child, requests, stderr) = (Some(child), Some(requests), Arc::default());
        let process = Self { child, requests, lines, stderr, stderr_closed };
        let kept = Arc::clone(&process.stderr);
        thread::Builder::new()
            .spawn(move || unsent.iter().try_for_each(|line| stdin.write_all(line.as_bytes())))?;
        thread::Builder::new().spawn(move || pass_lines(stdout, &heard))?;
        thread::Builder::new().spawn(move || keep_tail(stderr_pipe, &kept, close))?;
        Ok(process)
    }

    /// Drops what was printed so far, which would mislead in the report of a later request.
    pub fn forget_stderr(&self) {
        self.stderr.lock().expect("no holder panics").clear();
    }

    pub fn ask(&mut self, request: String, patience: &Patience) -> Result<Heard, SubjectError> {
        // If it cannot be sent, the child has gone or will not answer, and the wait finds that.
        let _ = self.requests.as_ref().map(|requests| requests.send(request));
        let (started, mut ended) = (Instant::now(), None);
        loop {
            patience.check_stop()?;
            let closed = match self.lines.recv_timeout(GLANCE) {
                Ok(line) => return Ok(Heard::Line(line)),
                Err(error) => error == RecvTimeoutError::Disconnected,
            };
            let child = self.child.as_mut().expect("one that was killed is not asked");
            let status = child.wait_timeout(if closed { GLANCE } else { Duration::ZERO });
            let status = status.map_err(|error| SubjectError::Unusable(error.to_string()))?;
            let (kind, what) = match status {
                // Its last line may still be on its way, or its own child may hold the pipe open.
                Some(_) if !closed && ended.get_or_insert_with(Instant::now).elapsed() < GRACE => {
                    continue;
                }
                Some(status) => (Kind::Crash, ending(status)),
                None if started.elapsed() < patience.allowance() => continue,
                None => (Kind::Hang, format!("no answer came in {:?}", patience.allowance())),
            };
            return Ok(Heard::Nothing(kind, what + &self.last_words()));
        }
    }

    fn last_words(&mut self) -> String {
        self.kill();
        let _ = self.stderr_closed.recv_timeout(GRACE);
        quote(&self.stderr.lock().expect("no holder panics"))
    }

    fn kill(&mut self) {
        if let Some(child) = self.child.take() {
            child::kill(child);
        }
    }
}

impl Drop for Process {
    /// The end of its input comes first, so that it can clean up.
    fn drop(&mut self) {
        self.requests = None;
        let _ = self.child.as_mut().map(|child| child.wait_timeout(GRACE));
        self.kill();
    }
}

/// Leaves out blank lines, and the unfinished one of a child that died.
fn pass_lines(stdout: impl Read, heard: &SyncSender<Vec<u8>>) -> Option<()> {
    let mut stdout = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        let length = stdout.by_ref().take(MOST_BYTES).read_until(b'\n', &mut line).ok()?;
        if !line.ends_with(b"\n") && (length as u64) < MOST_BYTES {
            return None;
        }
        if !line.trim_ascii().is_empty() {
            heard.send(line).ok()?;
        }
    }
}

fn keep_tail(mut stderr: impl Read, kept: &Mutex<Vec<u8>>, _open: Sender<()>) {
    let mut chunk = [0; QUOTED_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut chunk) {
        let mut kept = kept.lock().expect("no holder panics");
        kept.extend(&chunk[..count]);
        let excess = kept.len().saturating_sub(QUOTED_BYTES);
        kept.drain(..excess);
    }
}
