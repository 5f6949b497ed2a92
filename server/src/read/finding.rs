//! One finding, with its state on every driver.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use sqlx::AnyPool;
use utoipa::ToSchema;

use super::Result;
use super::drivers::{self, Adapter, Build};
use super::example::{self, StoredExample};
use super::findings::{self, FindingSummary};
use super::request::Id;
use super::terms::State;
use super::time::Time;

/// All that is known of a finding.
#[derive(Serialize, ToSchema)]
pub(crate) struct FindingDetail {
    #[serde(flatten)]
    pub summary: FindingSummary,
    /// The smallest first.
    pub examples: Vec<StoredExample>,
    /// Every adapter.
    pub adapters: Vec<OnAdapter>,
}

/// A finding's states over the builds of one adapter.
#[derive(Serialize, ToSchema)]
pub(crate) struct OnAdapter {
    pub id: String,
    pub backend: String,
    pub name: String,
    /// The driver with which its latest run of failures began.
    pub first_bad: Option<String>,
    /// The first driver after that on which it is fixed.
    pub first_good: Option<String>,
    /// The earliest first.
    pub builds: Vec<OnBuild>,
}

/// A finding's state on one driver.
#[derive(Serialize, ToSchema)]
pub(crate) struct OnBuild {
    /// The driver's id.
    pub id: String,
    /// The driver's name and version.
    pub driver: String,
    pub labels: BTreeMap<String, String>,
    pub state: State,
    /// The programs that failed this way here.
    pub hits: i64,
    pub updated: Option<Time>,
    /// Why it is not applicable.
    pub reason: Option<String>,
    #[serde(skip)]
    pub build: Build,
}

type Row = (String, String, i64, i64, Option<String>);

pub(crate) async fn detail(pool: &AnyPool, id: &Id) -> Result<FindingDetail> {
    let summary = findings::one(pool, id).await?;
    let sql = "SELECT driver_id, state, hits, updated, CASE WHEN state = 'not-applicable' THEN \
        (SELECT reason FROM verdicts v WHERE v.finding_id = s.finding_id AND v.driver_id = s.driver_id \
        ORDER BY v.updated DESC LIMIT 1) END FROM states s WHERE finding_id = $1";
    let rows: Vec<Row> = sqlx::query_as(sql).bind(id.as_str()).fetch_all(pool).await?;
    let mut rows: HashMap<_, _> = rows.into_iter().map(|row| (row.0.clone(), row)).collect();
    let mut adapters = Vec::new();
    for Adapter { id, backend, name, builds } in drivers::adapters(pool).await? {
        let builds = builds.into_iter().map(|build| OnBuild::new(rows.remove(&build.id), build));
        let builds = builds.collect::<Result<Vec<_>>>()?;
        let (first_bad, first_good) = latest_failure_range(&builds);
        adapters.push(OnAdapter { id, backend, name, first_bad, first_good, builds });
    }
    Ok(FindingDetail { summary, examples: example::of_finding(pool, id).await?, adapters })
}

impl OnBuild {
    fn new(row: Option<Row>, build: Build) -> Result<Self> {
        let (state, hits, updated, reason) = match row {
            Some((_, state, hits, updated, reason)) => {
                (state.try_into()?, hits, Some(Time(updated)), reason)
            }
            None => (State::Untested, 0, None, None),
        };
        Ok(Self {
            id: build.id.clone(),
            driver: build.description.driver.clone(),
            labels: build.description.labels.clone(),
            state,
            hits,
            updated,
            reason,
            build,
        })
    }
}

/// The first bad and the first good driver. A pass of another shader does not count as good.
fn latest_failure_range(builds: &[OnBuild]) -> (Option<String>, Option<String>) {
    let (mut first_bad, mut first_good) = (None, None);
    for OnBuild { id, state, .. } in builds {
        let is_open = first_bad.is_some() && first_good.is_none();
        if state.is_bad() && !is_open {
            (first_bad, first_good) = (Some(id.clone()), None);
        } else if *state == State::Fixed && is_open {
            first_good = Some(id.clone());
        }
    }
    (first_bad, first_good)
}
