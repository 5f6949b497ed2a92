//! A long-lived child that exchanges messages over its standard pipes.

use std::io::{self, BufReader, Read, Write};
use std::process::{ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::deadline::{Deadline, Error, TICK};
use crate::group::Group;

/// How long a child gets to exit once its input is closed, and its last message to arrive.
const EXIT_TIME: Duration = Duration::from_secs(1);
/// How long a dead child's standard error gets to close. Another process may hold it open.
const CLOSE_TIME: Duration = Duration::from_secs(2);

/// A running child. Threads serve its pipes, so that a full one blocks neither side.
///
/// Dropping it closes its input, gives it a second to clean up, and [kills](Self::kill) it.
pub struct Child {
    /// `None` once it has been killed.
    group: Option<Group>,
    /// `None` closes the child's input.
    requests: Option<Sender<Vec<u8>>>,
    messages: Receiver<Vec<u8>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_closed: Receiver<()>,
}

impl Child {
    /// Keeps the last `stderr_bytes` of its standard error. `read` takes one message from its
    /// standard output, must bound that message's size, and fails if there are no more.
    pub fn start(
        mut command: Command,
        stderr_bytes: usize,
        read: fn(&mut BufReader<ChildStdout>) -> io::Result<Vec<u8>>,
    ) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::spawn(command)?;
        let mut stdin = group.0.stdin().take().expect("piped");
        let mut stdout = BufReader::new(group.0.stdout().take().expect("piped"));
        let mut stderr_pipe = group.0.stderr().take().expect("piped");
        let (requests, unsent) = mpsc::channel();
        let (received, messages) = mpsc::sync_channel(1);
        let (stderr_open, stderr_closed) = mpsc::channel();
        let (group, requests, stderr) = (Some(group), Some(requests), Arc::default());
        let child = Self { group, requests, messages, stderr, stderr_closed };
        let tail = Arc::clone(&child.stderr);
        thread::Builder::new()
            .spawn(move || unsent.iter().try_for_each(|bytes| stdin.write_all(&bytes)))?;
        thread::Builder::new()
            .spawn(move || while read(&mut stdout).is_ok_and(|it| received.send(it).is_ok()) {})?;
        thread::Builder::new().spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = stderr_pipe.read(&mut chunk) {
                let mut tail = tail.lock().expect("no holder panics");
                tail.extend(&chunk[..count]);
                let excess = tail.len().saturating_sub(stderr_bytes);
                tail.drain(..excess);
            }
            drop(stderr_open);
        })?;
        Ok(child)
    }

    /// Queues bytes for its input. If it does not take them, [`receive`](Self::receive) shows why.
    pub fn send(&self, bytes: Vec<u8>) {
        let _ = self.requests.as_ref().map(|requests| requests.send(bytes));
    }

    /// The next message, or `None` if the child has closed its output or exited.
    pub fn receive(&mut self, deadline: &mut Deadline) -> Result<Option<Vec<u8>>, Error> {
        let Some(group) = &mut self.group else { return Ok(None) };
        deadline.poll(|| match self.messages.recv_timeout(TICK) {
            // A process that it started may hold the pipe open after it has exited.
            Err(RecvTimeoutError::Timeout) => {
                Ok(group.wait(Duration::ZERO)?.map(|_| self.messages.recv_timeout(EXIT_TIME).ok()))
            }
            message => Ok(Some(message.ok())),
        })
    }

    /// Waits for it to exit by itself.
    pub fn wait(&mut self, deadline: &mut Deadline) -> Result<ExitStatus, Error> {
        let group = self.group.as_mut().ok_or_else(|| io::Error::other("it has been killed"))?;
        deadline.poll(|| group.wait(TICK))
    }

    /// Kills it and all that it started. The first call gives its status, unless it is stuck.
    pub fn kill(&mut self) -> Option<ExitStatus> {
        self.group.take()?.kill()
    }

    /// Drops what it has printed so far, which would mislead in the report of a later request.
    pub fn clear_stderr(&self) {
        self.stderr.lock().expect("no holder panics").clear();
    }

    /// Kills it, and [quotes](quote_tail) the end of its standard error.
    pub fn kill_and_quote(&mut self) -> String {
        self.kill();
        let _ = self.stderr_closed.recv_timeout(CLOSE_TIME);
        quote_tail(&self.stderr.lock().expect("no holder panics"), usize::MAX)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.requests = None;
        let _ = self.group.as_mut().map(|group| group.wait(EXIT_TIME));
        self.kill();
    }
}

/// The last `bytes` of what a child printed, as lines to append to a message.
pub fn quote_tail(printed: &[u8], bytes: usize) -> String {
    match String::from_utf8_lossy(&printed[printed.len().saturating_sub(bytes)..]).trim() {
        "" => String::new(),
        text => format!("\nits last output was:\n{text}"),
    }
}
