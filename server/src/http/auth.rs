//! Extractors that authorize a request. They run before its body is read.

use std::num::NonZeroU32;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota};

use crate::store::sessions;
use crate::store::tokens::{self, Caller};
use crate::{AppState, Problem, Role};

pub(crate) const COOKIE: &str = "limbwise_session";
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).unwrap();

pub(super) type Limiter = DefaultKeyedRateLimiter<String>;

pub(super) fn limiter(rate: NonZeroU32) -> Limiter {
    let rate = rate.min(const { NonZeroU32::new(1_000_000).unwrap() });
    Limiter::keyed(Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST_SECONDS)))
}

/// Anyone, unless reads are behind a token.
pub(crate) struct Reader;

/// The holder of any token, within its rate.
pub(crate) struct Machine(pub Caller);

/// The holder of an admin token, within its rate.
pub(crate) struct Admin {
    pub name: String,
}

/// A browser, which may have signed in. That lets it read, and post the pages' forms.
pub(crate) struct Visitor(pub Option<Session>);

pub(crate) struct Session {
    pub holder: Caller,
    pub secret: String,
}

impl FromRequestParts<AppState> for Visitor {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let lines = parts
            .headers
            .get_all(header::COOKIE)
            .iter()
            .map(|line| String::from_utf8_lossy(line.as_bytes()));
        let cookies = Vec::from_iter(lines).join(";");
        let secret = cookies
            .split(';')
            .find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='));
        let Some(secret) = secret.map(str::to_owned) else { return Ok(Self(None)) };
        Ok(Self(
            sessions::holder(&state.store, &secret).await?.map(|holder| Session { holder, secret }),
        ))
    }
}

impl FromRequestParts<AppState> for Reader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        if state.options.private && Visitor::from_request_parts(parts, state).await?.0.is_none() {
            let secret = bearer(parts).or_else(|| password(parts));
            authenticate(state, secret, "Basic realm=\"Limbwise: the password is a token\"")
                .await?;
        }
        Ok(Self)
    }
}

/// Never takes a password, which a browser would also send on another site's behalf.
impl FromRequestParts<AppState> for Machine {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let holder = authenticate(state, bearer(parts), "Bearer").await?;
        if holder.role == Role::Reader {
            return Err(Problem::new(StatusCode::FORBIDDEN, "this token can only read"));
        }
        if let Err(early) = state.limiter.check_key(&holder.name) {
            let seconds = early.wait_time_from(state.limiter.clock().now()).as_secs() + 1;
            let detail = format!("a token may make {} requests a second", state.options.rate);
            let problem = Problem::new(StatusCode::TOO_MANY_REQUESTS, detail);
            return Err(problem.with_header(header::RETRY_AFTER, seconds.into()));
        }
        Ok(Self(holder))
    }
}

impl FromRequestParts<AppState> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        match Machine::from_request_parts(parts, state).await?.0 {
            Caller { name, role: Role::Admin, .. } => Ok(Self { name }),
            _ => Err(Problem::new(StatusCode::FORBIDDEN, "this needs an admin token")),
        }
    }
}

pub(super) async fn authenticate(
    state: &AppState,
    secret: Option<String>,
    challenge: &'static str,
) -> Result<Caller, Problem> {
    let refuse = |detail| {
        Problem::new(StatusCode::UNAUTHORIZED, detail)
            .with_header(header::WWW_AUTHENTICATE, HeaderValue::from_static(challenge))
    };
    let secret = secret.ok_or_else(|| refuse("this needs `Authorization: Bearer TOKEN`"))?;
    let holder = tokens::holder(&state.store, &secret).await?;
    holder.ok_or_else(|| refuse("the token is unknown or revoked"))
}

fn credentials<'a>(parts: &'a Parts, scheme: &str) -> Option<&'a str> {
    let (given, rest) = parts.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(rest.trim())
}

pub(super) fn bearer(parts: &Parts) -> Option<String> {
    credentials(parts, "Bearer").map(str::to_owned)
}

fn password(parts: &Parts) -> Option<String> {
    let pair =
        String::from_utf8(BASE64_STANDARD.decode(credentials(parts, "Basic")?).ok()?).ok()?;
    Some(pair.split_once(':')?.1.trim().to_owned())
}
