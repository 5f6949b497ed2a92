//! `limbwise reduce`

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use limbwise_formats::case_file::CaseFile;
use limbwise_fuzz::{Checked, Finding, Group, Identity, Interpreter, Job, Known, Subject, Triage};
use limbwise_fuzz::{TriageError, Variant, Verdict, generate_inputs, replay};
use limbwise_interp::{Batch, Program};
use limbwise_lower::Pins;
use serde::Serialize;
use serde_json::json;

use crate::terminal::{self, count};
use crate::{Status, cases, findings, interrupt, shell, subjects};

/// How many inputs a function gets when its case has no `; run:` line.
const GENERATED_ROWS: usize = 4096;

const EXAMPLES: &str = "\
Examples:
  limbwise reduce case.ll --on vulkan
  limbwise reduce my_kernel.ll --on vulkan:radv --lowering limb=u64 --out bugs

Exit status 1 means that the case fails, and that its finding was saved.";

/// Shrink a failing case, name the layer at fault and save it as a finding
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("on", |on| on.required(true)))]
pub struct Args {
    /// A .ll or .spv file, or a finding's folder. Without `; run:` lines it gets generated inputs
    #[arg(value_name = "CASE.ll")]
    case: PathBuf,
    #[command(flatten)]
    subjects: subjects::Options,
    #[command(flatten)]
    out: findings::Destination,
    #[command(flatten)]
    reading: cases::Reading,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// How one subject fared.
#[derive(Default, Serialize)]
struct Tally {
    #[serde(flatten)]
    identity: Identity,
    /// The values compared in the functions that agreed.
    results: u64,
    /// Why functions were not run.
    skips: Vec<String>,
    /// Why the remaining functions were not run.
    unfinished: Option<String>,
    #[serde(skip)]
    findings: Vec<Finding>,
}

impl Args {
    pub fn execute(self) -> Result<Status> {
        let file = self.reading.file(&self.case)?;
        let (pinned, work) = (self.subjects.pinned()?, work(&file)?);
        let triage = Triage::new(Known::default()).out(self.out.checked()?);
        let triage = triage.command(shell::this_command(&[]));

        let (mut tallies, dataflow) = (Vec::new(), cases::dataflow([&file]));
        cases::dataflow_line(&dataflow).filter(|_| !self.json).map(terminal::print).transpose()?;
        for target in self.subjects.named_to_compare(&interrupt::flag()?)? {
            let mut subject = target.subject(&Pins::default());
            let variant = pinned.over_case(&file, subject.description().axes)?;
            let tally = check(&triage, subject.as_mut(), &work, &variant);
            if !self.json {
                terminal::print(tally.to_text())?;
            }
            tallies.push(tally);
        }
        let found: Vec<_> = tallies.iter().flat_map(|tally| &tally.findings).collect();
        let is_found = !found.is_empty() && found.iter().all(|finding| finding.folder.is_some());
        if self.json {
            terminal::print_json(&json!({
                "results": tallies.iter().map(|tally| tally.results).sum::<u64>(),
                "subjects": tallies,
                "dataflow": dataflow,
                "groups": Group::of(found.iter().copied()),
                "findings": Vec::from_iter(found.iter().copied().map(findings::to_json)),
            }))?;
        } else if is_found {
            terminal::print(format!("\n{}", findings::verdict(found.len())))?;
        }
        if is_found {
            return Ok(Status::Found);
        }
        tallies.iter().try_for_each(Tally::ensure_checked)?;
        Ok(Status::Success)
    }
}

/// The functions to run, each with its inputs.
fn work(file: &CaseFile) -> Result<Vec<(Program, Batch)>> {
    let (path, case) = (file.path.display(), &file.case);
    let verdicts = replay(case, &mut Interpreter, &Variant::default())?;
    for (run, verdict) in case.runs().iter().zip(verdicts) {
        if let Verdict::Failed(failure) = verdict {
            bail!("{path}:{}: {failure}", run.line());
        }
    }
    let mut runs = HashMap::<_, Vec<_>>::new();
    case.runs().iter().for_each(|run| runs.entry(run.function()).or_default().push(run));
    let mut work = Vec::new();
    for program in case.programs() {
        let (mut rows, before) = (runs.remove(program.name()).unwrap_or_default(), work.len());
        rows.sort_by_key(|run| run.poisoned());
        for rows in rows.chunk_by(|one, other| one.poisoned() == other.poisoned()) {
            let inputs =
                Batch::of_rows(program.parameter_widths(), rows.iter().map(|it| it.arguments()));
            work.push((case.program_of(rows[0]).into_owned(), inputs));
        }
        let generated = case.runs().is_empty().then(|| generate_inputs(program, GENERATED_ROWS, 0));
        work.extend(generated.filter(|it| it.rows() > 0).map(|inputs| (program.clone(), inputs)));
        if work.len() > before {
            continue;
        }
        let why = match case.runs() {
            [] => "no input is free of undefined behaviour",
            _ => "it has no `; run:` line",
        };
        terminal::log(format!("warning: @{} is not run: {why}", program.name().escape_debug()));
    }
    ensure!(!work.is_empty(), "nothing could be compared: no input gives {path} a defined result");
    Ok(work)
}

fn check(
    triage: &Triage,
    subject: &mut dyn Subject,
    work: &[(Program, Batch)],
    variant: &Variant,
) -> Tally {
    let mut tally = Tally { identity: subject.identity(), ..Tally::default() };
    terminal::log(format!("Running it on {}", terminal::label(&tally.identity)));
    for (program, inputs) in work {
        match triage.check(subject, Job::new(program, inputs, variant)) {
            Ok(Checked::Agreed { results, .. }) => tally.results += results,
            Ok(Checked::Skipped(why)) => tally.skips.push(format!("@{}: {why}", program.name())),
            Ok(Checked::Found(finding)) => tally.findings.push(*finding),
            Ok(other) => tally.skips.push(format!("@{}: {other:?}", program.name())),
            Err(error) => {
                if let TriageError::Save { finding, .. } = &error {
                    tally.findings.push(Finding::clone(finding));
                }
                tally.unfinished = Some(format!("{:#}", anyhow::Error::from(error)));
                break;
            }
        }
    }
    tally
}

impl Tally {
    fn to_text(&self) -> String {
        let label = terminal::label(&self.identity);
        let mut lines: Vec<_> = self.findings.iter().map(findings::to_text).collect();
        if self.findings.is_empty() && self.ensure_checked().is_ok() {
            let results = count(self.results, "result");
            lines.push(format!("The case does not fail on {label}: {results} agreed."));
        }
        lines.extend(self.skips.iter().map(|reason| format!("Skipped on {label}: {reason}")));
        lines.extend(self.unfinished.iter().map(|why| format!("Stopped early on {label}: {why}")));
        lines.join("\n")
    }

    fn ensure_checked(&self) -> Result<()> {
        let label = terminal::label(&self.identity);
        match &self.unfinished {
            Some(reason) => bail!("{label} did not finish: {reason}"),
            None if self.results == 0 => bail!("nothing could be compared on {label}"),
            None => Ok(()),
        }
    }
}
