//! The pages. They need no script, and nothing from another host.

mod account;
mod compare;
mod driver;
mod finding;
mod findings;
mod format;
mod heat;
mod home;
mod machines;
mod pager;

use askama::Template;
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};

use crate::read::Error;
use crate::{AppState, Problem};

pub(crate) fn routes() -> Router<AppState> {
    let asset = |media_type: &'static str, text: &'static str| {
        get(async move || ([(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=300")], text))
    };
    Router::new()
        .route("/", get(home::show))
        .route("/findings", get(findings::show))
        .route("/findings/{id}", get(finding::show))
        .route("/findings/{id}/triage", post(finding::triage))
        .route("/findings/{id}/split", post(finding::split))
        .route("/drivers/{id}/order", post(driver::order))
        .route("/account", get(account::show).post(account::sign_in))
        .route("/account/sign-out", post(account::sign_out))
        .route("/drivers", get(async || Redirect::to("/")))
        .route("/findings/", get(async || Redirect::to("/findings")))
        .route("/drivers/{id}", get(driver::show))
        .route("/compare", get(compare::show))
        .route("/machines", get(machines::show))
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("style.css")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("icon.svg")))
}

type Page = Result<Html<String>, ErrorPage>;

fn render(page: &impl Template) -> Page {
    page.render().map(Html).map_err(|error| Problem::internal(error).into())
}

/// What a browser gets in place of a problem document. `address` is where it was going.
pub(crate) fn error_page(problem: Problem, address: Option<String>) -> Response {
    match problem.status {
        401 => account::ask_to_sign_in(address.unwrap_or_default(), "Sign in to go on."),
        _ => ErrorPage { problem }.into_response(),
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    problem: Problem,
}

impl From<Problem> for ErrorPage {
    fn from(problem: Problem) -> Self {
        Self { problem }
    }
}

impl From<Error> for ErrorPage {
    fn from(error: Error) -> Self {
        Self { problem: error.into() }
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        match (StatusCode::from_u16(self.problem.status), self.render()) {
            (Ok(status), Ok(page)) => (status, Html(page)).into_response(),
            _ => self.problem.into_response(),
        }
    }
}
