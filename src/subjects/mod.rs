//! Turns `--on` into subjects.

pub mod browser;
mod commands;
mod functions;
mod kinds;
mod llvm;
mod pinned;
mod polyfill;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, anyhow, ensure};
use limbwise_compilers::Patience;
use limbwise_fuzz::{Identity, Interpreter, Subject, SubjectError};
use limbwise_gpu::{Adapter, Backend, Gpu, PolyfillFile, Runner, Selector, WorkerCommand};
use limbwise_lower::{Pins, Simulator};

use crate::{farm, terminal};
use kinds::{Kind, Request};
pub use pinned::Pinned;

pub const INSTALL_HINT: &str = "Install your GPU's driver, or one that needs no GPU: on Debian and \
    Ubuntu, `sudo apt-get install mesa-vulkan-drivers libvulkan1`.";

fn usage() -> String {
    let kinds = Vec::from_iter(Kind::all().iter().map(|kind| kind.usage)).join(", ");
    format!(
        "vulkan, gl, metal, dx12, BACKEND:PART OF THE NAME, BACKEND:#INDEX, browser, browser:chromium, browser:firefox, browser:PATH, {kinds} or polyfill:FILE"
    )
}

/// One value of `--on`.
#[derive(Clone, PartialEq)]
enum On {
    Adapters(Selector),
    Browser(browser::Named),
    Polyfill(polyfill::Named),
    /// With its argument.
    Other(&'static Kind, String),
}

impl FromStr for On {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(file) = polyfill::Named::parse(text) {
            return file.map(Self::Polyfill);
        }
        let other = |kind: &'static Kind| Some(Self::Other(kind, kind.argument(text)?.to_owned()));
        (Kind::all().into_iter().find_map(other))
            .or_else(|| text.parse().ok().map(Self::Adapters))
            .or_else(|| browser::Named::parse(text).ok().map(Self::Browser))
            .ok_or_else(|| anyhow!("the subjects are {}", usage()))
    }
}

/// The options that say what to test.
#[derive(Clone, clap::Args)]
pub struct Options {
    #[arg(long, value_name = "SUBJECT", help = format!("What to test: {}; may be repeated", usage()))]
    on: Vec<On>,
    /// Call it a hang when one program takes longer [default: 20s or more, by the shader's size and
    /// the adapter's speed]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    deadline: Option<Duration>,
    /// Pin axes of the lowering or of a compiler, such as limb=u32 or pipeline=instcombine. The others
    /// vary in a campaign, and otherwise are as the case's `; lowering:` says
    #[arg(long, value_name = "AXIS=VALUE,...")]
    lowering: Option<Pinned>,
    #[command(flatten)]
    llvm: llvm::Options,
    #[command(flatten)]
    pub browser: browser::Options,
    #[command(flatten)]
    pub functions: functions::Options,
}

/// Something that is present and usable, of which any number of subjects can be made.
pub struct Target(Box<MakeSubject>);

type MakeSubject = dyn Fn(&Pins) -> Box<dyn Subject> + Send + Sync;

impl Target {
    fn new<S: Subject + 'static>(make: impl Fn(&Pins) -> S + Send + Sync + 'static) -> Self {
        Self(Box::new(move |pins| Box::new(make(pins))))
    }

    pub fn interp() -> Self {
        Self::new(|_| Interpreter)
    }

    fn sim() -> Self {
        Self::new(|pins| Simulator::new(pins.clone()))
    }

    fn adapter(runner: &Runner, adapter: Adapter) -> Self {
        let runner = runner.clone();
        Self::new(move |pins| Gpu::new(runner.clone(), adapter.clone(), pins.clone()))
    }

    pub fn subject(&self, pins: &Pins) -> Box<dyn Subject> {
        self.0(pins)
    }
}

impl Options {
    /// Whether the user named the subjects.
    pub fn is_named(&self) -> bool {
        !self.on.is_empty()
    }

    /// What `--lowering` pins. It is an error if no named subject has one of its axes.
    pub fn pinned(&self) -> Result<Pinned> {
        let pinned = self.lowering.clone().unwrap_or_default();
        pinned.ensure_used(&Vec::from_iter(self.kinds().map(|kind| (kind.axes)())))?;
        Ok(pinned)
    }

    /// What `--on` names, each once. It is an error if a name matches nothing usable. Beside a
    /// subject that runs on adapters, those that are named say where, and are not tested themselves.
    pub fn named(&self, stop: &Arc<AtomicBool>) -> Result<Vec<Target>> {
        self.ensure_functions_apply()?;
        let (runner, adapters) = self.adapters(stop)?;
        self.targets(runner, adapters, false, stop)
    }

    fn ensure_functions_apply(&self) -> Result<()> {
        let has_command = self.kinds().any(|kind| kind.usage.ends_with(":COMMAND"));
        ensure!(
            self.names_polyfill() || self.functions.include.is_empty(),
            "--include needs --on polyfill:FILE"
        );
        ensure!(
            self.names_polyfill() || has_command || !self.functions.by_name(),
            "--fn and --reduce inputs need a polyfill:, exec: or shader: subject"
        );
        Ok(())
    }

    /// The usable adapters that are named, or that a named subject runs on.
    fn adapters(&self, stop: &Arc<AtomicBool>) -> Result<(Runner, Vec<Adapter>)> {
        self.open_browsers(None, stop)?;
        let runner = self.runner(stop)?;
        let adapters = usable(survey(&runner, &self.backends(), |adapter| self.picks(adapter))?);
        self.ensure_matched(&adapters)?;
        let has_browser = adapters.iter().any(|adapter| adapter.backend() == Backend::Browser);
        ensure!(has_browser || self.browsers().is_empty(), "no browser is usable");
        Ok((runner, adapters))
    }

    /// With the link, a function that gives the targets on browsers that have joined, apart from `known` ones.
    pub fn joining(
        &self,
        known: Vec<Identity>,
        stop: &Arc<AtomicBool>,
    ) -> Result<Option<impl Fn() -> Vec<Target> + Send + Sync + use<>>> {
        let (options, runner, stop) = (self.clone(), self.runner(stop)?, Arc::clone(stop));
        let asked = Mutex::new(Vec::new());
        let ask = move || {
            let mut asked = asked.lock().expect("no holder panics");
            let mut adapters = runner.adapters(Backend::Browser).unwrap_or_default();
            adapters.retain(|adapter| !asked.contains(adapter));
            if adapters.is_empty() {
                return Vec::new();
            }
            asked.extend(adapters.clone());
            let targets = options.targets(runner.clone(), adapters, true, &stop);
            let mut targets = targets
                .inspect_err(|error| terminal::log(format!("warning: {error:#}")))
                .unwrap_or_default();
            targets.retain(|target| !known.contains(&target.subject(&Pins::default()).identity()));
            targets
        };
        Ok(self.has_link().then_some(ask))
    }

    /// The named subjects on these adapters and, unless `only_those`, the ones that need no adapter.
    fn targets(
        &self,
        runner: Runner,
        adapters: Vec<Adapter>,
        only_those: bool,
        stop: &Arc<AtomicBool>,
    ) -> Result<Vec<Target>> {
        let patience = Patience::default().stop_on(Arc::clone(stop));
        let patience = self.deadline.into_iter().fold(patience, Patience::deadline);
        let mut targets = Vec::new();
        for (position, on) in self.on.iter().enumerate() {
            match on {
                _ if self.on[..position].contains(on) => {}
                On::Other(kind, _) if only_those && !kind.needs_adapters => {}
                On::Other(kind, argument) => {
                    let (patience, runner, adapters) = (patience.clone(), &runner, &adapters);
                    let request = Request { argument, options: self, patience, runner, adapters };
                    targets.extend((kind.targets)(&request)?);
                }
                On::Polyfill(file) => targets.extend(file.targets(self, &runner, &adapters)?),
                On::Adapters(_) | On::Browser(_) => {}
            }
        }
        if !self.borrows_adapters() {
            targets.extend(adapters.into_iter().map(|adapter| Target::adapter(&runner, adapter)));
        }
        Ok(targets)
    }

    /// As [`named`](Self::named), for a command whose right values are the interpreter's own.
    pub fn named_to_compare(&self, stop: &Arc<AtomicBool>) -> Result<Vec<Target>> {
        let targets = self.named(stop)?;
        ensure!(
            !targets.iter().any(|target| target.subject(&Pins::default()).is_interpreter()),
            "`--on interp` would compare the interpreter with itself; `--on sim` tests the lowering"
        );
        Ok(targets)
    }

    /// The files that `--on` may name: a polyfill, or any word of a command.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let words = |on: &On| match on {
            On::Polyfill(file) => vec![file.path.clone()],
            On::Other(_, argument) => shlex::split(argument).unwrap_or_default(),
            On::Adapters(_) | On::Browser(_) => Vec::new(),
        };
        self.on
            .iter()
            .flat_map(words)
            .map(PathBuf::from)
            .chain(self.browser.inputs())
            .chain(self.functions.inputs())
            .collect()
    }

    /// Every usable adapter, or the simulator where there is none.
    pub fn every_adapter(&self, stop: &Arc<AtomicBool>) -> Result<Vec<Target>> {
        self.ensure_functions_apply()?;
        self.open_browsers(None, stop)?;
        let runner = self.runner(stop)?;
        let adapters = usable(survey(&runner, Backend::ALL, |_| true)?);
        if adapters.is_empty() {
            terminal::log(format!(
                "No usable adapter was found, so this run tests `sim`, Limbwise's own simulator, \
                 and no driver.\n{INSTALL_HINT}"
            ));
            return Ok(vec![Target::sim()]);
        }
        Ok(adapters.into_iter().map(|adapter| Target::adapter(&runner, adapter)).collect())
    }

    pub fn names_polyfill(&self) -> bool {
        self.on.iter().any(|on| matches!(on, On::Polyfill(_)))
    }

    /// The polyfill that a campaign tests. Its functions are the programs, so it must be alone.
    pub fn polyfill(&self) -> Result<Option<&Arc<PolyfillFile>>> {
        let Some(first @ On::Polyfill(named)) =
            self.on.iter().find(|on| matches!(on, On::Polyfill(_)))
        else {
            return Ok(None);
        };
        ensure!(
            self.on.iter().all(|on| on == first || matches!(on, On::Adapters(_) | On::Browser(_))),
            "beside a polyfill, --on may only name the adapters that run it"
        );
        Ok(Some(named.file(self)?))
    }

    /// Whether anything but an adapter is named.
    pub fn names_non_adapter(&self) -> bool {
        self.selectors().count() + self.browsers().len() < self.on.len()
    }

    pub fn names_only_compilers(&self) -> bool {
        self.is_named()
            && self.on.iter().all(|on| matches!(on, On::Other(kind, _) if kind.is_compiler))
    }

    pub fn browsers(&self) -> Vec<&browser::Named> {
        self.on
            .iter()
            .filter_map(|on| if let On::Browser(named) = on { Some(named) } else { None })
            .collect()
    }

    /// Whether browsers may join and leave.
    pub fn has_link(&self) -> bool {
        self.browsers().contains(&&browser::Named::Link)
    }

    pub fn open_browsers(&self, folder: Option<&Path>, stop: &AtomicBool) -> Result<()> {
        self.browser.open(&self.browsers(), folder, stop)
    }

    /// The adapters that `--on` picks, or else all, usable or not.
    pub fn listed(&self, runner: &Runner) -> Vec<Adapter> {
        let list = |backend| list_backend(runner, backend).unwrap_or_default();
        let own = self
            .backends()
            .into_iter()
            .filter(|backend| *backend != Backend::Browser)
            .flat_map(list);
        let browsers = self.browser.opened().into_iter().flat_map(|browsers| browsers.adapters());
        own.filter(|adapter| self.picks(adapter)).chain(browsers).collect()
    }

    /// Whether there is an adapter, usable or not. It is an error if a name matches none.
    pub fn any_is_listed(&self) -> Result<bool> {
        let adapters = self.listed(&Runner::workers(worker()?));
        self.ensure_matched(&adapters)?;
        Ok(!adapters.is_empty() || self.has_link())
    }

    pub fn runner_of(&self, worker: WorkerCommand) -> Runner {
        let runner =
            self.browser.opened().into_iter().fold(Runner::workers(worker), Runner::with_browsers);
        self.deadline.into_iter().fold(runner, Runner::with_deadline)
    }

    fn runner(&self, stop: &Arc<AtomicBool>) -> Result<Runner> {
        Ok(self.runner_of(worker()?.stop_on(Arc::clone(stop))))
    }

    fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.on.iter().filter_map(|on| match on {
            On::Adapters(selector) => Some(selector),
            On::Browser(_) | On::Polyfill(_) | On::Other(..) => None,
        })
    }

    fn backends(&self) -> Vec<Backend> {
        let is_named = |backend| self.selectors().any(|selector| selector.backend() == backend);
        let own = Backend::ALL.iter().copied().filter(|&it| self.picks_all() || is_named(it));
        own.chain([Backend::Browser]).collect()
    }

    fn picks(&self, adapter: &Adapter) -> bool {
        adapter.backend() == Backend::Browser
            || self.picks_all()
            || self.selectors().any(|selector| selector.matches(adapter))
    }

    fn picks_all(&self) -> bool {
        !self.is_named()
            || (self.borrows_adapters() && self.selectors().count() + self.browsers().len() == 0)
    }

    fn borrows_adapters(&self) -> bool {
        self.names_polyfill() || self.kinds().any(|kind| kind.needs_adapters)
    }

    fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.on.iter().filter_map(|on| if let On::Other(kind, _) = on { Some(*kind) } else { None })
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
