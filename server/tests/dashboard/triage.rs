//! What an admin does on the pages, the order of builds, and the alerts.

use std::process::Command;

use limbwise_protocol::{Driver, Finding, Report, Verdict};
use limbwise_server::{Options, Role};
use serde_json::{Value, json};

use super::farm::{Farm, driver, mismatch, report};

super::on_both_databases!(
    forms_need_an_admins_key_and_keep_what_was_typed,
    builds_go_by_version_and_a_guess_is_no_regression,
    a_group_is_shown_and_stays_split,
    a_driver_opens_the_example_that_fails_on_it,
    drivers_in_turn_do_not_add_up_and_a_reader_is_no_machine,
);

/// The cookie of a new session, and the key of its forms.
fn sign_in(farm: &Farm, token: &str) -> (String, String) {
    let answer = farm.browse("/account", &[], &[("token", token), ("next", "//elsewhere.example")]);
    assert_eq!((answer.status, answer.headers["location"].to_str().unwrap()), (303, "/"));
    let cookie =
        answer.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
    let page = farm.browse("/account", &[("cookie", &cookie)], &[]).text();
    (
        cookie,
        page.split_once("name=\"key\" value=\"").unwrap().1.split('"').next().unwrap().to_owned(),
    )
}

fn states(farm: &Farm, finding: &Finding, of: &Driver) -> String {
    let detail = farm.json(&format!("/findings/{}", finding.signature));
    let adapter = detail["adapters"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["id"] == of.adapter_id())
        .unwrap();
    let state = |build: &Value| {
        format!("{} {}", build["driver"].as_str().unwrap(), build["state"].as_str().unwrap())
    };
    Vec::from_iter(adapter["builds"].as_array().unwrap().iter().map(state)).join(", ")
}

fn forms_need_an_admins_key_and_keep_what_was_typed(farm: &Farm) {
    let bug = mismatch("add", 64);
    farm.found(&driver("card", "1.0"), &[&bug]);
    let ((cookie, key), (machine, machines_key)) =
        (sign_in(farm, &farm.admin), sign_in(farm, &farm.token));
    let (page, link) = (format!("/findings/{}", bug.signature), "https://tracker.example/1");
    let post = |headers: &[(&str, &str)], key, tracker| {
        farm.browse(
            &format!("{page}/triage"),
            headers,
            &[("key", key), ("standing", "reported"), ("tracker", tracker)],
        )
    };
    post(&[], &key, link).assert_says(403, "Nothing was changed");
    post(&[("cookie", &cookie)], "", link).assert_says(403, "Nothing was changed");
    post(&[("cookie", &cookie), ("sec-fetch-site", "same-site")], &key, link)
        .assert_says(403, "another site");
    post(&[("cookie", &cookie), ("origin", "http://elsewhere.example")], &key, link)
        .assert_says(403, "another site");
    post(&[("cookie", &machine)], &machines_key, link).assert_says(403, "admin");
    post(&[("cookie", &cookie)], &key, "javascript:1").assert_says(422, "value=\"javascript:1\"");
    assert_eq!(farm.json("/findings?reported=true")["items"], json!([]));

    assert_eq!(post(&[("cookie", &cookie)], &key, link).status, 303);
    let listed = &farm.json("/findings?reported=true")["items"][0];
    assert_eq!([&listed["triage"], &listed["tracker"]], ["open", link]);
    assert!(
        farm.page("/findings?utm_source=mail").contains(">reported<")
            && farm.page(&page).contains("maintainer")
    );
    farm.database.revoke_token("maintainer").unwrap();
    post(&[("cookie", &cookie)], &key, link).assert_says(403, "signed in");

    farm.browse("/findings?since=yesterday", &[], &[]).assert_says(400, "value=\"yesterday\"");
    farm.browse("/nope", &[], &[]).assert_says(404, "Check the address");
    farm.browse("/account", &[], &[("token", "wrong")]).assert_says(401, "unknown or revoked");
    assert_eq!(
        farm.browse("/api/v1/nope", &[], &[]).headers["content-type"],
        "application/problem+json"
    );
}

fn builds_go_by_version_and_a_guess_is_no_regression(farm: &Farm) {
    let bug = mismatch("add", 64);
    let run = |adapter, first, second| {
        let (first, second) = (driver(adapter, first), driver(adapter, second));
        farm.send(report(&first));
        // First sightings differ by the clock.
        std::thread::sleep(std::time::Duration::from_millis(5));
        farm.found(&second, &[&bug]);
        farm.retest(&first, &bug, Verdict::Passing, "");
        (states(farm, &bug, &first), second)
    };
    assert_eq!(run("a", "Mesa 26.2.3", "Mesa 22.3.6").0, "Mesa 22.3.6 failing, Mesa 26.2.3 fixed");
    assert_eq!(run("b", "Mesa 9.2", "Mesa 10.0").0, "Mesa 9.2 passing, Mesa 10.0 regressed");
    assert_eq!(
        run("c", "Mesa 9.2 (b)", "Mesa 9.2 (a)").0,
        "Mesa 9.2 (b) passing, Mesa 9.2 (a) failing"
    );
    let (guessed, red) = run("d", "green", "red");
    assert_eq!(guessed, "green passing, red failing");
    assert!(farm.page(&format!("/drivers/{}", red.id())).contains("by first sighting"));
    assert!(farm.page("/metrics").contains("limbwise_regressions 1\n"));

    farm.send(report(&driver("a", "Mesa git")));
    assert_eq!(
        states(farm, &bug, &driver("a", "")),
        "Mesa 22.3.6 failing, Mesa 26.2.3 fixed, Mesa git untested"
    );

    let (cookie, key) = sign_in(farm, &farm.admin);
    let place = |build: &Driver, after: &str| {
        assert_eq!(
            farm.browse(
                &format!("/drivers/{}/order", build.id()),
                &[("cookie", &cookie)],
                &[("key", &key), ("after", after)]
            )
            .status,
            303
        );
        states(farm, &bug, build)
    };
    farm.send(report(&driver("c", "Mesa 9.3")));
    assert!(place(&driver("c", "Mesa 9.3"), "first").ends_with("Mesa 9.2 (a) failing"));
    assert_eq!(place(&red, &driver("d", "green").id()), "green passing, red regressed");
    assert_eq!(place(&driver("b", "Mesa 10.0"), "first"), "Mesa 10.0 failing, Mesa 9.2 fixed");
    farm.send(report(&driver("b", "Mesa 11.0")));
    assert_eq!(
        states(farm, &bug, &driver("b", "")),
        "Mesa 10.0 failing, Mesa 9.2 fixed, Mesa 11.0 untested"
    );
    assert_eq!(
        place(&driver("b", "Mesa 10.0"), "reset"),
        "Mesa 9.2 passing, Mesa 10.0 regressed, Mesa 11.0 untested"
    );
    // One finding, which has regressed on two adapters, then on one, then on none.
    assert!(farm.page("/metrics").contains("limbwise_regressions 1\n"));
    assert_eq!(place(&red, "reset"), guessed);
    assert!(farm.page("/metrics").contains("limbwise_regressions 1\n"));
    farm.retest(&driver("b", "Mesa 11.0"), &bug, Verdict::Passing, "");
    assert!(farm.page("/metrics").contains("limbwise_regressions 0\n"));
}

fn a_group_is_shown_and_stays_split(farm: &Farm) {
    let (card, group) = (driver("card", "1.0"), "00000000000000aa");
    let [one, other] = ["udiv", "urem"].map(|op| Finding {
        group: group.into(),
        cause: "the same statement".into(),
        ..mismatch(op, 64)
    });
    farm.found(&card, &[&one, &other, &mismatch("add", 64)]);
    let sizes = || {
        Vec::from_iter(
            farm.json("/groups")["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["signatures"].as_array().unwrap().len()),
        )
    };
    assert_eq!(sizes(), [2, 1]);
    let page = format!("/findings/{}", one.signature);
    assert!(
        farm.page(&page).contains("the same statement")
            && farm.page("/findings").contains("group of 2")
    );
    let (cookie, key) = sign_in(farm, &farm.admin);
    assert_eq!(
        farm.browse(&format!("{page}/split"), &[("cookie", &cookie)], &[("key", &key)]).status,
        303
    );
    farm.found(&card, &[&one]);
    assert_eq!(sizes(), [1, 1, 1]);
    assert!(farm.page(&page).contains(&format!("split it from group {group}")));
}

fn a_driver_opens_the_example_that_fails_on_it(farm: &Farm) {
    let [(first, small), (second, large)] = [("one", 96), ("other", 160)]
        .map(|(card, bits)| (driver(card, "1.0"), mismatch("add", bits)));
    farm.found(&first, &[&small]);
    farm.found(&second, &[&large]);
    let (id, query) = (&small.signature, format!("?driver={}", second.id()));
    assert!(farm.page(&format!("/findings{query}")).contains(&format!("/findings/{id}{query}")));
    assert!(
        farm.page(&format!("/findings/{id}{query}")).contains("define i160")
            && farm.page(&format!("/findings/{id}")).contains("define i96")
    );
    farm.get(&format!("/api/v1/findings/{id}/reproducer{query}")).assert_says(200, "define i160");
    let csv = farm.page(&format!("/api/v1/findings{query}&format=csv"));
    assert!(csv.contains("\"other\"") && !csv.contains("\"one\""), "{csv}");
}

fn drivers_in_turn_do_not_add_up_and_a_reader_is_no_machine(farm: &Farm) {
    let reader = farm.database.create_token("colleague", Role::Reader).unwrap();
    farm.request("POST", "/api/v1/reports", Some(&reader), "{}".into())
        .assert_says(403, "only read");
    let rate = |milliseconds: u32| {
        for card in ["one", "other"] {
            std::thread::sleep(std::time::Duration::from_millis(10));
            farm.send(Report {
                milliseconds,
                programs: milliseconds,
                ..report(&driver(card, "1.0"))
            });
        }
        farm.json("/machines")["items"][0]["programs_per_minute"].clone()
    };
    assert_eq!([rate(600_000), rate(10)], [120_000, 60_000]);
    farm.database.revoke_token("rack-1").unwrap();
    let machines = farm.json("/machines")["items"].clone();
    assert!(
        machines[1].is_null() && machines[0]["drivers"][0]["health"] == "revoked",
        "{machines}"
    );
}

#[test]
fn a_browsers_finding_has_its_page_to_download() {
    let mut options = Options::default();
    options.attachments =
        std::sync::Arc::new(|_, _| vec![limbwise_fuzz::Attachment::new("repro.html", "<script>")]);
    let (farm, bug) = (Farm::on_sqlite(options), mismatch("add", 64));
    farm.found(&Driver { backend: "browser".into(), ..driver("phone", "Chromium 156.0") }, &[&bug]);
    assert!(farm.page(&format!("/findings/{}", bug.signature)).contains("Download repro.html"));
    let answer = farm.get(&format!("/api/v1/findings/{}/repro.html", bug.signature));
    assert!(
        answer.headers["content-disposition"].to_str().unwrap().starts_with("attachment")
            && answer.text() == "<script>"
    );
}

#[test]
#[ignore = "needs promtool"]
fn promtool_takes_the_rules_whose_gauges_exist() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/alerts.yml");
    let checked = Command::new("promtool").args(["check", "rules", path]).output().unwrap();
    assert!(checked.status.success(), "{checked:?}");
    let (rules, metrics) = (
        std::fs::read_to_string(path).unwrap(),
        Farm::on_sqlite(Options::default()).page("/metrics"),
    );
    let names =
        Vec::from_iter(rules.split([' ', '(', ')']).filter(|word| word.starts_with("limbwise_")));
    assert!(
        names.len() >= 3 && names.iter().all(|name| metrics.contains(&format!("\n{name} 0\n"))),
        "{metrics}"
    );
}
