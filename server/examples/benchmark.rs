//! Measures a server on loopback: the reports that it stores each second, and then its pages and
//! lists on a large database. Exits with 1 if a target is missed.
//!
//!     cargo run --release --example benchmark -- [--tiny] [EMPTY DATABASE]

#[path = "../tests/store/samples.rs"]
mod samples;

use std::collections::{BTreeMap, BTreeSet};
use std::net::TcpListener;
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use limbwise_interp::Op;
use limbwise_protocol::{
    Coverage, Driver, Finding, MAX_FINDINGS, MAX_RETESTS, Report, Verdict, WIDTH_CLASSES,
};
use limbwise_server::{Database, Options, Role, Server};
use sqlx::{AssertSqlSafe, Connection, Executor};

const CELLS: usize = 300;
const BUILDS_PER_ADAPTER: usize = 10;
const DAYS: usize = 365;
const LEAST_RATE: f64 = 1000.0;
const SLOWEST_PAGE: Duration = Duration::from_millis(100);

struct Size {
    clients: usize,
    seconds: u64,
    drivers: usize,
    findings: usize,
    reports: usize,
}

const FULL: Size =
    Size { clients: 64, seconds: 10, drivers: 500, findings: 300, reports: 1_000_000 };
const TINY: Size = Size { clients: 4, seconds: 1, drivers: 12, findings: 10, reports: 5000 };

struct Client {
    agent: ureq::Agent,
    address: String,
    token: String,
}

impl Client {
    fn post(&self, report: &str) {
        let request = self.agent.post(format!("{}/api/v1/reports", self.address));
        let response =
            request.header("authorization", format!("Bearer {}", self.token)).send(report);
        let receipt = response.expect("a report was refused").body_mut().read_to_string().unwrap();
        assert!(receipt.contains(r#""duplicate":false"#), "{receipt}");
    }

    fn get(&self, path: &str) -> (Duration, String) {
        let started = Instant::now();
        let response = self.agent.get(format!("{}{path}", self.address)).call();
        let mut response = response.unwrap_or_else(|error| panic!("{path}: {error}"));
        let body = response.body_mut().with_config().limit(1 << 30).read_to_vec().unwrap();
        (started.elapsed(), String::from_utf8_lossy(&body).into_owned())
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let (tiny, urls): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word == "--tiny");
    let size = if tiny.is_empty() { FULL } else { TINY };
    let folder = tempfile::tempdir()?;
    let url = urls
        .first()
        .cloned()
        .unwrap_or(format!("sqlite:{}", folder.path().join("farm.db").display()));
    let database = Database::open(&url)?;
    if !database.tokens()?.is_empty() {
        return Err("the database must be empty".into());
    }
    let mut options = Options::default();
    options.rate = NonZeroU32::MAX;
    let server = Server::start(database.clone(), options, TcpListener::bind("127.0.0.1:0")?)?;
    let client = |at| {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let token = database.create_token(&format!("machine-{at}"), Role::Machine);
        token.map(|token| Client { agent, address: format!("http://{}", server.address()), token })
    };
    let clients = (0..size.clients).map(client).collect::<Result<Vec<_>, _>>()?;
    let driver =
        |at| samples::driver(&format!("Card {}", at / BUILDS_PER_ADAPTER), &format!("build {at}"));
    let drivers: Vec<_> = (0..size.drivers).map(driver).collect();
    let cases = [32, 64, 128, 65, 48, 16]
        .into_iter()
        .flat_map(|bits| Op::ALL.iter().map(move |op| (*op, bits)));
    let findings: Vec<_> =
        cases.filter_map(|(op, bits)| samples::mismatch(op, bits, 1)).take(size.findings).collect();

    let rate = measure_uploads(&size, &clients, &drivers, &findings);
    let started = Instant::now();
    judge_everywhere(&clients, &drivers, &findings);
    let reports = tokio::runtime::Runtime::new()?.block_on(age(&url, size.reports))?;
    println!(
        "Filled in {:.0?}: {} findings, each retested on {} drivers, over HTTP; then by SQL, \
         {DAYS} days of history for each driver, and ids up to {reports} reports.",
        started.elapsed(),
        findings.len(),
        drivers.len(),
    );
    let slowest = measure_pages(&clients[0], &drivers, &findings);
    Ok(ExitCode::from(u8::from(rate < LEAST_RATE || slowest >= SLOWEST_PAGE)))
}

/// Gives each client's work its position, and sums what they return.
fn on_each(clients: &[Client], work: impl Fn(usize, &Client) -> usize + Sync) -> usize {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = clients
            .iter()
            .enumerate()
            .map(|(at, client)| scope.spawn(move || work(at, client)))
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

fn json(report: &Report) -> String {
    serde_json::to_string(report).unwrap()
}

fn measure_uploads(
    size: &Size,
    clients: &[Client],
    drivers: &[Driver],
    findings: &[Finding],
) -> f64 {
    let cell =
        |op: &Op, widths: &str| Coverage { op: op.name().into(), widths: widths.into(), passed: 3 };
    let mut cells: Vec<_> =
        Op::ALL.iter().flat_map(|op| WIDTH_CLASSES.map(|(widths, _)| cell(op, widths))).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let report = |(at, driver): (usize, _)| {
        random.shuffle(&mut cells);
        let findings =
            findings.iter().skip(at / 10).take(at.is_multiple_of(10).into()).cloned().collect();
        json(&Report {
            coverage: cells[..CELLS].to_vec(),
            findings,
            ..samples::report("ID", driver)
        })
    };
    let bodies: Vec<_> = drivers.iter().enumerate().map(report).collect();

    let started = Instant::now();
    let sent = on_each(clients, |at, client| {
        let own = bodies.iter().skip(at).step_by(clients.len()).cycle().enumerate();
        let timely = own.take_while(|_| started.elapsed().as_secs() < size.seconds);
        timely.map(|(id, body)| client.post(&body.replacen("ID", &id.to_string(), 1))).count()
    });
    let rate = sent as f64 / started.elapsed().as_secs_f64();
    println!(
        "{rate:.0} reports a second: {sent} from {} clients on {} drivers, each with {CELLS} cells \
         of coverage and one in ten with a finding.",
        clients.len(),
        drivers.len(),
    );
    rate
}

/// A fifth of the findings fail on each adapter, and most are fixed in one of its builds.
fn judge_everywhere(clients: &[Client], drivers: &[Driver], findings: &[Finding]) {
    for (at, findings) in findings.chunks(MAX_FINDINGS).enumerate() {
        let report = samples::report(&format!("found-{at}"), &drivers[0]);
        clients[0].post(&json(&Report { findings: findings.to_vec(), ..report }));
    }
    on_each(clients, |first, client| {
        for (at, driver) in drivers.iter().enumerate().skip(first).step_by(clients.len()) {
            let (adapter, build) = (at / BUILDS_PER_ADAPTER, at % BUILDS_PER_ADAPTER);
            let retest = |(bug, finding): (usize, _)| {
                let fails = (adapter + bug).is_multiple_of(5) && build <= bug % 13;
                samples::retest(finding, if fails { Verdict::Failing } else { Verdict::Passing })
            };
            let retests: Vec<_> = findings.iter().enumerate().map(retest).collect();
            for (part, retests) in retests.chunks(MAX_RETESTS).enumerate() {
                let report = samples::report(&format!("retested-{at}-{part}"), driver);
                client.post(&json(&Report { retests: retests.to_vec(), ..report }));
            }
        }
        0
    });
}

/// Adds the rows that earlier reports would have left. Gives the number of reports.
async fn age(url: &str, reports: usize) -> sqlx::Result<i64> {
    let url = if url.starts_with("postgres") || url.starts_with("sqlite:") {
        url.into()
    } else {
        format!("sqlite:{url}")
    };
    let mut connection = sqlx::AnyConnection::connect(&url).await?;
    let sql = format!(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n
             WHERE i <= ({reports} - (SELECT COUNT(*) FROM reports)) / (SELECT COUNT(*) FROM drivers))
         INSERT INTO reports SELECT 'machine-0', id || '-' || i, id, first_seen - i FROM drivers CROSS JOIN n;
         UPDATE drivers SET reports = count, programs = 10 * count, results = 4000 * count
         FROM (SELECT driver_id, COUNT(*) AS count FROM reports GROUP BY driver_id) counts WHERE driver_id = id;
         WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {DAYS})
         INSERT INTO driver_days SELECT id, first_seen / 86400000 - i, 50, i % 3 FROM drivers CROSS JOIN n;"
    );
    connection.execute(AssertSqlSafe(sql)).await?;
    sqlx::query_scalar("SELECT COUNT(*) FROM reports").fetch_one(&mut connection).await
}

/// Visits the API, and up to ten pages of each kind that can be reached from the home page.
fn measure_pages(client: &Client, drivers: &[Driver], findings: &[Finding]) -> Duration {
    let (first, last, adapter) =
        (drivers[0].id(), drivers[drivers.len() - 1].id(), drivers[0].adapter_id());
    let filters =
        ["since=7d", "state=failing", "state=fixed", "state=passing", "op=add", "format=csv"];
    let mut lists = ["findings", "adapters", "machines"].map(String::from).to_vec();
    lists.extend(filters.map(|filter| format!("findings?{filter}")));
    lists.extend([format!("findings?driver={first}"), format!("findings?adapter={adapter}")]);
    lists.extend([format!("findings/{}", findings[0].signature), format!("drivers/{first}")]);
    lists.push(format!("compare?from={first}&to={last}"));
    let mut paths: Vec<_> = lists.iter().map(|list| format!("/api/v1/{list}")).collect();
    paths.extend(["/".into(), format!("/compare?from={first}&to={last}")]);

    let (mut seen, mut times) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
    while let Some(path) = paths.pop() {
        let times = times.entry(kind_of(&path)).or_default();
        if times.len() < 30 && seen.insert(path.clone()) {
            let visits = [(); 3].map(|()| client.get(&path));
            times.extend(visits.iter().map(|(time, _)| *time));
            paths.extend(links(&visits[0].1));
        }
    }
    println!("Slowest visit to each page and list:");
    let slowest = times.iter().map(|(kind, times)| {
        let slowest = times.iter().copied().max().unwrap_or_default();
        println!("{:8.1} ms  {kind}", slowest.as_secs_f64() * 1e3);
        slowest
    });
    slowest.max().unwrap_or_default()
}

/// The path without its ids and the values in its query.
fn kind_of(path: &str) -> String {
    let is_id = |part: &str| part.len() == 16 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let parts: Vec<_> = path.split('/').map(|part| if is_id(part) { "ID" } else { part }).collect();
    let keys: Vec<_> = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.0)).collect();
    format!("{}{}{}", parts.join("/"), if keys.is_empty() { "" } else { "?" }, keys.join("&"))
}

fn links(page: &str) -> impl Iterator<Item = String> {
    let targets = page.split("href=\"/").skip(1).filter_map(|rest| rest.split('"').next());
    let targets = targets.map(|target| target.replace("&amp;", "&").replace("&#38;", "&"));
    let paths = targets.map(|target| format!("/{}", target.split('#').next().unwrap_or_default()));
    // An export is a download of everything.
    paths.filter(|path| !path.ends_with("/export"))
}
