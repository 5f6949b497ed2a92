//! A sweep of a user's polyfill: its functions take the place of the table's cells.

use anyhow::{Result, ensure};
use limbwise_fuzz::{Campaign, Source, SubjectSummary, Summary};
use limbwise_interp::Program;

use super::{Args, DEFAULT_SEED, ensure_finished};
use crate::campaign::{self, Ended, Plan, new_findings, polyfill, report};
use crate::junit::{Outcome, Suite};
use crate::{Status, findings, terminal};

impl Args {
    pub(super) fn sweep_polyfill(&self, mut programs: Vec<Program>) -> Result<Status> {
        ensure!(
            !self.full && self.ops.is_none(),
            "a polyfill is tested on the functions that it has, so --full and --ops do not apply"
        );
        if let Some(shard) = self.shard {
            // A function's programs stay together, so that one shard has its whole verdict.
            let mut names = Vec::from_iter(programs.iter().map(|it| it.name().to_owned()));
            names.sort();
            names.dedup();
            let names = shard.deal(names);
            programs.retain(|program| names.iter().any(|name| name == program.name()));
            if programs.is_empty() {
                shard.warn_empty();
                return self
                    .junit
                    .write("limbwise sweep", [].into_iter())
                    .map(|()| Status::Success);
            }
        }
        let runs = programs.len() as u64 * polyfill::ROUNDS;
        let Ended { summary, mut status, upload } = self.campaign.run(Plan {
            activity: "Sweeping",
            seed: self.seed.unwrap_or(DEFAULT_SEED),
            seed_is_given: self.seed.is_some(),
            time: None,
            programs: Some(runs),
            campaign: Campaign::new(Source::Programs(programs)).programs(runs),
        })?;
        if matches!(status, Ok(Status::Success)) {
            status = ensure_finished(&summary).map(|()| Status::Success);
        }
        if self.campaign.json {
            terminal::print_json(&report::to_json(&summary))?;
        } else {
            terminal::print(report::to_text(&summary, status.as_ref().ok(), |_| Vec::new()))?;
        }
        let suites = summary.subjects.iter().map(|subject| to_suite(&summary, subject));
        self.junit.write("limbwise sweep", suites)?;
        campaign::conclude(status, upload)
    }
}

/// A test for each function.
fn to_suite(summary: &Summary, subject: &SubjectSummary) -> Suite {
    let mut suite = Suite::new(&subject.identity);
    for name in polyfill::passed(subject) {
        suite.add("polyfill", name, Outcome::Passed);
    }
    for name in polyfill::failed(subject) {
        let finding = new_findings(summary).find(|it| it.function.as_deref() == Some(name));
        let known = || Outcome::Skipped("it fails by a known bug".into());
        let outcome = finding.map_or_else(known, |it| Outcome::Failed(findings::to_text(it)));
        suite.add("polyfill", name, outcome);
    }
    for name in polyfill::untested(subject) {
        suite.add("polyfill", name, Outcome::Broken("it was not tested in full".into()));
    }
    suite
}
