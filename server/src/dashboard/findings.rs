//! The list of findings.

use std::collections::HashMap;

use askama::Template;
use axum::extract;
use axum::http::StatusCode;
use limbwise_interp::Op;

use super::format::{Looks, Short};
use super::{ErrorPage, Page, render};
use crate::read::drivers::{self, Adapter, Build};
use crate::read::findings::{self, Filter, FindingSummary, Format};
use crate::read::request::{Id, List, PageParams, limit};
use crate::read::terms::{Kind, Layer, Standing, State};
use crate::read::{Error, Result};
use crate::{AppState, Reader};

#[derive(Template)]
#[template(path = "findings-table.html")]
pub(super) struct FindingsTable {
    pub rows: Vec<FindingSummary>,
    /// Whose examples its links open.
    pub driver: Option<Id>,
}

#[derive(Template)]
#[template(path = "findings.html")]
struct Findings {
    filter: Filter,
    selects: Vec<Select>,
    driver: Option<Build>,
    table: FindingsTable,
    /// Why the filter was refused.
    complaint: Option<String>,
    /// Query strings.
    csv: String,
    newest: Option<String>,
    older: Option<String>,
}

struct Select {
    name: &'static str,
    chosen: String,
    /// Each value with its text.
    options: Vec<(String, String)>,
}

impl Select {
    fn of_terms<T: ToString>(name: &'static str, all: &[T], chosen: Option<impl ToString>) -> Self {
        let options = all.iter().map(|term| (term.to_string(), term.to_string())).collect();
        Self { name, chosen: chosen.map(|term| term.to_string()).unwrap_or_default(), options }
    }
}

pub(super) async fn show(
    _: Reader,
    extract::State(app): extract::State<AppState>,
    filter: Result<PageParams<Filter>>,
) -> Result<(StatusCode, Page), ErrorPage> {
    let PageParams(mut filter) = filter?;
    // The form has taken off the driver, whose cells these were.
    if filter.driver.is_none() {
        (filter.mark, filter.family, filter.widths) = (None, None, None);
    }
    let none = || List { items: Vec::new(), next: None };
    let (list, complaint, status) =
        match async { findings::list(&app.pool, &filter, limit(filter.limit)?).await }.await {
            Err(error @ Error::Parameter(_)) => {
                (none(), Some(error.to_string()), StatusCode::BAD_REQUEST)
            }
            Err(error @ Error::Missing(..)) => {
                (none(), Some(error.to_string()), StatusCode::NOT_FOUND)
            }
            list => (list?, None, StatusCode::OK),
        };
    let adapters = drivers::adapters(&app.pool).await?;
    let mut builds = adapters.iter().flat_map(|adapter| &adapter.builds);
    let driver = filter.driver.as_ref().and_then(|id| builds.find(|build| build.id == id.as_str()));
    let at = |cursor| Filter { cursor, ..filter.clone() };
    let page = render(&Findings {
        complaint,
        selects: selects(&filter, &adapters),
        driver: driver.cloned(),
        table: FindingsTable { rows: list.items, driver: filter.driver.clone() },
        csv: Filter { format: Some(Format::Csv), limit: None, ..at(None) }.query(),
        newest: filter.cursor.is_some().then(|| at(None).query()),
        older: list.next.map(|cursor| at(Some(cursor)).query()),
        filter,
    });
    Ok((status, page))
}

fn selects(filter: &Filter, adapters: &[Adapter]) -> Vec<Select> {
    let name = |adapter: &Adapter| format!("{} ({})", adapter.name, adapter.backend);
    let mut counts = HashMap::<_, u32>::new();
    adapters.iter().for_each(|adapter| *counts.entry(name(adapter)).or_default() += 1);
    let option = |adapter: &Adapter| {
        (
            adapter.id.clone(),
            if counts[&name(adapter)] > 1 {
                format!("{} · {}", name(adapter), adapter.id)
            } else {
                name(adapter)
            },
        )
    };
    let builds = adapters.iter().flat_map(|adapter| adapter.builds.iter().rev());
    let text = |id: &Option<Id>| id.as_ref().map(Id::to_string).unwrap_or_default();
    let yes_or_no =
        [("true", "yes"), ("false", "no")].map(|(value, text)| (value.into(), text.into()));
    let mut selects = vec![
        Select {
            name: "adapter",
            chosen: text(&filter.adapter),
            options: adapters.iter().map(option).collect(),
        },
        Select {
            name: "driver",
            chosen: text(&filter.driver),
            options: builds.map(|build| (build.id.clone(), build.full_name())).collect(),
        },
        Select::of_terms("state", State::ALL, filter.state),
        Select::of_terms("kind", Kind::ALL, filter.kind),
        Select::of_terms("layer", Layer::ALL, filter.layer),
        Select::of_terms("op", Op::ALL, filter.op.as_ref()),
        Select::of_terms("triage", Standing::ALL, filter.triage),
        Select {
            options: yes_or_no.into(),
            ..Select::of_terms::<bool>("reported", &[], filter.reported)
        },
    ];
    // Only links set these. Each can be taken off by itself.
    let linked = [
        ("exact", filter.exact.map(|it| it.to_string())),
        ("mark", filter.mark.map(|it| it.to_string())),
        ("family", filter.family.clone()),
        ("widths", filter.widths.clone()),
        ("group", filter.group.as_ref().map(Id::to_string)),
        ("duplicate_of", filter.duplicate_of.as_ref().map(Id::to_string)),
    ];
    selects.extend(
        linked
            .into_iter()
            .filter_map(|(name, value)| Some(Select::of_terms(name, &[value.clone()?], value))),
    );
    selects
}

impl FindingSummary {
    /// The states that it has on some driver, with their counts.
    pub(super) fn spread(&self) -> Vec<(State, i64)> {
        let counts = &self.drivers;
        let all = [
            (State::Regressed, counts.regressed),
            (State::Failing, counts.failing),
            (State::Flaky, counts.flaky),
            (State::Fixed, counts.fixed),
        ];
        all.into_iter().filter(|(_, count)| *count > 0).collect()
    }

    /// An import may hold anything, and a `javascript:` address must never become a link.
    pub(super) fn tracker_link(&self) -> Option<&str> {
        self.tracker
            .as_deref()
            .filter(|url| url.starts_with("https://") || url.starts_with("http://"))
    }
}
