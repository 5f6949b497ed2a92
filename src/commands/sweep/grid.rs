//! A sweep's cells, and what became of each.

use std::collections::{BTreeMap, BTreeSet};

use limbwise_fuzz::{SubjectSummary, Sweep};
use limbwise_interp::{Op, Width};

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

    pub fn marks(&self, subject: &SubjectSummary) -> Marks {
        let mark = |at| match subject.cells.get(&at) {
            Some(cell) if cell.failed > 0 && cell.known == cell.failed => Mark::Known,
            Some(cell) if cell.failed > 0 => Mark::Failed,
            Some(cell) if cell.passed > 0 => Mark::Passed,
            _ => Mark::Skipped,
        };
        self.cells().map(|at| (at, mark(at))).collect()
    }
}
