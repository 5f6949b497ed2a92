//! `limbwise test`

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use limbwise_fuzz::{Checked, Failure, Job, Known, Triage};
use limbwise_fuzz::{Identity, Subject, SubjectError, Variant, Verdict, replay};
use limbwise_interp::{Batch, Case, Run, Value};
use limbwise_lower::Pins;
use serde::Serialize;
use serde_json::json;

use crate::cases;
use crate::junit::{self, Outcome, Suite};
use crate::shard::Shard;
use crate::subjects::{self, Target};
use crate::{Status, interrupt, terminal};
use limbwise_formats::case_file::{self, CaseFile};

/// How many inputs a function gets that has no `; run:` line.
const GENERATED_ROWS: usize = 256;

const KNOWN: &str = "fails as the known finding";
const SELF_CHECK: &str = "generated inputs check nothing on the interpreter";

const EXAMPLES: &str = "\
Examples:
  limbwise test
  limbwise test findings --on vulkan
  limbwise test mul.ll --on sim --on gl:llvmpipe --json
  limbwise test --on vulkan --shard 2/8 --junit corpus.xml";

/// Check the `; run:` lines of cases, on the interpreter unless --on is given
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// .ll or .spv files, findings' folders, or folders to search for them [default: the built-in corpus]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    subjects: subjects::Options,
    /// Earlier findings: a failure that reduces to one of them does not fail the run; may be repeated
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
    /// Run only the Ith of N parts of the files, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    junit: junit::Destination,
    #[command(flatten)]
    reading: cases::Reading,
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
    /// The skipped lines that failed with a known bug.
    known: u64,
    /// The passed lines of functions that are not read exactly.
    dataflow: u64,
    /// How many lines were skipped for each reason.
    skips: BTreeMap<String, u64>,
    failures: Vec<FailedLine>,
    /// The files of which every line was skipped.
    unchecked: Vec<String>,
    /// Why the remaining lines were not run.
    unfinished: Option<String>,
    /// The verdict on each run line of each file, in order.
    #[serde(skip)]
    verdicts: Vec<Verdict>,
}

#[derive(Serialize)]
struct FailedLine {
    file: String,
    line: usize,
    message: String,
}

impl Args {
    pub fn execute(self) -> Result<Status> {
        self.junit.check(&[self.paths.clone(), self.subjects.inputs()].concat())?;
        let known = Known::load(&self.known)?;
        let (pinned, files) = (self.subjects.pinned()?, self.files()?);
        let stop = interrupt::flag()?;
        let targets = if self.subjects.is_named() {
            self.subjects.named(&stop)?
        } else {
            vec![Target::interp()]
        };

        let mut tallies = Vec::new();
        for target in targets {
            let mut subject = target.subject(&Pins::default());
            let variant = |file: &CaseFile| pinned.over_case(file, subject.description().axes);
            let variants = files.iter().map(variant).collect::<Result<Vec<_>>>()?;
            let tally = check(subject.as_mut(), &files, &variants, &known, &stop);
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
                "known": sum(|tally| tally.known),
                "dataflow": sum(|tally| tally.dataflow),
                "subjects": tallies,
            }))?;
        }
        self.junit.write("limbwise test", tallies.iter().map(|tally| tally.to_suite(&files)))?;
        match self.shard.filter(|_| files.is_empty()) {
            Some(shard) => shard.warn_empty(),
            None => return status(&tallies),
        }
        Ok(Status::Success)
    }

    /// The files of this shard that have run lines.
    fn files(&self) -> Result<Vec<CaseFile>> {
        let mut files =
            if self.paths.is_empty() { cases::corpus() } else { self.reading.all(&self.paths) }?;
        files.iter_mut().try_for_each(|file| self.supply_runs(file))?;
        for file in files.extract_if(.., |file| file.case.runs().is_empty()) {
            terminal::log(format!("warning: {} has no `; run:` line", file.path.display()));
        }
        ensure!(!files.is_empty(), "nothing was checked: there is no `; run:` line");
        let Some(shard) = self.shard else { return Ok(files) };
        // Shells on different machines may expand a pattern in different orders.
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(shard.deal(files))
    }

    /// Gives generated inputs to the functions that lack run lines, if the file is imported or has
    /// no such line at all. Otherwise it names them.
    fn supply_runs(&self, file: &mut CaseFile) -> Result<()> {
        let (case, is_imported) = (&mut file.case, !file.dataflow.is_empty());
        let mut tested: HashSet<_> = case.runs().iter().map(|run| run.function()).collect();
        let texts = Vec::from_iter(tested.iter().filter_map(|name| case.program(name)?.written()));
        tested.extend(texts.iter().flat_map(|it| &it.callees).map(String::as_str));
        let mut untested = case.programs().to_vec();
        untested.retain(|program| !tested.contains(program.name()));
        let path = file.path.display();
        if !is_imported && !case.runs().is_empty() {
            if !untested.is_empty() {
                let names = case_file::names(&untested);
                terminal::log(format!("warning: not checked: {names} of {path}: no `; run:` line"));
            }
            return Ok(());
        }
        if !self.subjects.is_named() && !untested.is_empty() {
            let functions = terminal::count(untested.len() as u64, "function");
            terminal::log(format!(
                "warning: {functions} of {path} not checked: {SELF_CHECK}; use --on"
            ));
            return Ok(());
        }
        if !is_imported {
            // Its run lines may be mistyped, and then the pass would say nothing of them.
            terminal::log(format!("note: {path} has no `; run:` line, so inputs are generated"));
        }
        for program in untested {
            if !cases::add_generated_runs(case, &program, GENERATED_ROWS)? {
                let name = program.name().escape_debug();
                terminal::log(format!(
                    "warning: no input gives @{name} of {path} a value to check"
                ));
            }
        }
        Ok(())
    }
}

fn check(
    subject: &mut dyn Subject,
    files: &[CaseFile],
    variants: &[Variant],
    known: &Known,
    stop: &AtomicBool,
) -> Tally {
    let mut tally = Tally { identity: subject.identity(), ..Tally::default() };
    let triage = (!known.is_empty()).then(|| Triage::new(known.clone()));
    let bar = indicatif::ProgressBar::new(files.len() as u64);
    for (file, variant) in files.iter().zip(variants) {
        if tally.unfinished.is_none() {
            let verdicts = loop {
                match replay(&file.case, subject, variant) {
                    _ if stop.load(Ordering::Relaxed) => break Err(SubjectError::Interrupted),
                    Err(SubjectError::Absent) => {
                        std::thread::sleep(std::time::Duration::from_millis(200))
                    }
                    verdicts => break verdicts,
                }
            };
            subject.show_progress(file.case.programs().len() as u64, None);
            match verdicts {
                Ok(mut verdicts) => {
                    for (run, verdict) in file.case.runs().iter().zip(&mut verdicts) {
                        if run.line() == 0 && subject.is_interpreter() {
                            *verdict = Verdict::Skipped(SELF_CHECK.into());
                        }
                    }
                    if let Some(triage) = &triage {
                        tally.known += excuse(triage, subject, &file.case, variant, &mut verdicts);
                    }
                    tally.add(file, verdicts);
                }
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

/// Skips each failed line whose failure reduces to a known finding, and counts them.
fn excuse(
    triage: &Triage,
    subject: &mut dyn Subject,
    case: &Case,
    variant: &Variant,
    verdicts: &mut [Verdict],
) -> u64 {
    let mut count = 0;
    for (run, verdict) in case.runs().iter().zip(verdicts) {
        // Each line alone, so that a known bug cannot hide another in the same function.
        if let Verdict::Failed(Failure::Mismatch { .. } | Failure::NoResults(..)) = verdict
            && let job = Job::new(&case.program_of(run), &Batch::of_row(run.arguments()), variant)
            && let Ok(Checked::Found(finding)) = triage.check(subject, job)
            && let Some(folder) = finding.folder.filter(|_| finding.known)
        {
            *verdict = Verdict::Skipped(format!("{KNOWN} {}", folder.display()));
            count += 1;
        }
    }
    count
}

impl Tally {
    fn add(&mut self, file: &CaseFile, verdicts: Vec<Verdict>) {
        if verdicts.iter().all(|it| matches!(it, Verdict::Skipped(why) if !why.starts_with(KNOWN)))
        {
            self.unchecked.push(file.path.display().to_string());
        }
        for (run, verdict) in file.case.runs().iter().zip(verdicts) {
            self.verdicts.push(verdict.clone());
            match verdict {
                Verdict::Passed => {
                    self.passed += 1;
                    self.dataflow += u64::from(file.dataflow.contains_key(run.function()));
                }
                Verdict::Skipped(reason) => {
                    self.skipped += 1;
                    *self.skips.entry(reason).or_default() += 1;
                }
                Verdict::Failed(failure) => {
                    self.failed += 1;
                    let file = file.path.display().to_string();
                    let message = format!("@{}{}: {failure}", run.function(), generated(run));
                    self.failures.push(FailedLine { file, line: run.line(), message });
                }
            }
        }
    }

    fn to_suite(&self, files: &[CaseFile]) -> Suite {
        let mut suite = Suite::new(&self.identity);
        let runs =
            files.iter().flat_map(|file| file.case.runs().iter().map(move |run| (file, run)));
        for ((file, run), verdict) in runs.zip(&self.verdicts) {
            let outcome = match verdict {
                Verdict::Passed => Outcome::Passed,
                Verdict::Failed(failure) => Outcome::Failed(failure.to_string()),
                Verdict::Skipped(reason) => Outcome::Skipped(reason.clone()),
            };
            let name = match run.line() {
                0 => format!("@{}{}", run.function(), generated(run)),
                line => format!("@{}, line {line}", run.function()),
            };
            suite.add(&file.path.display().to_string(), &name, outcome);
        }
        if let Some(reason) = &self.unfinished {
            suite.add("limbwise", "finishes", Outcome::Broken(reason.clone()));
        }
        suite
    }

    fn print(&self) -> Result<()> {
        let Self { passed, failed, skipped, .. } = self;
        let mut lines = Vec::new();
        for FailedLine { file, line, message } in &self.failures {
            lines.push(format!("FAILED {file}:{line}: {message}"));
        }
        lines.push(format!("{passed} passed, {failed} failed, {skipped} skipped"));
        if self.dataflow > 0 {
            lines.push(format!(
                "{} passed on DATAFLOW ONLY, not the function as written",
                self.dataflow
            ));
        }
        lines.extend(self.skips.iter().map(|(reason, count)| format!("{count} skipped: {reason}")));
        lines.extend(self.unchecked.iter().map(|file| format!("NOT CHECKED: {file}")));
        lines.extend(self.unfinished.iter().map(|reason| format!("stopped early: {reason}")));
        let label = terminal::label(&self.identity);
        terminal::print(format!("{label}\n{}", terminal::indent(&lines.join("\n"))))
    }
}

/// The arguments of a generated run, which has no line to show them.
fn generated(run: &Run) -> String {
    let arguments = || Vec::from_iter(run.arguments().iter().map(Value::to_string)).join(", ");
    if run.line() == 0 { format!("({})", arguments()) } else { String::new() }
}

fn status(tallies: &[Tally]) -> Result<Status> {
    if tallies.iter().any(|tally| tally.failed > 0) {
        return Ok(Status::Found);
    }
    for tally in tallies {
        let label = terminal::label(&tally.identity);
        match (&tally.unfinished, tally.passed + tally.known) {
            (Some(reason), _) => bail!("{label} did not finish: {reason}"),
            (None, 0) => bail!("nothing was checked on {label}: every line was skipped"),
            _ => {}
        }
    }
    Ok(Status::Success)
}
