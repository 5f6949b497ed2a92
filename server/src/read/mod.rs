//! The queries behind both the JSON routes and the pages, and those routes.
//!
//! No query scans `reports` or all of `states`. Names are sorted here and not in SQL, since the two
//! databases order text differently.

pub(crate) mod compare;
pub(crate) mod coverage;
pub(crate) mod drivers;
pub(crate) mod example;
pub(crate) mod finding;
pub(crate) mod findings;
pub(crate) mod history;
pub(crate) mod machines;
pub(crate) mod request;
pub(crate) mod terms;
pub(crate) mod time;

mod groups;
mod reproducer;
mod routes;
mod spreadsheet;
mod statement;

pub(crate) use routes::routes;

use axum::response::{IntoResponse, Response};

use crate::Problem;

/// Why nothing could be read. It becomes a problem document or a page.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Parameter(String),
    #[error("there is no {0} {1}")]
    Missing(&'static str, String),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Something is stored that this server would not have written.
    fn damaged(cause: impl Into<sqlx::error::BoxDynError>) -> Self {
        Self::Database(sqlx::Error::Decode(cause.into()))
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Parameter(_) => Self::bad_request(error.to_string()),
            Error::Missing(..) => Self::not_found(error.to_string()),
            Error::Database(error) => error.into(),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        Problem::from(self).into_response()
    }
}

fn from_json<T: serde::de::DeserializeOwned>(stored: &str) -> Result<T> {
    serde_json::from_str(stored).map_err(Error::damaged)
}

/// Keeps long computations off the threads that answer requests.
pub(crate) async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(done) => done,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}
