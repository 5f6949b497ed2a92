//! A sweep of a user's polyfill: its functions take the place of the table's cells.

use anyhow::{Result, ensure};
use limbwise_fuzz::{Campaign, Source, SubjectSummary, Summary};
use limbwise_interp::Program;

use super::Args;
use crate::campaign::{self, Ended, new_findings, polyfill};
use crate::junit::{Outcome, Suite};
use crate::{Status, findings};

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
        let campaign = Campaign::new(Source::Programs(programs)).programs(runs);
        let Ended { summary, status, upload } = self.run(campaign, runs)?;
        self.campaign.print(&summary, &status, &[])?;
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
