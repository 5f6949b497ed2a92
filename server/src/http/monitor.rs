//! Health, metrics and the log of requests.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::read::{findings, machines};
use crate::{AppState, Problem, Reader};

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;

/// This process's counts since it started.
pub(super) struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram>,
    pub reports: Counter,
    pub duplicates: Counter,
    pub commits: Counter,
    /// Read from the database at each scrape.
    gauges: [Gauge; 3],
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("limbwise");
        let requests = Family::default();
        registry.register("http_requests", "Requests answered", requests.clone());
        let histogram: fn() -> _ = || Histogram::new(exponential_buckets(0.001, 4.0, 8));
        let seconds = Family::new_with_constructor(histogram);
        registry.register("http_request_duration_seconds", "Time to answer", seconds.clone());
        let [reports, duplicates, commits] = [
            ("reports", "Reports stored"),
            ("duplicate_reports", "Reports that had been stored before"),
            ("commits", "Transactions that stored reports"),
        ]
        .map(|(name, help)| {
            let counter = Counter::default();
            registry.register(name, help, counter.clone());
            counter
        });
        let gauges = [
            ("silent_machines", "Machines that have reported, but not in the last ten minutes"),
            ("open_findings", "Findings that are neither duplicates nor invalid"),
            ("regressions", "Open findings with a regression that no later build has fixed"),
        ]
        .map(|(name, help)| {
            let gauge = Gauge::default();
            registry.register(name, help, gauge.clone());
            gauge
        });
        Self { registry, requests, seconds, reports, duplicates, commits, gauges }
    }
}

pub(super) async fn observe(
    State(state): State<AppState>,
    request: Request,
    next: Next,
) -> Response {
    // The pattern, since the paths that clients can ask for have no bound.
    let route = request.extensions().get().map_or("none", MatchedPath::as_str).to_owned();
    let (method, uri, started) = (request.method().clone(), request.uri().clone(), Instant::now());
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());

    let mut labels = vec![("route", route)];
    state.metrics.seconds.get_or_create(&labels).observe(seconds);
    labels.push(("status", status.to_string()));
    state.metrics.requests.get_or_create(&labels).inc();
    if status < 400 {
        tracing::debug!(%method, path = uri.path(), status, seconds, "answered");
    } else {
        tracing::info!(%method, path = uri.path(), status, seconds, "refused");
    }
    response
}

pub(super) async fn metrics(_: Reader, State(state): State<AppState>) -> Result<Response, Problem> {
    let pool = &state.pool;
    let counts = [
        machines::count_silent(pool).await?,
        findings::count_open(pool).await?,
        findings::count_regressed(pool).await?,
    ];
    state.metrics.gauges.iter().zip(counts).for_each(|(gauge, count)| _ = gauge.set(count));
    let mut text = String::new();
    encode(&mut text, &state.metrics.registry).map_err(Problem::internal)?;
    Ok(([(header::CONTENT_TYPE, OPENMETRICS)], text).into_response())
}

pub(super) async fn health(State(state): State<AppState>) -> Result<&'static str, Problem> {
    sqlx::query("SELECT 1 FROM tokens LIMIT 1").fetch_optional(&state.pool).await?;
    if state.ingest.is_failing() {
        let detail = "the last report could not be stored; the server's log has the cause";
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail));
    }
    Ok("ok\n")
}
