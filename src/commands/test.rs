//! `limbwise test`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use limbwise_fuzz::{Identity, Subject, SubjectError, Variant, Verdict, replay};
use limbwise_lower::Pins;
use serde::Serialize;
use serde_json::json;

use crate::files::{self, CaseFile};
use crate::subjects::{self, Target};
use crate::{Status, interrupt, terminal};

const EXAMPLES: &str = "\
Examples:
  limbwise test
  limbwise test findings --on vulkan
  limbwise test mul.ll --on sim --on gl:llvmpipe --json";

/// Check the `; run:` lines of cases, on the interpreter unless --on is given
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// .ll files, or folders to search for them [default: the built-in corpus]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    subjects: subjects::Options,
    /// How to lower, such as limb=u32 [default: each case's `; lowering:`]
    #[arg(long, value_name = "AXIS=VALUE,...")]
    lowering: Option<Pins>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// How one subject fared, in run lines.
#[derive(Default, Serialize)]
struct Tally {
    #[serde(flatten)]
    identity: Identity,
    passed: u64,
    failed: u64,
    skipped: u64,
    /// How many lines were skipped for each reason.
    skips: BTreeMap<String, u64>,
    failures: Vec<FailedLine>,
    /// Why the remaining lines were not run.
    unfinished: Option<String>,
}

#[derive(Serialize)]
struct FailedLine {
    file: String,
    line: usize,
    message: String,
}

impl Args {
    pub fn execute(self) -> Result<Status> {
        let files =
            if self.paths.is_empty() { files::corpus() } else { files::read_all(&self.paths) }?;
        let stop = interrupt::flag()?;
        let targets = if self.subjects.is_named() {
            self.subjects.named(&stop)?
        } else {
            vec![Target::Interp]
        };
        let lowers = targets.iter().any(|target| !matches!(target, Target::Interp));
        let variant = |file: &CaseFile| match lowers {
            true => Ok(file.pins(self.lowering.as_ref())?.or_default().to_variant()),
            false => Ok(Variant::default()),
        };
        let variants = files.iter().map(variant).collect::<Result<Vec<_>>>()?;

        let mut tallies = Vec::new();
        for target in targets {
            let mut subject = target.subject(&Pins::default());
            let tally = check(subject.as_mut(), &files, &variants, &stop);
            if !self.json {
                tally.print()?;
            }
            tallies.push(tally);
        }
        if self.json {
            let sum = |count: fn(&Tally) -> u64| tallies.iter().map(count).sum::<u64>();
            terminal::print_json(&json!({
                "passed": sum(|tally| tally.passed),
                "failed": sum(|tally| tally.failed),
                "skipped": sum(|tally| tally.skipped),
                "subjects": tallies,
            }))?;
        }
        status(&tallies)
    }
}

fn check(
    subject: &mut dyn Subject,
    files: &[CaseFile],
    variants: &[Variant],
    stop: &AtomicBool,
) -> Tally {
    let mut tally = Tally { identity: subject.identity(), ..Tally::default() };
    let bar = indicatif::ProgressBar::new(files.len() as u64);
    for (file, variant) in files.iter().zip(variants) {
        if tally.unfinished.is_none() {
            let verdicts = match stop.load(Ordering::Relaxed) {
                true => Err(SubjectError::Interrupted),
                false => replay(&file.case, subject, variant),
            };
            match verdicts {
                Ok(verdicts) => tally.add(file, verdicts),
                Err(error) => tally.unfinished = Some(error.to_string()),
            }
        }
        if tally.unfinished.is_some() {
            tally.add(file, vec![Verdict::Skipped("not reached".into()); file.case.runs().len()]);
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    tally
}

impl Tally {
    fn add(&mut self, file: &CaseFile, verdicts: Vec<Verdict>) {
        for (run, verdict) in file.case.runs().iter().zip(verdicts) {
            match verdict {
                Verdict::Passed => self.passed += 1,
                Verdict::Skipped(reason) => {
                    self.skipped += 1;
                    *self.skips.entry(reason).or_default() += 1;
                }
                Verdict::Failed(failure) => {
                    self.failed += 1;
                    let file = file.path.display().to_string();
                    let message = format!("@{}: {failure}", run.function());
                    self.failures.push(FailedLine { file, line: run.line(), message });
                }
            }
        }
    }

    fn print(&self) -> Result<()> {
        let Self { passed, failed, skipped, .. } = self;
        let mut lines = Vec::new();
        for FailedLine { file, line, message } in &self.failures {
            lines.push(format!("FAILED {file}:{line}: {message}"));
        }
        lines.push(format!("{passed} passed, {failed} failed, {skipped} skipped"));
        lines.extend(self.skips.iter().map(|(reason, count)| format!("{count} skipped: {reason}")));
        lines.extend(self.unfinished.iter().map(|reason| format!("stopped early: {reason}")));
        let label = terminal::label(&self.identity);
        terminal::print(format!("{label}\n{}", terminal::indent(&lines.join("\n"))))
    }
}

fn status(tallies: &[Tally]) -> Result<Status> {
    if tallies.iter().any(|tally| tally.failed > 0) {
        return Ok(Status::Found);
    }
    for tally in tallies {
        let label = terminal::label(&tally.identity);
        match (&tally.unfinished, tally.passed, tally.skipped) {
            (Some(reason), ..) => bail!("{label} did not finish: {reason}"),
            (None, 0, 0) => bail!("nothing was checked: there is no `; run:` line"),
            (None, 0, _) => bail!("nothing was checked on {label}: every line was skipped"),
            _ => {}
        }
    }
    Ok(Status::Success)
}
