//! A server, and reports to fill it with.

use std::net::TcpListener;

use limbwise_fuzz::{Kind, signature};
use limbwise_interp::Case;
use limbwise_lower::{Lowering, lower};
use limbwise_protocol::{
    Assignment, Coverage, Driver, Finding, Report, Retest, Verdict, WorkRequest, WrongResult,
    digest,
};
use limbwise_server::{Database, Options, Role, Server};
use serde::Serialize;
use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use super::storage::Storage;

pub const HOSTILE: &str =
    "=1+1;@SUM(A1)\"'><script>alert(1)</script><img src=x onerror=alert(1)>```";

pub struct Farm {
    server: Server,
    pub database: Database,
    pub token: String,
    pub admin: String,
    options: Options,
    storage: Storage,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Farm {
    pub fn on_sqlite(options: Options) -> Self {
        Self::start(Storage::sqlite(), options)
    }

    pub fn on_postgres() -> Self {
        Self::start(Storage::postgres(), Options::default())
    }

    pub fn start(storage: Storage, options: Options) -> Self {
        let database = Database::open(&storage.url).unwrap();
        let token = database.create_token("rack-1", Role::Machine).unwrap();
        let admin = database.create_token("maintainer", Role::Admin).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server::start(database.clone(), options.clone(), listener).unwrap();
        Self { server, database, token, admin, options, storage }
    }

    /// Another server on the same address and the same stored data.
    pub fn restart(self) -> Self {
        let Self { server, database, token, admin, options, storage } = self;
        let address = server.address();
        drop((server, database));
        let database = Database::open(&storage.url).unwrap();
        let server =
            Server::start(database.clone(), options.clone(), TcpListener::bind(address).unwrap())
                .unwrap();
        Self { server, database, token, admin, options, storage }
    }

    /// As a browser would ask, with these further headers. With a form it is a post.
    pub fn browse(&self, path: &str, headers: &[(&str, &str)], form: &[(&str, &str)]) -> Answer {
        let request = Request::builder()
            .method(if form.is_empty() { "GET" } else { "POST" })
            .uri(self.url(path));
        let usual =
            [("accept", "text/html"), ("content-type", "application/x-www-form-urlencoded")];
        let request = usual
            .iter()
            .chain(headers)
            .fold(request, |request, (name, value)| request.header(*name, *value));
        Answer::to(request, serde_urlencoded::to_string(form).unwrap())
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.server.address())
    }

    pub fn request(&self, method: &str, path: &str, token: Option<&str>, body: String) -> Answer {
        let mut request = Request::builder().method(method).uri(self.url(path));
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        Answer::to(request.header("content-type", "application/json"), body)
    }

    pub fn get(&self, path: &str) -> Answer {
        self.request("GET", path, None, String::new())
    }

    pub fn page(&self, path: &str) -> String {
        self.get(path).text()
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.page(&format!("/api/v1{path}"))).unwrap()
    }

    fn write(&self, method: &str, path: &str, token: &str, body: &impl Serialize) -> String {
        let body = serde_json::to_string(body).unwrap();
        self.request(method, &format!("/api/v1{path}"), Some(token), body).text()
    }

    pub fn send(&self, report: Report) {
        let report = Report { id: fastrand::u64(..).to_string(), ..report };
        self.write("POST", "/reports", &self.token, &report);
    }

    pub fn found(&self, driver: &Driver, findings: &[&Finding]) {
        let findings = findings.iter().copied().cloned().collect();
        self.send(Report { findings, ..report(driver) });
    }

    pub fn work(&self, driver: &Driver) -> Assignment {
        let request = WorkRequest { driver: driver.clone(), ..WorkRequest::default() };
        serde_json::from_str(&self.write("POST", "/assignments", &self.token, &request)).unwrap()
    }

    /// Gives a verdict on the finding's first example, with its shader hash.
    pub fn retest(&self, driver: &Driver, finding: &Finding, verdict: Verdict, reason: &str) {
        let work = self.work(driver);
        let example = work.examples.iter().find(|example| example.finding == finding.signature);
        let (example, shader_hash) = (example.unwrap().id.clone(), finding.shader_hash.clone());
        let retests = vec![Retest { example, verdict, reason: reason.into(), shader_hash }];
        self.send(Report { retests, ..report(driver) });
    }

    pub fn triage(&self, finding: &Finding, change: Value) {
        self.write("PUT", &format!("/findings/{}/triage", finding.signature), &self.admin, &change);
    }

    /// Reports these builds, and fixes their order, which a coarse clock would leave to chance.
    pub fn builds<const N: usize>(&self, adapter: &str, versions: [&str; N]) -> [Driver; N] {
        let builds = versions.map(|version| driver(adapter, version));
        builds.iter().for_each(|build| self.send(report(build)));
        let order = json!({ "drivers": builds.iter().map(Driver::id).collect::<Vec<_>>() });
        self.write(
            "PUT",
            &format!("/adapters/{}/order", builds[0].adapter_id()),
            &self.admin,
            &order,
        );
        builds
    }

    /// Puts [`HOSTILE`] wherever a machine can put text. Gives every page that shows some of it.
    pub fn hostile_pages(&self) -> Vec<String> {
        let text = || HOSTILE.to_owned();
        let pairs = || [(text(), text()), ("os".into(), text())].into();
        let first = Driver { details: pairs(), labels: pairs(), ..driver(HOSTILE, HOSTILE) };
        let second = Driver { driver: String::new(), ..first.clone() };
        let mut finding =
            Finding { evidence: vec![text()], message: text(), ..mismatch("add", 64) };
        finding.wrong[0] = WrongResult { actual: text(), garbled: true, ..WrongResult::default() };
        self.found(&first, &[&finding]);
        self.retest(&second, &finding, Verdict::NotApplicable, HOSTILE);
        let mut sick = report(&Driver { backend: text(), ..first.clone() });
        (sick.unusable, sick.tools.limbwise, sick.tools.naga) = (Some(text()), text(), text());
        self.send(sick);
        let (first, second) = (first.id(), second.id());
        vec![
            "/".into(),
            "/findings".into(),
            format!("/findings?driver={first}"),
            format!("/findings/{}", finding.signature),
            format!("/drivers/{first}"),
            format!("/drivers/{second}"),
            format!("/compare?from={first}&to={second}"),
            "/machines".into(),
        ]
    }
}

impl Answer {
    fn to(request: ureq::http::request::Builder, body: String) -> Self {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .build();
        let response = match body.is_empty() {
            true => config.new_agent().run(request.body(()).unwrap()),
            false => config.new_agent().run(request.body(body).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        Self {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.read_to_vec().unwrap(),
        }
    }

    #[track_caller]
    pub fn assert_says(&self, status: u16, text: &str) {
        let body = String::from_utf8_lossy(&self.body);
        assert!(self.status == status && body.contains(text), "{}: {body}", self.status);
    }

    /// The body of a success.
    pub fn text(self) -> String {
        let text = String::from_utf8(self.body).unwrap();
        assert!(self.status < 300, "{}: {text}", self.status);
        text
    }
}

pub fn driver(adapter: &str, version: &str) -> Driver {
    let (backend, adapter, driver) = ("vulkan".into(), adapter.into(), version.into());
    Driver { backend, adapter, driver, ..Driver::default() }
}

pub fn report(driver: &Driver) -> Report {
    Report { driver: driver.clone(), programs: 10, milliseconds: 1000, ..Report::default() }
}

pub fn passed(op: &str, widths: &str) -> Coverage {
    Coverage { op: op.into(), widths: widths.into(), passed: 7 }
}

/// The driver gave 2^32 + 6 for this op on 6 and 3.
pub fn mismatch(op: &str, bits: u32) -> Finding {
    failure(Kind::Mismatch, op, bits)
}

pub fn failure(kind: Kind, op: &str, bits: u32) -> Finding {
    let t = format!("i{bits}");
    let text = format!("define {t} @f({t} %a, {t} %b) {{\n%r = {op} {t} %a, %b\nret {t} %r\n}}");
    let program = Case::parse(&text).unwrap().programs()[0].clone();
    let width = program.parameter_widths().next().unwrap();
    let right = program.eval(&[6, 3].map(|n| limbwise_interp::Value::from_u64(width, n))).unwrap();
    let lowering = Lowering::from_variant(&"limb=u64".parse().unwrap()).unwrap();
    let wrong = WrongResult { actual: "0x100000006".into(), ..WrongResult::default() };
    Finding {
        signature: signature(kind, &program, &lowering.unusual_choices()),
        kind: kind.to_string(),
        layer: "driver".into(),
        count: 1,
        case: format!("; lowering: {lowering}\n{text}\n; run: @f(6, 3) == {}\n", right[0]),
        wrong: if kind == Kind::Mismatch { vec![wrong] } else { Vec::new() },
        shader_hash: digest([lower(&program, lowering).unwrap().shader().into_bytes()]),
        ..Finding::default()
    }
}
