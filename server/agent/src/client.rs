//! The two requests that an agent makes, and what their answers mean.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use limbwise_protocol::{
    Assignment, MAX_CASE_BYTES, MAX_RETESTS, PREFIX, Receipt, Report, WorkRequest,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ureq::Body;
use ureq::http::{Response, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::Error;

/// Room for the largest assignment, with JSON's escapes.
const MAX_ANSWER_BYTES: u64 = (2 * MAX_RETESTS * MAX_CASE_BYTES) as u64;
const MAX_PROBLEM_BYTES: u64 = 64 << 10;

/// One server, and this machine's token for it.
pub struct Client {
    http: ureq::Agent,
    url: String,
    token: String,
    token_file: Option<PathBuf>,
}

/// Why a request failed.
pub(crate) struct RequestError {
    /// The HTTP status, if an answer came.
    pub status: Option<u16>,
    /// Safe to log: it holds no control character and no token.
    pub reason: String,
    pub retry_after: Option<Duration>,
}

impl Client {
    /// `ca` holds PEM certificates to trust in place of the public authorities. Nothing is sent yet.
    pub fn new(url: &str, token: &str, ca: Option<&[u8]>) -> Result<Self, Error> {
        let address = parse_address(url)?;
        let token = clean_token(token).ok_or(Error::Token)?;
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is easy to build"
        )]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(ca.map_or(Ok(RootCerts::WebPki), authorities)?);
        let seconds = |seconds| Some(Duration::from_secs(seconds));
        let mut config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("limbwise/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // The token is for this address alone.
            .max_redirects(0)
            .timeout_resolve(seconds(10))
            .timeout_connect(seconds(10))
            .timeout_per_read(seconds(30))
            .timeout_per_write(seconds(30))
            .timeout_global(seconds(300));
        if is_loopback(&address) {
            config = config.proxy(None);
        } else if address.scheme_str() == Some("http") {
            tracing::warn!("the server's address is not https, so the token travels unencrypted");
        }
        Ok(Self {
            http: config.build().into(),
            url: url.trim_end_matches('/').to_owned(),
            token,
            token_file: None,
        })
    }

    /// Reads the token from this file for each request, so that it can be replaced while an agent runs.
    #[must_use]
    pub fn token_file(self, file: impl Into<PathBuf>) -> Self {
        Self { token_file: Some(file.into()), ..self }
    }

    /// A pipe can be read only once, and a file may be half written.
    fn token(&self) -> String {
        let file = self.token_file.as_ref().filter(|file| file.is_file());
        let token = file.and_then(|file| clean_token(&std::fs::read_to_string(file).ok()?));
        token.unwrap_or_else(|| self.token.clone())
    }

    /// Succeeds only on this report's receipt, which a proxy's welcome page is not.
    pub(crate) fn send(&self, report: &Report) -> Result<(), RequestError> {
        let receipt: Receipt = self.post("reports", report)?;
        match receipt.id == report.id {
            true => Ok(()),
            false => Err(self.failure("the server's receipt is for another report")),
        }
    }

    pub(crate) fn assignment(&self, request: &WorkRequest) -> Result<Assignment, RequestError> {
        self.post("assignments", request)
    }

    fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, RequestError> {
        let unreachable = |error| self.failure(&format!("cannot reach {}: {error}", self.url));
        let mut response = (self.http.post(format!("{}{PREFIX}/{path}", self.url)))
            .header("Authorization", format!("Bearer {}", self.token()))
            .content_type("application/json")
            .send(serde_json::to_vec(body).expect("the protocol's types are JSON"))
            .map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(self.refusal(response));
        }
        let body = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec();
        serde_json::from_slice(&body.map_err(unreachable)?).map_err(|error| {
            self.failure(&format!("{} does not answer like a Limbwise server: {error}", self.url))
        })
    }

    fn refusal(&self, mut response: Response<Body>) -> RequestError {
        #[derive(Deserialize)]
        struct Problem {
            detail: String,
        }
        let body = response.body_mut().with_config().limit(MAX_PROBLEM_BYTES).read_to_vec();
        let problem = serde_json::from_slice::<Problem>(&body.unwrap_or_default());
        let detail = problem.map(|problem| format!(": {}", problem.detail)).unwrap_or_default();
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let status = response.status();
        let reason = match (status.as_u16(), header("Location")) {
            (401 | 403, _) => format!("the server does not accept the token ({status}){detail}"),
            (300..=399, Some(to)) => {
                format!("the server redirects to {to}; if that is right, use it as the address")
            }
            _ => format!("the server answered {status}{detail}"),
        };
        let retry_after = header("Retry-After").and_then(parse_retry_after);
        RequestError { status: Some(status.as_u16()), retry_after, ..self.failure(&reason) }
    }

    fn failure(&self, reason: &str) -> RequestError {
        let reason = reason.replace(&self.token(), "[token]").replace(char::is_control, " ");
        RequestError { status: None, reason, retry_after: None }
    }
}

fn clean_token(text: &str) -> Option<String> {
    let token = text.trim_start_matches('\u{feff}').trim();
    (!token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic())).then(|| token.into())
}

fn parse_address(url: &str) -> Result<Uri, Error> {
    let address = url.parse::<Uri>().ok().filter(|address| {
        matches!(address.scheme_str(), Some("http" | "https")) && address.host() != Some("")
    });
    let address = address.ok_or(Error::Address("must be like https://HOST or http://HOST:PORT"))?;
    if address.authority().is_some_and(|authority| authority.as_str().contains('@')) {
        return Err(Error::Address("must hold no user name or password"));
    }
    if url.contains(['?', '#']) {
        return Err(Error::Address("must hold no `?` or `#`"));
    }
    Ok(address)
}

fn is_loopback(address: &Uri) -> bool {
    let host = address.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn authorities(pem: &[u8]) -> Result<RootCerts, Error> {
    let mut certificates = Vec::new();
    for item in parse_pem(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)) {
        if let PemItem::Certificate(certificate) = item.map_err(|_| Error::Certificates)? {
            certificates.push(certificate);
        }
    }
    match certificates.is_empty() {
        true => Err(Error::Certificates),
        false => Ok(RootCerts::new_with_certs(&certificates)),
    }
}

fn parse_retry_after(text: &str) -> Option<Duration> {
    let until_date =
        || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}
