//! Lists of findings.

use limbwise_interp::Op;
use limbwise_protocol::Driver;
use serde::{Deserialize, Serialize};
use sqlx::any::AnyRow;
use sqlx::{AnyPool, FromRow, Row};
use utoipa::{IntoParams, ToSchema};

use super::request::{Id, List};
use super::statement::Statement;
use super::terms::{Kind, Layer, Marked, Standing, State};
use super::time::Time;
use super::{Error, Result, coverage, drivers, from_json};

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Filter {
    /// Only those in the `state` on some build of this adapter.
    pub adapter: Option<Id>,
    /// Only those in the `state` on this driver.
    pub driver: Option<Id>,
    /// `failing` includes `regressed`, and `passing` includes `fixed`. With an adapter or a driver,
    /// the default is failing or flaky.
    pub state: Option<State>,
    /// Whether `failing` and `passing` are those states alone.
    pub exact: Option<bool>,
    /// Only those that mark the `driver`'s coverage so, in the cells of the `op` or `family` and the `widths`.
    pub mark: Option<Marked>,
    /// With `mark`: a family of ops, such as `Shift`.
    pub family: Option<String>,
    /// With `mark`: a width class, such as `65-128`.
    pub widths: Option<String>,
    pub kind: Option<Kind>,
    pub layer: Option<Layer>,
    pub triage: Option<Standing>,
    /// Only those with a tracker link, or only those without.
    pub reported: Option<bool>,
    /// Only the members of this group.
    pub group: Option<Id>,
    /// Only the duplicates of this finding.
    pub duplicate_of: Option<Id>,
    /// Only those with this op, such as `icmp.slt`, in their smallest example or in one that fails on the `driver`.
    pub op: Option<String>,
    /// Only those first seen since then: a UTC time in RFC 3339, a date, or a span such as `7d`.
    pub since: Option<String>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The most items on a page. Without it, CSV has them all.
    #[param(minimum = 1, maximum = 100, default = 50)]
    pub limit: Option<u32>,
    pub format: Option<Format>,
}

/// How a list is written.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    Json,
    Csv,
}

/// One bug, on whatever drivers.
#[derive(Serialize, ToSchema)]
pub(crate) struct FindingSummary {
    /// Its signature.
    pub id: String,
    /// Its group's id, which is its own if it is in none.
    pub group: String,
    /// How many findings that group has.
    pub group_size: i64,
    /// What they have in common.
    pub cause: Option<String>,
    pub kind: Kind,
    pub layer: Layer,
    /// Those of its smallest example.
    pub ops: Vec<OpAtWidth>,
    pub first_seen: Time,
    pub last_seen: Time,
    /// The programs that failed this way.
    pub hits: i64,
    pub triage: Standing,
    pub duplicate_of: Option<String>,
    pub tracker: Option<String>,
    /// Where its smallest example was seen.
    pub found_on: Option<Driver>,
    pub drivers: DriverCounts,
    /// Its state on the `driver` that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
}

/// An op with the width of its operands.
#[derive(PartialEq, Serialize, ToSchema)]
pub(crate) struct OpAtWidth {
    pub op: String,
    pub width: u32,
}

/// The number of drivers on which a finding has each of these states.
#[derive(Serialize, FromRow, ToSchema)]
pub(crate) struct DriverCounts {
    pub failing: i64,
    pub regressed: i64,
    pub flaky: i64,
    pub fixed: i64,
}

const SELECT: &str =
    "SELECT id, kind, layer, ops, first_seen, last_seen, hits, triage, duplicate_of, tracker,
    COALESCE(group_id, id) AS group_id, cause, (SELECT COUNT(*) FROM findings g WHERE g.group_id = COALESCE(f.group_id, f.id)
        OR g.group_id IS NULL AND g.id = COALESCE(f.group_id, f.id)) AS group_size,
    (SELECT d.description FROM examples e JOIN drivers d ON d.id = e.driver_id
        WHERE e.finding_id = f.id ORDER BY e.size, e.id LIMIT 1) AS found_on,
    (SELECT COUNT(*) FROM states WHERE state = 'failing' AND finding_id = f.id) AS failing,
    (SELECT COUNT(*) FROM states WHERE state = 'regressed' AND finding_id = f.id) AS regressed,
    (SELECT COUNT(*) FROM states WHERE state = 'flaky' AND finding_id = f.id) AS flaky,
    (SELECT COUNT(*) FROM states WHERE state = 'fixed' AND finding_id = f.id) AS fixed,
    (SELECT state FROM states WHERE finding_id = f.id AND driver_id = ";

impl FindingSummary {
    fn from_row(row: AnyRow, has_driver: bool) -> Result<Self> {
        let text = |column: &str| row.try_get::<String, _>(column);
        let optional = |column: &str| row.try_get::<Option<String>, _>(column);
        let state = optional("state")?.map(State::try_from).transpose()?;
        Ok(Self {
            id: text("id")?,
            group: text("group_id")?,
            group_size: row.try_get("group_size")?,
            cause: optional("cause")?,
            kind: text("kind")?.try_into()?,
            layer: text("layer")?.try_into()?,
            ops: parse_ops(&text("ops")?)?,
            first_seen: Time(row.try_get("first_seen")?),
            last_seen: Time(row.try_get("last_seen")?),
            hits: row.try_get("hits")?,
            triage: text("triage")?.try_into()?,
            duplicate_of: optional("duplicate_of")?,
            tracker: optional("tracker")?,
            found_on: optional("found_on")?.as_deref().map(from_json).transpose()?,
            drivers: DriverCounts::from_row(&row)?,
            state: has_driver.then(|| state.unwrap_or(State::Untested)),
        })
    }

    pub fn title(&self) -> String {
        title(&self.ops)
    }
}

pub(super) fn parse_ops(stored: &str) -> Result<Vec<OpAtWidth>> {
    let ops: Vec<(String, u32)> = from_json(stored)?;
    Ok(ops.into_iter().map(|(op, width)| OpAtWidth { op, width }).collect())
}

/// The first few ops, such as `sext i32, icmp.slt i64`.
pub(super) fn title(ops: &[OpAtWidth]) -> String {
    const SHOWN: usize = 4;
    let names = ops.iter().take(SHOWN).map(|OpAtWidth { op, width }| format!("{op} i{width}"));
    let names = names.collect::<Vec<_>>().join(", ");
    match ops.len() {
        0 => "a program without ops".to_owned(),
        1..=SHOWN => names,
        count => format!("{names} and {} more", count - SHOWN),
    }
}

fn select(driver: Option<&Id>) -> Statement {
    let mut statement = Statement::new(SELECT);
    statement.bind(driver.map_or("", Id::as_str)).sql(") AS state FROM findings f WHERE TRUE");
    statement
}

pub(super) async fn one(pool: &AnyPool, id: &Id) -> Result<FindingSummary> {
    let mut statement = select(None);
    statement.sql(" AND id = ").bind(id.as_str());
    let row = statement.rows(pool).await?.pop();
    FindingSummary::from_row(row.ok_or_else(|| Error::Missing("finding", id.to_string()))?, false)
}

pub(crate) async fn count_open(pool: &AnyPool) -> Result<i64> {
    let sql = "SELECT COUNT(*) FROM findings WHERE triage = 'open'";
    Ok(sqlx::query_scalar(sql).fetch_one(pool).await?)
}

/// The open findings with a regression that no later build has fixed.
pub(crate) async fn count_regressed(pool: &AnyPool) -> Result<i64> {
    let sql = "SELECT COUNT(*) FROM findings f WHERE triage = 'open'
        AND EXISTS (SELECT 1 FROM states bad JOIN drivers d ON d.id = bad.driver_id
            WHERE bad.state = 'regressed' AND bad.finding_id = f.id
            AND NOT EXISTS (SELECT 1 FROM states good JOIN drivers later ON later.id = good.driver_id
                WHERE good.state = 'fixed' AND good.finding_id = f.id
                AND later.adapter_id = d.adapter_id AND later.position > d.position))";
    Ok(sqlx::query_scalar(sql).fetch_one(pool).await?)
}

/// The newest first.
pub(crate) async fn list(
    pool: &AnyPool,
    filter: &Filter,
    limit: usize,
) -> Result<List<FindingSummary>> {
    // An empty list for a mistyped id would read as a clean driver.
    if let Some(adapter) = &filter.adapter {
        drivers::of_adapter(pool, adapter.as_str()).await?;
    }
    if let Some(driver) = &filter.driver {
        drivers::build(pool, driver.as_str()).await?;
    }
    let mut statement = select(filter.driver.as_ref());
    filter.by_columns(&mut statement)?;
    filter.by_state(&mut statement);
    filter.by_ops(pool, &mut statement).await?;
    statement.sql(" ORDER BY first_seen DESC, id DESC LIMIT ").bind(limit as i64 + 1);
    let rows = statement.rows(pool).await?.into_iter();
    let items = rows.map(|row| FindingSummary::from_row(row, filter.driver.is_some()));
    let cursor = |last: &FindingSummary| format!("{}.{}", last.first_seen.0, last.id);
    Ok(List::cut(items.collect::<Result<_>>()?, limit, cursor))
}

impl Filter {
    /// As a query string.
    pub fn query(&self) -> String {
        serde_urlencoded::to_string(self).expect("each field is one value")
    }

    fn by_columns(&self, statement: &mut Statement) -> Result<()> {
        let terms = [
            (" AND kind = ", self.kind.map(Kind::name)),
            (" AND layer = ", self.layer.map(Layer::name)),
            (" AND triage = ", self.triage.map(Standing::name)),
        ];
        for (sql, term) in terms.into_iter().filter_map(|(sql, term)| Some((sql, term?))) {
            statement.sql(sql).bind(term);
        }
        let ids = [
            (" AND COALESCE(group_id, id) = ", &self.group),
            (" AND duplicate_of = ", &self.duplicate_of),
        ];
        for (sql, id) in ids.into_iter().filter_map(|(sql, id)| Some((sql, id.as_ref()?))) {
            statement.sql(sql).bind(id.as_str());
        }
        if let Some(is_reported) = self.reported {
            statement.sql(if is_reported {
                " AND tracker IS NOT NULL"
            } else {
                " AND tracker IS NULL"
            });
        }
        if let Some(since) = &self.since {
            statement.sql(" AND first_seen >= ").bind(Time::parse_since(since)?.0);
        }
        if let Some(cursor) = &self.cursor {
            let (time, id) = parse_cursor(cursor).ok_or_else(|| {
                Error::Parameter("bad parameter: cursor: not the `next` of a page".into())
            })?;
            statement
                .sql(" AND (first_seen, id) < (")
                .bind(time)
                .sql(", ")
                .bind(id.as_str())
                .sql(")");
        }
        Ok(())
    }

    /// A cell's findings come from the code that counted them.
    async fn by_ops(&self, pool: &AnyPool, statement: &mut Statement) -> Result<()> {
        let bad = |why: String| Error::Parameter(format!("bad parameter: {why}"));
        let op = self
            .op
            .as_deref()
            .map(str::parse::<Op>)
            .transpose()
            .map_err(|error| bad(format!("op: {error}")))?;
        let driver = self.driver.as_ref().map_or("", Id::as_str);
        let has_cells = self.family.is_some() || self.widths.is_some();
        let Some(marked) = self.mark.or(has_cells.then_some(Marked::Any)) else {
            if let Some(pattern) = op.map(|op| format!("%\"{op}\"%")) {
                statement.sql(" AND (ops LIKE ").bind(&pattern);
                statement.sql(" OR EXISTS (SELECT 1 FROM verdicts v JOIN examples e ON e.id = example_id WHERE v.finding_id = f.id");
                statement
                    .sql(" AND verdict IN ('failing', 'flaky') AND v.driver_id = ")
                    .bind(driver)
                    .sql(" AND e.ops LIKE ")
                    .bind(pattern)
                    .sql("))");
            }
            return Ok(());
        };
        if self.driver.is_none() {
            return Err(bad(
                "mark, family and widths are of one driver's cells, so choose a driver".into(),
            ));
        }
        let families = coverage::families()
            .into_iter()
            .filter(|(name, _)| self.family.as_ref().is_none_or(|it| it == name));
        let ops = Vec::from_iter(
            families.flat_map(|(_, ops)| ops).filter(|it| op.is_none_or(|op| op == *it)),
        );
        let classes = Vec::from_iter(
            coverage::classes()
                .into_iter()
                .filter(|class| self.widths.as_ref().is_none_or(|it| it == class)),
        );
        if ops.is_empty() || classes.is_empty() {
            return Err(bad("no cell has that family, op and width class".into()));
        }
        let coverage = coverage::of(pool, &[driver]).await?.pop().unwrap_or_default();
        statement.sql(" AND id IN ").list(
            coverage.marking(marked, (has_cells || op.is_some()).then_some((&ops, &classes))),
        );
        Ok(())
    }

    fn by_state(&self, statement: &mut Statement) {
        let states: &[State] = match &self.state {
            None if self.adapter.is_none() && self.driver.is_none() => return,
            None => State::BAD,
            Some(State::Failing) if self.exact != Some(true) => &[State::Failing, State::Regressed],
            Some(State::Passing) if self.exact != Some(true) => &[State::Passing, State::Fixed],
            Some(State::Untested) => State::ALL,
            Some(state) => std::slice::from_ref(state),
        };
        let is_untested = self.state == Some(State::Untested);
        statement.sql(if is_untested { " AND NOT EXISTS" } else { " AND EXISTS" });
        statement.sql(" (SELECT 1 FROM states WHERE finding_id = f.id AND state IN ");
        statement.list(states.iter().map(|state| state.name()));
        if let Some(driver) = &self.driver {
            statement.sql(" AND driver_id = ").bind(driver.as_str());
        }
        if let Some(adapter) = &self.adapter {
            statement.sql(" AND driver_id IN (SELECT id FROM drivers WHERE adapter_id = ");
            statement.bind(adapter.as_str()).sql(")");
        }
        statement.sql(")");
    }
}

fn parse_cursor(cursor: &str) -> Option<(i64, Id)> {
    let (time, id) = cursor.split_once('.')?;
    Some((time.parse().ok()?, id.to_owned().try_into().ok()?))
}
