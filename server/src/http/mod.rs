//! The router, and what its handlers share.

mod admin;
pub(crate) mod auth;
mod export;
mod farm;
mod layers;
mod monitor;
pub(crate) mod problem;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use limbwise_protocol::PREFIX;
use tokio::sync::Semaphore;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::store::Store;
use crate::store::ingest::Ingest;
use crate::{Options, Problem};

#[derive(Clone)]
pub(crate) struct AppState {
    /// For reading. Writes go through [`Store::write`].
    pub pool: sqlx::AnyPool,
    pub options: Arc<Options>,
    pub store: Store,
    ingest: Ingest,
    limiter: Arc<auth::Limiter>,
    metrics: Arc<monitor::Metrics>,
    verifiers: Arc<Semaphore>,
    exporters: Arc<Semaphore>,
}

impl AppState {
    pub fn new(store: Store, options: Options) -> Self {
        let metrics = Arc::new(monitor::Metrics::new());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            pool: store.pool.clone(),
            ingest: Ingest::start(store.clone(), metrics.commits.clone()),
            limiter: Arc::new(auth::limiter(options.rate)),
            options: Arc::new(options),
            verifiers: Arc::new(Semaphore::new(4 * cores)),
            exporters: Arc::new(Semaphore::new(export::MAX_CONCURRENT)),
            metrics,
            store,
        }
    }
}

#[derive(OpenApi)]
#[openapi(
    info(title = "Limbwise", description = "Wide-integer mismatches per adapter and driver."),
    components(schemas(Problem)),
    // Reads need a token only on a private server.
    security((), ("token" = [])),
)]
struct Api;

pub(crate) fn router(state: AppState) -> Router {
    let v1 = OpenApiRouter::new()
        .routes(routes!(farm::report))
        .routes(routes!(farm::assign))
        .routes(routes!(admin::triage))
        .routes(routes!(admin::order))
        .routes(routes!(export::export))
        .merge(crate::read::routes());
    let (api, mut document) =
        OpenApiRouter::with_openapi(Api::openapi()).nest(PREFIX, v1).split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);

    let routes = api
        .route(&format!("{PREFIX}/openapi.json"), get(Json(document)))
        .route("/healthz", get(monitor::health))
        .route("/metrics", get(monitor::metrics))
        .merge(crate::dashboard::routes());
    layers::wrap(routes, &state).with_state(state)
}
