//! A campaign on a user's polyfill, whose programs are the file's functions.

use anyhow::{Result, bail, ensure};
use limbwise_fuzz::{Source, SubjectSummary, Summary};
use limbwise_gpu::PolyfillSubject;
use limbwise_interp::Program;

use super::{Options, Restrictions};
use crate::terminal::{count, label};

/// How often each function gets a batch of new inputs, unless the user sets a limit.
pub const ROUNDS: u64 = 4;
const NAMES_PER_LINE: usize = 5;

impl Options {
    /// Whether the subject is a polyfill, which has programs of its own and so comes to an end.
    pub fn tests_polyfill(&self) -> bool {
        self.effort.subjects.names_polyfill()
    }

    /// The programs of the polyfill, if there is one.
    pub fn polyfill_programs(&self) -> Result<Option<Vec<Program>>> {
        let Some(file) = self.effort.subjects.polyfill()? else {
            ensure!(!self.edge_rules, "--edge-rules needs --on polyfill:FILE");
            return Ok(None);
        };
        ensure!(self.effort.subjects.pinned()?.0.is_empty(), "a polyfill has no --lowering");
        let edges = if self.edge_rules { file.edge_programs() } else { Vec::new() };
        Ok(Some([file.programs(), edges].concat()))
    }

    /// What to run when no file of programs is named.
    pub fn source(&self, restrictions: &Restrictions) -> Result<Source> {
        let Some(programs) = self.polyfill_programs()? else {
            return Ok(Source::Generated(restrictions.generator()?));
        };
        ensure!(
            restrictions.widths.is_none() && restrictions.ops.is_none(),
            "a polyfill is tested on the functions that it has, so --widths and --ops do not apply"
        );
        Ok(Source::Programs(programs))
    }
}

/// Nothing else stands in for a function that was not tested.
pub fn ensure_all_tested(summary: &Summary) -> Result<()> {
    for subject in summary.subjects.iter().filter(|subject| is_polyfill(subject)) {
        let names = untested(subject);
        if !names.is_empty() {
            bail!("{} did not finish testing {}", label(&subject.identity), names.join(", "));
        }
    }
    Ok(())
}

pub fn is_polyfill(subject: &SubjectSummary) -> bool {
    subject.identity.backend == PolyfillSubject::BACKEND
}

/// The functions that were never reached, or were skipped on some inputs, and did not fail.
pub fn untested(subject: &SubjectSummary) -> Vec<&str> {
    let names = subject.given.iter().filter(|(_, it)| it.failures == 0 && !is_whole(it));
    names.map(|(name, _)| name.as_str()).collect()
}

pub fn passed(subject: &SubjectSummary) -> Vec<&str> {
    let names = subject.given.iter().filter(|(_, it)| it.failures == 0 && is_whole(it));
    names.map(|(name, _)| name.as_str()).collect()
}

pub fn failed(subject: &SubjectSummary) -> Vec<&str> {
    let names = subject.given.iter().filter(|(_, counts)| counts.failures > 0);
    names.map(|(name, _)| name.as_str()).collect()
}

fn is_whole(counts: &limbwise_fuzz::Counts) -> bool {
    counts.results > 0 && counts.skipped == 0
}

/// What became of each function.
pub fn to_lines(subject: &SubjectSummary) -> Vec<String> {
    let mut lines = vec![format!("{} compared", count(subject.counts.results, "result"))];
    let lists = [
        ("passed", passed(subject)),
        ("FAILED", failed(subject)),
        ("NOT CHECKED", untested(subject)),
    ];
    for (verdict, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
        lines.push(format!("{} {verdict}:", count(names.len() as u64, "function")));
        lines.extend(names.chunks(NAMES_PER_LINE).map(|names| format!("    {}", names.join(" "))));
    }
    lines
}
