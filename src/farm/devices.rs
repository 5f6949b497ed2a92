//! This machine's adapters as an agent's devices.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use limbwise_agent::Device;
use limbwise_fuzz::{Identity, Subject, SubjectError, Variant};
use limbwise_gpu::{Adapter, Browsers, Gpu, Runner};
use limbwise_interp::Program;
use limbwise_lower::{Lowering, Pins, lower};
use limbwise_protocol::digest;

use crate::subjects;

struct Listed {
    adapter: Adapter,
    pins: Pins,
    /// Its waits end on Ctrl-C.
    runner: Runner,
    /// Its waits do not.
    checker: Runner,
    browsers: Option<Arc<Browsers>>,
}

/// Lists the adapters that `subjects` picks, sick ones included.
pub fn lister(
    subjects: subjects::Options,
    stop: Arc<AtomicBool>,
) -> Result<impl Fn() -> Vec<Arc<dyn Device>> + Send + 'static> {
    let pins = subjects.pinned()?.lowering();
    // Found once: after this program's file is replaced, the system no longer gives its path.
    let worker = subjects::worker()?;
    Ok(move || {
        // Made anew, as a runner remembers what it has learned of a driver.
        let runner = subjects.runner_of(worker.clone().stop_on(Arc::clone(&stop)));
        let browsers = subjects.browser.opened();
        let checker =
            browsers.iter().cloned().fold(Runner::workers(worker.clone()), Runner::with_browsers);
        let device = |adapter| {
            let (pins, runner, checker) = (pins.clone(), runner.clone(), checker.clone());
            Arc::new(Listed { adapter, pins, runner, checker, browsers: browsers.clone() })
                as Arc<dyn Device>
        };
        subjects.listed(&checker).into_iter().map(device).collect()
    })
}

impl Device for Listed {
    fn identity(&self) -> Identity {
        self.adapter.identity().clone()
    }

    fn open(&self) -> Result<Box<dyn Subject>, SubjectError> {
        Ok(Box::new(Gpu::new(self.runner.clone(), self.adapter.clone(), self.pins.clone())))
    }

    fn check(&self) -> Result<(), SubjectError> {
        self.checker.check(&self.adapter)
    }

    fn is_absent(&self) -> bool {
        self.browsers.as_ref().is_some_and(|browsers| browsers.is_absent(&self.adapter))
    }

    fn shader_hash(&self, program: &Program, variant: &Variant) -> String {
        let lowering = Lowering::from_variant(variant).ok();
        let kernel = lowering.and_then(|lowering| lower(program, lowering).ok());
        kernel.map(|kernel| digest([kernel.shader().into_bytes()])).unwrap_or_default()
    }
}
