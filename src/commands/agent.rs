//! `limbwise agent`

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use limbwise_agent::Rounds;

use crate::campaign::{Effort, Restrictions};
use crate::subjects::{INSTALL_HINT, parse_duration};
use crate::terminal::{self, count};
use crate::{farm, interrupt};

const EXAMPLES: &str = "\
Examples:
  LIMBWISE_TOKEN=... limbwise agent --server https://farm.example
  limbwise agent --server https://farm.example --token-file token --on vulkan --label commit=4f2a
  limbwise agent --server https://farm.example --on browser --listen 0.0.0.0:8443

Ctrl-C or SIGTERM stops it, with exit status 0. What was not uploaded waits in the spool.";

/// Fuzz this machine's adapters until stopped, retest known bugs, and report to a server
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("server", |server| server.required(true)))]
pub struct Args {
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    restrictions: Restrictions,
    /// Fuzz each adapter for this long between uploads
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = parse_duration)]
    round: Duration,
    #[command(flatten)]
    farm: farm::Options,
    /// Pause while the spool holds this many mebibytes
    #[arg(long, value_name = "MIB", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    spool_limit: u32,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let mut rounds = Rounds::default();
        rounds.generator = self.restrictions.generator()?;
        (rounds.threads, rounds.length) = (self.effort.jobs(), self.round);

        let (subjects, stop) = (&self.effort.subjects, interrupt::flag()?);
        ensure!(
            !subjects.names_non_adapter(),
            "only adapters are reported to a server, and `--on` names something else"
        );
        let limit = u64::from(self.spool_limit) << 20;
        let agent = self.farm.agent(subjects, limit, &stop)?;
        let mut agent = agent.context("an agent needs --server")?;
        subjects.open_browsers(Some(&self.farm.spool), &stop)?;
        rounds.awaits_devices = subjects.has_link();
        ensure!(subjects.any_is_listed()?, "this machine has no adapter. {INSTALL_HINT}");

        let delivery = agent.run(&rounds)?;
        terminal::log(format!("Stopped, after uploading {}.", count(delivery.sent, "report")));
        self.farm.shortfall(&delivery).inspect(|shortfall| terminal::log(shortfall));
        Ok(())
    }
}
