//! `limbwise fuzz`

mod progress;
mod report;

use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use limbwise_fuzz::{Campaign, CampaignError, Generator, Ops, Source, Summary, Widths};
use limbwise_lower::Pins;

use crate::subjects::{self, parse_duration};
use crate::{Status, files, interrupt, terminal};
use progress::Meter;

const DEFAULT_TIME: Duration = Duration::from_secs(60);

/// Each job at a time holds a device of its own, and drivers limit how many there may be.
const MOST_DEFAULT_JOBS: usize = 16;

const EXAMPLES: &str = "\
Examples:
  limbwise fuzz --time 30s
  limbwise fuzz --on vulkan --widths 1-64,256 --ops add,mul --seed 7 --programs 500
  limbwise fuzz my_kernel.ll --on gl

Exit status 1 means that a bug was found.";

/// Look for bugs: run programs on adapters and compare every result with the interpreter's
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// .ll files, or folders of them, to run on generated inputs [default: generated programs]
    #[arg(value_name = "FILE", conflicts_with_all = ["widths", "ops"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    subjects: subjects::Options,
    /// Stop after this long, such as 90s or 10m [default: 60s, unless --programs is given]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    time: Option<Duration>,
    /// Stop after this many programs on each subject
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    programs: Option<u64>,
    /// Repeat an earlier run [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Generate only these widths, such as 1-64,256
    #[arg(long, value_name = "LIST")]
    widths: Option<Widths>,
    /// Generate only these ops, such as add,mul,icmp
    #[arg(long, value_name = "LIST")]
    ops: Option<Ops>,
    /// Pin axes of the lowering, such as limb=u32; the others vary
    #[arg(long, value_name = "AXIS=VALUE,...")]
    lowering: Option<Pins>,
    /// How many programs to run at once [default: one for each core, up to 16]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The folder in which findings are saved
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn execute(self) -> Result<Status> {
        let source = self.source()?;
        check_writable(&self.out)
            .with_context(|| format!("cannot save findings in {}", self.out.display()))?;
        let (campaign, mut meter) = self.campaign(source)?;
        let outcome = campaign.run(|progress| meter.show(progress));
        drop(meter);

        let (summary, status) = match outcome {
            Ok(summary) => {
                let status = status(&summary, self.subjects.is_named());
                (summary, status)
            }
            Err(CampaignError::Save { source, summary }) => {
                (*summary, Err(anyhow!(source).context("a finding could not be saved")))
            }
            Err(error) => return Err(error.into()),
        };
        if self.json {
            terminal::print_json(&report::to_json(&summary))?;
        } else {
            terminal::print(report::to_text(&summary, status.as_ref().ok()))?;
        }
        status
    }

    fn source(&self) -> Result<Source> {
        if self.files.is_empty() {
            let widths = self.widths.clone().unwrap_or_default();
            let ops = self.ops.clone().unwrap_or_default();
            return Ok(Source::Generated(Generator::new(&widths, &ops)?));
        }
        let mut programs = Vec::new();
        for file in files::read_all(&self.files)? {
            ensure!(
                !file.case.programs().is_empty(),
                "{} defines no function",
                file.path.display()
            );
            programs.extend_from_slice(file.case.programs());
        }
        Ok(Source::Programs(programs))
    }

    /// Finds the subjects, and says what is about to run.
    fn campaign(&self, source: Source) -> Result<(Campaign, Meter)> {
        let stop = interrupt::flag()?;
        let targets = match self.subjects.is_named() {
            true => self.subjects.named(&stop)?,
            false => self.subjects.every_adapter(&stop)?,
        };
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        let time = self.time.or(self.programs.is_none().then_some(DEFAULT_TIME));
        let all_programs = self.programs.map(|each| each.saturating_mul(targets.len() as u64));

        let mut campaign = Campaign::new(source).seed(seed).threads(self.jobs());
        campaign = campaign.out(&self.out).stop(Arc::clone(&stop));
        campaign = time.into_iter().fold(campaign, Campaign::time);
        campaign = self.programs.into_iter().fold(campaign, Campaign::programs);
        terminal::log(format!("Fuzzing with --seed {seed} on"));
        for target in targets {
            let pins = self.lowering.clone().unwrap_or_default();
            let identity = target.subject(&pins).identity();
            terminal::log(terminal::indent(&terminal::label(&identity)));
            campaign = campaign.subject(identity, move || Ok(target.subject(&pins)));
        }
        Ok((campaign, Meter::new(time, all_programs)))
    }

    fn jobs(&self) -> NonZeroUsize {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let jobs = self.jobs.map_or(cores.min(MOST_DEFAULT_JOBS), usize::from);
        NonZeroUsize::new(jobs).unwrap_or(NonZeroUsize::MIN)
    }
}

/// Tries the folder, or its nearest parent, so that a run without findings leaves nothing behind.
fn check_writable(folder: &Path) -> Result<()> {
    let folder = path::absolute(folder)?;
    let existing = folder.ancestors().find(|path| path.symlink_metadata().is_ok());
    let existing = existing.unwrap_or(&folder);
    ensure!(existing.is_dir(), "{} is not a folder", existing.display());
    tempfile::tempfile_in(existing)?;
    Ok(())
}

/// A finding outranks a subject that could not be checked.
fn status(summary: &Summary, named: bool) -> Result<Status> {
    if !summary.findings.is_empty() {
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
    if unchecked.len() == summary.subjects.len() || (named && !unchecked.is_empty()) {
        bail!(unchecked.join("\n"));
    }
    Ok(Status::Success)
}
