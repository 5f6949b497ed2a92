//! `limbwise sweep`

mod grid;
mod polyfill;
mod table;

use anyhow::{Result, bail};
use limbwise_fuzz::{Campaign, Ops, Source, SubjectSummary, Summary, Sweep};
use limbwise_interp::Width;
use serde_json::{Value, json};

use crate::campaign::{self, Ended, Plan, new_findings, report};
use crate::junit::{self, Outcome, Suite};
use crate::shard::Shard;
use crate::{Status, findings, terminal};
use grid::{Grid, Mark};

const DEFAULT_SEED: u64 = 1;

const EXAMPLES: &str = "\
Examples:
  limbwise sweep --on vulkan
  limbwise sweep --full --ops udiv,urem --lowering limb=u32
  limbwise sweep --known known-bugs --shard 2/8 --junit sweep.xml

Exit status 1 means that a new bug was found.";

/// Run every op at the widths where emulation tends to break, and print an op-by-width table
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Run all 1024 widths
    #[arg(long)]
    full: bool,
    /// Run only these ops, such as add,mul,icmp
    #[arg(long, value_name = "LIST")]
    ops: Option<Ops>,
    /// Choose other inputs and lowerings [default: 1]
    #[arg(long, value_name = "N", value_parser = super::parse_seed)]
    seed: Option<u64>,
    /// Run only the Ith of N parts of the table, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    junit: junit::Destination,
    #[command(flatten)]
    campaign: campaign::Options,
}

impl Args {
    pub fn execute(self) -> Result<Status> {
        self.junit.check(&self.campaign.inputs())?;
        if let Some(programs) = self.campaign.polyfill_programs()? {
            return self.sweep_polyfill(programs);
        }
        let widths: Vec<_> = if self.full { Width::all().collect() } else { Sweep::usual_widths() };
        let whole = Sweep::new(widths.clone(), &self.ops.clone().unwrap_or_default());
        let part = |shard: Shard| whole.clone().shard(shard.index, shard.count);
        let sweep = self.shard.map_or_else(|| whole.clone(), part);
        let grid = Grid::new(widths, &whole, &sweep);

        let (programs, campaign) = (sweep.programs(), Campaign::new(Source::Sweep(sweep)));
        let Ended { summary, mut status, upload } = self.run(campaign, programs)?;
        let empty_shard = self.shard.filter(|_| grid.cells().next().is_none());
        empty_shard.inspect(|shard| shard.warn_empty());
        if empty_shard.is_some() {
            status = ensure_finished(&summary).map(|()| Status::Success);
        }

        if self.campaign.json {
            terminal::print_json(&to_json(&summary, &grid))?;
        } else if empty_shard.is_none() {
            let table = |subject: &SubjectSummary| table::draw(&grid, &grid.marks(subject));
            terminal::print(report::to_text(&summary, status.as_ref().ok(), table))?;
        }
        let suites = summary.subjects.iter().map(|subject| to_suite(&summary, subject, &grid));
        self.junit.write("limbwise sweep", suites)?;
        campaign::conclude(status, upload)
    }

    fn run(&self, campaign: Campaign, programs: u64) -> Result<Ended> {
        let mut ended = self.campaign.run(Plan {
            campaign,
            activity: "Sweeping",
            seed: self.seed.unwrap_or(DEFAULT_SEED),
            seed_is_given: self.seed.is_some(),
            time: None,
            programs: Some(programs),
        })?;
        if matches!(ended.status, Ok(Status::Success)) {
            ended.status = ensure_finished(&ended.summary).map(|()| Status::Success);
        }
        Ok(ended)
    }
}

/// Unlike `fuzz`, a sweep has an end, and has not passed unless it got there.
fn ensure_finished(summary: &Summary) -> Result<()> {
    for subject in &summary.subjects {
        if let Some(reason) = unfinished(summary, subject) {
            bail!("{} did not finish: {reason}", terminal::label(&subject.identity));
        }
    }
    Ok(())
}

fn unfinished<'a>(summary: &Summary, subject: &'a SubjectSummary) -> Option<&'a str> {
    subject.unusable.as_deref().or(summary.interrupted.then_some("interrupted"))
}

fn to_json(summary: &Summary, grid: &Grid) -> Value {
    let mut report = report::to_json(summary);
    for (index, subject) in summary.subjects.iter().enumerate() {
        let marks = grid.marks(subject);
        let total = |mark| marks.values().filter(|&&other| other == mark).count();
        let failing = marks.iter().filter(|(_, mark)| matches!(mark, Mark::Failed | Mark::Known));
        let failing = failing.map(|((op, width), mark)| {
            json!({ "op": op.name(), "width": width.bits(), "known": *mark == Mark::Known })
        });
        report["subjects"][index]["failing_cells"] = failing.collect();
        report["subjects"][index]["cells"] = json!({
            "passed": total(Mark::Passed),
            "failed": total(Mark::Failed),
            "known": total(Mark::Known),
            "skipped": total(Mark::Skipped),
        });
    }
    report
}

/// A test for each cell, and a failed one for each new finding, which may need several cells.
fn to_suite(summary: &Summary, subject: &SubjectSummary, grid: &Grid) -> Suite {
    let mut suite = Suite::new(&subject.identity);
    let reasons = subject.skips.keys().map(String::as_str).chain(unfinished(summary, subject));
    let reasons = reasons.collect::<Vec<_>>().join("; ");
    for ((op, width), mark) in grid.marks(subject) {
        let outcome = match mark {
            Mark::Passed => Outcome::Passed,
            Mark::Failed => Outcome::Failed(format!("{op} fails at {width}; see the findings")),
            Mark::Known => Outcome::Skipped("it fails by a known bug".into()),
            _ => Outcome::Skipped(format!("not compared: {reasons}")),
        };
        suite.add(op.name(), &format!("{op} {width}"), outcome);
    }
    for finding in new_findings(summary).filter(|finding| finding.subject == subject.identity) {
        let name = format!("{} {}", finding.kind, finding.signature);
        suite.add("findings", &name, Outcome::Failed(findings::to_text(finding)));
    }
    if let Some(reason) = unfinished(summary, subject) {
        suite.add("limbwise", "finishes", Outcome::Broken(reason.into()));
    }
    suite
}

#[cfg(test)]
mod tests {
    use limbwise_fuzz::{Answer, Identity, Interpreter, Job, Kind, Known, Subject, SubjectError};
    use limbwise_interp::Op;

    use super::*;

    struct RefusesBswap;

    impl Subject for RefusesBswap {
        fn identity(&self) -> Identity {
            Identity::new("fake", "refuses bswap", "1")
        }

        fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
            match job.program.instructions().iter().any(|it| it.op() == Op::Bswap) {
                true => Ok(Answer::Failed(Kind::Rejected, "no bswap here".into())),
                false => Interpreter.run(job),
            }
        }
    }

    #[test]
    fn a_failing_cell_is_reported_and_is_known_the_next_time() {
        let folder = tempfile::tempdir().unwrap();
        let widths = vec![Width::new(16).unwrap()];
        let sweep = Sweep::new(widths.clone(), &"add,bswap".parse().unwrap());
        let grid = Grid::new(widths, &sweep, &sweep);
        for (known, words) in [(false, "no bswap here"), (true, "still fails; seen 1 time")] {
            let summary = Campaign::new(Source::Sweep(sweep.clone()))
                .subject(RefusesBswap.identity(), || Ok(Box::new(RefusesBswap)))
                .known(Known::load(&[folder.path().into()]).unwrap())
                .out(folder.path())
                .run(|_| {})
                .unwrap();
            let json = to_json(&summary, &grid);
            let failing = json!([{ "op": "bswap", "width": 16, "known": known }]);
            assert_eq!(json["subjects"][0]["failing_cells"], failing);
            assert_eq!(json["findings"].as_array().unwrap().is_empty(), known);
            assert_eq!(json["failures"], u64::from(!known));
            assert_eq!(json["known_failures"], u64::from(known));
            let text = report::to_text(&summary, None, |_| Vec::new());
            assert!(text.contains(words), "{text}");
            assert_eq!(text.contains("replay: limbwise test"), !known, "{text}");
        }
    }
}
