//! The list of findings.

use askama::Template;
use axum::extract;
use limbwise_interp::Op;

use super::format::{Looks, Short};
use super::{Page, render};
use crate::read::Result;
use crate::read::drivers::{self, Adapter, Build};
use crate::read::findings::{self, Filter, FindingSummary, Format};
use crate::read::request::{Params, limit};
use crate::read::terms::{Kind, Layer, Standing, State};
use crate::{AppState, Reader};

#[derive(Template)]
#[template(path = "findings-table.html")]
pub(super) struct FindingsTable {
    pub rows: Vec<FindingSummary>,
}

#[derive(Template)]
#[template(path = "findings.html")]
struct Findings {
    filter: Filter,
    selects: Vec<Select>,
    driver: Option<Build>,
    table: FindingsTable,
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
    filter: Result<Params<Filter>>,
) -> Page {
    let Params(filter) = filter?;
    let list = findings::list(&app.pool, &filter, limit(filter.limit)?).await?;
    let adapters = drivers::adapters(&app.pool).await?;
    let mut builds = adapters.iter().flat_map(|adapter| &adapter.builds);
    let driver = filter.driver.as_ref().and_then(|id| builds.find(|build| build.id == id.as_str()));
    let at = |cursor| Filter { cursor, ..filter.clone() };
    render(&Findings {
        selects: selects(&filter, &adapters),
        driver: driver.cloned(),
        table: FindingsTable { rows: list.items },
        csv: Filter { format: Some(Format::Csv), limit: None, ..at(None) }.query(),
        newest: filter.cursor.is_some().then(|| at(None).query()),
        older: list.next.map(|cursor| at(Some(cursor)).query()),
        filter,
    })
}

fn selects(filter: &Filter, adapters: &[Adapter]) -> Vec<Select> {
    let option =
        |adapter: &Adapter| (adapter.id.clone(), format!("{} ({})", adapter.name, adapter.backend));
    let adapter = Select {
        name: "adapter",
        chosen: filter.adapter.as_ref().map(ToString::to_string).unwrap_or_default(),
        options: adapters.iter().map(option).collect(),
    };
    vec![
        adapter,
        Select::of_terms("state", State::ALL, filter.state),
        Select::of_terms("kind", Kind::ALL, filter.kind),
        Select::of_terms("layer", Layer::ALL, filter.layer),
        Select::of_terms("op", Op::ALL, filter.op.as_ref()),
        Select::of_terms("triage", Standing::ALL, filter.triage),
    ]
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
