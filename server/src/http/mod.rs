//! The router, and what its handlers share.

pub(crate) mod auth;
pub(crate) mod problem;

use std::sync::Arc;

use axum::Router;
use utoipa_axum::router::OpenApiRouter;

use crate::Options;
use crate::store::Store;

#[derive(Clone)]
pub(crate) struct AppState {
    /// For reading. Writes go through [`Store::write`].
    pub pool: sqlx::AnyPool,
    pub options: Arc<Options>,
    store: Store,
    limiter: Arc<auth::Limiter>,
}

impl AppState {
    pub fn new(store: Store, options: Options) -> Self {
        let limiter = Arc::new(auth::limiter(options.rate));
        Self { pool: store.pool.clone(), options: Arc::new(options), store, limiter }
    }
}

pub(crate) fn router(state: AppState) -> Router {
    let (api, _) = OpenApiRouter::new().nest(limbwise_protocol::PREFIX, crate::read::routes()).split_for_parts();
    api.merge(crate::dashboard::routes()).with_state(state)
}
