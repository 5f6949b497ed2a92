//! Adapters, their builds, and one build's history.

use std::collections::BTreeMap;

use limbwise_protocol::Driver;
use serde::Serialize;
use sqlx::any::AnyRow;
use sqlx::{AnyPool, Row};
use utoipa::ToSchema;

use super::coverage::{self, Cell, Coverage};
use super::statement::Statement;
use super::terms::{Ordering, State};
use super::time::{DAY, Time};
use super::{Error, Result, from_json};

/// The days that a driver's history goes back from its last report.
const HISTORY_DAYS: i64 = 90;

/// One build of a driver.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct Build {
    pub id: String,
    pub adapter_id: String,
    #[serde(flatten)]
    pub description: Driver,
    pub first_seen: Time,
    pub last_seen: Time,
    pub reports: i64,
    pub programs: i64,
    pub results: i64,
    /// What the order of its adapter's builds rests on.
    pub ordering: Ordering,
    #[serde(skip)]
    position: i64,
    #[serde(skip)]
    rank: Option<i64>,
    /// Whether another build would have its full name.
    #[serde(skip)]
    has_namesake: bool,
}

/// A kind of device with one line of drivers.
#[derive(Serialize, ToSchema)]
pub(crate) struct Adapter {
    pub id: String,
    pub backend: String,
    pub name: String,
    /// The earliest first.
    pub builds: Vec<Build>,
}

/// A build with what passed and failed on it.
#[derive(Serialize, ToSchema)]
pub(crate) struct DriverDetail {
    #[serde(flatten)]
    pub build: Build,
    /// The number of open findings in each state.
    pub findings: BTreeMap<State, i64>,
    /// What passed or failed, by op and width class. What is absent is untested.
    pub coverage: Vec<Cell>,
    /// The days with a report among the 90 up to the last, the earliest first.
    pub history: Vec<Day>,
    #[serde(skip)]
    pub grid: Coverage,
}

/// One day's work on a driver.
#[derive(Serialize, ToSchema)]
pub(crate) struct Day {
    /// Its start, in UTC.
    pub day: Time,
    pub programs: i64,
    /// The programs that failed.
    pub failures: i64,
}

const SELECT: &str = "SELECT id, adapter_id, description, position, first_seen, last_seen, reports, \
    programs, results, rank, (SELECT COALESCE(ordering, 'sighting') FROM adapters WHERE id = adapter_id) AS ordering FROM drivers";

/// The driver's version, or else the system's: Metal gives no other.
pub(crate) fn version(Driver { driver, details, .. }: &Driver) -> &str {
    let names = [Some(driver), details.get("os")].into_iter().flatten();
    names.map(|name| name.trim()).find(|name| !name.is_empty()).unwrap_or("unnamed driver")
}

impl Build {
    pub fn version(&self) -> &str {
        version(&self.description)
    }

    /// The version with the labels.
    pub fn title(&self) -> String {
        let labels = self.description.labels.iter().map(|(key, value)| format!(" {key}={value}"));
        labels.fold(self.version().to_owned(), |title, label| title + &label)
    }

    /// What tells it from other builds of one version: its system, and its id if that is not enough.
    pub fn distinction(&self) -> String {
        let system = self
            .description
            .details
            .get("os")
            .map(|os| os.trim())
            .filter(|os| *os != self.version());
        Vec::from_iter(system.into_iter().chain(self.has_namesake.then_some(&*self.id))).join(" · ")
    }

    /// No other build's, if it comes from [`adapters`].
    pub fn full_name(&self) -> String {
        let adapter = format!("{} ({})", self.adapter_name(), self.description.backend);
        Vec::from_iter(
            [self.title(), self.distinction(), adapter].into_iter().filter(|part| !part.is_empty()),
        )
        .join(" · ")
    }

    /// Whether it precedes the other by more than a guess.
    pub fn is_known_to_precede(&self, other: &Self) -> bool {
        self.adapter_id == other.adapter_id && self.rank.is_some() && self.rank < other.rank
    }

    pub fn adapter_name(&self) -> &str {
        let name = self.description.adapter_name().trim();
        if name.is_empty() { "unnamed adapter" } else { name }
    }

    pub fn precedes(&self, other: &Self) -> bool {
        self.adapter_id == other.adapter_id && self.order() < other.order()
    }

    fn order(&self) -> (i64, &str) {
        (self.position, &self.id)
    }

    fn from_row(row: AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            adapter_id: row.try_get("adapter_id")?,
            description: from_json(&row.try_get::<String, _>("description")?)?,
            first_seen: Time(row.try_get("first_seen")?),
            last_seen: Time(row.try_get("last_seen")?),
            reports: row.try_get("reports")?,
            programs: row.try_get("programs")?,
            results: row.try_get("results")?,
            position: row.try_get("position")?,
            rank: row.try_get("rank")?,
            ordering: row.try_get::<String, _>("ordering")?.try_into()?,
            has_namesake: false,
        })
    }
}

/// The builds in order.
async fn fetch(pool: &AnyPool, statement: Statement) -> Result<Vec<Build>> {
    let rows = statement.rows(pool).await?.into_iter();
    let mut builds = rows.map(Build::from_row).collect::<Result<Vec<_>>>()?;
    builds.sort_by(|a, b| a.order().cmp(&b.order()));
    let (names, mut counts) =
        (Vec::from_iter(builds.iter().map(Build::full_name)), BTreeMap::<_, u32>::new());
    names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
    builds.iter_mut().zip(&names).for_each(|(build, name)| build.has_namesake = counts[name] > 1);
    Ok(builds)
}

/// Every adapter, by name.
pub(crate) async fn adapters(pool: &AnyPool) -> Result<Vec<Adapter>> {
    let mut adapters = BTreeMap::new();
    for build in fetch(pool, Statement::new(SELECT)).await? {
        let adapter = adapters.entry(build.adapter_id.clone()).or_insert_with(|| Adapter {
            id: build.adapter_id.clone(),
            backend: build.description.backend.clone(),
            name: build.description.adapter_name().to_owned(),
            builds: Vec::new(),
        });
        adapter.builds.push(build);
    }
    let mut adapters: Vec<_> = adapters.into_values().collect();
    adapters.sort_by_cached_key(|adapter| (adapter.name.to_lowercase(), adapter.backend.clone()));
    Ok(adapters)
}

/// The builds of one adapter, the earliest first. There is at least one.
pub(crate) async fn of_adapter(pool: &AnyPool, id: &str) -> Result<Vec<Build>> {
    let mut statement = Statement::new(SELECT);
    statement.sql(" WHERE adapter_id = ").bind(id);
    let builds = fetch(pool, statement).await?;
    if builds.is_empty() { Err(Error::Missing("adapter", id.to_owned())) } else { Ok(builds) }
}

pub(crate) async fn build(pool: &AnyPool, id: &str) -> Result<Build> {
    let mut statement = Statement::new(SELECT);
    statement.sql(" WHERE id = ").bind(id);
    fetch(pool, statement).await?.pop().ok_or_else(|| Error::Missing("driver", id.to_owned()))
}

pub(crate) async fn detail(pool: &AnyPool, id: &str) -> Result<DriverDetail> {
    let build = build(pool, id).await?;
    let grid = coverage::of(pool, &[id]).await?.pop().unwrap_or_default();
    Ok(DriverDetail {
        findings: open_findings(pool, id).await?,
        history: history(pool, &build).await?,
        coverage: grid.cells(),
        grid,
        build,
    })
}

async fn open_findings(pool: &AnyPool, id: &str) -> Result<BTreeMap<State, i64>> {
    let sql = "SELECT COALESCE(s.state, 'untested'), COUNT(*) FROM findings f \
        LEFT JOIN states s ON s.finding_id = f.id AND s.driver_id = $1 \
        WHERE f.triage = 'open' GROUP BY 1";
    let rows: Vec<(String, i64)> = sqlx::query_as(sql).bind(id).fetch_all(pool).await?;
    rows.into_iter().map(|(state, count)| Ok((state.try_into()?, count))).collect()
}

async fn history(pool: &AnyPool, build: &Build) -> Result<Vec<Day>> {
    let sql = "SELECT day, programs, failures FROM driver_days \
        WHERE driver_id = $1 AND day > $2 ORDER BY day";
    let query = sqlx::query_as(sql).bind(&build.id).bind(build.last_seen.0 / DAY - HISTORY_DAYS);
    let rows: Vec<(i64, i64, i64)> = query.fetch_all(pool).await?;
    let day = |(day, programs, failures): (i64, _, _)| Day {
        day: Time(day.saturating_mul(DAY)),
        programs,
        failures,
    };
    Ok(rows.into_iter().map(day).collect())
}
