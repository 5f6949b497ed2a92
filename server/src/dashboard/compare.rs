//! Two drivers side by side.

use std::num::NonZeroUsize;

use askama::Template;
use axum::extract::State;
use serde::{Deserialize, Serialize};

use super::format::Looks;
use super::heat::HeatMap;
use super::pager::Pager;
use super::{Page, render};
use crate::read::Result;
use crate::read::compare::{self, Comparison};
use crate::read::drivers::{self, Adapter};
use crate::read::request::{Id, Params};
use crate::{AppState, Reader};

const FINDINGS_PER_PAGE: usize = 100;

#[derive(Serialize, Deserialize)]
pub(super) struct Choice {
    from: Option<Id>,
    to: Option<Id>,
    #[serde(skip_serializing)]
    page: Option<NonZeroUsize>,
}

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage {
    adapters: Vec<Adapter>,
    choice: Choice,
    outcome: Option<(Comparison, HeatMap, Pager)>,
}

pub(super) async fn show(
    _: Reader,
    State(app): State<AppState>,
    choice: Result<Params<Choice>>,
) -> Page {
    let Params(choice) = choice?;
    let (mut outcome, adapters) = (None, drivers::adapters(&app.pool).await?);
    if let (Some(from), Some(to)) = (&choice.from, &choice.to) {
        let mut compared = compare::of(&app.pool, from, to).await?;
        let named = |id: &Id| {
            adapters.iter().flat_map(|it| &it.builds).find(|build| build.id == id.as_str())
        };
        let mut builds = Vec::from_iter([from, to].into_iter().filter_map(named).cloned());
        builds.dedup_by(|a, b| a.id == b.id);
        let pager = Pager::cut(&mut compared.items, FINDINGS_PER_PAGE, choice.page, &choice);
        outcome = Some((compared, HeatMap::of(&app.pool, builds).await?, pager));
    }
    render(&ComparePage { adapters, choice, outcome })
}

impl Choice {
    /// Each side's parameter, label and driver.
    fn sides(&self) -> [(&str, &str, &str); 2] {
        let [from, to] = [&self.from, &self.to].map(|id| id.as_ref().map_or("", Id::as_str));
        [("from", "A, the earlier", from), ("to", "B, the later", to)]
    }
}
