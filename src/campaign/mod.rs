//! What `fuzz` and `sweep` share: their common options, running a campaign, and its summary.

mod known;
pub mod polyfill;
mod progress;
pub mod report;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use limbwise_fuzz::{
    Campaign, CampaignError, Factory, Finding, Generator, Known, Ops, Summary, Widths,
};

use crate::subjects::Target;
use crate::{Status, farm, findings, interrupt, shell, subjects, terminal};
use progress::Meter;

/// Each job at a time holds a device of its own, and drivers limit how many there may be.
const MOST_DEFAULT_JOBS: usize = 16;
/// A job spends much of its time on the way to a browser and back.
const FEWEST_BROWSER_JOBS: usize = 4;

/// What to test, and how.
#[derive(clap::Args)]
#[group(skip)]
pub struct Effort {
    #[command(flatten)]
    pub subjects: subjects::Options,
    /// How many programs to run at once [default: one for each core, up to 16]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl Effort {
    pub fn jobs(&self) -> NonZeroUsize {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let fewest = if self.subjects.browsers().is_empty() { 1 } else { FEWEST_BROWSER_JOBS };
        let jobs = self.jobs.map_or(cores.clamp(fewest, MOST_DEFAULT_JOBS), usize::from);
        NonZeroUsize::new(jobs).unwrap_or(NonZeroUsize::MIN)
    }
}

/// The options that narrow the generator.
#[derive(clap::Args)]
#[group(skip)]
pub struct Restrictions {
    /// Generate only these widths, such as 1-64,256
    #[arg(long, value_name = "LIST")]
    widths: Option<Widths>,
    /// Generate only these ops, such as add,mul,icmp
    #[arg(long, value_name = "LIST")]
    ops: Option<Ops>,
}

impl Restrictions {
    pub fn generator(&self) -> Result<Generator> {
        let widths = self.widths.clone().unwrap_or_default();
        Ok(Generator::new(&widths, &self.ops.clone().unwrap_or_default())?)
    }
}

/// The options of every campaign that ends.
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    out: findings::Destination,
    /// Earlier findings: replay them first, and fail only on new bugs; may be repeated
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
    /// Hold a polyfill to Limbwise's rules for zero divisors, long shifts and the like too
    #[arg(long)]
    edge_rules: bool,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    farm: farm::Options,
}

/// A campaign that has no subjects yet.
pub struct Plan {
    pub campaign: Campaign,
    /// What is about to happen, such as `Fuzzing`.
    pub activity: &'static str,
    pub seed: u64,
    /// Whether the command line already holds the seed.
    pub seed_is_given: bool,
    /// When it will end, for the progress bar. Programs are counted for one subject.
    pub time: Option<Duration>,
    pub programs: Option<u64>,
}

/// A campaign that is over.
pub struct Ended {
    pub summary: Summary,
    pub status: Result<Status>,
    /// Whether the server, if there is one, has everything.
    pub upload: Result<()>,
}

impl Options {
    /// The files that the options name for reading.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.effort.subjects.inputs().into_iter().chain(self.farm.inputs()).collect()
    }

    pub fn run(&self, plan: Plan) -> Result<Ended> {
        let Plan { mut campaign, activity, seed, seed_is_given, time, mut programs } = plan;
        if let (Some(functions), None, None) = (self.polyfill_programs()?, time, programs) {
            let runs = functions.len() as u64 * polyfill::ROUNDS;
            (campaign, programs) = (campaign.programs(runs), Some(runs));
        }
        let seed_option = ["--seed", &seed.to_string()];
        let command = shell::this_command(if seed_is_given { &[] } else { &seed_option });
        let mut campaign =
            self.with_inputs(campaign)?.seed(seed).command(command).threads(self.effort.jobs());
        campaign = campaign.out(self.out.checked()?).known(Known::load(&self.known)?);

        let (subjects, stop) = (&self.effort.subjects, interrupt::flag()?);
        let pinned = subjects.pinned()?;
        let agent = self.farm.agent(subjects, u64::MAX, &stop)?;
        let targets = match subjects.is_named() {
            true => subjects.named_to_compare(&stop)?,
            false => subjects.every_adapter(&stop)?,
        };
        let programs = programs.map(|each| each.saturating_mul(targets.len() as u64));
        terminal::log(format!("{activity} with --seed {seed} on"));
        let pins = pinned.lowering();
        let announce = move |target: Target| {
            let (pins, identity) = (pins.clone(), target.subject(&pins).identity());
            terminal::log(terminal::indent(&terminal::label(&identity)));
            (identity, Arc::new(move || Ok(target.subject(&pins))) as Factory)
        };
        let first = Vec::from_iter(targets.into_iter().map(&announce));
        if let Some(joined) =
            subjects.joining(first.iter().map(|it| it.0.clone()).collect(), &stop)?
        {
            campaign = campaign.joining(move || joined().into_iter().map(&announce).collect());
        }
        for (identity, factory) in first {
            campaign = campaign.subject(identity, move || factory());
        }
        // A browser may join too late to do anything.
        let needs_all = subjects.is_named() && !subjects.has_link();

        let mut meter = Meter::new(time, programs);
        let ended =
            match campaign.pins(pinned.0).stop(stop).run(move |progress| meter.show(progress)) {
                Ok(summary) => {
                    Ended { status: status(&summary, needs_all), summary, upload: Ok(()) }
                }
                Err(CampaignError::Save { source, summary, .. }) => {
                    let status = Err(anyhow!(source).context("a finding could not be saved"));
                    Ended { summary: *summary, status, upload: Ok(()) }
                }
                Err(error) => return Err(error.into()),
            };
        let upload = agent.map_or(Ok(()), |mut agent| self.farm.upload(&mut agent, &ended.summary));
        Ok(Ended { upload, ..ended })
    }

    pub fn print(
        &self,
        summary: &Summary,
        status: &Result<Status>,
        dataflow: &[String],
    ) -> Result<()> {
        let (learned, lines) = self.learned().unzip();
        if self.json {
            let mut json = report::to_json(summary);
            learned.into_iter().for_each(|learned| json["polyfill"] = learned);
            json["dataflow"] = dataflow.into();
            return terminal::print_json(&json);
        }
        let lines = Some(
            [lines.unwrap_or_default(), Vec::from_iter(crate::cases::dataflow_line(dataflow))]
                .concat(),
        );
        let lines = lines.filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n\n");
        let text = report::to_text(summary, status.as_ref().ok(), |_| Vec::new());
        let (body, closing) = text.split_at(text.rfind("\n\n").map_or(0, |at| at + 2));
        terminal::print([body, &lines.unwrap_or_default(), closing].concat())
    }
}

/// A failed upload fails a run that has nothing else to say. Otherwise it is only mentioned.
pub fn conclude(status: Result<Status>, upload: Result<()>) -> Result<Status> {
    match (status, upload) {
        (Ok(Status::Success), Err(error)) => Err(error),
        (status, Err(error)) => {
            terminal::log(format!("error: {error:#}"));
            status
        }
        (status, Ok(())) => status,
    }
}

/// The findings that `--known` does not cover.
pub fn new_findings(summary: &Summary) -> impl Iterator<Item = &Finding> {
    summary.findings.iter().filter(|finding| !finding.known)
}

/// A new finding outranks a subject that could not be checked.
fn status(summary: &Summary, needs_all: bool) -> Result<Status> {
    if new_findings(summary).next().is_some() {
        return Ok(Status::Found);
    }
    let mut unchecked = Vec::new();
    for subject in &summary.subjects {
        let label = terminal::label(&subject.identity);
        match &subject.unusable {
            Some(reason) => unchecked.push(format!("{label} became unusable: {reason}")),
            None if subject.counts.results == 0 => {
                unchecked.push(format!("{label} compared nothing"))
            }
            None => {}
        }
    }
    if unchecked.len() == summary.subjects.len() || (needs_all && !unchecked.is_empty()) {
        bail!(unchecked.join("\n"));
    }
    polyfill::ensure_all_tested(summary)?;
    Ok(Status::Success)
}
