//! The routes that agents use.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use limbwise_protocol::{Assignment, Receipt, Report, WorkRequest};
use limbwise_verify::{self as verify, Verified};

use super::auth::Machine;
use crate::store::assign;
use crate::{AppState, Problem};

/// Store what a machine did on one driver
///
/// Every finding is checked with the interpreter first. The answer comes once the report is
/// durable, and a report that is sent again counts once.
#[utoipa::path(
    post, path = "/reports", tag = "farm", security(("token" = [])), request_body = Report,
    responses(
        (status = OK, description = "It is durable", body = Receipt),
        (status = "4XX", body = Problem, content_type = "application/problem+json", description =
            "401: a bad token. 413: over a limit. 422: it does not hold up, so do not send it again. \
             429: send it again after `Retry-After`."),
    ),
)]
pub(super) async fn report(
    State(state): State<AppState>,
    Machine(holder): Machine,
    body: Bytes,
) -> Result<Json<Receipt>, Problem> {
    let report =
        verify_off_thread(&state, holder.name.clone(), body).await.inspect_err(|problem| {
            tracing::warn!(machine = holder.name, cause = ?problem.detail, "refused a report");
        })?;
    let id = report.id.clone();
    let duplicate = !state.ingest.submit(report).await?;
    if duplicate { &state.metrics.duplicates } else { &state.metrics.reports }.inc();
    Ok(Json(Receipt { id, duplicate }))
}

/// Keeps the parsers and the interpreter off the threads that serve.
async fn verify_off_thread(
    state: &AppState,
    machine: String,
    body: Bytes,
) -> Result<Verified, Problem> {
    let permit = state.verifiers.clone().acquire_owned().await.map_err(Problem::internal)?;
    let work = move || {
        let _permit = permit;
        let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        let report =
            Json::from_bytes(json).map_err(|why| Problem::new(why.status(), why.body_text()))?;
        Ok(verify::report(machine, report.0)?)
    };
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
}

/// Get a machine's seeds, and the examples that a driver has no verdict on
#[utoipa::path(
    post, path = "/assignments", tag = "farm", security(("token" = [])), request_body = WorkRequest,
    responses(
        (status = OK, description = "What to do next", body = Assignment),
        (status = "4XX", body = Problem, content_type = "application/problem+json", description =
            "401: a bad token. 413: over a limit. 422: not a driver. 429: ask again after `Retry-After`."),
    ),
)]
pub(super) async fn assign(
    State(state): State<AppState>,
    Machine(holder): Machine,
    Json(request): Json<WorkRequest>,
) -> Result<Json<Assignment>, Problem> {
    verify::sender(&request.driver, &request.tools)?;
    let examples = assign::examples(&state.store, &request).await?;
    Ok(Json(Assignment { seed_block: holder.seed_block, examples }))
}
