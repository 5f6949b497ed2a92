//! A server on a database of its own, and a client.

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};

use limbwise_interp::Op;
use limbwise_protocol::{Assignment, Driver, Finding, Report, Retest, WorkRequest};
use limbwise_server::{Database, Options, Role, Server};
use serde::Serialize;
use serde_json::Value;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use ureq::http::{HeaderMap, Request};

use super::samples::{mismatch, report, tools};

/// An empty database, which is removed afterwards.
pub struct Place {
    pub url: String,
    folder: Option<tempfile::TempDir>,
}

impl Place {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { url: folder.path().join("farm.db").to_str().unwrap().into(), folder: Some(folder) }
    }

    pub fn postgres() -> Self {
        let (cluster, name) = (cluster(), format!("limbwise_{:x}", fastrand::u64(..)));
        Session::open(&cluster).run(&format!("CREATE DATABASE {name}"));
        Self { url: format!("{}/{name}", cluster.rsplit_once('/').unwrap().0), folder: None }
    }

    /// Goes behind the server's back.
    pub fn session(&self) -> Session {
        Session::open(&format!(
            "{}{}",
            if self.folder.is_some() { "sqlite:" } else { "" },
            self.url
        ))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if self.folder.is_none() {
            let name = self.url.rsplit_once('/').unwrap().1;
            Session::open(&cluster()).run(&format!("DROP DATABASE {name} WITH (FORCE)"));
        }
    }
}

fn cluster() -> String {
    std::env::var("LIMBWISE_TEST_POSTGRES")
        .expect("set LIMBWISE_TEST_POSTGRES to postgres://USER@HOST/DATABASE")
}

pub struct Session(AnyConnection, tokio::runtime::Runtime);

impl Session {
    fn open(url: &str) -> Self {
        sqlx::any::install_default_drivers();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self(runtime.block_on(AnyConnection::connect(url)).unwrap(), runtime)
    }

    pub fn run(&mut self, sql: &str) {
        self.1.block_on(self.0.execute(AssertSqlSafe(sql.to_owned()))).unwrap();
    }

    pub fn texts(&mut self, sql: &'static str) -> Vec<String> {
        self.1.block_on(sqlx::query_scalar(sql).fetch_all(&mut self.0)).unwrap()
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn assert_problem(&self, status: u16, detail: &str) {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!(self.json()["status"], status);
        assert!(self.json()["detail"].as_str().unwrap().contains(detail), "{}", self.text);
    }
}

pub struct Farm {
    pub server: Server,
    pub database: Database,
    pub machine: String,
    pub admin: String,
}

fn unique(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Farm {
    pub fn start(place: &Place) -> Self {
        Self::with(place, |_| {})
    }

    pub fn with(place: &Place, adjust: impl FnOnce(&mut Options)) -> Self {
        let database = Database::open(&place.url).unwrap();
        let machine = database.create_token(&unique("rack"), Role::Machine).unwrap();
        let admin = database.create_token(&unique("admin"), Role::Admin).unwrap();
        let mut options = Options::default();
        adjust(&mut options);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self {
            server: Server::start(database.clone(), options, listener).unwrap(),
            database,
            machine,
            admin,
        }
    }

    /// `target` is a method and a path.
    pub fn request(&self, target: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let (method, path) = target.split_once(' ').unwrap();
        let mut request = Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.server.address()));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent();
        let response = match method {
            "GET" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body).unwrap()),
        };
        let (parts, mut body) = response.unwrap().into_parts();
        Reply {
            status: parts.status.as_u16(),
            headers: parts.headers,
            text: body.read_to_string().unwrap(),
        }
    }

    pub fn call(&self, target: &str, token: &str, body: &impl Serialize) -> Reply {
        let headers =
            [("authorization", &*format!("Bearer {token}")), ("content-type", "application/json")];
        self.request(target, &headers, &serde_json::to_string(body).unwrap())
    }

    pub fn post(&self, report: &Report) -> Reply {
        self.call("POST /api/v1/reports", &self.machine, report)
    }

    /// Gives whether it was a duplicate.
    #[track_caller]
    pub fn store(&self, report: &Report) -> bool {
        let reply = self.post(report);
        assert_eq!(reply.status, 200, "{}", reply.text);
        reply.json()["duplicate"].as_bool().unwrap()
    }

    #[track_caller]
    pub fn found(&self, driver: &Driver, finding: &Finding) {
        self.store(&Report { findings: vec![finding.clone()], ..report(&unique("found"), driver) });
    }

    #[track_caller]
    pub fn retested(&self, driver: &Driver, retests: &[Retest]) {
        self.store(&Report { retests: retests.to_vec(), ..report(&unique("retested"), driver) });
    }

    pub fn assignment(&self, driver: &Driver) -> Assignment {
        let request = WorkRequest { driver: driver.clone(), tools: tools() };
        serde_json::from_str(&self.call("POST /api/v1/assignments", &self.machine, &request).text)
            .unwrap()
    }

    pub fn rows(&self, table: &str) -> Vec<Value> {
        let export = export(&self.database);
        let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter(|line| line["table"] == table).map(|line| line["row"].clone()).collect()
    }

    /// The finding's state on each of these drivers, with spaces between.
    pub fn states(&self, finding: &Finding, drivers: &[Driver]) -> String {
        let rows = self.rows("states");
        let state = |driver: &Driver| {
            let row = rows.iter().find(|at| {
                at["finding_id"] == *finding.signature && at["driver_id"] == driver.id()
            });
            row.map_or("untested", |row| row["state"].as_str().unwrap())
        };
        drivers.iter().map(state).collect::<Vec<_>>().join(" ")
    }
}

pub fn export(database: &Database) -> String {
    let mut bytes = Vec::new();
    database.export(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub fn bug() -> Finding {
    mismatch(Op::Add, 64, 1).unwrap()
}
