//! LLVM's tools as subjects.

mod batch;
mod culprit;
mod discover;
mod jit;
mod opt;
mod process;
mod release;
mod shapes;
mod spirv;
mod tool;

use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arbitrary::Unstructured;
use limbwise_fuzz::{
    Answer, Attachment, Axes, Blame, Description, Identity, Job, Kind, Layer, Subject,
    SubjectError, Variant, lock,
};
use limbwise_interp::Program;

use self::batch::Prepared;
use self::discover::Installed;
use self::shapes::{Avoided, Shape};
use self::spirv::{Repeats, Spirv};
use self::tool::Tool;
use crate::Patience;

const BATCH_SIZE: usize = 64;
/// A campaign leaves out a program that is estimated to take longer than this.
const MAX_COST: Duration = Duration::from_secs(2);

/// A part of LLVM that can be tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LlvmTool {
    /// The optimiser, `opt`: its output must refine its input.
    Opt,
    /// The host's code generator, through `lli`.
    Jit,
    /// The SPIR-V back end, through `llc`.
    Spirv,
}

impl LlvmTool {
    #[doc(hidden)]
    pub fn axes(self) -> Axes {
        self.of_release(u32::MAX).axes()
    }

    /// The subject as `--on` spells it, and the executable's name without a version.
    #[doc(hidden)]
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Opt => ("llvm-opt", "opt"),
            Self::Jit => ("llvm-jit", "lli"),
            Self::Spirv => ("llvm-spirv", "llc"),
        }
    }

    fn of_release(self, major: u32) -> &'static dyn Tool {
        match self {
            Self::Opt if major < 17 => &opt::Opt { major: 16 },
            Self::Opt if major < 18 => &opt::Opt { major: 17 },
            Self::Opt => &opt::Opt { major: u32::MAX },
            Self::Jit => &jit::Jit,
            Self::Spirv if major < 22 => &Spirv::BEFORE_22,
            Self::Spirv => &Spirv::SINCE_22,
        }
    }
}

/// One of LLVM's tools as a [`Subject`].
///
/// [`run_batch`](Subject::run_batch) skips programs that are slow to compile, and those like one that
/// has crashed the tool in [`run`](Subject::run), which always runs. Clones share that knowledge.
#[derive(Clone)]
pub struct Llvm {
    kind: LlvmTool,
    tool: &'static dyn Tool,
    installed: Installed,
    /// Where the user said to look. It is absolute, since a finding is replayed from its own folder.
    directory: Option<PathBuf>,
    arguments: Vec<String>,
    patience: Patience,
    avoided: Arc<Mutex<Avoided>>,
    /// Only for a tool that fails on most programs.
    repeats: Option<Repeats>,
    /// When a campaign's time is up.
    end: Option<Instant>,
    /// Whether the last run hung, so that its attachments must not run the tool again.
    has_hung: bool,
}

impl Llvm {
    /// Finds the tool in `directory`, or else on the `PATH`, and checks that it works with these
    /// further `arguments`.
    pub fn find(
        tool: LlvmTool,
        directory: Option<&Path>,
        arguments: Vec<String>,
        patience: Patience,
    ) -> Result<Self, SubjectError> {
        let repeats = (tool == LlvmTool::Spirv).then(Repeats::default);
        let installed = discover::find(tool.names().1, directory, &patience)?;
        let directory = directory.map(|it| path::absolute(it).unwrap_or_else(|_| it.to_owned()));
        let llvm = Self {
            kind: tool,
            tool: tool.of_release(installed.major),
            installed,
            directory,
            arguments,
            patience,
            avoided: Arc::default(),
            repeats,
            end: None,
            has_hung: false,
        };
        llvm.check(&Variant::default())?;
        Ok(llvm)
    }

    /// Gives the job back, or the reason why a campaign skips it.
    fn admit<'a>(&self, job: Prepared<'a>) -> Result<Prepared<'a>, String> {
        if job.program.written().is_some() {
            return Ok(job);
        }
        if let Some(shape) = lock(&self.avoided).within(&job.variant, &Shape::of(&job.program)) {
            return Err(format!("{} has already failed to compile", shape.describe()));
        }
        if job.cost > MAX_COST {
            return Err("it would take seconds to compile".to_owned());
        }
        Ok(job)
    }
}

impl Subject for Llvm {
    fn identity(&self) -> Identity {
        let Installed { path, version, host, .. } = &self.installed;
        let (subject, program) = self.kind.names();
        let mut identity = Identity::new(subject, program, &format!("LLVM {version}"));
        identity.details.insert("path".to_owned(), path.display().to_string());
        identity.details.extend(host.iter().map(|host| ("host cpu".to_owned(), host.clone())));
        let options = self.description().options.into_iter();
        identity.details.extend(options.filter(|(key, _)| key != "deadline"));
        identity
    }

    fn description(&self) -> Description {
        let mut description = Description::new(self.kind.names().0, self.tool.axes());
        description.is_read_back = self.tool.is_read_back();
        description.takes_text = self.tool.takes_text();
        description.takes_poison = self.kind == LlvmTool::Opt;
        let arguments = shlex::try_join(self.arguments.iter().map(String::as_str)).ok();
        let options = [
            ("llvm-dir", self.directory.as_ref().map(|it| it.display().to_string())),
            ("llvm-args", arguments.filter(|text| !text.is_empty())),
        ];
        let given = options.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        description.options.extend(given);
        description.with_deadline(self.patience.deadline)
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let job = match self.prepare(job, 0) {
            Ok(job) => job,
            Err(reason) => return Ok(Answer::Skipped(reason)),
        };
        let answer = self.answer(&job)?;
        self.has_hung = is_hang(&answer);
        if matches!(answer, Answer::Failed(Kind::Crash | Kind::Hang | Kind::Rejected, _))
            && job.program.written().is_none()
        {
            lock(&self.avoided).learn(&job.variant, Shape::of(&job.program));
        }
        Ok(answer)
    }

    fn end_at(&mut self, end: Instant) {
        self.end = Some(end);
    }

    fn batch_size(&self) -> usize {
        BATCH_SIZE
    }

    fn run_batch(&mut self, jobs: &[Job<'_>]) -> Result<Vec<Answer>, SubjectError> {
        let prepare = |(position, job): (usize, &_)| self.admit(self.prepare(*job, position)?);
        let mut answers = self.answer_all(&Vec::from_iter(jobs.iter().enumerate().map(prepare)))?;
        self.has_hung = answers.iter().any(is_hang);
        if let Some(repeats) = &self.repeats {
            repeats.skip(jobs, &mut answers);
        }
        Ok(answers)
    }

    fn pick_variant(&self, program: &Program, choices: &mut Unstructured<'_>) -> Variant {
        let can_run = |choice: (&str, &str)| self.tool.can_run(program, choice);
        self.tool.axes().draw(&Variant::default(), can_run, choices)
    }

    fn explain(&mut self, job: Job<'_>, answer: &Answer) -> Result<Blame, SubjectError> {
        if let Some(repeats) = &self.repeats {
            repeats.reported(job, answer);
        }
        let job = self.prepare(job, 0).map_err(SubjectError::Unusable)?;
        self.check(&job.variant)?;
        let mut evidence = vec![
            format!(
                "The command, in the finding's folder: `{}`",
                self.invocation(&[&job]).spelled()
            ),
            "The same command handles a function that only returns its argument.".to_owned(),
        ];
        if !is_hang(answer)
            && let Ok(output) = self.output(&[&job])?
        {
            evidence.extend(self.tool.evidence(job.job(), &output));
        }
        if self.tool.can_stop_early() && matches!(answer, Answer::Results(_)) {
            evidence.extend(self.culprit(&job)?);
        }
        if matches!(answer, Answer::Failed(Kind::Rejected, message) if process::blames_module(message))
        {
            evidence
                .push("It takes the module for invalid, which may be Limbwise's fault.".to_owned());
            return Ok(Blame::new(Layer::Unknown, evidence));
        }
        Ok(Blame::new(Layer::Compiler, evidence))
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        let Ok(job) = self.prepare(job, 0) else { return Vec::new() };
        let invocation = self.invocation(&[&job]);
        let script =
            format!("#!/bin/sh\ncd \"$(dirname \"$0\")/..\" && {}\n", invocation.spelled());
        let files = [
            ("llvm/rerun.sh", script.into()),
            (process::MODULE, invocation.module.into()),
            (process::INPUT, invocation.input),
        ];
        let files = files.into_iter().filter(|(_, contents)| !contents.is_empty());
        let mut files: Vec<_> =
            files.map(|(path, contents)| Attachment::new(path, contents)).collect();
        if !self.has_hung
            && let Ok(Ok(output)) = self.output(&[&job])
        {
            files.extend(self.tool.attachments(&output));
        }
        files
    }
}

/// For runs that are no test of the tool: a short deadline must not make it look broken.
fn at_least_default(patience: &Patience) -> Patience {
    patience.clone().deadline(patience.allowance().max(Patience::default().allowance()))
}

fn is_hang(answer: &Answer) -> bool {
    matches!(answer, Answer::Failed(Kind::Hang, _))
}
