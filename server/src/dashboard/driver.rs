//! One driver: its grid of ops and widths, its findings and its history.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Redirect;
use limbwise_interp::Op;
use serde::Deserialize;

use super::findings::FindingsTable;
use super::format::{Looks, Short};
use super::heat::HeatMap;
use super::{ErrorPage, Page, render};
use crate::http::auth::Visitor;
use crate::read::Result;
use crate::read::coverage::{self, Coverage, Tally};
use crate::read::drivers::{self, Build, Day, DriverDetail};
use crate::read::findings::{self, Filter};
use crate::read::history::{self, Change};
use crate::read::request::Id;
use crate::read::terms::Marked;
use crate::read::time::{DAY, Time};
use crate::store::order::Event;
use crate::store::upkeep;
use crate::{AppState, Problem, Reader};

const FINDINGS_SHOWN: usize = 10;
const NEIGHBOURS: usize = 4;
const FEWEST_DAYS: i64 = 14;

#[derive(Template)]
#[template(path = "driver.html")]
struct DriverPage {
    driver: DriverDetail,
    whole: Tally,
    grids: Vec<Grid>,
    findings: FindingsTable,
    has_more_findings: bool,
    previous: Option<String>,
    neighbours: Option<HeatMap>,
    chart: Chart,
    /// Its adapter's, the earliest first.
    builds: Vec<Build>,
    admin_key: Option<String>,
    history: Vec<Change>,
}

/// The form that moves a build.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Move {
    key: String,
    /// The build that it is to follow, `first`, or `reset` to withdraw an admin's order.
    after: String,
}

/// One family's ops, each with a tally for every width class.
struct Grid {
    family: String,
    rows: Vec<(Op, Vec<Tally>)>,
}

struct Chart {
    start: Time,
    end: Time,
    width: i64,
    peak: i64,
    bars: Vec<Bar>,
}

/// In a picture that is ten units wide for each day, and 100 high.
struct Bar {
    day: Day,
    x: i64,
    height: i64,
}

pub(super) async fn order(
    visitor: Visitor,
    State(app): State<AppState>,
    id: Id,
    headers: HeaderMap,
    Form(form): Form<Move>,
) -> Result<Redirect, ErrorPage> {
    let who = visitor.admin(&headers, &form.key)?;
    let adapter = drivers::build(&app.pool, id.as_str()).await?.adapter_id;
    let builds = drivers::of_adapter(&app.pool, &adapter).await?.into_iter();
    let mut order =
        Vec::from_iter(builds.map(|build| build.id).filter(|other| other != id.as_str()));
    let place = match order.iter().position(|other| *other == form.after) {
        Some(before) => before + 1,
        None if matches!(&*form.after, "first" | "reset") => 0,
        None => return Err(Problem::refused("choose another build of this adapter").into()),
    };
    order.insert(place, id.to_string());
    let event =
        if form.after == "reset" { Event::Reset } else { Event::Moved(id.as_str(), &order) };
    upkeep::order_builds(&app.store, who, &adapter, event).await?;
    Ok(Redirect::to(&format!("/drivers/{id}#builds")))
}

pub(super) async fn show(
    _: Reader,
    visitor: Visitor,
    State(app): State<AppState>,
    id: Result<Id>,
) -> Page {
    let (id, pool) = (id?, &app.pool);
    let mut driver = drivers::detail(pool, id.as_str()).await?;
    let open = Filter { driver: Some(id), mark: Some(Marked::Any), ..Filter::default() };
    let findings = findings::list(pool, &open, FINDINGS_SHOWN).await?;

    let builds = drivers::of_adapter(pool, &driver.build.adapter_id).await?;
    let place = builds.iter().take_while(|build| build.id != driver.build.id).count();
    let near = &builds[place.saturating_sub(NEIGHBOURS)..builds.len().min(place + NEIGHBOURS + 1)];
    let neighbours = match near {
        [_] => None,
        _ => Some(HeatMap::of(pool, near.iter().rev().cloned().collect()).await?),
    };
    render(&DriverPage {
        whole: driver.grid.tally(Op::ALL, &coverage::classes()),
        grids: grids(&driver.grid),
        has_more_findings: findings.next.is_some(),
        findings: FindingsTable { rows: findings.items, driver: open.driver },
        previous: builds[..place].last().map(|build| build.id.clone()),
        neighbours,
        chart: Chart::new(std::mem::take(&mut driver.history), driver.build.last_seen),
        admin_key: visitor.admin_key(),
        history: history::of(pool, &driver.build.adapter_id).await?,
        builds,
        driver,
    })
}

fn grids(coverage: &Coverage) -> Vec<Grid> {
    let row =
        |op: Op| (op, coverage::classes().map(|class| coverage.tally(&[op], &[class])).into());
    let grid =
        |(family, ops): (_, Vec<_>)| Grid { family, rows: ops.into_iter().map(row).collect() };
    coverage::families().into_iter().map(grid).collect()
}

impl Chart {
    fn new(days: Vec<Day>, end: Time) -> Self {
        let after = end.0 / DAY + 1;
        let first = days.first().map_or(after, |day| day.day.0 / DAY).min(after - FEWEST_DAYS);
        let (start, width) = (Time(first * DAY), (after - first) * 10);
        let peak = days.iter().map(|day| day.programs).max().unwrap_or(0);
        let bar = |day: Day| Bar {
            x: (day.day.0 - start.0) / DAY * 10,
            height: (day.programs.saturating_mul(85) / peak.max(1)).max(1),
            day,
        };
        Self { start, end, width, peak, bars: days.into_iter().map(bar).collect() }
    }
}
