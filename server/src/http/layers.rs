//! What happens to every request and response.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use limbwise_protocol::{MAX_BODY_BYTES, MAX_MESSAGE_BYTES};
use tower_http::catch_panic::CatchPanicLayer;

use super::{monitor, problem};
use crate::{AppState, Problem};

const SECURITY_HEADERS: [(HeaderName, &str); 3] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
         base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
];

pub(super) fn wrap(routes: Router<AppState>, state: &AppState) -> Router<AppState> {
    routes
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn(reject_malformed))
        .layer(from_fn_with_state(state.clone(), limit_time))
        .layer(CatchPanicLayer::new())
        .layer(from_fn(finish))
        .layer(from_fn_with_state(state.clone(), monitor::observe))
}

/// Answers 408 if the time went on waiting for the client, and 503 if it was the server's.
async fn limit_time(State(state): State<AppState>, request: Request, next: Next) -> Response {
    let awaits_client = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&awaits_client);
    let request = request.map(|body| {
        let mut chunks = body.into_data_stream();
        Body::from_stream(stream::poll_fn(move |context| {
            let chunk = chunks.poll_next_unpin(context);
            flag.store(chunk.is_pending(), Ordering::Relaxed);
            chunk
        }))
    });
    let response = tokio::time::timeout(state.options.timeout, next.run(request)).await;
    response.unwrap_or_else(|_| match awaits_client.load(Ordering::Relaxed) {
        true => StatusCode::REQUEST_TIMEOUT.into_response(),
        false => {
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the server is too slow").into_response()
        }
    })
}

/// Refuses what no route could take, without reading the body.
async fn reject_malformed(request: Request, next: Next) -> Result<Response, Problem> {
    let length = request.headers().get(header::CONTENT_LENGTH);
    let length = length.and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if length.is_some_and(|length| length > MAX_BODY_BYTES as u64) {
        let detail = format!("a body may have {MAX_BODY_BYTES} bytes");
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }
    // PostgreSQL fails on a NUL in any parameter, where SQLite finds nothing.
    if request.uri().path_and_query().is_some_and(|target| target.as_str().contains("%00")) {
        return Err(Problem::bad_request("the address has a NUL"));
    }
    Ok(next.run(request).await)
}

async fn finish(request: Request, next: Next) -> Response {
    let accepted = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let is_for_programs =
        ["/api/", "/metrics", "/healthz"].iter().any(|it| request.uri().path().starts_with(it));
    let is_browser =
        !is_for_programs && accepted.is_some_and(|accepted| accepted.contains("text/html"));
    let address = request
        .uri()
        .path_and_query()
        .filter(|_| request.method() == Method::GET)
        .map(ToString::to_string);
    let response = next.run(request).await;
    let mut response =
        if is_bare_error(&response) { into_problem(response).await } else { response };
    if let Some(problem) = response.extensions_mut().remove::<Problem>().filter(|_| is_browser) {
        response = crate::dashboard::error_page(problem, address);
    }
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Whether it is an error without a problem document, as axum and its layers make.
fn is_bare_error(response: &Response) -> bool {
    let media_type = response.headers().get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
    let is_dressed =
        |media: &[u8]| media == problem::MEDIA_TYPE.as_bytes() || media.starts_with(b"text/html");
    response.status() >= StatusCode::BAD_REQUEST && !media_type.is_some_and(is_dressed)
}

async fn into_problem(response: Response) -> Response {
    let (mut parts, body) = response.into_parts();
    let text = axum::body::to_bytes(body, MAX_MESSAGE_BYTES).await.unwrap_or_default();
    let mut problem = Problem::new(parts.status, String::from_utf8_lossy(&text));
    if problem.detail.is_empty() {
        problem.detail = problem.title.to_lowercase();
    }
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    (parts.headers, problem).into_response()
}
