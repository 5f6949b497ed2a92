//! Parameters, checked before they reach a query, and the paging of lists.

use std::error::Error as _;
use std::fmt;

use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Error, Result};

const DEFAULT_LIMIT: u32 = 50;
const MAX_LIMIT: u32 = 100;

/// A query string. An empty value counts as absent, since that is how a form sends "any".
pub(crate) struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Self::read(parts, |_| true)
    }
}

/// The same for a page, whose address may have gained parameters on its way to a reader.
pub(crate) struct PageParams<T>(pub T);

impl<T: DeserializeOwned + IntoParams, S: Sync> FromRequestParts<S> for PageParams<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let known = T::into_params(|| None);
        Params::read(parts, |key| known.iter().any(|it| it.name == key))
            .map(|Params(read)| Self(read))
    }
}

impl<T: DeserializeOwned> Params<T> {
    fn read(parts: &Parts, is_heeded: impl Fn(&str) -> bool) -> Result<Self> {
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let given = pairs.filter(|pair| {
            pair.split_once('=')
                .map_or(is_heeded(pair), |(key, value)| is_heeded(key) && !value.is_empty())
        });
        let query = given.collect::<Vec<_>>().join("&");
        let bad = |cause: &dyn fmt::Display| Error::Parameter(format!("bad parameter: {cause}"));
        let uri = format!("/?{query}").parse().map_err(|error| bad(&error))?;
        let parsed = Query::try_from_uri(&uri).map(|Query(parsed)| Self(parsed));
        parsed.map_err(|rejection| bad(&rejection.source().unwrap_or(&rejection)))
    }
}

/// Sixteen hexadecimal digits that name a finding, an example, an adapter or a driver.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(pattern = "^[0-9a-f]{16}$")]
pub(crate) struct Id(String);

impl Id {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Id {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if text.len() == 16 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
            return Ok(Self(text));
        }
        Err(Error::Parameter(format!("{text:?} is not an id of 16 lower-case hexadecimal digits")))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Takes a route's only path parameter.
impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = Path::<String>::from_request_parts(parts, state).await;
        path.map_err(|rejection| Error::Parameter(rejection.body_text()))?.0.try_into()
    }
}

/// One page of a list.
#[derive(Serialize, ToSchema)]
pub(crate) struct List<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page; null on the last.
    #[schema(required)]
    pub next: Option<String>,
}

impl<T> List<T> {
    /// Keeps `limit` items. One more shows that there is a next page.
    pub(super) fn cut(mut items: Vec<T>, limit: usize, cursor: impl Fn(&T) -> String) -> Self {
        let has_more = items.len() > limit;
        items.truncate(limit);
        Self { next: items.last().filter(|_| has_more).map(cursor), items }
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The most items on a page.
    #[param(minimum = 1, maximum = 100, default = 50)]
    pub limit: Option<u32>,
}

impl Paging {
    /// Pages through a list that is short enough to be read whole, in the order of a unique key.
    pub(super) fn apply<T>(&self, mut items: Vec<T>, key: fn(&T) -> &str) -> Result<List<T>> {
        items.retain(|item| self.cursor.as_deref().is_none_or(|cursor| key(item) > cursor));
        items.sort_by(|a, b| key(a).cmp(key(b)));
        Ok(List::cut(items, limit(self.limit)?, |item| key(item).to_owned()))
    }
}

pub(crate) fn limit(asked: Option<u32>) -> Result<usize> {
    match asked.unwrap_or(DEFAULT_LIMIT) {
        limit @ 1..=MAX_LIMIT => Ok(limit as usize),
        _ => Err(Error::Parameter(format!("bad parameter: limit: must be from 1 to {MAX_LIMIT}"))),
    }
}
