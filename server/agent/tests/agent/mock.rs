//! A server that keeps what it is sent, and misbehaves on request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Instant;

use limbwise_protocol::{Assignment, Example, MAX_BODY_BYTES, Receipt, Report, Retest};
use serde_json::json;

pub const TOKEN: &str = "secret-0123456789";
pub const SEED_BLOCK: u32 = 5;

/// What to do with the next request, in place of serving it.
#[derive(Clone)]
pub enum Mishap {
    HangUp,
    /// Stores the report, and hangs up before the receipt.
    LoseReceipt,
    /// A status, a header and a body.
    Answer(u16, String, String),
}

impl Mishap {
    pub fn status(status: u16, detail: &str) -> Self {
        Self::Answer(status, "Server: mock".into(), json!({ "detail": detail }).to_string())
    }
}

#[derive(Default)]
pub struct State {
    /// Each delivery, even a repeated one.
    pub reports: Vec<Report>,
    pub examples: Vec<Example>,
    /// For the next reports, one each, from the back.
    pub once: Vec<Mishap>,
    /// For every request.
    pub always: Option<Mishap>,
    /// For the report with this id.
    pub poison: Option<String>,
    pub requests: Vec<Instant>,
}

#[derive(Clone)]
pub struct Mock {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn start() -> Self {
        Self::with_tls(None)
    }

    pub fn with_tls(tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let mock = Self { url, state: Arc::default() };
        let server = mock.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ = match tls.clone().map(rustls::ServerConnection::new) {
                    Some(tls) => server.serve(rustls::StreamOwned::new(tls.unwrap(), stream)),
                    None => server.serve(stream),
                };
            }
        });
        mock
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn reports(&self) -> Vec<Report> {
        self.state().reports.clone()
    }

    pub fn retests(&self) -> Vec<Retest> {
        self.reports().into_iter().flat_map(|report| report.retests).collect()
    }

    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let lines = (&mut stream).lines().take_while(|line| !matches!(line.as_deref(), Ok("")));
        let head = lines.collect::<io::Result<Vec<_>>>()?;
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
        let mut body = vec![0; header("content-length: ").unwrap_or("0").parse().unwrap()];
        stream.read_exact(&mut body)?;
        self.state().requests.push(Instant::now());
        let answer = match header("authorization: Bearer ") {
            _ if body.len() > MAX_BODY_BYTES => Mishap::status(413, "too large"),
            Some(TOKEN) => self.answer(&head[0], &body),
            token => Mishap::status(401, &format!("{token:?} is unknown")),
        };
        let Mishap::Answer(status, header, body) = answer else { return Ok(()) };
        let head = format!("Connection: close\r\nContent-Length: {}\r\n{header}", body.len());
        stream
            .get_mut()
            .write_all(format!("HTTP/1.1 {status} X\r\n{head}\r\n\r\n{body}").as_bytes())?;
        stream.get_mut().flush()
    }

    fn answer(&self, request: &str, body: &[u8]) -> Mishap {
        let ok =
            |body: serde_json::Value| Mishap::Answer(200, "Server: mock".into(), body.to_string());
        let (retests, mut state) = (self.retests(), self.state());
        if let Some(mishap) = &state.always {
            return mishap.clone();
        }
        if request.starts_with("POST /api/v1/assignments ") {
            let mut examples = state.examples.clone();
            examples.retain(|example| retests.iter().all(|retest| retest.example != example.id));
            return ok(json!(Assignment { seed_block: SEED_BLOCK, examples }));
        }
        assert!(request.starts_with("POST /api/v1/reports "), "{request}");
        let report: Report = serde_json::from_slice(body).unwrap();
        let receipt = ok(json!(Receipt { id: report.id.clone(), duplicate: false }));
        match state.once.pop() {
            _ if state.poison.as_ref() == Some(&report.id) => Mishap::status(500, "poison"),
            mishap @ (None | Some(Mishap::LoseReceipt)) => {
                state.reports.push(report);
                mishap.unwrap_or(receipt)
            }
            Some(mishap) => mishap,
        }
    }
}
