//! LLVM's tools as subjects.

mod architectures;
mod batch;
mod blame;
mod cause;
mod culprit;
mod discover;
mod forms;
mod harness;
mod jit;
mod opt;
mod process;
mod release;
mod shapes;
mod shrink;
mod spirv;
mod target;
mod tool;

use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use arbitrary::Unstructured;
use limbwise_fuzz::{
    Answer, Attachment, Axes, Blame, Description, FORM, Identity, Job, Kind, Subject, SubjectError,
    Variant, lock,
};
use limbwise_interp::Program;

use self::batch::Prepared;
use self::discover::Installed;
use self::shapes::{Avoided, Shape, includes};
use self::spirv::{Repeats, Spirv};
use self::target::Target;
use self::tool::{Tool, is_users_text};
use crate::Patience;

const BATCH_SIZE: usize = 64;
/// A campaign leaves out a program that is estimated to take longer than this.
const MAX_COST: Duration = Duration::from_secs(2);
/// A code generator can take many times the estimate for a larger program, and still finish.
const MAX_COST_OF_A_HANG: Duration = Duration::from_millis(100);
/// Choices that a release, the processor or its emulator may lack. A pair follows its parts.
const PROBED: [&str; 6] = [
    "selector=global",
    "selector=fast",
    "cpu=newer",
    "cpu=newest",
    "level=0,selector=global",
    "level=0,selector=fast",
];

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
    /// The code generator for some processor, through `llc`: see [`Llvm::find_target`].
    Target,
}

impl LlvmTool {
    #[doc(hidden)]
    pub fn axes(self) -> Axes {
        self.of_release(u32::MAX).map_or(target::AXES, |tool| tool.axes())
    }

    /// The subject as `--on` spells it, and the executable's name without a version.
    #[doc(hidden)]
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Opt => ("llvm-opt", "opt"),
            Self::Jit => ("llvm-jit", "lli"),
            Self::Spirv => ("llvm-spirv", "llc"),
            Self::Target => ("llvm-target", "llc"),
        }
    }

    /// `None` for one that needs to know more.
    fn of_release(self, major: u32) -> Option<Arc<dyn Tool>> {
        Some(match self {
            Self::Opt => Arc::new(opt::Opt { major }),
            Self::Jit => Arc::new(jit::Jit),
            Self::Spirv if major < 22 => Arc::new(Spirv::BEFORE_22),
            Self::Spirv => Arc::new(Spirv::SINCE_22),
            Self::Target => return None,
        })
    }
}

/// One of LLVM's tools as a [`Subject`].
///
/// [`run_batch`](Subject::run_batch) skips programs that are slow to compile, and those like one that
/// has crashed the tool in [`run`](Subject::run), which always runs. Clones share that knowledge.
#[derive(Clone)]
pub struct Llvm {
    kind: LlvmTool,
    /// As `--on` spells it.
    name: String,
    tool: Arc<dyn Tool>,
    /// The choices that fail on a function that only returns its argument, each with the reason.
    lacking: Arc<OnceLock<Vec<(Variant, String)>>>,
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
        Self::find_for(tool, std::env::consts::ARCH, directory, arguments, patience)
    }

    /// As [`find`](Self::find), for the code generator of `x86_64`, `i686`, `aarch64`, `arm`, `riscv64` or
    /// `ppc64le`. It needs `ld.lld`, and QEMU's user-mode emulator unless that is the host's architecture.
    pub fn find_target(
        architecture: &str,
        directory: Option<&Path>,
        arguments: Vec<String>,
        patience: Patience,
    ) -> Result<Self, SubjectError> {
        Self::find_for(LlvmTool::Target, architecture, directory, arguments, patience)
    }

    fn find_for(
        tool: LlvmTool,
        architecture: &str,
        directory: Option<&Path>,
        arguments: Vec<String>,
        patience: Patience,
    ) -> Result<Self, SubjectError> {
        let repeats = (tool == LlvmTool::Spirv).then(Repeats::default);
        let installed = discover::find(tool.names().1, directory, &patience)?;
        let directory = directory.map(|it| path::absolute(it).unwrap_or_else(|_| it.to_owned()));
        let (kind, name) = (tool, tool.names().0);
        let (name, tool) = match kind.of_release(installed.major) {
            Some(tool) => (name.to_owned(), tool),
            None => {
                let target =
                    Target::find(architecture, &installed.path, directory.as_deref(), &arguments)?;
                (format!("{name}:{architecture}"), Arc::new(target) as _)
            }
        };
        let llvm = Self {
            kind,
            name,
            tool,
            lacking: Arc::default(),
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
        if let Some((choices, _)) = self.lacking().iter().find(|it| includes(&job.variant, &it.0)) {
            return Err(format!("{choices} is left out"));
        }
        if is_users_text(&job.program) {
            return Ok(job);
        }
        if let Some(shape) = lock(&self.avoided).within(&job.variant, || Shape::of(&job.program)) {
            return Err(format!("{} has already failed to compile", shape.describe()));
        }
        if job.cost > MAX_COST {
            return Err("it would take seconds to compile".to_owned());
        }
        Ok(job)
    }

    fn lacking(&self) -> &[(Variant, String)] {
        self.lacking.get().map_or(&[], Vec::as_slice)
    }

    fn may_be_slow(&self, job: &Prepared<'_>) -> bool {
        matches!(self.kind, LlvmTool::Jit | LlvmTool::Target)
            && job.cost > MAX_COST_OF_A_HANG
            && !is_users_text(&job.program)
    }

    /// The axes that `pins` leave open, among the values that suit a program in this form.
    fn draw(&self, program: &Program, pins: &Variant, choices: &mut Unstructured<'_>) -> Variant {
        let form = pins.get(FORM).unwrap_or("plain");
        let can_run = |choice: (&str, &str)| {
            self.tool.can_run(program, form, choice)
                && self.lacking().iter().all(|it| it.0.iter().ne([choice]))
        };
        self.tool.axes().draw(pins, can_run, choices)
    }
}

impl Subject for Llvm {
    fn identity(&self) -> Identity {
        let Installed { path, version, host, .. } = &self.installed;
        let (subject, program) = self.kind.names();
        let program = self
            .name
            .split_once(':')
            .map_or(program.to_owned(), |(_, target)| format!("{program} for {target}"));
        let mut identity = Identity::new(subject, &program, &format!("LLVM {version}"));
        identity.details.insert("path".to_owned(), path.display().to_string());
        identity.details.extend(host.iter().map(|host| ("host cpu".to_owned(), host.clone())));
        let options = self.description().options.into_iter();
        identity.details.extend(options.filter(|(key, _)| key != "deadline"));
        identity
    }

    fn description(&self) -> Description {
        let mut description = Description::new(&self.name, self.tool.axes());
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
            && !is_users_text(&job.program)
        {
            lock(&self.avoided).learn(&self.unusual_choices(&job.variant), Shape::of(&job.program));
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
        let prepared = Vec::from_iter(jobs.iter().enumerate().map(prepare));
        let mut answers = self.answer_all(&prepared)?;
        for (job, answer) in prepared.iter().zip(&mut answers) {
            if is_hang(answer) && job.as_ref().is_ok_and(|job| self.may_be_slow(job)) {
                *answer = Answer::Skipped("it is large, and was not compiled in time".to_owned());
            }
        }
        self.has_hung = answers.iter().any(is_hang);
        if let Some(repeats) = &self.repeats {
            repeats.skip(jobs, &mut answers);
        }
        Ok(answers)
    }

    fn pick_variant(&self, program: &Program, choices: &mut Unstructured<'_>) -> Variant {
        self.draw(program, &Variant::default(), choices)
    }

    fn reshape(
        &self,
        program: &Program,
        pins: &Variant,
        choices: &mut Unstructured<'_>,
        seed: u64,
    ) -> Option<(Program, Variant)> {
        let weights = self.tool.forms().iter();
        let mut forms =
            weights.flat_map(|(form, weight)| std::iter::repeat_n(*form, *weight as usize));
        let drawn = forms
            .nth(usize::from(choices.arbitrary().unwrap_or(0_u8)) * forms.clone().count() / 256)?;
        let form = pins.get(FORM).unwrap_or(drawn);
        if form == "plain" || program.is_flattened() {
            return None;
        }
        let reshaped = forms::write(
            &release::fit(program, self.installed.major),
            form,
            seed.to_le_bytes(),
            self.installed.major,
            self.kind != LlvmTool::Opt,
        )?;
        let mut pins = pins.clone();
        pins.set(FORM, form);
        let variant = self.draw(&reshaped, &pins, choices);
        Some((reshaped, variant))
    }

    fn probe_limits(&mut self) -> Result<Vec<String>, SubjectError> {
        let choices = PROBED.into_iter().filter(|_| self.kind == LlvmTool::Target);
        let mut lacking: Vec<(Variant, String)> = Vec::new();
        for choice in choices.flat_map(str::parse) {
            if lacking.iter().any(|it| includes(&choice, &it.0)) {
                continue;
            }
            match self.check(&choice) {
                Err(SubjectError::Unusable(why)) => lacking.push((choice, why)),
                checked => checked?,
            }
        }
        let note = |(choice, why): &(Variant, String)| {
            let cause = why.split_once("its argument: ").map_or(&**why, |it| it.1).lines().next();
            format!("{choice} is left out: {}", cause.unwrap_or_default())
        };
        Ok(self.lacking.get_or_init(|| lacking).iter().map(note).collect())
    }

    fn explain(&mut self, job: Job<'_>, answer: &Answer) -> Result<Blame, SubjectError> {
        if let Some(repeats) = &self.repeats {
            repeats.reported(job, answer);
        }
        self.blame(job, answer)
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        let Ok(job) = self.prepare(job, 0) else { return Vec::new() };
        let invocation = self.invocation(&[&job]);
        let (rest, needed) = self.tool.rerun(job.job());
        let script =
            format!("#!/bin/sh\ncd \"$(dirname \"$0\")/..\" && {}{rest}\n", invocation.spelled());
        let files = [
            ("llvm/rerun.sh", script.into()),
            (process::MODULE, invocation.module.into()),
            (process::INPUT, invocation.input),
        ];
        let files = files.into_iter().filter(|(_, contents)| !contents.is_empty());
        let mut files: Vec<_> =
            files.map(|(path, contents)| Attachment::new(path, contents)).chain(needed).collect();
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
