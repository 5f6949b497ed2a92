//! Tokens, limits, and the shape of errors.

use base64::prelude::{BASE64_STANDARD, Engine};
use limbwise_protocol::MAX_BODY_BYTES;
use limbwise_server::{Database, Error, Role};
use serde_json::json;

use super::farm::{Farm, Place, export};
use super::samples::{driver, report};

on_both!(
    writes_need_a_live_token_of_the_right_kind,
    reads_can_be_put_behind_a_token,
    each_token_has_its_own_rate,
    every_error_is_a_problem_document,
    the_server_describes_itself,
    a_database_from_a_later_version_is_refused,
);

const REPORTS: &str = "POST /api/v1/reports";

fn basic(token: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{token}")))
}

fn writes_need_a_live_token_of_the_right_kind(place: &Place) {
    let (farm, report) = (Farm::start(place), report("a", &driver("card", "1")));
    let beside = Database::open_existing(&place.url).unwrap();
    let token = beside.create_token("laptop", Role::Machine).unwrap();
    assert!(beside.create_token("laptop", Role::Admin).is_err());
    assert!(
        beside.create_token("a\nb", Role::Machine).is_err() && beside.revoke_token("none").is_err()
    );
    assert!(!export(&beside).contains(&token[3..]));

    for target in [REPORTS, "POST /api/v1/assignments"] {
        farm.request(target, &[], "{}").assert_problem(401, "Bearer");
        farm.request(target, &[("authorization", &basic(&token))], "{}")
            .assert_problem(401, "Bearer");
    }
    for target in ["PUT /api/v1/findings/a/triage", "PUT /api/v1/adapters/a/order"] {
        farm.call(target, &token, &json!({})).assert_problem(403, "admin");
    }
    assert_eq!(farm.call(REPORTS, &token, &report).status, 200);
    beside.revoke_token("laptop").unwrap();
    assert_eq!(beside.tokens().unwrap().iter().filter(|token| token.revoked.is_some()).count(), 1);

    let renewed = beside.create_token("laptop", Role::Machine).unwrap();
    farm.call(REPORTS, &token, &report).assert_problem(401, "revoked");
    assert_eq!(farm.call(REPORTS, &renewed, &report).json()["duplicate"], true);
    beside.revoke_token("laptop").unwrap();
    farm.call(REPORTS, &renewed, &report).assert_problem(401, "revoked");
}

fn reads_can_be_put_behind_a_token(place: &Place) {
    let farm = Farm::with(place, |options| options.private = true);
    for target in ["GET /metrics", "GET /api/v1/export", "GET /api/v1/findings"] {
        let refused = farm.request(target, &[], "");
        refused.assert_problem(401, "");
        assert!(refused.headers["www-authenticate"].as_bytes().starts_with(b"Basic"));
        farm.request(target, &[("authorization", &basic("wrong"))], "")
            .assert_problem(401, "unknown");
        assert_eq!(
            farm.request(target, &[("authorization", &basic(&farm.machine))], "").status,
            200
        );
        assert_eq!(farm.call(target, &farm.machine, &()).status, 200);
    }
    assert_eq!(farm.request("GET /healthz", &[], "").text, "ok\n");
}

fn each_token_has_its_own_rate(place: &Place) {
    let farm = Farm::with(place, |options| options.rate = 1.try_into().unwrap());
    let replies = (0..500).map(|_| farm.call(REPORTS, &farm.machine, &()));
    let (allowed, refused) = replies.enumerate().find(|(_, reply)| reply.status == 429).unwrap();
    refused.assert_problem(429, "a second");
    assert!(
        allowed >= 10
            && refused.headers["retry-after"].to_str().unwrap().parse::<u8>().unwrap() > 0
    );
    assert_eq!(farm.call(REPORTS, &farm.admin, &report("a", &driver("card", "1"))).status, 200);
}

fn every_error_is_a_problem_document(place: &Place) {
    let farm = Farm::start(place);
    let token = ("authorization", &*format!("Bearer {}", farm.admin));
    farm.request("GET /api/v1/none", &[], "").assert_problem(404, "");
    farm.request("GET /api/v1/findings/a%00", &[], "").assert_problem(400, "NUL");
    farm.request(REPORTS, &[token], "{").assert_problem(400, "line 1");
    farm.request(REPORTS, &[token], "{}").assert_problem(422, "missing field");
    farm.request("POST /api/v1/assignments", &[token], "{}")
        .assert_problem(415, "application/json");
    farm.request("PUT /api/v1/findings/%ff/triage", &[token], "{}").assert_problem(400, "UTF-8");
    // The answer comes before the body is asked for.
    let large = [token, ("expect", "100-continue")];
    farm.request(REPORTS, &large, &" ".repeat(MAX_BODY_BYTES + 1)).assert_problem(413, "bytes");

    let wrong_method = farm.request("GET /api/v1/reports", &[], "");
    wrong_method.assert_problem(405, "method");
    assert_eq!(wrong_method.headers["allow"], "POST");
    assert_eq!(wrong_method.headers["x-content-type-options"], "nosniff");
    assert!(
        wrong_method.headers["content-security-policy"]
            .as_bytes()
            .starts_with(b"default-src 'none'")
    );
}

fn the_server_describes_itself(place: &Place) {
    let (farm, report) = (Farm::start(place), report("a", &driver("card", "1")));
    assert_eq!([farm.store(&report), farm.store(&report)], [false, true]);
    let metrics = farm.request("GET /metrics", &[], "").text;
    for line in [
        "limbwise_reports_total 1",
        "limbwise_duplicate_reports_total 1",
        r#"limbwise_http_requests_total{route="/api/v1/reports",status="200"} 2"#,
    ] {
        assert!(metrics.lines().any(|given| given == line), "{line} is not in {metrics}");
    }
    let document = farm.request("GET /api/v1/openapi.json", &[], "").json();
    assert_eq!(document["components"]["securitySchemes"]["token"]["scheme"], "bearer");
    assert_eq!(document["paths"]["/api/v1/reports"]["post"]["security"], json!([{"token": []}]));
}

fn a_database_from_a_later_version_is_refused(place: &Place) {
    drop(Database::open(&place.url).unwrap());
    place.session().run(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
         SELECT 999, description, success, checksum, execution_time FROM _sqlx_migrations LIMIT 1",
    );
    assert!(matches!(Database::open(&place.url), Err(Error::LaterVersion(999))));
}

#[test]
fn a_path_is_taken_as_it_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("50% é#.db").to_str().unwrap().to_owned();
    let error = |url: &str| Database::open_existing(url).err().unwrap().to_string();
    assert!(
        error(&path).contains("no file") && error("mysql://localhost/a").contains("postgres://")
    );
    Database::open(&path).unwrap().create_token("a", Role::Admin).unwrap();
    assert_eq!(
        Database::open_existing(&format!("sqlite:{path}")).unwrap().tokens().unwrap().len(),
        1
    );

    let notes = folder.path().join("notes");
    std::fs::write(&notes, "text ".repeat(99)).unwrap();
    assert!(error(notes.to_str().unwrap()).contains("not a database"));
}
