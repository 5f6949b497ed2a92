//! Browsers as adapters. A page compiles WGSL and runs it on buffers; all else stays here.

mod address;
mod http;
mod launch;
mod page;
mod remote;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{fmt, io};

pub use address::Listen;
use limbwise_fuzz::{Finding, SubjectError};
use remote::Registry;

use crate::dispatch::{Fault, Link};
use crate::resets::Resets;
use crate::runner::Remote;
use crate::{Adapter, Backend, lock};

/// The browsers that were started, and those that have opened the link. Dropping it ends the former.
pub struct Browsers {
    started: Vec<launch::Started>,
    registry: Arc<Registry>,
    runtime: tokio::runtime::Runtime,
}

impl Browsers {
    /// None yet.
    pub fn new() -> io::Result<Self> {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build()?;
        Ok(Self { started: Vec::new(), registry: Arc::default(), runtime })
    }

    /// Serves the page, and gives its link.
    pub fn listen(&self, listen: &Listen) -> io::Result<String> {
        self.serve(listen.bind()?, None)
    }

    /// Starts `chromium`, `firefox` or the browser at a path, headless, and waits for its page.
    pub fn start(&mut self, name: &str, stop: &AtomicBool) -> Result<(), SubjectError> {
        let unusable = |error| SubjectError::Unusable(format!("cannot start {name}: {error}"));
        let launcher = Arc::new(launch::Launcher::find(name).map_err(unusable)?);
        let link =
            address::private().and_then(|bound| self.serve(bound, Some(Arc::clone(&launcher))));
        self.started.push(launcher.start(link.map_err(unusable)?).map_err(unusable)?);
        Ok(launcher.wait_for_page(stop)?)
    }

    /// Every device that has ever joined, in that order.
    pub fn adapters(&self) -> Vec<Adapter> {
        lock(&self.registry.devices).iter().map(|it| it.adapter.clone()).collect()
    }

    /// Whether this is a browser whose page has been gone for more than a moment.
    pub fn is_absent(&self, adapter: &Adapter) -> bool {
        adapter.backend == Backend::Browser && self.registry.device(adapter).is_absent()
    }

    fn serve(
        &self,
        bound: address::Bound,
        launcher: Option<Arc<launch::Launcher>>,
    ) -> io::Result<String> {
        let _runtime = self.runtime.enter();
        let link = bound.link.clone();
        http::serve(bound, Arc::clone(&self.registry), launcher)?;
        Ok(link)
    }
}

impl Remote for Browsers {
    fn adapters(&self) -> Vec<Adapter> {
        self.adapters().into_iter().filter(|adapter| !self.is_absent(adapter)).collect()
    }

    fn open(&self, adapter: &Adapter, stop: Arc<AtomicBool>) -> Result<Box<dyn Link>, Fault> {
        Ok(Box::new(remote::Connection::open(self.registry.device(adapter), stop)?))
    }

    fn resets(&self, adapter: &Adapter) -> Arc<Resets> {
        Arc::clone(&self.registry.device(adapter).resets)
    }

    fn show(&self, adapter: &Adapter, programs: u64, finding: Option<&Finding>) {
        self.registry.device(adapter).count(programs, finding);
    }
}

impl fmt::Debug for Browsers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.adapters()).finish()
    }
}
