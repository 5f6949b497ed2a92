//! A code generator for any processor: `llc` compiles the functions, and they run natively or under QEMU.
//! The harness is compiled apart, by the usual instruction selector and with no optimisation.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use limbwise_fuzz::{Answer, Attachment, Axes, FORM, Job, Kind, SubjectError};
use limbwise_interp::{Program, Width, parts};

use super::architectures::{ARCHITECTURES, Architecture, CPUS};
use super::tool::{Tool, functions, is_users_text, option, symbol};
use super::{discover, forms, harness, jit, process};
use crate::{Patience, child};

pub(super) const AXES: Axes = Axes::new(&[
    ("selector", &[("dag", 5), ("global", 2), ("fast", 1)]),
    ("level", &[("2", 3), ("0", 1)]),
    ("cpu", &[(CPUS[0], 2), (CPUS[1], 1), (CPUS[2], 1)]),
    forms::AXIS,
]);
const HARNESS: &str = "llvm/harness.ll";

pub(super) struct Target {
    architecture: &'static Architecture,
    llc: PathBuf,
    linker: PathBuf,
    /// Its command, which is empty for the host's own architecture.
    emulator: Vec<&'static str>,
    /// Those of the user's arguments that change how arguments are passed.
    abi: Vec<String>,
}

impl Target {
    pub fn find(
        name: &str,
        llc: &Path,
        directory: Option<&Path>,
        users: &[String],
    ) -> Result<Self, SubjectError> {
        let architecture = ARCHITECTURES.iter().find(|it| it.name == name).ok_or_else(|| {
            let names = Vec::from_iter(ARCHITECTURES.iter().map(|it| it.name)).join(", ");
            SubjectError::Unusable(format!("`{name}` is none of the architectures: {names}"))
        })?;
        let is_native = cfg!(target_os = "linux") && name == std::env::consts::ARCH;
        let emulator = Vec::from_iter(architecture.qemu.split(' ').filter(|_| !is_native));
        let missing =
            |what: &str| SubjectError::Unusable(format!("there is no {what} on the PATH"));
        if let Some(qemu) = emulator.first().filter(|qemu| which::which(qemu).is_err()) {
            return Err(missing(&format!("`{qemu}`, of the package qemu-user,")));
        }
        let linker = [directory, None]
            .into_iter()
            .find_map(|directory| discover::locate("ld.lld", directory).next());
        let linker = linker.ok_or_else(|| missing("`ld.lld` or `ld.lld-N`"))?;
        let abi = users
            .iter()
            .filter(|it| matches!(option(it), Some("mcpu" | "mattr" | "target-abi" | "float-abi")));
        Ok(Self {
            architecture,
            llc: llc.to_owned(),
            linker,
            emulator,
            abi: abi.cloned().collect(),
        })
    }

    /// The arguments for the job's processor, and its probe.
    fn cpu(&self, job: Job<'_>) -> (Vec<String>, &'static str) {
        let position = CPUS.iter().position(|it| job.variant.get("cpu") == Some(it)).unwrap_or(0);
        let (features, probe) = self.architecture.cpus[position];
        let triple = format!("-mtriple={}", self.architecture.triple);
        let ours = [&triple, "-filetype=obj"].into_iter().chain(features.split(' '));
        let is_free = |ours: &&str| {
            option(ours) == Some("mattr")
                || self.abi.iter().all(|users| option(users) != option(ours))
        };
        (ours.filter(is_free).map(String::from).collect(), probe)
    }

    fn harness(&self, jobs: &[Job<'_>]) -> String {
        let declared = (0..jobs.len())
            .map(|at| format!("declare void {}()\n", parts::global(&symbol(jobs, at))));
        [harness::text(jobs), self.architecture.runtime(self.cpu(jobs[0]).1), declared.collect()]
            .join("\n")
    }

    /// What compiles the harness, links and runs, in a folder with `module.o`.
    fn commands(&self, job: Job<'_>, harness: &str) -> [Vec<String>; 3] {
        let words = |path: &Path, rest: &[&str]| {
            [path.display().to_string()]
                .into_iter()
                .chain(rest.iter().map(|it| it.to_string()))
                .collect::<Vec<_>>()
        };
        // In Thumb code, the register of a system call's number is reserved.
        let cpu = self.cpu(job).0.into_iter().filter(|it| !it.ends_with("+thumb-mode")).collect();
        [
            [
                words(
                    &self.llc,
                    &["-O0", "-global-isel=0", "-fast-isel=0", harness, "-o=harness.o"],
                ),
                cpu,
                self.abi.clone(),
            ]
            .concat(),
            words(&self.linker, &["--threads=1", "harness.o", "module.o", "-o", "test"]),
            self.emulator.iter().chain(&["./test"]).map(|it| it.to_string()).collect(),
        ]
    }
}

impl Tool for Target {
    fn axes(&self) -> Axes {
        AXES
    }

    fn forms(&self) -> &'static [(&'static str, u32)] {
        jit::FORMS
    }

    fn is_read_back(&self) -> bool {
        false
    }

    /// The two selectors need not agree on how an odd vector is passed, since no ABI says.
    fn can_run(&self, program: &Program, form: &str, choice: (&str, &str)) -> bool {
        choice != ("selector", "global")
            || !matches!(form, "lanes" | "reduction") && !is_users_text(program)
    }

    fn exclusion(&self, job: Job<'_>) -> Option<String> {
        let has_vectors = matches!(job.variant.get(FORM), Some("lanes" | "reduction"));
        if has_vectors && job.variant.get("selector") == Some("global") {
            return Some(
                "selector=global may pass vectors in another way than the harness".to_owned(),
            );
        }
        jit::other_meaning(job.program, self.architecture.triple.split('-').next()?, true)
    }

    fn cost(&self, program: &Program) -> Duration {
        jit::cost(program, self.architecture.register_bits())
    }

    fn arguments(&self, job: Job<'_>, users: &[String]) -> Vec<String> {
        let selector: &[_] = match job.variant.get("selector") {
            // What GlobalISel cannot compile falls to the usual selector.
            Some("global") => &["-global-isel", "-global-isel-abort=0"],
            Some("fast") => &["-global-isel=0", "-fast-isel"],
            _ => &["-global-isel=0", "-fast-isel=0"],
        };
        let level = format!("-O{}", job.variant.get("level").unwrap_or("2"));
        let is_level = |it: &str| it.len() == 3 && it.starts_with("-O");
        let is_free = |ours: &&str| {
            users.iter().all(|it| option(it) != option(ours) && !(is_level(it) && is_level(ours)))
        };
        let ours =
            selector.iter().copied().chain([&*level, "-o=-"]).filter(is_free).map(String::from);
        [self.cpu(job).0, ours.collect(), users.to_vec()].concat()
    }

    fn module(&self, jobs: &[Job<'_>]) -> String {
        harness::with_bodies(&functions(jobs))
    }

    fn execute(
        &self,
        jobs: &[Job<'_>],
        object: Vec<u8>,
        patience: &Patience,
    ) -> Result<Result<Vec<u8>, Answer>, SubjectError> {
        let unusable = |error| SubjectError::Unusable(format!("cannot write a module: {error}"));
        let folder = tempfile::Builder::new().prefix("limbwise-").tempdir().map_err(unusable)?;
        fs_err::write(folder.path().join("module.o"), object).map_err(unusable)?;
        fs_err::write(folder.path().join("harness.ll"), self.harness(jobs)).map_err(unusable)?;
        let run = |words: &[String], input: &[u8], patience| {
            let command = || {
                // A relative path would be looked for before the folder is entered.
                let mut command = Command::new(if words[0] == "./test" {
                    folder.path().join("test")
                } else {
                    words[0].clone().into()
                });
                command
                    .args(&words[1..])
                    .current_dir(&folder)
                    .env("LLVM_DISABLE_SYMBOLIZATION", "1");
                command
            };
            child::run(command, input, patience)
        };
        let ([compile, link, test], unhurried) =
            (self.commands(jobs[0], "harness.ll"), super::at_least_default(patience));
        for (words, what) in [(compile, "the harness does not compile"), (link, "it does not link")]
        {
            let ended = run(&words, &[], &unhurried)?;
            if !ended.status.is_some_and(|status| status.success()) {
                let cause =
                    ended.stderr.lines().next().unwrap_or_default().rsplit("error: ").next();
                let cause = cause.unwrap_or_default().split(": t").next().unwrap_or_default();
                return Ok(Err(Answer::Skipped(format!("{what}: {cause}"))));
            }
        }
        let ended = run(&test, &harness::input(jobs), patience)?;
        Ok(match ended.status.map(|status| (status, limbwise_process::signal(status))) {
            Some((status, _)) if status.success() => Ok(ended.stdout),
            Some((_, Some("SIGILL"))) => Err(Answer::Skipped(
                "the processor or its emulator lacks an instruction".to_owned(),
            )),
            Some((_, signal)) => Err(Answer::Failed(
                Kind::Crash,
                format!("{COMPILED} ended with {}", signal.unwrap_or("an error")),
            )),
            None => Err(Answer::Failed(Kind::Hang, format!("{COMPILED} does not end"))),
        })
    }

    fn rerun(&self, job: Job<'_>) -> (String, Vec<Attachment>) {
        let quoted = |words: Vec<String>| {
            shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
        };
        let commands = self.commands(job, HARNESS).map(quoted).join(" &&\n  ");
        let files = [
            Attachment::new(HARNESS, self.harness(&[job])),
            Attachment::new(process::INPUT, harness::input(&[job])),
        ];
        (
            format!(" > module.o &&\n  {commands} < {} | od -An -v -tx8", process::INPUT),
            files.into(),
        )
    }

    fn doubt(&self, job: Job<'_>) -> Option<String> {
        let cpu = job.variant.get("cpu").filter(|cpu| *cpu != CPUS[0])?;
        Some(format!(
            "It needs cpu={cpu} and ran under {}, which may get those instructions wrong.",
            self.emulator.first()?
        ))
    }

    fn answers(&self, jobs: &[Job<'_>], output: &[u8]) -> Result<Vec<Answer>, Answer> {
        let mut answers = harness::answers(jobs, output)?;
        // The two selectors disagree on who clears the spare bits of a result in memory, and no ABI says.
        for (job, answer) in jobs.iter().zip(&mut answers) {
            let may_be_in_memory = job.program.results().len() > 1
                || job.program.result_widths().map(Width::bits).any(|bits| bits > 64);
            if let Answer::Results(results) = answer
                && may_be_in_memory
                && job.variant.get("selector") == Some("global")
            {
                *results = results.values().clone().into();
            }
        }
        Ok(answers)
    }
}

/// How the message of a failure after compilation begins.
pub(super) const COMPILED: &str = "the compiled code";
