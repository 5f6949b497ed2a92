//! Export, import and pruning.

use std::time::Duration;

use limbwise_protocol::{Coverage, Report, Verdict};
use limbwise_server::{Database, Role};
use serde_json::json;

use super::farm::{Farm, Place, bug, export};
use super::samples::{driver, report, retest};

on_both!(
    an_export_passes_through_sqlite_and_back_whole,
    an_export_has_every_column_of_every_table,
    a_bad_import_leaves_the_database_empty,
    only_an_admin_downloads_the_hashes,
    pruning_keeps_what_was_learned,
);

/// Has rows in every table.
fn busy_farm(place: &Place) -> Farm {
    let farm = Farm::start(place);
    let [old, new] = ["1", "2"].map(|version| driver("Cärd\0\"", version));
    farm.found(&old, &bug());
    farm.retested(&new, &[retest(&bug(), Verdict::Passing)]);
    farm.store(&Report { unusable: Some("lost\n".into()), ..report("sick", &old) });
    let coverage = vec![Coverage { op: "mul".into(), widths: "32".into(), passed: 2 }];
    for id in ["B", "a", "_c", "é", "a b"] {
        farm.store(&Report { coverage: coverage.clone(), results: u64::MAX, ..report(id, &new) });
    }
    let triage = json!({"triage": "open", "tracker": "https://tracker.example/1"});
    farm.call(&format!("PUT /api/v1/findings/{}/triage", bug().signature), &farm.admin, &triage);
    farm.database.create_token("retired", Role::Machine).unwrap();
    farm.database.revoke_token("retired").unwrap();
    farm
}

fn an_export_passes_through_sqlite_and_back_whole(place: &Place) {
    let (first, last) = (Place::sqlite(), Place::sqlite());
    let source = busy_farm(&first);
    let original = export(&source.database);
    // As an editor on Windows would save it.
    let mut text = format!("\u{feff}{}\r\n", original.replace('\n', "\r\n"));
    for place in [place, &last] {
        let database = Database::open(&place.url).unwrap();
        assert_eq!(
            database.import(text.as_bytes()).unwrap() as usize,
            original.lines().count() - 2
        );
        text = export(&database);
        assert_eq!(text, original);
    }
    let moved = Farm::start(place);
    let again =
        moved.call("POST /api/v1/reports", &source.machine, &report("a", &driver("any", "1")));
    assert_eq!(again.json()["duplicate"], true);
}

fn an_export_has_every_column_of_every_table(place: &Place) {
    let farm = busy_farm(place);
    let mut in_schema = place.session().texts(if place.url.starts_with("postgres") {
        "SELECT table_name || '.' || column_name FROM information_schema.columns WHERE table_schema = 'public'"
    } else {
        "SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    });
    in_schema.retain(|column| !column.starts_with("_sqlx") && !column.starts_with("sessions."));
    assert!(in_schema.len() > 50);
    let export = export(&farm.database);
    for (table, column) in in_schema.iter().map(|name| name.split_once('.').unwrap()) {
        let (table, column) = (format!("{{\"table\":\"{table}\""), format!("\"{column}\":"));
        assert!(
            export.lines().any(|line| line.starts_with(&table) && line.contains(&column)),
            "{table} {column}"
        );
    }
}

fn a_bad_import_leaves_the_database_empty(place: &Place) {
    let source = Place::sqlite();
    let whole = export(&busy_farm(&source).database);
    let without =
        |part: &str| whole.split_inclusive('\n').filter(|line| !line.contains(part)).collect();
    let database = Database::open(&place.url).unwrap();
    let empty = export(&database);
    for (text, error) in [
        (String::new(), "not a Limbwise export"),
        (whole[..whole.len() - 5].into(), "cut short"),
        (without("{\"rows\""), "cut short"),
        (without("\"coverage\""), "should have"),
        (whole.repeat(2), "more follows"),
        (whole.replacen(":2}", ":3}", 1), "format 3"),
        (whole.replace("\"hits\"", "\"hats\""), "`hits` is missing"),
        (whole.replace("https://", "javascript:"), "`tracker`"),
        (whole.replace("\"_c\"", "\"B\""), "constraint"),
    ] {
        let given = database.import(text.as_bytes()).unwrap_err().to_string();
        assert!(given.contains(error), "{given}");
        assert_eq!(export(&database), empty);
    }
    database.import(whole.as_bytes()).unwrap();
    assert!(database.import(whole.as_bytes()).unwrap_err().to_string().contains("must be empty"));
}

fn only_an_admin_downloads_the_hashes(place: &Place) {
    const EXPORT: &str = "GET /api/v1/export";
    let farm = busy_farm(place);
    assert_eq!(farm.call(EXPORT, &farm.admin, &()).text, export(&farm.database));
    farm.call(EXPORT, "stale", &()).assert_problem(401, "revoked");
    let public = farm.request(EXPORT, &[], "").text;
    assert_eq!(farm.call(EXPORT, &farm.machine, &()).text, public);
    let tokens = farm.rows("tokens");
    assert!(tokens.iter().all(|token| !public.contains(token["hash"].as_str().unwrap())));

    let elsewhere = Place::sqlite();
    let copy = Database::open(&elsewhere.url).unwrap();
    copy.import(public.as_bytes()).unwrap();
    copy.create_token(tokens[0]["name"].as_str().unwrap(), Role::Admin).unwrap();
}

fn pruning_keeps_what_was_learned(place: &Place) {
    let farm = busy_farm(place);
    let learned = || {
        ["drivers", "coverage", "findings", "examples", "verdicts", "states"]
            .map(|at| farm.rows(at))
    };
    let before = learned();
    assert_eq!(farm.database.prune(Duration::MAX).unwrap(), 0);
    place.session().run("UPDATE reports SET received = 1 WHERE id <> 'a'");
    assert_eq!(farm.database.prune(Duration::from_secs(86_400)).unwrap(), 7);
    assert_eq!(farm.rows("reports")[0]["id"], "a");
    assert_eq!(farm.database.prune(Duration::ZERO).unwrap(), 3);
    assert_eq!(learned(), before);
}
