//! Derives each finding's state on each driver from the verdicts and the order of builds.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use limbwise_verify::Verified;
use sqlx::AnyConnection;

use super::rows::{self, add, add_up, row};

/// What a transaction has done that affects states.
#[derive(Default)]
pub(super) struct Changes {
    /// Findings with adapters.
    touched: BTreeSet<(String, String)>,
    /// Failed programs, by finding and driver.
    hits: HashMap<(String, String), i64>,
}

impl Changes {
    pub fn mark_changed(&mut self, finding: &str, adapter: &str) {
        self.touched.insert((finding.into(), adapter.into()));
    }

    pub fn add_failures(&mut self, finding: &str, report: &Verified, count: u32) {
        self.mark_changed(finding, &report.adapter_id);
        let hits = self.hits.entry((finding.into(), report.driver_id.clone())).or_default();
        *hits = add(*hits, count.into());
    }
}

#[derive(sqlx::FromRow)]
struct Verdict {
    finding_id: String,
    adapter_id: String,
    /// 1 for DX12 through FXC. A switch to DXC is no later build, but changes no stored key either.
    uses_fxc: i64,
    position: i64,
    rank: Option<i64>,
    driver_id: String,
    example_id: String,
    shader_hash: String,
    naga: String,
    verdict: String,
    updated: i64,
    /// The example's id again, unless it has been dropped and so cannot be retested.
    kept: Option<String>,
    /// The driver's state until now.
    state: Option<String>,
}

/// Verdicts can be compared only if they agree in this: the same input to the same shader.
type Experiment<'a> = (&'a str, &'a str, &'a str);

impl Verdict {
    fn experiment(&self) -> Experiment<'_> {
        (&self.example_id, &self.shader_hash, &self.naga)
    }

    /// A fix in naga or in the lowering must not leave the driver marked permanently.
    fn supersedes(&self, other: &Self) -> bool {
        self.example_id == other.example_id
            && self.updated > other.updated
            && self.verdict != "not-applicable"
    }
}

/// What one adapter's earlier builds did with one finding.
#[derive(Default)]
struct EarlierBuilds<'a> {
    ever_failed: HashSet<Experiment<'a>>,
    /// With the lowest rank among the builds that have passed it since it last failed.
    last_passed: HashMap<Experiment<'a>, i64>,
    /// The kept examples that have failed. A fix must pass them all.
    to_pass: HashSet<&'a str>,
}

impl<'a> EarlierBuilds<'a> {
    fn judge(&self, build: &[&Verdict]) -> &'static str {
        let current = build.iter().filter(|at| !build.iter().any(|newer| newer.supersedes(at)));
        let with = |verdict: &'static str| current.clone().filter(move |at| at.verdict == verdict);
        let passes = |example: &&str| with("passing").any(|at| at.example_id == *example);
        let passed_before = |at: &&Verdict| {
            self.last_passed.get(&at.experiment()).is_some_and(|rank| Some(*rank) < at.rank)
        };
        if with("failing").any(passed_before) {
            "regressed"
        } else if with("failing").next().is_some() {
            "failing"
        } else if with("flaky").next().is_some() {
            "flaky"
        } else if with("passing").any(|at| self.ever_failed.contains(&at.experiment()))
            && self.to_pass.iter().all(passes)
        {
            "fixed"
        } else if with("passing").next().is_some() {
            "passing"
        } else {
            "not-applicable"
        }
    }

    fn remember(&mut self, verdict: &'a Verdict) {
        let experiment = verdict.experiment();
        match verdict.verdict.as_str() {
            "passing" => {
                _ = verdict.rank.map(|rank| *self.last_passed.entry(experiment).or_insert(rank))
            }
            "flaky" => _ = self.last_passed.remove(&experiment),
            "failing" => {
                self.last_passed.remove(&experiment);
                self.ever_failed.insert(experiment);
                self.to_pass.extend(verdict.kept.as_deref());
            }
            _ => {}
        }
    }
}

pub(super) async fn derive(
    connection: &mut AnyConnection,
    changes: Changes,
    now: i64,
) -> sqlx::Result<()> {
    // SQLite keeps the order of a CROSS JOIN, and so reads only these adapters' verdicts.
    let select = "WITH touched (signature, adapter) AS (VALUES {rows})
        SELECT v.finding_id, adapter_id, position, rank, v.driver_id, example_id, shader_hash, naga, verdict,
            v.updated, e.id AS kept, state,
            CAST(CASE WHEN description LIKE '%\"dx12_compiler\":\"Fxc\"%' THEN 1 ELSE 0 END AS BIGINT) AS uses_fxc
        FROM touched CROSS JOIN drivers CROSS JOIN verdicts v
        LEFT JOIN states s ON s.finding_id = v.finding_id AND s.driver_id = v.driver_id
        LEFT JOIN examples e ON e.id = v.example_id
        WHERE adapter_id = adapter AND v.finding_id = signature AND v.driver_id = drivers.id";
    let touched = changes.touched.into_iter().map(|(finding, adapter)| row![finding, adapter]);
    let verdicts: Vec<Verdict> = rows::fetch(connection, select, touched.collect()).await?;

    let mut histories = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for at in &verdicts {
        let builds = histories.entry((&at.finding_id, &at.adapter_id, at.uses_fxc)).or_default();
        builds.entry((at.position, &at.driver_id)).or_default().push(at);
    }
    let mut changed = Vec::new();
    for ((finding, ..), builds) in histories {
        let mut past = EarlierBuilds::default();
        for ((_, driver), build) in builds {
            let state = past.judge(&build);
            let hits = changes.hits.get(&(finding.clone(), driver.clone())).copied();
            if hits.is_some() || build[0].state.as_deref() != Some(state) {
                changed.push(row![finding, driver, state, hits.unwrap_or(0), now]);
            }
            build.into_iter().for_each(|verdict| past.remember(verdict));
        }
    }
    let upsert = format!(
        "INSERT INTO states (finding_id, driver_id, state, hits, updated) VALUES {{rows}}
         ON CONFLICT (finding_id, driver_id) DO UPDATE
         SET state = excluded.state, updated = excluded.updated, {}",
        add_up("states", "hits"),
    );
    rows::execute(connection, &upsert, changed).await
}
