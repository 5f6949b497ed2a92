//! One connection of a page, from its joining until it is hidden, closed or silent.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use limbwise_process::{Deadline, Error};
use serde_json::json;
use tokio::sync::Notify;

use crate::dispatch::{Code, Dispatch, Fault, Output};
use crate::lock;

/// A poll is answered after this long, job or no job, so the next one shows that the page is alive.
const POLL_TIME: Duration = Duration::from_secs(1);
/// A page that has not polled for this long is asleep or cut off.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

pub(super) struct Page {
    pub id: u64,
    state: Mutex<State>,
    queued: Notify,
}

struct State {
    last_heard: Instant,
    has_ended: bool,
    jobs: u64,
    unsent: VecDeque<Job>,
    waiting: HashMap<u64, Waiting>,
}

pub(super) struct Job {
    pub head: serde_json::Value,
    pub buffers: Vec<u8>,
}

pub(super) struct Waiting {
    pub output_bytes: usize,
    pub reply: mpsc::Sender<Result<Output, Fault>>,
}

impl Page {
    pub fn new(id: u64) -> Self {
        let (has_ended, jobs, unsent, waiting) = Default::default();
        let state = State { last_heard: Instant::now(), has_ended, jobs, unsent, waiting };
        Self { id, state: Mutex::new(state), queued: Notify::new() }
    }

    /// How long ago it ended, if it has.
    pub fn ended(&self) -> Option<Duration> {
        if lock(&self.state).last_heard.elapsed() > LONGEST_SILENCE {
            self.end();
        }
        let state = lock(&self.state);
        state.has_ended.then(|| state.last_heard.elapsed())
    }

    /// Its jobs are run again.
    pub fn end(&self) {
        let mut state = lock(&self.state);
        (state.has_ended, state.unsent, state.waiting) = (true, VecDeque::new(), HashMap::new());
    }

    pub async fn next_job(&self) -> Option<Job> {
        lock(&self.state).last_heard = Instant::now();
        if lock(&self.state).unsent.is_empty() {
            let _ = tokio::time::timeout(POLL_TIME, self.queued.notified()).await;
        }
        lock(&self.state).unsent.pop_front()
    }

    pub fn take_waiting(&self, job: u64) -> Option<Waiting> {
        lock(&self.state).waiting.remove(&job)
    }

    pub fn run(
        &self,
        dispatch: &Dispatch,
        deadline: Duration,
        stop: &AtomicBool,
    ) -> Result<Output, Fault> {
        let left = || Fault::Disturbed("the page was hidden, closed or cut off".into());
        let (replies, sent) = (self.queue(dispatch)?, Instant::now());
        let mut deadline_left = Deadline::new(deadline, stop);
        loop {
            let reply = deadline_left.poll(|| match replies.recv_timeout(limbwise_process::TICK) {
                Err(mpsc::RecvTimeoutError::Timeout) if self.ended().is_none() => Ok(None),
                reply => Ok(Some(reply.unwrap_or_else(|_| Err(left())))),
            });
            match reply {
                Ok(reply) => return reply,
                _ if stop.load(Ordering::Relaxed) => return Err(Fault::Interrupted),
                // Only a page that is awake after the deadline can show a hang.
                Err(Error::TimedOut) if lock(&self.state).last_heard < sent + deadline => {}
                Err(_) => {
                    self.end();
                    return Err(Fault::Hang(format!(
                        "there was no answer before the deadline of {deadline:.0?}"
                    )));
                }
            }
        }
    }

    fn queue(&self, dispatch: &Dispatch) -> Result<mpsc::Receiver<Result<Output, Fault>>, Fault> {
        let Dispatch { code: Code::Wgsl(code), input, prefill, workgroups, may_reuse } = dispatch
        else {
            return Err(Fault::Exhausted("a browser takes only WGSL".into()));
        };
        let ((reply, replies), mut state) = (mpsc::channel(), lock(&self.state));
        state.jobs += 1;
        let id = state.jobs;
        let head = json!({"id": id, "code": code, "inputBytes": input.len(), "workgroups": workgroups, "reuse": may_reuse});
        state.unsent.push_back(Job { head, buffers: [&input[..], prefill].concat() });
        state.waiting.insert(id, Waiting { output_bytes: prefill.len(), reply });
        self.queued.notify_one();
        Ok(replies)
    }
}
