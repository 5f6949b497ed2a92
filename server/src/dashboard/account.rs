//! Signing in and out, and who may post a form.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::header::{ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::{ErrorPage, Page, render};
use crate::http::auth::{COOKIE, Session, Visitor};
use crate::read::Result;
use crate::read::request::Params;
use crate::store::{sessions, tokens};
use crate::{AppState, Problem, Role};

#[derive(Template)]
#[template(path = "account.html")]
struct Account {
    visitor: Visitor,
    next: String,
    complaint: &'static str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    token: String,
    /// Where to go afterwards.
    next: String,
    pub key: String,
}

impl Visitor {
    /// What a form must carry, if this is an admin.
    pub(super) fn admin_key(&self) -> Option<String> {
        self.0.as_ref().filter(|it| it.holder.role == Role::Admin).map(Session::key)
    }

    /// The name of the admin who posted a form with this key, from one of our own pages.
    pub(super) fn admin(&self, headers: &HeaderMap, key: &str) -> Result<&str, Problem> {
        refuse_other_sites(headers)?;
        let session = self.0.as_ref().filter(|_| self.admin_key().is_some_and(|own| own == key));
        session.map(|it| &*it.holder.name).ok_or_else(|| {
            Problem::new(
                StatusCode::FORBIDDEN,
                "this needs a form that was opened by an admin who is still signed in",
            )
        })
    }
}

impl Session {
    fn key(&self) -> String {
        sessions::form_key(&self.secret)
    }
}

fn refuse_other_sites(headers: &HeaderMap) -> Result<(), Problem> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // Over plain HTTP, a browser sends only its origin.
    let is_ours = match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, origin) => {
            origin.is_none_or(|origin| origin.split_once("://").map(|it| it.1) == text("host"))
        }
    };
    is_ours.then_some(()).ok_or_else(|| {
        Problem::new(StatusCode::FORBIDDEN, "this form was posted from another site")
    })
}

pub(super) async fn show(visitor: Visitor, fields: Result<Params<Fields>>) -> Page {
    render(&Account { visitor, next: fields?.0.next, complaint: "" })
}

/// The challenge is not `Basic`, for which a browser would show its own dialogue in place of the page.
pub(super) fn ask_to_sign_in(next: String, complaint: &'static str) -> Response {
    let page = render(&Account { visitor: Visitor(None), next, complaint });
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], page).into_response()
}

pub(super) async fn sign_in(
    State(app): State<AppState>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response, ErrorPage> {
    refuse_other_sites(&headers)?;
    if tokens::holder(&app.store, fields.token.trim()).await.map_err(Problem::from)?.is_none() {
        return Ok(ask_to_sign_in(fields.next, "That token is unknown or revoked."));
    }
    let secret = sessions::open(&app.store, fields.token.trim()).await?;
    // A browser takes `//host` and `/\host` for another site.
    let is_ours = |path: &&str| {
        path.starts_with('/')
            && !path.starts_with("//")
            && path.bytes().all(|it| it.is_ascii_graphic() && it != b'\\')
    };
    Ok(with_cookie(
        &headers,
        &secret,
        sessions::SECONDS,
        Some(&*fields.next).filter(is_ours).unwrap_or("/"),
    ))
}

pub(super) async fn sign_out(
    State(app): State<AppState>,
    Visitor(session): Visitor,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response, ErrorPage> {
    refuse_other_sites(&headers)?;
    let Some(session) = session.filter(|session| session.key() == fields.key) else {
        return Ok(Redirect::to("/account").into_response());
    };
    sessions::close(&app.store, &session.secret).await.map_err(Problem::from)?;
    Ok(with_cookie(&headers, "", 0, "/account"))
}

/// Behind a proxy, only the browser knows that the connection is HTTPS.
fn with_cookie(headers: &HeaderMap, secret: &str, seconds: i64, next: &str) -> Response {
    let secure =
        if headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:")) {
            "; Secure"
        } else {
            ""
        };
    let cookie =
        format!("{COOKIE}={secret}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    ([(SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}
