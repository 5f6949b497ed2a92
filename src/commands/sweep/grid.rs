//! A sweep's cells, and what became of each.

use std::collections::{BTreeMap, BTreeSet};

use limbwise_fuzz::{SubjectSummary, Summary, Sweep};
use limbwise_interp::{Op, Width};

use crate::campaign::new_findings;

/// What became of one op at one width. A group of cells shows the greatest of its marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    DoesNotExist,
    OtherShard,
    Passed,
    Skipped,
    Known,
    Failed,
}

/// The marks of a shard's cells.
pub type Marks = BTreeMap<(Op, Width), Mark>;

pub struct Grid {
    pub widths: Vec<Width>,
    /// The cells of all shards.
    pub whole: BTreeSet<(Op, Width)>,
    shard: Vec<(Op, Width)>,
}

impl Grid {
    pub fn new(widths: Vec<Width>, whole: &Sweep, shard: &Sweep) -> Self {
        Self { widths, whole: whole.cells().collect(), shard: shard.cells().collect() }
    }

    /// The cells of this shard.
    pub fn cells(&self) -> impl Iterator<Item = (Op, Width)> {
        self.shard.iter().copied()
    }

    pub fn marks(&self, summary: &Summary, subject: &SubjectSummary) -> Marks {
        // Cells do not record their findings, so a failure counts as known only if all are.
        let all_known = summary.unrecorded == 0
            && !subject.replayed.is_empty()
            && new_findings(summary).all(|finding| finding.subject != subject.identity);
        let mark = |at| match subject.cells.get(&at) {
            Some(cell) if cell.failed > 0 && all_known => Mark::Known,
            Some(cell) if cell.failed > 0 => Mark::Failed,
            Some(cell) if cell.passed > 0 => Mark::Passed,
            _ => Mark::Skipped,
        };
        self.cells().map(|at| (at, mark(at))).collect()
    }
}
