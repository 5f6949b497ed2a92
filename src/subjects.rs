//! Turns `--on` into subjects.

use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use limbwise_fuzz::{Interpreter, Subject, SubjectError};
use limbwise_gpu::{Adapter, Backend, Gpu, Runner, Selector, WorkerCommand};
use limbwise_lower::{Pins, Simulator};

use crate::{farm, terminal};

pub const INSTALL_HINT: &str = "Install your GPU's driver, or one that needs no GPU: on Debian and \
    Ubuntu, `sudo apt-get install mesa-vulkan-drivers libvulkan1`.";

/// One value of `--on`.
#[derive(Clone)]
enum On {
    Interp,
    Sim,
    Adapters(Selector),
}

impl FromStr for On {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "interp" => Ok(Self::Interp),
            "sim" => Ok(Self::Sim),
            _ => text.parse().map(Self::Adapters).map_err(|_| {
                "the subjects are interp, sim, vulkan, gl, metal, dx12 and BACKEND:PART OF THE NAME"
            }),
        }
    }
}

/// The options that say what to test.
#[derive(Clone, clap::Args)]
pub struct Options {
    /// What to test: interp, sim, vulkan, gl, metal, dx12, BACKEND:PART OF THE NAME or
    /// BACKEND:#INDEX; may be repeated
    #[arg(long, value_name = "SUBJECT")]
    on: Vec<On>,
    /// Call it a hang when one shader takes longer [default: 20s or more, by the shader's size and
    /// the adapter's speed]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    deadline: Option<Duration>,
}

/// Something that is present and usable, of which any number of subjects can be made.
pub enum Target {
    Interp,
    Sim,
    Adapter(Runner, Box<Adapter>),
}

impl Target {
    pub fn subject(&self, pins: &Pins) -> Box<dyn Subject> {
        match self {
            Self::Interp => Box::new(Interpreter),
            Self::Sim => Box::new(Simulator::new(pins.clone())),
            Self::Adapter(runner, adapter) => {
                Box::new(Gpu::new(runner.clone(), (**adapter).clone(), pins.clone()))
            }
        }
    }
}

impl Options {
    /// Whether the user named the subjects.
    pub fn is_named(&self) -> bool {
        !self.on.is_empty()
    }

    /// What `--on` names, each once. It is an error if a name matches nothing usable.
    pub fn named(&self, stop: &Arc<AtomicBool>) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        targets.extend(self.on.iter().any(|on| matches!(on, On::Interp)).then_some(Target::Interp));
        targets.extend(self.on.iter().any(|on| matches!(on, On::Sim)).then_some(Target::Sim));
        let runner = self.runner(stop)?;
        let adapters = usable(survey(&runner, &self.backends(), |adapter| self.picks(adapter))?);
        self.ensure_matched(&adapters)?;
        targets.extend(
            adapters.into_iter().map(|adapter| Target::Adapter(runner.clone(), adapter.into())),
        );
        Ok(targets)
    }

    /// Every usable adapter, or the simulator where there is none.
    pub fn every_adapter(&self, stop: &Arc<AtomicBool>) -> Result<Vec<Target>> {
        let runner = self.runner(stop)?;
        let adapters = usable(survey(&runner, Backend::ALL, |_| true)?);
        if adapters.is_empty() {
            terminal::log(format!(
                "No usable adapter was found, so this run tests `sim`, Limbwise's own simulator, \
                 and no driver.\n{INSTALL_HINT}"
            ));
            return Ok(vec![Target::Sim]);
        }
        Ok(adapters
            .into_iter()
            .map(|adapter| Target::Adapter(runner.clone(), adapter.into()))
            .collect())
    }

    /// Whether `sim` or `interp` is named.
    pub fn names_our_own(&self) -> bool {
        self.selectors().count() < self.on.len()
    }

    /// The adapters that `--on` picks, or else all, usable or not.
    pub fn listed(&self, runner: &Runner) -> Vec<Adapter> {
        let list = |backend| list_backend(runner, backend).unwrap_or_default();
        self.backends().into_iter().flat_map(list).filter(|adapter| self.picks(adapter)).collect()
    }

    /// Whether there is an adapter, usable or not. It is an error if a name matches none.
    pub fn any_is_listed(&self) -> Result<bool> {
        let adapters = self.listed(&Runner::workers(worker()?));
        self.ensure_matched(&adapters)?;
        Ok(!adapters.is_empty())
    }

    pub fn runner_of(&self, worker: WorkerCommand) -> Runner {
        self.deadline.into_iter().fold(Runner::workers(worker), Runner::with_deadline)
    }

    fn runner(&self, stop: &Arc<AtomicBool>) -> Result<Runner> {
        Ok(self.runner_of(worker()?.stop_on(Arc::clone(stop))))
    }

    fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.on.iter().filter_map(|on| match on {
            On::Adapters(selector) => Some(selector),
            On::Interp | On::Sim => None,
        })
    }

    fn backends(&self) -> Vec<Backend> {
        let is_named = |backend| self.selectors().any(|selector| selector.backend() == backend);
        Backend::ALL.iter().copied().filter(|&it| !self.is_named() || is_named(it)).collect()
    }

    fn picks(&self, adapter: &Adapter) -> bool {
        !self.is_named() || self.selectors().any(|selector| selector.matches(adapter))
    }

    fn ensure_matched(&self, adapters: &[Adapter]) -> Result<()> {
        for selector in self.selectors() {
            ensure!(
                adapters.iter().any(|adapter| selector.matches(adapter)),
                "no usable adapter matches `{selector}`; `limbwise devices` lists the adapters"
            );
        }
        Ok(())
    }
}

/// A duration above zero, such as `90s` or `10m`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let seconds = text.parse().map(Duration::from_secs);
    let duration = seconds.or_else(|_| humantime::parse_duration(text))?;
    ensure!(!duration.is_zero(), "it must be more than zero");
    Ok(duration)
}

/// A runner whose workers are this program.
pub fn runner(stop: Arc<AtomicBool>) -> Result<Runner> {
    Ok(Runner::workers(worker()?.stop_on(stop)))
}

/// Starts this program as a worker. It gets no token, since reports quote what drivers print.
pub fn worker() -> Result<WorkerCommand> {
    let program =
        env::current_exe().context("cannot find this program, to start it as a worker")?;
    Ok(WorkerCommand::new(program).arg("worker").env(farm::TOKEN_VARIABLE, ""))
}

/// An adapter that has been tried.
pub struct Surveyed {
    pub adapter: Adapter,
    pub unusable: Option<String>,
}

/// Lists and tries the wanted adapters. Back ends go side by side, as drivers are slow to load.
pub fn survey(
    runner: &Runner,
    backends: &[Backend],
    wanted: impl Fn(&Adapter) -> bool + Sync,
) -> Result<Vec<Surveyed>> {
    thread::scope(|scope| {
        let wanted = &wanted;
        let start = |&backend| scope.spawn(move || survey_backend(runner, backend, wanted));
        let mut adapters = Vec::new();
        for thread in backends.iter().map(start).collect::<Vec<_>>() {
            adapters.extend(thread.join().expect("a survey does not panic")?);
        }
        Ok(adapters)
    })
}

fn survey_backend(
    runner: &Runner,
    backend: Backend,
    wanted: impl Fn(&Adapter) -> bool,
) -> Result<Vec<Surveyed>, SubjectError> {
    let check = |adapter| match runner.check(&adapter) {
        Err(SubjectError::Unusable(reason)) => Ok(Surveyed { adapter, unusable: Some(reason) }),
        checked => checked.map(|()| Surveyed { adapter, unusable: None }),
    };
    list_backend(runner, backend)?.into_iter().filter(wanted).map(check).collect()
}

fn list_backend(runner: &Runner, backend: Backend) -> Result<Vec<Adapter>, SubjectError> {
    match runner.adapters(backend) {
        Err(SubjectError::Unusable(reason)) => {
            terminal::log(format!("warning: {backend} cannot list its adapters: {reason}"));
            Ok(Vec::new())
        }
        listed => listed,
    }
}

/// Keeps the usable adapters, and warns of the others.
fn usable(adapters: Vec<Surveyed>) -> Vec<Adapter> {
    let keep = |Surveyed { adapter, unusable }| {
        let Some(reason) = unusable else { return Some(adapter) };
        let label = terminal::label(adapter.identity());
        terminal::log(format!("warning: {label} is unusable: {reason}"));
        None
    };
    adapters.into_iter().filter_map(keep).collect()
}
