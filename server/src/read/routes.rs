//! The JSON routes that read.

use axum::Json;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, LINK};
use axum::response::{AppendHeaders, IntoResponse, Response};
use utoipa::{IntoResponses, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::compare::{self, Comparison, Pair};
use super::drivers::{self, Adapter, DriverDetail};
use super::example::Choice;
use super::finding::{self, FindingDetail};
use super::findings::{self, Filter, FindingSummary, Format};
use super::groups::{self, Group};
use super::machines::{self, Machine};
use super::request::{Id, List, Paging, Params, limit};
use super::terms::Marked;
use super::{Error, Result, reproducer, spreadsheet};
use crate::{AppState, Problem, Reader};

/// The schemas that only parameters use, which utoipa does not gather by itself.
#[derive(OpenApi)]
#[openapi(components(schemas(Id, Format, Marked, Problem)))]
struct Parameters;

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the routes")]
enum ErrorResponses {
    /// A parameter is bad.
    #[response(status = 400, content_type = "application/problem+json")]
    Parameter(Problem),
    /// Reads are behind a token, and no valid one was given.
    #[response(status = 401, content_type = "application/problem+json")]
    Token(Problem),
    /// An id names nothing.
    #[response(status = 404, content_type = "application/problem+json")]
    Missing(Problem),
}

pub(crate) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::with_openapi(Parameters::openapi())
        .routes(routes!(list_findings))
        .routes(routes!(get_finding))
        .routes(routes!(get_reproducer))
        .routes(routes!(get_page))
        .routes(routes!(list_groups))
        .routes(routes!(list_adapters))
        .routes(routes!(get_driver))
        .routes(routes!(list_machines))
        .routes(routes!(compare_drivers))
}

/// List findings, the newest first.
#[utoipa::path(get, path = "/findings", tag = "read", params(Filter), responses(
    (status = 200, description = "One page. With CSV, a `Link` header names the next.",
        content((List<FindingSummary> = "application/json"), (String = "text/csv"))),
    ErrorResponses,
))]
async fn list_findings(
    _: Reader,
    State(app): State<AppState>,
    Params(filter): Params<Filter>,
) -> Result<Response> {
    let is_csv = filter.format == Some(Format::Csv);
    let most =
        if is_csv && filter.limit.is_none() { i32::MAX as usize } else { limit(filter.limit)? };
    let mut list = findings::list(&app.pool, &filter, most).await?;
    if !is_csv {
        return Ok(Json(list).into_response());
    }
    if let Some(driver) = &filter.driver {
        // Each row's state is this driver's, so the name beside it must be too.
        let driver = drivers::build(&app.pool, driver.as_str()).await?.description;
        list.items.iter_mut().for_each(|item| item.found_on = Some(driver.clone()));
    }
    let csv = spreadsheet::write(&list.items).map_err(Error::damaged)?;
    let next = list.next.map(|cursor| Filter { cursor: Some(cursor), ..filter });
    let link = next.map(|next| (LINK, format!("<?{}>; rel=\"next\"", next.query())));
    Ok((AppendHeaders(link), download("text/csv; charset=utf-8", "findings.csv", csv))
        .into_response())
}

/// Get a finding, with its examples and its state on every driver.
#[utoipa::path(get, path = "/findings/{id}", tag = "read", params(("id" = Id, Path)), responses(
    (status = 200, description = "The finding.", body = FindingDetail),
    ErrorResponses,
))]
async fn get_finding(
    _: Reader,
    State(app): State<AppState>,
    id: Id,
) -> Result<Json<FindingDetail>> {
    finding::detail(&app.pool, &id).await.map(Json)
}

/// Download a finding's folder.
#[utoipa::path(get, path = "/findings/{id}/reproducer", tag = "read", params(("id" = Id, Path), Choice), responses(
    (status = 200, description = "A folder that `limbwise fuzz --known` accepts.", content_type = "application/x-tar"),
    ErrorResponses,
))]
async fn get_reproducer(
    _: Reader,
    State(app): State<AppState>,
    id: Id,
    Params(choice): Params<Choice>,
) -> Result<Response> {
    let (folder, archive) = reproducer::of(app, &id, choice).await?;
    Ok(download("application/x-tar", &format!("{folder}.tar"), archive))
}

/// Download the page that shows a finding in a browser.
#[utoipa::path(get, path = "/findings/{id}/repro.html", tag = "read", params(("id" = Id, Path), Choice), responses(
    (status = 200, description = "One file, for an example that a browser ran.", content_type = "application/octet-stream"),
    ErrorResponses,
))]
async fn get_page(
    _: Reader,
    State(app): State<AppState>,
    id: Id,
    Params(choice): Params<Choice>,
) -> Result<Response> {
    Ok(download(
        "application/octet-stream",
        reproducer::PAGE,
        reproducer::page(app, &id, choice).await?,
    ))
}

/// List groups of findings with one cause.
#[utoipa::path(get, path = "/groups", tag = "read", params(Paging), responses(
    (status = 200, description = "One page, by id.", body = List<Group>),
    ErrorResponses,
))]
async fn list_groups(
    _: Reader,
    State(app): State<AppState>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<Group>>> {
    paging.apply(groups::all(&app.pool).await?, |group| &group.id).map(Json)
}

/// List adapters, each with its builds in order.
#[utoipa::path(get, path = "/adapters", tag = "read", params(Paging), responses(
    (status = 200, description = "One page, by id.", body = List<Adapter>),
    ErrorResponses,
))]
async fn list_adapters(
    _: Reader,
    State(app): State<AppState>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<Adapter>>> {
    paging.apply(drivers::adapters(&app.pool).await?, |adapter| &adapter.id).map(Json)
}

/// Get a driver, with its coverage and history.
#[utoipa::path(get, path = "/drivers/{id}", tag = "read", params(("id" = Id, Path)), responses(
    (status = 200, description = "The driver.", body = DriverDetail),
    ErrorResponses,
))]
async fn get_driver(_: Reader, State(app): State<AppState>, id: Id) -> Result<Json<DriverDetail>> {
    drivers::detail(&app.pool, id.as_str()).await.map(Json)
}

/// List machines, with those that have never reported.
#[utoipa::path(get, path = "/machines", tag = "read", params(Paging), responses(
    (status = 200, description = "One page, by name.", body = List<Machine>),
    ErrorResponses,
))]
async fn list_machines(
    _: Reader,
    State(app): State<AppState>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<Machine>>> {
    machines::list(&app.pool, &paging).await.map(Json)
}

/// Compare two drivers.
#[utoipa::path(get, path = "/compare", tag = "read", params(Pair), responses(
    (status = 200, description = "One page, by signature.", body = Comparison),
    ErrorResponses,
))]
async fn compare_drivers(
    _: Reader,
    State(app): State<AppState>,
    Params(pair): Params<Pair>,
) -> Result<Json<Comparison>> {
    compare::page(&app.pool, pair).await.map(Json)
}

fn download(media_type: &str, name: &str, bytes: Vec<u8>) -> Response {
    let disposition = format!("attachment; filename=\"{name}\"");
    ([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)], bytes).into_response()
}
