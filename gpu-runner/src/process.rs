//! The parent's side of a worker process.

use std::borrow::Cow;
use std::ffi::OsString;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use limbwise_process::{Child, Deadline, Error, was_killed};

use crate::dispatch::{Dispatch, Fault, Link, Output};
use crate::protocol::{self, Reply, Request};
use crate::{Adapter, Backend};

/// How much of a worker's standard error is quoted.
const QUOTED_BYTES: usize = 2048;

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
    pub(crate) stop: Arc<AtomicBool>,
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

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(NO_SHADER_CACHES.iter().copied());
        command.envs(self.environment.iter().cloned());
        command
    }
}

/// A running worker. Dropping it kills the process at once.
pub(crate) struct Worker {
    child: Child,
    stop: Arc<AtomicBool>,
}

impl Worker {
    pub fn start(command: &WorkerCommand, deadline: Duration) -> Result<Self, Fault> {
        let child =
            Child::start(command.command(), QUOTED_BYTES, protocol::read).map_err(|error| {
                Fault::Unusable(format!("cannot start {}: {error}", command.program.display()))
            })?;
        let mut worker = Self { child, stop: Arc::clone(&command.stop) };
        let version: String = protocol::decode(&worker.receive(deadline)?)?;
        if version != protocol::VERSION {
            let ours = protocol::VERSION;
            return Err(Fault::Unusable(format!("the worker is version {version}, not {ours}")));
        }
        Ok(worker)
    }

    /// The adapters, and what the back end logged.
    pub fn list(
        &mut self,
        backend: Backend,
        deadline: Duration,
    ) -> Result<(Vec<Adapter>, String), Fault> {
        match self.ask(&Request::List(backend), deadline)? {
            Reply::Adapters(adapters, log) => Ok((adapters, log)),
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
        self.child.send(frame);
        protocol::decode(&self.receive(deadline)?)
    }

    fn receive(&mut self, deadline: Duration) -> Result<Vec<u8>, Fault> {
        let fault = match self.child.receive(&mut Deadline::new(deadline, &self.stop)) {
            Ok(Some(frame)) => return Ok(frame),
            Ok(None) => self.crash(),
            Err(Error::Stopped) => Fault::Interrupted,
            Err(Error::TimedOut) => Fault::Hang(format!(
                "the worker did not answer before the deadline\nit had {deadline:.1?}{}",
                self.child.kill_and_quote()
            )),
            Err(Error::Io(error)) => Fault::Unusable(format!("cannot watch the worker: {error}")),
        };
        self.child.kill();
        Err(fault)
    }

    fn crash(&mut self) -> Fault {
        let (status, stderr) = (self.child.kill(), self.child.kill_and_quote());
        if OUT_OF_MEMORY.iter().any(|sign| stderr.contains(sign)) {
            return Fault::out_of_memory();
        }
        if status.is_some_and(was_killed) {
            let why = "the worker was killed from outside, by a person or for lack of memory";
            return Fault::Disturbed(why.into());
        }
        let how = status.map_or("stopped listening".into(), |status| {
            format!("{} ({status})", crash_cause(status, &stderr))
        });
        Fault::Crash(format!("the worker {how}{stderr}"))
    }
}

impl Link for Worker {
    fn run(&mut self, dispatch: &Dispatch, deadline: Duration) -> Result<Output, Fault> {
        match self.ask(&Request::Run(Cow::Borrowed(dispatch)), deadline)? {
            Reply::Output(output) if output.bytes.len() == dispatch.prefill.len() => {
                self.child.clear_stderr();
                Ok(output)
            }
            reply => Err(failure(reply)),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.child.kill();
    }
}

fn failure(reply: Reply) -> Fault {
    match reply {
        Reply::Failed(fault) => fault,
        _ => Fault::Unusable("the worker's reply does not fit the request".into()),
    }
}

/// A worker reports its own panics, so what is left is mostly the driver.
fn crash_cause(status: ExitStatus, stderr: &str) -> &'static str {
    if stderr.contains("has overflowed its stack") {
        "overflowed its stack"
    } else if stderr.contains("panicked at") {
        "aborted after a panic"
    } else if status.success() {
        "left without answering"
    } else {
        "died in native code, such as the driver"
    }
}

#[cfg(all(test, unix))]
mod tests;
