//! Streams a snapshot.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::mpsc;

use super::auth;
use crate::store::snapshot::{self, Hashes};
use crate::{AppState, Problem, Reader, Role};

/// Each holds a connection to the database for as long as its client reads.
pub(super) const MAX_CONCURRENT: usize = 2;
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

/// Download everything, as it is at one moment
///
/// JSON lines for `limbwise db import`. The last line counts the rows, so a download that was cut
/// short is noticed. The tokens' hashes are included only for an admin token.
#[utoipa::path(
    get, path = "/export", tag = "admin",
    responses(
        (status = OK, description = "The snapshot", body = String, content_type = "application/jsonl"),
        (status = "4XX", body = Problem, content_type = "application/problem+json", description =
            "401: a bad token. 429: other exports are under way."),
    ),
)]
pub(super) async fn export(
    _: Reader,
    State(state): State<AppState>,
    parts: Parts,
) -> Result<Response, Problem> {
    // A backup whose token has been revoked must fail, and not quietly lack the hashes.
    let hashes = match auth::bearer(&parts) {
        None => Hashes::Withheld,
        secret => match auth::authenticate(&state, secret, "Bearer").await?.role {
            Role::Admin => Hashes::Included,
            Role::Machine | Role::Reader => Hashes::Withheld,
        },
    };
    let permit = state.exporters.clone().try_acquire_owned().map_err(|_| {
        Problem::new(StatusCode::TOO_MANY_REQUESTS, "other exports are under way")
            .with_header(header::RETRY_AFTER, 10.into())
    })?;
    let (sender, mut receiver) = mpsc::channel(4);
    tokio::spawn(async move {
        let sender = &sender;
        let write = |chunk| async move {
            sender
                .send_timeout(Ok(chunk), SEND_TIMEOUT)
                .await
                .map_err(|_| io::Error::other("the client stopped reading"))
        };
        let result = snapshot::export(&state.store, hashes, write).await;
        drop(permit);
        if let Err(error) = result {
            tracing::warn!(cause = ?error.to_string(), "an export was cut short");
            // Breaks the connection, so that the client cannot take it for the end.
            let _ = sender.send(Err(error)).await;
        }
    });
    let headers = [
        (header::CONTENT_TYPE, "application/jsonl"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"limbwise.jsonl\""),
        (header::CACHE_CONTROL, "no-store"),
    ];
    let chunks = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
    Ok((headers, Body::from_stream(chunks)).into_response())
}
