//! The heat map and the newest findings.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use askama::Template;
use axum::extract::State;
use serde::{Deserialize, Serialize};

use super::findings::FindingsTable;
use super::format::Short;
use super::heat::HeatMap;
use super::pager::Pager;
use super::{Page, render};
use crate::read::Result;
use crate::read::drivers::{self, Adapter, Build};
use crate::read::findings::{self, Filter};
use crate::read::request::Params;
use crate::read::terms::Standing;
use crate::{AppState, Reader};

const DRIVERS_PER_PAGE: usize = 25;
const NEWEST_FINDINGS: usize = 8;

#[derive(Serialize, Deserialize)]
pub(super) struct Search {
    q: Option<String>,
    backend: Option<String>,
    #[serde(default)]
    latest: bool,
    #[serde(skip_serializing)]
    page: Option<NonZeroUsize>,
}

#[derive(Template)]
#[template(path = "home.html")]
struct Home {
    search: Search,
    backends: BTreeSet<String>,
    adapters: usize,
    drivers: usize,
    programs: i64,
    open_findings: i64,
    heat: Option<HeatMap>,
    pager: Pager,
    newest: FindingsTable,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct Welcome;

pub(super) async fn show(
    _: Reader,
    State(app): State<AppState>,
    search: Result<Params<Search>>,
) -> Page {
    let Params(search) = search?;
    let all = drivers::adapters(&app.pool).await?;
    if all.is_empty() {
        return render(&Welcome);
    }
    let builds = || all.iter().flat_map(|adapter| &adapter.builds);
    let mut shown = search.select(&all);
    let pager = Pager::cut(&mut shown, DRIVERS_PER_PAGE, search.page, &search);
    let heat = match shown.is_empty() {
        true => None,
        false => Some(HeatMap::of(&app.pool, shown.into_iter().cloned().collect()).await?),
    };
    let open = Filter { triage: Some(Standing::Open), ..Filter::default() };
    let rows = findings::list(&app.pool, &open, NEWEST_FINDINGS).await?.items;
    render(&Home {
        search,
        backends: all.iter().map(|adapter| adapter.backend.clone()).collect(),
        adapters: all.len(),
        drivers: builds().count(),
        programs: builds().fold(0, |sum, build| sum.saturating_add(build.programs)),
        open_findings: findings::count_open(&app.pool).await?,
        heat,
        pager,
        newest: FindingsTable { rows, driver: None },
    })
}

impl Search {
    /// Each adapter's latest build comes first.
    fn select<'a>(&self, adapters: &'a [Adapter]) -> Vec<&'a Build> {
        let words = self.q.as_deref().unwrap_or_default().to_lowercase();
        let has_words =
            |build: &&Build| words.split_whitespace().all(|word| searchable(build).contains(word));
        let most = if self.latest { 1 } else { usize::MAX };
        adapters
            .iter()
            .filter(|adapter| self.backend.as_ref().is_none_or(|name| *name == adapter.backend))
            .flat_map(|adapter| adapter.builds.iter().rev().take(most))
            .filter(has_words)
            .collect()
    }
}

fn searchable(build: &Build) -> String {
    let driver = &build.description;
    let system = driver.details.get("os").map_or("", String::as_str);
    format!("{} {} {} {system}", driver.backend, driver.adapter, build.title()).to_lowercase()
}
