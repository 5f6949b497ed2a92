//! The routes of the page. Plain requests, since Safari refuses WebSockets on a self-signed certificate.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde::Deserialize;
use subtle::ConstantTimeEq;
use tokio_rustls::TlsAcceptor;

use super::address::Bound;
use super::launch::Launcher;
use super::remote::{Hello, Registry, plain};
use crate::dispatch::{Fault, Output};

/// For all that a page sends, apart from an output, which has the size that was asked for.
const MAX_TEXT_BYTES: usize = 8 << 10;
const TIMEOUT: Duration = Duration::from_secs(60);
const POLICY: &str =
    "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'";

const FILES: [(&str, &str, &str); 5] = [
    ("", "text/html", include_str!("page/page.html")),
    ("page.css", "text/css", include_str!("page/page.css")),
    ("page.js", "text/javascript", include_str!("page/page.js")),
    ("connection.js", "text/javascript", include_str!("page/connection.js")),
    ("gpu.js", "text/javascript", include_str!("page/gpu.js")),
];

#[derive(Clone)]
struct Site {
    registry: Arc<Registry>,
    /// Of the one browser that has this link, if it was started here.
    launcher: Option<Arc<Launcher>>,
}

/// Serves on the current runtime, for as long as that lasts.
pub(super) fn serve(
    bound: Bound,
    registry: Arc<Registry>,
    launcher: Option<Arc<Launcher>>,
) -> io::Result<()> {
    let Bound { listener, tls, secret, .. } = bound;
    listener.set_nonblocking(true)?;
    let mut listener = tokio::net::TcpListener::from_std(listener)?;
    let service = TowerToHyperService::new(router(secret, Site { registry, launcher }));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(TIMEOUT);
    tokio::spawn(async move {
        loop {
            let (stream, _) = Listener::accept(&mut listener).await;
            let (http, service, tls) = (http.clone(), service.clone(), tls.clone());
            tokio::spawn(async move {
                stream.set_nodelay(true).ok()?;
                let Some(tls) = tls else {
                    return http.serve_connection(TokioIo::new(stream), service).await.ok();
                };
                let stream =
                    tokio::time::timeout(TIMEOUT, TlsAcceptor::from(tls).accept(stream)).await;
                http.serve_connection(TokioIo::new(stream.ok()?.ok()?), service).await.ok()
            });
        }
    });
    Ok(())
}

fn router(secret: String, site: Site) -> Router {
    let at = |path: &str| format!("/{secret}/{path}");
    let routes = FILES.iter().fold(Router::new(), |routes, (path, kind, text)| {
        routes.route(
            &at(path),
            get(([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], *text)),
        )
    });
    routes
        .route(&format!("/{secret}"), get(Redirect::temporary(&format!("{secret}/"))))
        .route(&at("join"), post(join))
        .route(&at("unable"), post(unable))
        .route(&at("{page}/poll"), post(poll))
        .route(&at("{page}/leave"), post(leave))
        .route(&at("{page}/{job}/{kind}"), post(answer))
        .layer(DefaultBodyLimit::max(MAX_TEXT_BYTES))
        .layer(from_fn_with_state(secret, guard))
        .with_state(site)
}

async fn guard(State(secret): State<String>, request: Request, next: Next) -> Response {
    let given = request.uri().path().split('/').nth(1).unwrap_or_default();
    if !bool::from(given.as_bytes().ct_eq(secret.as_bytes())) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let response = tokio::time::timeout(TIMEOUT, next.run(request)).await;
    (headers, response.map_err(|_| StatusCode::REQUEST_TIMEOUT)).into_response()
}

/// The page shows the reason for a 409, and stops.
async fn join(State(site): State<Site>, body: Bytes) -> Result<String, (StatusCode, String)> {
    let hello = serde_json::from_slice::<Hello>(&body).map_err(|error| error.to_string());
    let joined = hello.and_then(|hello| site.registry.join(&hello, site.launcher));
    joined.map(|page| page.id.to_string()).map_err(|why| (StatusCode::CONFLICT, why))
}

async fn unable(State(site): State<Site>, reason: String) {
    site.launcher.inspect(|launcher| launcher.give_up(plain(&reason, MAX_TEXT_BYTES)));
}

/// A line of JSON, and then a job's two buffers if there is one.
async fn poll(State(site): State<Site>, Path(page): Path<u64>) -> Result<Vec<u8>, StatusCode> {
    let (device, page) = site.registry.page(page).ok_or(StatusCode::GONE)?;
    let (job, mut status) = (page.next_job().await, device.status());
    let buffers = job.map(|job| {
        status["job"] = job.head;
        job.buffers
    });
    Ok([format!("{status}\n").into_bytes(), buffers.unwrap_or_default()].concat())
}

async fn leave(State(site): State<Site>, Path(page): Path<u64>) {
    site.registry.page(page).inspect(|(_, page)| page.end());
}

#[derive(Deserialize)]
struct Timing {
    #[serde(default)]
    microseconds: u32,
}

async fn answer(
    State(site): State<Site>,
    Path((page, job, kind)): Path<(u64, u64, String)>,
    Query(Timing { microseconds }): Query<Timing>,
    body: Body,
) -> Result<(), StatusCode> {
    let (_, page) = site.registry.page(page).ok_or(StatusCode::GONE)?;
    // Dropping this has the job run again.
    let waiting = page.take_waiting(job).ok_or(StatusCode::GONE)?;
    let limit = if kind == "output" { waiting.output_bytes } else { MAX_TEXT_BYTES };
    let bytes = to_bytes(body, limit).await.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
    let text = || String::from_utf8_lossy(&bytes).into_owned();
    let _ = waiting.reply.send(match kind.as_str() {
        "output" if bytes.len() == limit => {
            Ok(Output { bytes: bytes.into(), time: Duration::from_micros(microseconds.into()) })
        }
        "rejected" => Err(Fault::Rejected(text())),
        "exhausted" => Err(Fault::Exhausted(plain(&text(), 200))),
        "lost" => Err(Fault::Lost(text())),
        _ => return Err(StatusCode::BAD_REQUEST),
    });
    Ok(())
}
