//! Runs many programs on several subjects, and keeps what fails.

mod check;
mod feedback;
mod findings;
mod plan;
mod schedule;
mod session;
mod summary;
mod sweep;
mod task;

use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use limbwise_interp::{Batch, Program};

use session::Session;
pub use summary::{Cell, Counts, Progress, SubjectSummary, Summary};
pub use sweep::Sweep;
use task::Task;

use crate::{Generator, Identity, Known, Subject, SubjectError, Variant};

/// Where a campaign's programs come from. Their inputs are always generated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Source {
    /// A generator.
    Generated(Generator),
    /// These programs in turn, over and over, with new inputs and a new variant each time.
    Programs(Vec<Program>),
    /// Every op at each of some widths, once. The campaign ends by itself.
    Sweep(Sweep),
}

/// Why a campaign did not run to its end. What a subject does is never one of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CampaignError {
    /// No subject was added.
    #[error("there is no subject to run programs on")]
    NoSubjects,
    /// The list of programs is empty.
    #[error("there is no program to run")]
    NoPrograms,
    /// The system refused another thread.
    #[error("cannot start that many threads")]
    Thread(#[source] io::Error),
    /// A finding could not be written, so the campaign stopped.
    #[error("cannot save a finding")]
    #[non_exhaustive]
    Save {
        /// The cause.
        source: io::Error,
        /// The campaign so far. A finding that was not saved is there too, without a folder.
        summary: Box<Summary>,
    },
}

/// Makes an instance of a subject.
pub type Factory = Arc<dyn Fn() -> Result<Box<dyn Subject>, SubjectError> + Send + Sync>;
type Inputs = Box<dyn Fn(&Program, u64) -> Option<Batch> + Send + Sync>;
type Joining = Box<dyn Fn() -> Vec<(Identity, Factory)> + Send + Sync>;

/// A run of many programs on some subjects.
///
/// Every subject gets the same sequence of jobs and an equal share of the time. The sequence
/// depends on the source and the seed alone, and [for compilers](Generator::for_compilers) on the
/// subject's earlier answers. Without a limit, it runs until it is stopped.
#[must_use]
pub struct Campaign {
    source: Source,
    subjects: Vec<(Identity, Factory)>,
    joining: Option<Joining>,
    inputs: Option<Inputs>,
    seed: u64,
    threads: NonZeroUsize,
    time: Option<Duration>,
    programs: Option<u64>,
    out: Option<PathBuf>,
    known: Known,
    pins: Variant,
    command: String,
    stop: Arc<AtomicBool>,
}

impl Campaign {
    /// A campaign with seed 0, one thread, no subject and no limit, which saves nothing.
    pub fn new(source: Source) -> Self {
        Self {
            source,
            subjects: Vec::new(),
            joining: None,
            inputs: None,
            seed: 0,
            threads: NonZeroUsize::MIN,
            time: None,
            programs: None,
            out: None,
            known: Known::default(),
            pins: Variant::default(),
            command: String::new(),
            stop: Arc::default(),
        }
    }

    /// Adds a subject. `factory` makes an instance for each thread that works on it at one time.
    /// `identity` names it in the summary until an instance names itself.
    pub fn subject(
        mut self,
        identity: Identity,
        factory: impl Fn() -> Result<Box<dyn Subject>, SubjectError> + Send + Sync + 'static,
    ) -> Self {
        self.subjects.push((identity, Arc::new(factory)));
        self
    }

    /// Asks for further subjects ten times a second. With this, a subject that is
    /// [absent](SubjectError::Absent) is waited for, and its jobs go back in its queue.
    #[doc(hidden)]
    pub fn joining(
        self,
        ask: impl Fn() -> Vec<(Identity, Factory)> + Send + Sync + 'static,
    ) -> Self {
        Self { joining: Some(Box::new(ask)), ..self }
    }

    /// Makes a job's rows for a given program from a seed, unless it gives `None`.
    #[doc(hidden)]
    pub fn inputs(
        self,
        make: impl Fn(&Program, u64) -> Option<Batch> + Send + Sync + 'static,
    ) -> Self {
        Self { inputs: Some(Box::new(make)), ..self }
    }

    /// Sets the seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how many jobs run at once, over all subjects.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads, ..self }
    }

    /// Starts no job after this time, apart from each subject's first.
    pub fn time(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Ends after exactly this many programs on each subject.
    pub fn programs(self, programs: u64) -> Self {
        Self { programs: Some(programs), ..self }
    }

    /// Saves each finding at once as a new folder in this directory, which is made when needed.
    pub fn out(self, directory: impl Into<PathBuf>) -> Self {
        Self { out: Some(directory.into()), ..self }
    }

    /// Replays these findings on each subject first. A failure that reduces to one that still fails
    /// is marked as known, and gets no folder.
    pub fn known(self, known: Known) -> Self {
        Self { known, ..self }
    }

    /// Fixes these choices on each subject that has their [axes](crate::Description::axes).
    pub fn pins(self, pins: Variant) -> Self {
        Self { pins, ..self }
    }

    /// Sets the command line that reports quote.
    pub fn command(self, command: String) -> Self {
        Self { command, ..self }
    }

    /// Starts no job once this flag is set.
    pub fn stop(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// Runs it. `progress` is called on this thread, ten times a second and once at the end.
    /// Every instance of a subject is dropped before this returns.
    pub fn run(&self, progress: impl FnMut(&Progress)) -> Result<Summary, CampaignError> {
        if self.subjects.is_empty() {
            return Err(CampaignError::NoSubjects);
        }
        if matches!(&self.source, Source::Programs(programs) if programs.is_empty()) {
            return Err(CampaignError::NoPrograms);
        }
        Session::new(self).run(progress)
    }
}
