//! `limbwise fuzz`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use limbwise_formats::case_file::CaseFile;
use limbwise_fuzz::{Campaign, Generator, Source};

use crate::campaign::{self, Ended, Plan, Restrictions};
use crate::subjects::parse_duration;
use crate::{Status, cases};

const DEFAULT_TIME: Duration = Duration::from_secs(60);

const EXAMPLES: &str = "\
Examples:
  limbwise fuzz --time 30s
  limbwise fuzz --on vulkan --widths 1-64,256 --ops add,mul --seed 7 --programs 500
  limbwise fuzz my_kernel.ll --on gl
  limbwise fuzz --mutate tests/InstCombine --on llvm-opt
  limbwise fuzz --on browser:chromium
  limbwise fuzz --on polyfill:field.wgsl --fn auto
  limbwise fuzz --on vulkan --known known-bugs

Exit status 1 means that a new bug was found.";

/// Look for bugs: run programs on adapters and compare every result with the interpreter's
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// .ll or .spv files, or folders of them, to run on generated inputs [default: generated programs]
    #[arg(value_name = "FILE", conflicts_with_all = ["widths", "ops"])]
    files: Vec<PathBuf>,
    /// Run small mutations of the functions in each FILE, such as a compiler's own tests
    #[arg(long, requires = "files")]
    mutate: bool,
    /// Stop after this long, such as 90s or 10m [default: 60s, unless --programs is given]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    time: Option<Duration>,
    /// Stop after this many programs on each subject
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    programs: Option<u64>,
    /// Repeat an earlier run [default: random]
    #[arg(long, value_name = "N", value_parser = super::parse_seed)]
    seed: Option<u64>,
    #[command(flatten)]
    restrictions: Restrictions,
    #[command(flatten)]
    campaign: campaign::Options,
    #[command(flatten)]
    reading: cases::Reading,
}

impl Args {
    pub fn execute(self) -> Result<Status> {
        let is_endless = self.programs.is_none() && !self.campaign.tests_polyfill();
        let time = self.time.or(is_endless.then_some(DEFAULT_TIME));
        let files = self.reading.all(&self.files)?;
        let campaign = time.into_iter().fold(Campaign::new(self.source(&files)?), Campaign::time);
        let Ended { summary, status, upload } = self.campaign.run(Plan {
            campaign: self.programs.into_iter().fold(campaign, Campaign::programs),
            activity: "Fuzzing",
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            seed_is_given: self.seed.is_some(),
            time,
            programs: self.programs,
        })?;
        self.campaign.print(&summary, &status, &cases::dataflow(&files))?;
        campaign::conclude(status, upload)
    }

    fn source(&self, files: &[CaseFile]) -> Result<Source> {
        if files.is_empty() {
            return self.campaign.source(&self.restrictions);
        }
        let programs = Vec::from_iter(files.iter().flat_map(|file| file.case.programs()).cloned());
        if !self.mutate {
            return Ok(Source::Programs(programs));
        }
        let has_ops = programs.iter().any(|program| !program.instructions().is_empty());
        ensure!(has_ops, "--mutate needs a function with at least one op");
        Ok(Source::Generated(Generator::default().mutating(programs)))
    }
}
