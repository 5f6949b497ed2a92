//! Where devices are opened: in worker processes or in this one.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use limbwise_fuzz::{Description, Finding, SubjectError};

use crate::device::Device;
use crate::dispatch::{Fault, Link};
use crate::loop_limit::LoopLimit;
use crate::process::Worker;
use crate::resets::{MACHINE, Resets};
use crate::supervisor::{Cost, START_DEADLINE, Supervisor, TRIES};
use crate::{Adapter, Backend, WorkerCommand, instance, lock};

/// Metal names no driver, so the system's version is reported in its place.
static SYSTEM: LazyLock<String> = LazyLock::new(|| {
    let system = os_info::get();
    format!("{} {} {}", system.os_type(), system.version(), std::env::consts::ARCH)
});

/// Adapters that are reached in another way than through wgpu.
pub(crate) trait Remote: fmt::Debug + Send + Sync {
    fn adapters(&self) -> Vec<Adapter>;
    fn open(&self, adapter: &Adapter, stop: Arc<AtomicBool>) -> Result<Box<dyn Link>, Fault>;
    fn resets(&self, adapter: &Adapter) -> Arc<Resets>;
    /// Adds to what the device's owner sees.
    fn show(&self, adapter: &Adapter, programs: u64, finding: Option<&Finding>);
}

/// Lists adapters and opens devices on them.
#[derive(Clone, Debug)]
pub struct Runner {
    workers: Option<WorkerCommand>,
    deadline: Option<Duration>,
    cache: Arc<Cache>,
    /// In place of this machine's, and for software drivers too.
    resets: Option<Arc<Resets>>,
    browsers: Option<Arc<dyn Remote>>,
}

// These are part of the API. What the browsers share is behind locks.
impl std::panic::UnwindSafe for Runner {}
impl std::panic::RefUnwindSafe for Runner {}

/// What a runner and its clones find out once.
#[derive(Debug, Default)]
struct Cache {
    adapters: OnceLock<Vec<Adapter>>,
    loop_limits: Mutex<LoopLimits>,
    listing_logs: Mutex<HashMap<Backend, String>>,
}

/// By back end and index.
type LoopLimits = HashMap<(Backend, usize), LoopLimit>;

impl Runner {
    /// Keeps each device in a worker process, so that a crash or a hang is survived.
    pub fn workers(command: WorkerCommand) -> Self {
        Self { workers: Some(command), ..Self::in_process() }
    }

    /// Keeps devices in this process, for fuzz targets. A driver's crash or hang is then the
    /// caller's, and shader caches are as the environment sets them.
    pub fn in_process() -> Self {
        Self { workers: None, deadline: None, cache: Arc::default(), resets: None, browsers: None }
    }

    /// Gives every shader this long, in place of a deadline that follows its size and the
    /// adapter's speed.
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Lets it use these browsers' adapters.
    #[cfg(feature = "browser")]
    #[doc(hidden)]
    pub fn with_browsers(self, browsers: Arc<crate::Browsers>) -> Self {
        Self { browsers: Some(browsers), ..self }
    }

    #[cfg(all(test, target_os = "linux"))]
    pub(crate) fn with_resets(self, resets: Arc<Resets>) -> Self {
        Self { resets: Some(resets), ..self }
    }

    /// The adapters of one back end. Each call has a worker of its own, so a driver that dies on
    /// being loaded hides no other back end.
    pub fn adapters(&self, backend: Backend) -> Result<Vec<Adapter>, SubjectError> {
        let mut adapters = match &self.workers {
            _ if backend == Backend::Browser => {
                return Ok(self.browsers.iter().flat_map(|it| it.adapters()).collect());
            }
            _ if !backend.is_built_in() => Vec::new(),
            Some(command) => {
                let list = || Worker::start(command, START_DEADLINE)?.list(backend, START_DEADLINE);
                let mut tries = (1..TRIES).map(|_| list());
                let listed = tries.find(|listed| !matches!(listed, Err(Fault::Disturbed(_))));
                let (adapters, log) = listed.unwrap_or_else(list)?;
                lock(&self.cache.listing_logs).insert(backend, log);
                adapters
            }
            None => instance::list(backend)?,
        };
        for adapter in &mut adapters {
            adapter.identity.details.insert("os".into(), SYSTEM.clone());
        }
        Ok(adapters)
    }

    /// What a back end logged when it was last listed, which may say why it has no adapter.
    #[doc(hidden)]
    pub fn listing_log(&self, backend: Backend) -> Option<String> {
        lock(&self.cache.listing_logs).get(&backend).filter(|log| !log.is_empty()).cloned()
    }

    /// The description of a subject that runs shaders here.
    pub(crate) fn describe(&self, description: Description) -> Description {
        description.with_deadline(self.deadline)
    }

    /// Checks that the adapter can be opened and runs a known-good shader correctly.
    pub fn check(&self, adapter: &Adapter) -> Result<(), SubjectError> {
        Ok(self.supervise(adapter.clone()).restart()?)
    }

    /// The adapters of every back end that can list them, to compare a failing one with.
    pub(crate) fn all_adapters(&self) -> Result<Vec<Adapter>, SubjectError> {
        if let Some(adapters) = self.cache.adapters.get() {
            return Ok(adapters.clone());
        }
        let mut adapters = Vec::new();
        for backend in Backend::ALL {
            match self.adapters(*backend) {
                Err(SubjectError::Unusable(_)) => {}
                listed => adapters.extend(listed?),
            }
        }
        Ok(self.cache.adapters.get_or_init(|| adapters).clone())
    }

    /// The adapter's limit on loops. Unless it is known, it is probed through `supervisor`.
    pub(crate) fn loop_limit(
        &self,
        adapter: &Adapter,
        supervisor: &mut Supervisor,
    ) -> Result<LoopLimit, Fault> {
        let key = (adapter.backend, adapter.index);
        if let Some(limit) = self.loop_limits().get(&key) {
            return Ok(limit.clone());
        }
        let limit = LoopLimit::probe(|dispatch| supervisor.run(dispatch, Cost::default()))?;
        self.loop_limits().insert(key, limit.clone());
        Ok(limit)
    }

    pub(crate) fn has_workers(&self) -> bool {
        self.workers.is_some()
    }

    pub(crate) fn loop_limits(&self) -> MutexGuard<'_, LoopLimits> {
        lock(&self.cache.loop_limits)
    }

    pub(crate) fn supervise(&self, adapter: Adapter) -> Supervisor {
        let runner = self.clone();
        let resets = match self.browsers_for(&adapter) {
            Some(browsers) => Some(browsers.resets(&adapter)),
            None => self.resets.clone().or((!adapter.is_software()).then(|| Arc::clone(&MACHINE))),
        };
        Supervisor::new(Box::new(move || runner.open(&adapter)), resets, self.stop(), self.deadline)
    }

    pub(crate) fn show(&self, adapter: &Adapter, programs: u64, finding: Option<&Finding>) {
        self.browsers_for(adapter).inspect(|browsers| browsers.show(adapter, programs, finding));
    }

    fn browsers_for(&self, adapter: &Adapter) -> Option<&dyn Remote> {
        self.browsers.as_deref().filter(|_| adapter.backend == Backend::Browser)
    }

    fn stop(&self) -> Arc<AtomicBool> {
        self.workers.as_ref().map(|it| Arc::clone(&it.stop)).unwrap_or_default()
    }

    fn open(&self, adapter: &Adapter) -> Result<Box<dyn Link>, Fault> {
        if let Some(browsers) = self.browsers_for(adapter) {
            return browsers.open(adapter, self.stop());
        }
        let Some(command) = &self.workers else { return Ok(Box::new(Device::open(adapter)?)) };
        let mut worker = Worker::start(command, START_DEADLINE)?;
        worker.open(adapter, START_DEADLINE)?;
        Ok(Box::new(worker))
    }
}
