//! The heat map of drivers against op families.

use askama::Template;
use sqlx::AnyPool;

use super::format::{Looks, Short, counted};
use crate::read::Result;
use crate::read::coverage::{self, Mark, Tally};
use crate::read::drivers::Build;

#[derive(Template)]
#[template(path = "heat.html")]
pub(super) struct HeatMap {
    families: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    build: Build,
    starts_adapter: bool,
    tallies: Vec<Tally>,
    /// Includes those that are tied to no op, and so mark no cell.
    findings: usize,
}

impl HeatMap {
    pub async fn of(pool: &AnyPool, builds: Vec<Build>) -> Result<Self> {
        let ids: Vec<_> = builds.iter().map(|build| build.id.as_str()).collect();
        let coverage = coverage::of(pool, &ids).await?;
        let (families, ops): (Vec<_>, Vec<_>) = coverage::families().into_iter().unzip();
        let mut rows = Vec::<Row>::new();
        for (build, coverage) in builds.into_iter().zip(coverage) {
            rows.push(Row {
                starts_adapter: rows.last().is_none_or(|r| r.build.adapter_id != build.adapter_id),
                tallies: ops.iter().map(|ops| coverage.tally(ops, &coverage::classes())).collect(),
                findings: coverage.findings(),
                build,
            });
        }
        Ok(Self { families, rows })
    }
}

impl Tally {
    /// The `mark` with which a list has the findings that it counts.
    pub(super) fn marked(&self) -> Option<&'static str> {
        match self.mark {
            Mark::Failing => Some("failing"),
            Mark::Flaky => Some("flaky"),
            Mark::Tools => Some("tools"),
            Mark::Clean | Mark::Partial | Mark::Untested => None,
        }
    }

    /// The number beside the symbol.
    pub(super) fn figure(&self) -> String {
        match self.mark {
            Mark::Failing | Mark::Flaky | Mark::Tools => self.findings.to_string(),
            Mark::Clean => self.passed.short(),
            Mark::Partial => format!("{}%", (self.tested * 100 / self.cells).max(1)),
            Mark::Untested => String::new(),
        }
    }

    pub(super) fn in_words(&self) -> String {
        let (words, passes) = (self.mark.look().words, counted(self.passed, "passing check"));
        match self.mark {
            Mark::Failing | Mark::Flaky | Mark::Tools => {
                format!("{words}: {}, {passes}", counted(self.findings, "finding"))
            }
            Mark::Clean => format!("{words}: {passes}"),
            Mark::Partial => {
                format!("{words}: {} of {} pairs of op and width class", self.tested, self.cells)
            }
            Mark::Untested => words.to_owned(),
        }
    }
}
