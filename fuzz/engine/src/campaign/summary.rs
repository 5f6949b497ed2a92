//! What a campaign reports.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;
use std::time::Duration;

use limbwise_interp::{Op, Width};
use serde::Serialize;

use crate::{Description, Finding, Group, Identity, Replayed};

/// How much was checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// The programs that were dealt with, skipped ones included. Each member of a pack counts.
    pub programs: u64,
    /// The values that were compared.
    pub results: u64,
    /// The results that could not be compared, being poison or unspecified.
    pub undefined: u64,
    /// The programs that were not run.
    pub skipped: u64,
    /// The programs that failed, whether or not a finding was kept of each.
    pub failures: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.programs += other.programs;
        self.results += other.results;
        self.undefined += other.undefined;
        self.skipped += other.skipped;
        self.failures += other.failures;
    }
}

/// How the programs that had one op at one width fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cell {
    /// Those whose results all agreed.
    pub passed: u64,
    /// Those that failed, perhaps because of another op.
    pub failed: u64,
    /// Those of the failed ones whose failure reduced to a known finding.
    pub known: u64,
}

/// How one subject fared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubjectSummary {
    /// What it is.
    pub identity: Identity,
    /// What it says of itself, once it has been started.
    pub description: Description,
    /// How much was checked on it.
    pub counts: Counts,
    /// The ops that a compared result depended on.
    pub ops: BTreeSet<Op>,
    /// Each op and width that a compared result depended on.
    pub cells: BTreeMap<(Op, Width), Cell>,
    /// The names of the given programs that were never reached, or always skipped.
    pub unchecked: Vec<String>,
    /// How much was checked of the given programs of each name.
    pub given: BTreeMap<String, Counts>,
    /// The limits that the subject was found to have, which are no findings.
    pub limits: Vec<String>,
    /// What each known finding did on it.
    pub replayed: Vec<Replayed>,
    /// How many programs were skipped for each reason.
    pub skips: BTreeMap<String, u64>,
    /// Why it could not start, or could not go on. That is no finding.
    pub unusable: Option<String>,
}

/// How a campaign ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The seed that repeats it.
    pub seed: u64,
    /// How long it took.
    pub elapsed: Duration,
    /// The sum over all subjects.
    pub totals: Counts,
    /// Each subject, in the order in which they were added.
    pub subjects: Vec<SubjectSummary>,
    /// The findings, by subject and then by the first job that showed them.
    pub findings: Vec<Finding>,
    /// The findings that are not known, by cause.
    pub groups: Vec<Group>,
    /// The failed jobs that no finding counts, since their subject reached the limit for that kind.
    pub unrecorded: u64,
    /// Whether it was stopped before its time or its number of programs was up.
    pub interrupted: bool,
}

/// How far a campaign has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The time since it began.
    pub elapsed: Duration,
    /// The sum over all subjects.
    pub totals: Counts,
    /// The number of new findings so far.
    pub findings: usize,
    /// The findings since the last report.
    pub new_findings: Vec<Finding>,
}
