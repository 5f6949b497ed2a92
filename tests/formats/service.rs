//! The spool, the database and the export.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use limbwise_agent::{Agent, Client, Delivery, Spool};
use limbwise_server::{Database, Options, Role, Server};
use serde_json::Value;

use super::{FINDING, SIGNATURE, read, version_1};
use crate::common::{exits, limbwise};

/// That of the machine `first`, in the fixtures alone.
const TOKEN: &str = "lw_uNX-ou_w3jjkjhPkn2WzEtcWpX1xdLdrTYoYT2tSzHM";
const REPORT: &str = "1798222707590-2ed21fb313b5cc6a";

struct Service(Server);

impl Service {
    fn start(database: Database) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self(Server::start(database, Options::default(), listener).unwrap())
    }

    fn get(&self, path: &str) -> Value {
        let url = format!("http://{}/api/v1/{path}", self.0.address());
        let client = ureq::Agent::config_builder().proxy(None).build().new_agent();
        serde_json::from_reader(client.get(url).call().unwrap().into_body().into_reader()).unwrap()
    }

    fn upload(&self, stored: &Path, token: &str) -> Delivery {
        let client = Client::new(&format!("http://{}", self.0.address()), token, None).unwrap();
        let spool = Spool::open(stored.join("spool"), 1 << 20).unwrap();
        Agent::new(client, spool, Vec::new).flush(Duration::from_secs(30)).unwrap()
    }

    /// Uploads the spool, after which the server must have its finding exactly once.
    fn assert_takes_the_spool(&self, stored: &Path, token: &str) {
        let delivery = self.upload(stored, token);
        assert_eq!((delivery.sent, delivery.waiting, delivery.set_aside), (1, 0, 0));
        self.assert_has_the_finding(stored);
    }

    fn assert_has_the_finding(&self, stored: &Path) {
        let finding = self.get(&format!("findings/{SIGNATURE}"));
        assert_eq!([&finding["kind"], &finding["layer"]], ["mismatch", "driver"]);
        assert_eq!(finding["hits"], 1);
        let example = &finding["examples"][0];
        assert_eq!(example["case"], read(stored.join(FINDING), "case.ll"));
        assert_eq!(example["wrong"][0]["actual"], "0x0");
        // The same id, or the driver's next report would pass for a new build.
        let build = &finding["adapters"][0]["builds"][0];
        assert_eq!([&build["id"], &build["state"]], ["98e7f3a47960c2be", "failing"]);
        assert_eq!(build["driver"], "llvmpipe Mesa 22.3.6 (LLVM 15.0.6)");
    }
}

fn open(stored: &Path, file: &str) -> Database {
    Database::open(stored.join(file).to_str().unwrap()).unwrap()
}

fn assert_is_the_farm(stored: &Path, database: Database) {
    let tokens = database.tokens().unwrap();
    let tokens: Vec<_> = tokens.iter().map(|token| (token.name.as_str(), token.role)).collect();
    assert_eq!(tokens, [("admin", Role::Admin), ("first", Role::Machine)]);
    let service = Service::start(database);
    service.assert_has_the_finding(stored);
    let machine = &service.get("machines")["items"][0];
    assert_eq!(machine["name"], "first");
    assert_eq!(machine["drivers"][0]["reports"], 4);
    // The token still works, and the report is remembered as one that was counted.
    service.assert_takes_the_spool(stored, TOKEN);
}

#[test]
fn a_database_opens() {
    let stored = version_1();
    assert_is_the_farm(stored.path(), open(stored.path(), "farm.db"));
}

#[test]
fn an_export_is_imported() {
    let stored = version_1();
    let imported = exits(0, &mut limbwise(&stored, "db import farm.jsonl --db new.db"));
    assert_eq!(imported.stderr.trim(), "Imported 15 rows.");
    assert_is_the_farm(stored.path(), open(stored.path(), "new.db"));
}

#[test]
fn an_order_that_differs_from_first_sighting_is_an_admins_and_any_other_goes_by_version() {
    // An older Mesa is seen later. Its position is after the first build's, or by an admin's hand before.
    for (position, ordering) in [("1798222745700", "version"), ("1798222745698", "admin")] {
        let stored = version_1();
        let export = read(&stored, "farm.jsonl");
        let first = export.lines().find(|line| line.contains("\"drivers\"")).unwrap();
        let second =
            first.replace("98e7f3a47960c2be", "0000000000000001").replace("22.3.6", "21.0.0");
        let second = second
            .replace("first_seen\":17", "first_seen\":18")
            .replace("position\":1798222745699", &format!("position\":{position}"));
        let export = export
            .replace(first, &format!("{first}\n{second}"))
            .replace("\"rows\":15", "\"rows\":16");
        let database = open(stored.path(), "new.db");
        database.import(export.as_bytes()).unwrap();
        let earliest = &Service::start(database).get("adapters")["items"][0]["builds"][0];
        assert_eq!([&earliest["id"], &earliest["ordering"]], ["0000000000000001", ordering]);
    }
}

#[test]
fn version_2_opens_with_its_reader_and_its_history() {
    let (from, stored) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/v2"), version_1());
    fs::copy(from.join("farm.db"), stored.path().join("copy.db")).unwrap();
    let imported = open(stored.path(), "new.db");
    imported.import(read(&from, "farm.jsonl").as_bytes()).unwrap();
    for database in [imported, open(stored.path(), "copy.db")] {
        assert!(database.tokens().unwrap().iter().any(|token| token.role == Role::Reader));
        let mut export = Vec::new();
        database.export(&mut export).unwrap();
        assert!(
            String::from_utf8(export).unwrap().contains("reported at https://tracker.example/1")
        );
        Service::start(database).assert_has_the_finding(stored.path());
    }
}

#[test]
fn a_later_export_is_refused() {
    let stored = version_1();
    let later = read(&stored, "farm.jsonl").replace("export\":1", "export\":3");
    fs::write(stored.path().join("farm.jsonl"), later).unwrap();
    let refused = exits(2, &mut limbwise(&stored, "db import farm.jsonl --db new.db")).stderr;
    assert!(refused.contains("the export has format 3"), "{refused}");
}

#[test]
fn a_spool_is_uploaded() {
    let stored = version_1();
    let database = open(stored.path(), "new.db");
    let token = database.create_token("second", Role::Machine).unwrap();
    Service::start(database).assert_takes_the_spool(stored.path(), &token);
}

#[test]
fn a_later_report_is_set_aside_whole() {
    let stored = version_1();
    let later = r#"{"version": 2, "reports": []}"#;
    fs::write(stored.path().join(format!("spool/reports/{REPORT}.json")), later).unwrap();
    let delivery = Service::start(open(stored.path(), "farm.db")).upload(stored.path(), TOKEN);
    assert_eq!((delivery.sent, delivery.set_aside), (0, 1));
    assert_eq!(read(&stored, &format!("spool/set-aside/{REPORT}.json")), later);
    let why = read(&stored, &format!("spool/set-aside/{REPORT}.why.txt"));
    assert_eq!(why.trim(), "format 2 is from a later Limbwise");
}
