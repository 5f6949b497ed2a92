//! The child's side of a worker process.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{process, thread};

use crate::device::Device;
use crate::dispatch::{Fault, Link};
use crate::protocol::{self, Reply, Request};
use crate::{Adapter, driver_log, instance, panics};

/// naga and drivers' compilers recurse over a shader's expressions.
const STACK_BYTES: usize = 256 << 20;

/// Makes this process a worker for a [`Runner`](crate::Runner). It takes over the standard pipes,
/// and must be the last thing that `main` does: the process ends when its input closes.
pub fn serve_worker() -> io::Result<()> {
    serve(|adapter| Ok(Box::new(Device::open(adapter)?)))
}

type Open = fn(&Adapter) -> Result<Box<dyn Link>, Fault>;

pub(crate) fn serve(open: Open) -> io::Result<()> {
    let mut replies = take_stdout()?;
    protocol::write(&mut replies, &protocol::VERSION)?;
    panics::record_sites();
    driver_log::install();

    // The device has a thread of its own, so that this one sees the parent exit while a driver hangs.
    let (sender, requests) = mpsc::channel();
    thread::Builder::new().name("device".into()).stack_size(STACK_BYTES).spawn(move || {
        answer_all(&requests, &mut replies, open);
    })?;
    let mut driver_loaded = false;
    while let Ok(request) = protocol::read(&mut io::stdin().lock()) {
        driver_loaded |= sender.send(request).is_ok();
    }
    if driver_loaded {
        end_at_once();
    }
    Ok(())
}

fn answer_all(requests: &Receiver<Vec<u8>>, replies: &mut impl Write, open: Open) {
    let mut device = None;
    for request in requests {
        let reply =
            protocol::decode(&request).and_then(|request| answer(request, &mut device, open));
        if protocol::write(replies, &reply.unwrap_or_else(Reply::Failed)).is_err() {
            end_at_once();
        }
    }
}

fn answer(
    request: Request<'_>,
    device: &mut Option<Box<dyn Link>>,
    open: Open,
) -> Result<Reply, Fault> {
    match (request, device) {
        (Request::List(backend), _) => {
            Ok(Reply::Adapters(instance::list(backend)?, driver_log::take()))
        }
        (Request::Open(adapter), device) => {
            *device = Some(open(&adapter)?);
            Ok(Reply::Opened)
        }
        // The parent enforces the deadline.
        (Request::Run(dispatch), Some(device)) => {
            device.run(&dispatch, Duration::MAX).map(Reply::Output)
        }
        (Request::Run(_), None) => Err(Fault::Unusable("no adapter is open".into())),
    }
}

/// Keeps standard output for frames, and sends what drivers print there to standard error.
#[cfg(unix)]
fn take_stdout() -> io::Result<impl Write + Send + 'static> {
    use std::os::fd::AsFd;
    let frames = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(std::fs::File::from(frames))
}

/// The parent skips what drivers print between frames.
#[cfg(not(unix))]
fn take_stdout() -> io::Result<impl Write + Send + 'static> {
    Ok(io::stdout())
}

/// Skips exit handlers, in which a hung driver would wait for ever.
fn end_at_once() -> ! {
    #[cfg(unix)]
    let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    process::abort()
}
