//! What differs between two drivers.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use sqlx::AnyPool;
use utoipa::{IntoParams, ToSchema};

use super::Result;
use super::drivers::{self, Build};
use super::findings::{OpAtWidth, parse_ops, title};
use super::request::{Id, List, Paging};
use super::terms::{Change, Kind, Layer, State};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Pair {
    /// One driver; of two builds, the earlier.
    pub from: Id,
    /// The other.
    pub to: Id,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The most items on a page.
    #[param(minimum = 1, maximum = 100, default = 50)]
    pub limit: Option<u32>,
}

/// The open findings that fail on either of two drivers.
#[derive(Serialize, ToSchema)]
pub(crate) struct Comparison {
    pub from: Build,
    pub to: Build,
    /// The number of findings with each change, on all pages.
    pub changes: BTreeMap<Change, usize>,
    pub items: Vec<Compared>,
    /// The `cursor` of the next page; null on the last.
    #[schema(required)]
    pub next: Option<String>,
}

/// One finding on two drivers.
#[derive(Serialize, ToSchema)]
pub(crate) struct Compared {
    /// The finding's signature.
    pub id: String,
    pub kind: Kind,
    pub layer: Layer,
    pub ops: Vec<OpAtWidth>,
    pub from: State,
    pub to: State,
    pub change: Change,
}

impl Compared {
    pub fn title(&self) -> String {
        title(&self.ops)
    }
}

const EITHER_FAILS: &str = "SELECT f.id, f.kind, f.layer, f.ops,
        COALESCE(a.state, 'untested'), COALESCE(b.state, 'untested')
    FROM findings f
    LEFT JOIN states a ON a.finding_id = f.id AND a.driver_id = $1
    LEFT JOIN states b ON b.finding_id = f.id AND b.driver_id = $2
    WHERE f.triage = 'open'
        AND (a.state IN ('failing', 'regressed', 'flaky') OR b.state IN ('failing', 'regressed', 'flaky'))";

/// The findings with a shader that fails on the first driver and passes on the second.
const SAME_SHADER_PASSES: &str = "SELECT DISTINCT a.finding_id FROM verdicts a JOIN verdicts b
    ON b.finding_id = a.finding_id AND b.driver_id = $2 AND b.example_id = a.example_id
        AND b.shader_hash = a.shader_hash AND b.naga = a.naga
    WHERE a.driver_id = $1 AND a.verdict = 'failing' AND b.verdict = 'passing'";

/// All of it on one page, the most serious change first.
pub(crate) async fn of(pool: &AnyPool, from: &Id, to: &Id) -> Result<Comparison> {
    let from = drivers::build(pool, from.as_str()).await?;
    let to = drivers::build(pool, to.as_str()).await?;
    let (mut fixed, mut regressed) = Default::default();
    if from.precedes(&to) {
        fixed = same_shader_passes(pool, &from, &to).await?;
    }
    if from.is_known_to_precede(&to) {
        regressed = same_shader_passes(pool, &to, &from).await?;
    }
    let rows: Vec<(String, String, String, String, String, String)> =
        sqlx::query_as(EITHER_FAILS).bind(&from.id).bind(&to.id).fetch_all(pool).await?;
    let (mut items, mut changes) = (Vec::new(), BTreeMap::new());
    for (id, kind, layer, ops, from, to) in rows {
        let (from, to) = (State::try_from(from)?, State::try_from(to)?);
        let change = match () {
            () if from.is_bad() && to.is_bad() => Change::Both,
            () if to == State::Fixed && fixed.contains(&id) => Change::Fixed,
            () if to.is_good() => Change::OnlyFrom,
            () if from.is_good() && regressed.contains(&id) => Change::Regressed,
            () if from.is_good() => Change::OnlyTo,
            () => Change::Undecided,
        };
        *changes.entry(change).or_default() += 1;
        let (kind, layer, ops) = (kind.try_into()?, layer.try_into()?, parse_ops(&ops)?);
        items.push(Compared { id, kind, layer, ops, from, to, change });
    }
    items.sort_by(|a, b| (a.change, &a.id).cmp(&(b.change, &b.id)));
    Ok(Comparison { from, to, changes, items, next: None })
}

pub(super) async fn page(pool: &AnyPool, pair: Pair) -> Result<Comparison> {
    let all = of(pool, &pair.from, &pair.to).await?;
    let paging = Paging { cursor: pair.cursor, limit: pair.limit };
    let List { items, next } = paging.apply(all.items, |item| &item.id)?;
    Ok(Comparison { items, next, ..all })
}

async fn same_shader_passes(pool: &AnyPool, bad: &Build, good: &Build) -> Result<HashSet<String>> {
    let query = sqlx::query_scalar::<_, String>(SAME_SHADER_PASSES).bind(&bad.id).bind(&good.id);
    Ok(query.fetch_all(pool).await?.into_iter().collect())
}
