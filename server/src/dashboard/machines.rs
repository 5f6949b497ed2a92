//! The farm's machines.

use askama::Template;
use axum::extract::State;

use super::format::{Looks, Short};
use super::{Page, render};
use crate::read::Result;
use crate::read::machines::{self, Machine};
use crate::read::request::{List, PageParams, Paging};
use crate::{AppState, Reader};

#[derive(Template)]
#[template(path = "machines.html")]
struct Machines {
    list: List<Machine>,
    paging: Paging,
}

pub(super) async fn show(
    _: Reader,
    State(app): State<AppState>,
    paging: Result<PageParams<Paging>>,
) -> Page {
    let PageParams(paging) = paging?;
    render(&Machines { list: machines::list(&app.pool, &paging).await?, paging })
}
