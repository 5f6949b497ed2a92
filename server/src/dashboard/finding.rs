//! One finding.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use limbwise_fuzz::Variant;
use limbwise_interp::Program;
use limbwise_lower::{Lowering, Shader, lower};
use limbwise_protocol::digest;
use serde::Deserialize;

use super::findings::FindingsTable;
use super::format::{Looks, Short};
use super::{ErrorPage, Page, render};
use crate::http::auth::Visitor;
use crate::read::drivers::{self, Build};
use crate::read::example::{Choice, Difference, StoredExample};
use crate::read::finding::{self, FindingDetail, OnAdapter};
use crate::read::findings::{self, Filter, FindingSummary};
use crate::read::history::{self, Change};
use crate::read::request::{Id, Params};
use crate::read::terms::{Kind, Layer, Standing};
use crate::read::{Result, compute};
use crate::store::upkeep;
use crate::{AppState, Problem, Reader};

/// A longer program's shader takes too long to make on every page view.
const MAX_OPS_TO_LOWER: usize = 12;
const SHADER_BYTES_SHOWN: usize = 128 << 10;
const DIFFERENCES_SHOWN: usize = 8;
const RELATED_SHOWN: usize = 10;

#[derive(Default, Deserialize)]
pub(super) struct View {
    example: Option<Id>,
    driver: Option<Id>,
    #[serde(default)]
    shader: bool,
}

/// The triage form.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Triage {
    key: String,
    /// `reported`, which is `open` with a tracker link, or else a [`Standing`].
    standing: String,
    tracker: String,
    original: String,
    #[serde(skip)]
    complaint: Option<String>,
}

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage {
    finding: FindingSummary,
    examples: Vec<StoredExample>,
    example: StoredExample,
    seen_on: Build,
    /// The driver that the reader came from, and whether the example fails there.
    opened_from: Option<(Build, bool)>,
    /// Absent unless an admin is signed in.
    form: Option<Triage>,
    history: Vec<Change>,
    members: FindingsTable,
    duplicates: FindingsTable,
    differences: Vec<Difference>,
    shader: Listing,
    affected: Vec<OnAdapter>,
    others: Vec<OnAdapter>,
}

/// The shader, as this server makes it.
enum Listing {
    /// The subject ran none.
    Absent,
    Unasked,
    Refused(String),
    Made(Made),
}

struct Made {
    wgsl: String,
    is_cut: bool,
    ran_as_spirv: bool,
    hash: String,
}

pub(super) async fn show(
    _: Reader,
    visitor: Visitor,
    State(app): State<AppState>,
    id: Result<Id>,
    view: Result<Params<View>>,
) -> Page {
    page(app, id?, view?.0, visitor.admin_key().map(|key| Triage { key, ..Triage::default() }))
        .await
}

pub(super) async fn triage(
    visitor: Visitor,
    State(app): State<AppState>,
    id: Id,
    headers: HeaderMap,
    Form(form): Form<Triage>,
) -> Result<Response, ErrorPage> {
    let who = visitor.admin(&headers, &form.key)?;
    let (tracker, original) =
        (Some(form.tracker.trim()).filter(|it| !it.is_empty()), form.original.trim());
    let change = |standing, original, tracker| {
        upkeep::triage(&app.store, who, id.as_str(), standing, original, tracker)
    };
    let changed = match (&*form.standing, tracker) {
        ("open", None) => change("open", None, None).await,
        ("open", Some(_)) => Err(Problem::refused("choose reported to keep the link, or clear it")),
        ("reported", None) => Err(Problem::refused("a reported finding needs its tracker link")),
        ("reported", _) => change("open", None, tracker).await,
        ("duplicate", _) if original.is_empty() => {
            Err(Problem::refused("a duplicate needs the id of its original"))
        }
        ("duplicate", _) => change("duplicate", Some(original), tracker).await,
        ("invalid", _) => change("invalid", None, tracker).await,
        _ => Err(Problem::refused("choose open, reported, duplicate or invalid")),
    };
    match changed {
        Ok(()) => Ok(Redirect::to(&format!("/findings/{id}#triage")).into_response()),
        Err(problem) if problem.status < 500 => {
            let page = page(
                app,
                id,
                View::default(),
                Some(Triage { complaint: Some(problem.detail), ..form }),
            )
            .await?;
            Ok((StatusCode::UNPROCESSABLE_ENTITY, page).into_response())
        }
        Err(problem) => Err(problem.into()),
    }
}

pub(super) async fn split(
    visitor: Visitor,
    State(app): State<AppState>,
    id: Id,
    headers: HeaderMap,
    Form(form): Form<Triage>,
) -> Result<Redirect, ErrorPage> {
    upkeep::split(&app.store, visitor.admin(&headers, &form.key)?, id.as_str()).await?;
    Ok(Redirect::to(&format!("/findings/{id}#triage")))
}

async fn page(app: AppState, id: Id, view: View, mut form: Option<Triage>) -> Page {
    let pool = &app.pool;
    let FindingDetail { summary: finding, examples, adapters } = finding::detail(pool, &id).await?;
    let choice = Choice { example: view.example, driver: view.driver };
    let (example, failing_on) = choice.among(pool, &examples).await?;
    let mut builds = adapters.iter().flat_map(|adapter| &adapter.builds).map(|on| &on.build);
    let opened_from = choice.driver.and_then(|id| builds.find(|build| build.id == id.as_str()));
    let opened_from = opened_from.map(|build| (build.clone(), failing_on.is_some()));
    let seen_on = drivers::build(pool, &example.driver_id).await?;
    let related = async |filter: Filter| {
        Ok::<_, ErrorPage>(FindingsTable {
            rows: findings::list(pool, &filter, RELATED_SHOWN).await?.items,
            driver: None,
        })
    };
    let members = related(Filter {
        group: finding.group.clone().try_into().ok().or(Some(id.clone())),
        ..Filter::default()
    })
    .await?;
    let duplicates =
        related(Filter { duplicate_of: Some(id.clone()), ..Filter::default() }).await?;
    let history = history::of(pool, id.as_str()).await?;
    if let Some(form) = form.as_mut().filter(|form| form.complaint.is_none()) {
        let is_reported = finding.triage == Standing::Open && finding.tracker.is_some();
        form.standing = if is_reported { "reported" } else { finding.triage.name() }.to_owned();
        (form.tracker, form.original) = (
            finding.tracker.clone().unwrap_or_default(),
            finding.duplicate_of.clone().unwrap_or_default(),
        );
    }
    let (affected, others) = adapters.into_iter().partition(|on| on.first_bad.is_some());
    compute(move || {
        let (case, variant) = example.case()?;
        let program = &case.programs()[0];
        let shader = if example.reported.shader_hash.is_empty() && variant.is_empty() {
            Listing::Absent
        } else if view.shader || program.instructions().len() <= MAX_OPS_TO_LOWER {
            make(program, &variant)
                .map_or_else(|why| Listing::Refused(why.to_string()), Listing::Made)
        } else {
            Listing::Unasked
        };
        let mut differences = example.differences(&case);
        differences.truncate(DIFFERENCES_SHOWN);
        render(&FindingPage {
            finding,
            examples,
            example,
            seen_on,
            opened_from,
            form,
            history,
            members,
            duplicates,
            differences,
            shader,
            affected,
            others,
        })
    })
    .await
}

fn make(program: &Program, variant: &Variant) -> Result<Made, limbwise_lower::Error> {
    let kernel = lower(program, Lowering::from_variant(variant)?)?;
    let shader = kernel.shader();
    let (mut wgsl, ran_as_spirv) = match &shader {
        Shader::Wgsl(text) => (text.clone(), false),
        _ => (kernel.wgsl(), true),
    };
    let is_cut = wgsl.len() > SHADER_BYTES_SHOWN;
    wgsl.truncate(wgsl.floor_char_boundary(SHADER_BYTES_SHOWN));
    Ok(Made { wgsl, is_cut, ran_as_spirv, hash: digest([shader.into_bytes()]) })
}

impl FindingPage {
    /// The query string of its downloads.
    fn chosen(&self) -> String {
        let driver = self.opened_from.as_ref().map(|(build, _)| format!("&driver={}", build.id));
        format!("example={}{}", self.example.id, driver.unwrap_or_default())
    }

    fn is_for_browser(&self) -> bool {
        let failing = self.opened_from.as_ref().filter(|(_, fails)| *fails);
        failing.map_or(&self.seen_on, |(build, _)| build).description.backend == "browser"
    }

    fn other_drivers(&self) -> usize {
        self.others.iter().map(|adapter| adapter.builds.len()).sum()
    }
}
