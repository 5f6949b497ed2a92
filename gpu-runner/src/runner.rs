//! Where devices are opened: in worker processes or in this one.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use limbwise_fuzz::SubjectError;

use crate::device::Device;
use crate::dispatch::{Fault, Link};
use crate::loop_limit::LoopLimit;
use crate::process::Worker;
use crate::supervisor::{START_DEADLINE, Supervisor};
use crate::{Adapter, Backend, WorkerCommand, instance};

/// Metal names no driver, so the system's version is reported in its place.
static SYSTEM: LazyLock<String> = LazyLock::new(|| {
    let system = os_info::get();
    format!("{} {} {}", system.os_type(), system.version(), std::env::consts::ARCH)
});

/// Lists adapters and opens devices on them.
#[derive(Clone, Debug)]
pub struct Runner {
    workers: Option<WorkerCommand>,
    deadline: Option<Duration>,
    cache: Arc<Cache>,
}

/// What a runner and its clones find out once.
#[derive(Debug, Default)]
struct Cache {
    adapters: OnceLock<Vec<Adapter>>,
    loop_limits: Mutex<LoopLimits>,
}

/// By back end and index.
type LoopLimits = HashMap<(Backend, usize), LoopLimit>;

impl Runner {
    /// Keeps each device in a worker process, so that a crash or a hang is survived.
    pub fn workers(command: WorkerCommand) -> Self {
        Self { workers: Some(command), deadline: None, cache: Arc::default() }
    }

    /// Keeps devices in this process, for fuzz targets. A driver's crash or hang is then the
    /// caller's, and shader caches are as the environment sets them.
    pub fn in_process() -> Self {
        Self { workers: None, deadline: None, cache: Arc::default() }
    }

    /// Gives every shader this long, in place of a deadline that follows its size and the
    /// adapter's speed.
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// The adapters of one back end. Each call has a worker of its own, so a driver that dies on
    /// being loaded hides no other back end.
    pub fn adapters(&self, backend: Backend) -> Result<Vec<Adapter>, SubjectError> {
        let mut adapters = match &self.workers {
            _ if !backend.is_built_in() => Vec::new(),
            Some(command) => {
                Worker::start(command, START_DEADLINE)?.list(backend, START_DEADLINE)?
            }
            None => instance::list(backend)?,
        };
        for adapter in &mut adapters {
            adapter.identity.details.insert("os".into(), SYSTEM.clone());
        }
        Ok(adapters)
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
        let limit = LoopLimit::probe(|dispatch| supervisor.run(dispatch, 0))?;
        self.loop_limits().insert(key, limit.clone());
        Ok(limit)
    }

    pub(crate) fn has_workers(&self) -> bool {
        self.workers.is_some()
    }

    pub(crate) fn loop_limits(&self) -> MutexGuard<'_, LoopLimits> {
        self.cache.loop_limits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn supervise(&self, adapter: Adapter) -> Supervisor {
        let runner = self.clone();
        Supervisor::new(Box::new(move || runner.open(&adapter)), self.deadline)
    }

    fn open(&self, adapter: &Adapter) -> Result<Box<dyn Link>, Fault> {
        let Some(command) = &self.workers else { return Ok(Box::new(Device::open(adapter)?)) };
        let mut worker = Worker::start(command, START_DEADLINE)?;
        worker.open(adapter, START_DEADLINE)?;
        Ok(Box::new(worker))
    }
}
