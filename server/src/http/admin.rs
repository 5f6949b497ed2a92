//! The routes that need an admin token.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::store::order::Event;
use crate::store::upkeep;
use crate::{Admin, AppState, Problem};

/// A maintainer's triage of a finding. It replaces the last one whole.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TriageChange {
    #[schema(inline)]
    triage: Triage,
    /// The original's id: for a duplicate, and only then.
    duplicate_of: Option<String>,
    /// The bug's http or https address in a tracker.
    tracker: Option<String>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Triage {
    Open,
    Duplicate,
    Invalid,
}

/// Mark a finding as open, a duplicate or invalid, and set its tracker link
#[utoipa::path(
    put, path = "/findings/{id}/triage", tag = "admin", security(("token" = [])),
    params(("id" = String, Path, description = "The finding's signature")), request_body = TriageChange,
    responses(
        (status = NO_CONTENT, description = "It is changed"),
        (status = "4XX", body = Problem, content_type = "application/problem+json", description =
            "401 or 403: no admin token. 404: no such finding. 422: a bad link or original."),
    ),
)]
pub(super) async fn triage(
    State(state): State<AppState>,
    admin: Admin,
    Path(id): Path<String>,
    Json(change): Json<TriageChange>,
) -> Result<StatusCode, Problem> {
    let (original, tracker) = (change.duplicate_of.as_deref(), change.tracker.as_deref());
    let triage = match change.triage {
        Triage::Open => "open",
        Triage::Duplicate => "duplicate",
        Triage::Invalid => "invalid",
    };
    upkeep::triage(&state.store, &admin.name, &id, triage, original, tracker).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The order of one adapter's builds.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BuildOrder {
    /// The id of every one of its drivers, oldest first.
    drivers: Vec<String>,
}

/// Correct the order of an adapter's builds
///
/// Which findings are fixed or regressed is worked out again.
#[utoipa::path(
    put, path = "/adapters/{id}/order", tag = "admin", security(("token" = [])),
    params(("id" = String, Path, description = "The adapter's id")), request_body = BuildOrder,
    responses(
        (status = NO_CONTENT, description = "It is changed"),
        (status = "4XX", body = Problem, content_type = "application/problem+json", description =
            "401 or 403: no admin token. 404: no such adapter. 422: those are not its drivers."),
    ),
)]
pub(super) async fn order(
    State(state): State<AppState>,
    admin: Admin,
    Path(id): Path<String>,
    Json(order): Json<BuildOrder>,
) -> Result<StatusCode, Problem> {
    upkeep::order_builds(&state.store, &admin.name, &id, Event::Ordered(&order.drivers)).await?;
    Ok(StatusCode::NO_CONTENT)
}
