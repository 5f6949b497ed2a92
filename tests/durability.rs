//! Kills the real server during uploads.

#![cfg(all(unix, feature = "server"))]

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crate::common::limbwise;
use serde_json::{Value, json};

const KILLS: usize = 20;
const CLIENTS: usize = 6;
const PATIENCE: Duration = Duration::from_secs(60);

/// Dropping it is `kill -9`.
struct Serve(Child);

impl Serve {
    /// Also gives its address.
    fn start(folder: &Path, db: &str) -> (Self, String) {
        let mut command =
            limbwise(folder, &format!("serve --listen 127.0.0.1:0 --rate 100000 --db {db}"));
        let mut serve = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(serve.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        (serve, line.trim().strip_prefix("Listening on ").expect("it did not start").to_owned())
    }
}

impl Drop for Serve {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[derive(Default)]
struct Uploads {
    token: String,
    addresses: Mutex<Vec<String>>,
    acknowledged: AtomicUsize,
    interrupted: AtomicUsize,
    stop: AtomicBool,
}

impl Uploads {
    /// Sends each report until it is acknowledged, and then never again. Gives their ids.
    fn client(&self, client: usize) -> Vec<String> {
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .timeout_global(Some(PATIENCE))
            .build()
            .new_agent();
        let mut report: Value =
            serde_json::from_str(include_str!("../server/tests/store/report.json")).unwrap();
        let mut ids = Vec::new();
        while !self.stop.load(Relaxed) {
            let id = format!("{client}-{}", ids.len());
            report["id"] = json!(id);
            let started = Instant::now();
            for attempt in 0.. {
                let addresses = self.addresses.lock().unwrap().clone();
                let request = agent.post(format!(
                    "{}/api/v1/reports",
                    addresses[(client + ids.len() + attempt) % addresses.len()]
                ));
                match request
                    .header("authorization", format!("Bearer {}", self.token))
                    .send(report.to_string())
                {
                    Ok(_) => break,
                    Err(error @ ureq::Error::StatusCode(_)) => panic!("{error}"),
                    Err(error) => assert!(started.elapsed() < PATIENCE, "{error}"),
                }
                self.interrupted.fetch_add(usize::from(attempt == 0), Relaxed);
                thread::sleep(Duration::from_millis(10));
            }
            ids.push(id);
            self.acknowledged.fetch_add(1, Relaxed);
        }
        ids
    }

    fn await_progress(&self) {
        let (started, goal) = (Instant::now(), self.acknowledged.load(Relaxed) + 2 * CLIENTS);
        while self.acknowledged.load(Relaxed) < goal {
            assert!(started.elapsed() < PATIENCE, "the uploads have stalled");
            thread::sleep(Duration::from_millis(1));
        }
    }
}

fn survives_kills(db: &str, servers: usize) {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str| output(&mut limbwise(&folder, &format!("{arguments} --db {db}")));
    let (mut running, addresses): (Vec<_>, Vec<_>) =
        (0..servers).map(|_| Serve::start(folder.path(), db)).unzip();
    let token = run("token create rack").trim().to_owned();
    let uploads = &Uploads { token, addresses: Mutex::new(addresses), ..Uploads::default() };

    let acknowledged: BTreeSet<_> = thread::scope(|scope| {
        let clients: Vec<_> =
            (0..CLIENTS).map(|client| scope.spawn(move || uploads.client(client))).collect();
        let killer = scope.spawn(|| {
            let mut random = fastrand::Rng::with_seed(1);
            for at in (0..servers).cycle().take(KILLS) {
                uploads.await_progress();
                thread::sleep(Duration::from_micros(random.u64(..20_000)));
                drop(running.remove(at));
                let (serve, address) = Serve::start(folder.path(), db);
                running.insert(at, serve);
                uploads.addresses.lock().unwrap()[at] = address;
            }
        });
        let killed = killer.join();
        uploads.stop.store(true, Relaxed);
        killed.unwrap();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    drop(running);
    assert!(uploads.interrupted.load(Relaxed) >= KILLS, "the kills met too few uploads");

    let lines: Vec<Value> =
        run("db export").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let column = |table: &str, name: &str| -> Vec<_> {
        lines
            .iter()
            .filter(|line| line["table"] == table)
            .map(|line| line["row"][name].clone())
            .collect()
    };
    let count = acknowledged.len();
    assert_eq!(column("reports", "id"), Vec::from_iter(acknowledged));
    assert_eq!(
        [column("drivers", "reports"), column("findings", "hits"), column("states", "hits")],
        [[count]; 3]
    );
    assert_eq!(column("coverage", "cells"), [json!({"mul": {"65-128": 9 * count}}).to_string()]);
}

#[test]
fn no_report_is_lost_or_doubled_on_sqlite() {
    survives_kills("farm.db", 1);
}

#[test]
#[ignore = "needs psql, and PostgreSQL at LIMBWISE_TEST_POSTGRES"]
fn exhaustive_no_report_is_lost_or_doubled_on_postgres_with_two_servers() {
    let cluster = std::env::var("LIMBWISE_TEST_POSTGRES").expect("set LIMBWISE_TEST_POSTGRES");
    let name = format!("limbwise_{:x}", fastrand::u64(..));
    let psql = |sql: String| {
        output(Command::new("psql").args(["--no-psqlrc", "--command", &sql, &cluster]))
    };
    psql(format!("CREATE DATABASE {name}"));
    survives_kills(&format!("{}/{name}", cluster.rsplit_once('/').unwrap().0), 2);
    psql(format!("DROP DATABASE {name} WITH (FORCE)"));
}

#[test]
fn a_server_that_is_asked_to_stop_leaves_one_file_that_moves_whole() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments| output(&mut limbwise(&folder, arguments));
    let (mut serve, _) = Serve::start(folder.path(), "limbwise.db");
    run("token create keeper --admin");
    output(Command::new("sh").args(["-c", &format!("kill -TERM {}", serve.0.id())]));
    assert!(serve.0.wait().unwrap().success());
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);

    run("db export -o farm.jsonl");
    run("db import farm.jsonl --db copy.db");
    assert!(run("token list --db copy.db").starts_with("keeper  admin"));
    assert_eq!(
        limbwise(&folder, "db export --db typo.db").output().unwrap().status.code(),
        Some(2)
    );
}

#[test]
fn a_mistyped_url_is_refused_without_its_password() {
    let folder = tempfile::tempdir().unwrap();
    for url in ["postgres:me:SECRET@127.0.0.1/db", "password=SECRET"] {
        let printed = crate::common::exits(
            2,
            &mut crate::common::limbwise(&folder, &format!("token create a --db {url}")),
        );
        assert!(!printed.stderr.contains("SECRET"), "{}", printed.stderr);
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}
