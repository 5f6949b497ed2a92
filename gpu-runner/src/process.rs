//! The parent's side of a worker process.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use crate::dispatch::{Dispatch, Fault, Link};
use crate::last_words::LastWords;
use crate::protocol::{self, Reply, Request};
use crate::{Adapter, Backend};

/// How often a wait looks at the stop flag.
const TICK: Duration = Duration::from_millis(25);

/// How long a killed worker gets to go. One that is stuck in the kernel never does.
const REAP_MILLIS: u32 = 5_000;

/// The environment variables that workers get. A cached shader skips the compiler under test, and
/// millions of them fill the user's disk.
pub const NO_SHADER_CACHES: &[(&str, &str)] = &[
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("__GL_SHADER_DISK_CACHE", "0"),
    ("AMD_VK_USE_PIPELINE_CACHE", "0"),
];

/// What Rust, C++ and LLVM print before they abort for lack of memory.
const OUT_OF_MEMORY: [&str; 3] = ["memory allocation of", "std::bad_alloc", "out of memory"];

/// How to start a process that calls [`serve_worker`](crate::serve_worker).
#[derive(Clone, Debug)]
pub struct WorkerCommand {
    program: OsString,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    stop: Arc<AtomicBool>,
}

impl WorkerCommand {
    /// Runs this program.
    pub fn new(program: impl Into<OsString>) -> Self {
        let (arguments, environment, stop) = Default::default();
        Self { program: program.into(), arguments, environment, stop }
    }

    /// Adds an argument.
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Sets an environment variable, such as one that selects a driver.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Once `flag` is set, every wait for a worker ends as interrupted.
    pub fn stop_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.stop = flag;
        self
    }

    fn spawn(&self) -> io::Result<Child> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(NO_SHADER_CACHES.iter().copied());
        command.envs(self.environment.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, the worker does not get the terminal's Ctrl-C and seem to crash.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            std::os::windows::process::CommandExt::creation_flags(
                &mut command,
                CREATE_NEW_PROCESS_GROUP,
            );
        }
        command.spawn()
    }
}

/// A running worker. Dropping it kills the process. Threads serve its pipes, since a hung worker
/// would block a write as well as a read.
pub(crate) struct Worker {
    /// `None` once it has been killed.
    child: Option<Child>,
    requests: Sender<Vec<u8>>,
    replies: Receiver<Vec<u8>>,
    stderr: LastWords,
    stop: Arc<AtomicBool>,
}

impl Worker {
    pub fn start(command: &WorkerCommand, deadline: Duration) -> Result<Self, Fault> {
        let mut worker = Self::spawn(command).map_err(|error| {
            Fault::Unusable(format!("cannot start {}: {error}", command.program.display()))
        })?;
        let version: String = protocol::decode(&worker.receive(deadline)?)?;
        if version != protocol::VERSION {
            let ours = protocol::VERSION;
            return Err(Fault::Unusable(format!("the worker is version {version}, not {ours}")));
        }
        Ok(worker)
    }

    fn spawn(command: &WorkerCommand) -> io::Result<Self> {
        let mut child = command.spawn()?;
        let mut stdin = child.stdin.take().expect("piped");
        let mut stdout = BufReader::new(child.stdout.take().expect("piped"));
        let stderr_pipe = child.stderr.take().expect("piped");
        let (requests, unsent) = mpsc::channel::<Vec<u8>>();
        let (received, replies) = mpsc::channel();
        let (stderr, listen) = LastWords::of(stderr_pipe);
        let stop = Arc::clone(&command.stop);
        let worker = Self { child: Some(child), requests, replies, stderr, stop };
        thread::Builder::new()
            .spawn(move || unsent.iter().try_for_each(|it| stdin.write_all(&it)))?;
        thread::Builder::new().spawn(move || {
            while protocol::read(&mut stdout).is_ok_and(|frame| received.send(frame).is_ok()) {}
        })?;
        thread::Builder::new().spawn(listen)?;
        Ok(worker)
    }

    pub fn list(&mut self, backend: Backend, deadline: Duration) -> Result<Vec<Adapter>, Fault> {
        match self.ask(&Request::List(backend), deadline)? {
            Reply::Adapters(adapters) => Ok(adapters),
            reply => Err(failure(reply)),
        }
    }

    pub fn open(&mut self, adapter: &Adapter, deadline: Duration) -> Result<(), Fault> {
        match self.ask(&Request::Open(Cow::Borrowed(adapter)), deadline)? {
            Reply::Opened => Ok(()),
            reply => Err(failure(reply)),
        }
    }

    fn ask(&mut self, request: &Request<'_>, deadline: Duration) -> Result<Reply, Fault> {
        let frame =
            protocol::encode(request).map_err(|error| Fault::Exhausted(error.to_string()))?;
        // If the pipe is closed the worker is dead, and `receive` finds out how.
        let _ = self.requests.send(frame);
        protocol::decode(&self.receive(deadline)?)
    }

    /// Time is counted in ticks and not read from the clock, so that it stands still while this
    /// process is suspended or starved.
    fn receive(&mut self, deadline: Duration) -> Result<Vec<u8>, Fault> {
        let mut waited = Duration::ZERO;
        loop {
            let received = self.replies.recv_timeout(TICK);
            if self.stop.load(Ordering::Relaxed) {
                self.kill();
                return Err(Fault::Interrupted);
            }
            match received {
                Ok(frame) => return Ok(frame),
                Err(RecvTimeoutError::Disconnected) => return Err(self.death()),
                Err(RecvTimeoutError::Timeout) if waited < deadline => waited += TICK,
                Err(RecvTimeoutError::Timeout) => {
                    self.kill();
                    let last_words = self.stderr.quote();
                    return Err(Fault::Hang(format!(
                        "the worker did not answer before the deadline\nit had {deadline:.1?}{last_words}"
                    )));
                }
            }
        }
    }

    fn death(&mut self) -> Fault {
        let (status, last_words) = (self.kill(), self.stderr.quote());
        if OUT_OF_MEMORY.iter().any(|sign| last_words.contains(sign)) {
            return Fault::out_of_memory();
        }
        let how = status.map_or("stopped listening".into(), |status| {
            format!("{} ({status})", cause_of_death(status, &last_words))
        });
        Fault::Crash(format!("the worker {how}{last_words}"))
    }

    /// Kills and reaps the worker. One that is already dying keeps its own status.
    fn kill(&mut self) -> Option<ExitStatus> {
        let mut child = self.child.take()?;
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        }
        let _ = child.kill();
        for _ in 0..REAP_MILLIS {
            match child.try_wait().ok()? {
                Some(status) => return Some(status),
                None => thread::sleep(Duration::from_millis(1)),
            }
        }
        None
    }
}

impl Link for Worker {
    fn run(&mut self, dispatch: &Dispatch, deadline: Duration) -> Result<Vec<u8>, Fault> {
        match self.ask(&Request::Run(Cow::Borrowed(dispatch)), deadline)? {
            Reply::Output(bytes) if bytes.len() == dispatch.prefill.len() => {
                self.stderr.forget();
                Ok(bytes)
            }
            reply => Err(failure(reply)),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

fn failure(reply: Reply) -> Fault {
    match reply {
        Reply::Failed(fault) => fault,
        _ => Fault::Unusable("the worker's reply does not fit the request".into()),
    }
}

/// A worker reports its own panics, so what is left is mostly the driver.
fn cause_of_death(status: ExitStatus, last_words: &str) -> &'static str {
    #[cfg(unix)]
    {
        use rustix::process::Signal;
        let sent = [Signal::KILL, Signal::TERM, Signal::INT, Signal::HUP].map(Signal::as_raw);
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        if signal.is_some_and(|signal| sent.contains(&signal)) {
            return "was killed from outside, by a person or for lack of memory";
        }
    }
    if last_words.contains("has overflowed its stack") {
        "overflowed its stack"
    } else if last_words.contains("panicked at") {
        "aborted after a panic"
    } else if status.success() {
        "left without answering"
    } else {
        "died in native code, such as the driver"
    }
}

#[cfg(all(test, unix))]
mod tests;
