//! The JSON routes, the CSV and the reproducer.

use std::collections::BTreeSet;
use std::sync::Arc;

use limbwise_fuzz::{Attachment, Kind, Known};
use limbwise_protocol::{Driver, Finding, Report, Verdict};
use limbwise_server::{Options, Role};
use serde_json::{Value, json};

use super::farm::{Farm, HOSTILE, driver, failure, mismatch, passed, report};

super::on_both_databases!(
    findings_are_filtered,
    paging_gives_each_item_once,
    a_finding_names_its_first_bad_and_first_good_driver,
    only_the_same_shader_on_a_later_build_is_a_fix,
    a_driver_has_what_passed_and_what_fails,
    machines_show_their_health,
    bad_parameters_are_problems,
    no_cell_of_the_csv_is_a_formula,
);

fn column(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().into()).collect()
}

fn findings_are_filtered(farm: &Farm) {
    let [old, new] = farm.builds("Card", ["1", "2"]);
    let [other] = farm.builds("Other card", ["1"]);
    let (add, mul) = (mismatch("add", 64), mismatch("mul", 128));
    let crash = Finding { layer: "translator".into(), ..failure(Kind::Crash, "udiv", 64) };
    farm.found(&old, &[&add]);
    farm.found(&other, &[&crash]);
    farm.found(&new, &[&mul]);
    farm.retest(&new, &add, Verdict::Passing, "");
    farm.retest(&old, &mul, Verdict::Passing, "");
    farm.triage(&crash, json!({ "triage": "invalid" }));

    let (card, old, new) = (old.adapter_id(), old.id(), new.id());
    for (query, expected) in [
        (String::new(), &[&add, &mul, &crash][..]),
        (format!("adapter={card}"), &[&add, &mul]),
        (format!("adapter={card}&state=fixed"), &[&add]),
        (format!("driver={old}"), &[&add]),
        (format!("driver={new}&state=failing"), &[&mul]),
        (format!("driver={new}&state=passing"), &[&add]),
        (format!("driver={new}&state=untested"), &[&crash]),
        ("state=regressed".into(), &[&mul]),
        ("kind=crash&layer=&state=".into(), &[&crash]),
        ("layer=driver".into(), &[&add, &mul]),
        ("triage=open&op=mul".into(), &[&mul]),
        ("since=1h".into(), &[&add, &mul, &crash]),
        ("since=2001-01-01".into(), &[&add, &mul, &crash]),
        ("since=9999-01-01T00:00:00Z".into(), &[]),
    ] {
        let listed = column(&farm.json(&format!("/findings?{query}"))["items"], "id");
        let expected: BTreeSet<_> = expected.iter().map(|found| found.signature.clone()).collect();
        assert_eq!(BTreeSet::from_iter(listed), expected, "{query}");
    }
    let item = &farm.json(&format!("/findings?driver={new}"))["items"][0];
    assert_eq!(item["state"], "regressed");
    assert_eq!(item["drivers"], json!({ "failing": 0, "regressed": 1, "flaky": 0, "fixed": 0 }));
}

fn paging_gives_each_item_once(farm: &Farm) {
    let [old, new] = farm.builds("Card", ["1", "2"]);
    // In one report, so that they tie in time.
    let findings = ["add", "sub", "mul", "and", "xor"].map(|op| mismatch(op, 64));
    farm.found(&old, &findings.each_ref());
    for name in ["a", "B", "c-1", "c0"] {
        farm.database.create_token(name, Role::Machine).unwrap();
        farm.send(report(&driver(name, "1")));
    }
    let compare = format!("/compare?from={}&to={}&", old.id(), new.id());
    for (path, key) in
        [("/findings?", "id"), ("/adapters?", "id"), ("/machines?", "name"), (&compare, "id")]
    {
        let (mut paged, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(at) = cursor {
            let page = farm.json(&format!("{path}limit=2&cursor={at}"));
            paged.push(column(&page["items"], key));
            cursor = page["next"].as_str().map(str::to_owned);
        }
        assert_eq!(paged.iter().map(Vec::len).collect::<Vec<_>>(), [2, 2, 1], "{path}");
        assert_eq!(paged.concat(), column(&farm.json(path)["items"], key), "{path}");
    }
    assert_eq!(column(&farm.json("/machines")["items"], "name"), ["B", "a", "c-1", "c0", "rack-1"]);
}

fn a_finding_names_its_first_bad_and_first_good_driver(farm: &Farm) {
    let builds = farm.builds("Card", ["9", "10", "11", "12", "13", "14"]);
    let add = mismatch("add", 64);
    let course = || farm.json(&format!("/findings/{}", add.signature))["adapters"][0].take();
    let ends = || ["first_bad", "first_good"].map(|end| course()[end].take());
    farm.found(&builds[0], &[&add]);
    farm.retest(&builds[1], &add, Verdict::Failing, "");
    farm.retest(&builds[2], &add, Verdict::NotApplicable, "no 64-bit integers");
    assert_eq!(ends(), [json!(builds[0].id()), Value::Null]);
    farm.retest(&builds[4], &add, Verdict::Passing, "");
    assert_eq!(ends(), [json!(builds[0].id()), json!(builds[4].id())]);
    farm.retest(&builds[5], &add, Verdict::Failing, "");
    assert_eq!(ends(), [json!(builds[5].id()), Value::Null]);

    let states = ["failing", "failing", "not-applicable", "untested", "fixed", "regressed"];
    assert_eq!(column(&course()["builds"], "state"), states);
    assert_eq!(course()["builds"][2]["reason"], "no 64-bit integers");
    let listed = column(&farm.json("/adapters")["items"][0]["builds"], "id");
    assert_eq!(listed, builds.each_ref().map(Driver::id));
}

fn only_the_same_shader_on_a_later_build_is_a_fix(farm: &Farm) {
    let [old, new] = farm.builds("Card", ["1", "2"]);
    let [other] = farm.builds("Other card", ["1"]);
    let [fixed, changed, both, unknown, broken] =
        ["add", "sub", "mul", "and", "or"].map(|op| mismatch(op, 64));
    farm.found(&old, &[&fixed, &changed, &both, &unknown]);
    farm.found(&new, &[&both, &broken]);
    farm.retest(&new, &fixed, Verdict::Passing, "");
    farm.retest(&other, &fixed, Verdict::Passing, "");
    farm.retest(
        &new,
        &Finding { shader_hash: "another".into(), ..changed.clone() },
        Verdict::Passing,
        "",
    );
    farm.retest(&old, &broken, Verdict::Passing, "");
    for (from, to, finding, change) in [
        (&old, &new, &fixed, "fixed"),
        (&old, &new, &changed, "only-from"),
        (&old, &new, &both, "both"),
        (&old, &new, &unknown, "undecided"),
        (&old, &new, &broken, "regressed"),
        (&new, &old, &fixed, "only-to"),
        (&old, &other, &fixed, "only-from"),
    ] {
        let compared = farm.json(&format!("/compare?from={}&to={}", from.id(), to.id()));
        let mut items = compared["items"].as_array().unwrap().iter();
        assert_eq!(items.find(|item| item["id"] == *finding.signature).unwrap()["change"], change);
    }
}

fn a_driver_has_what_passed_and_what_fails(farm: &Farm) {
    let card = driver("Card", "1");
    farm.send(Report { coverage: vec![passed("add", "32"), passed("add", "64")], ..report(&card) });
    let nagas = Finding { layer: "translator".into(), ..mismatch("mul", 100) };
    let (invalid, unreduced) = (mismatch("sub", 64), failure(Kind::Flaky, "xor", 64));
    farm.found(&card, &[&mismatch("add", 64), &nagas, &invalid, &unreduced]);
    farm.triage(&invalid, json!({ "triage": "invalid" }));

    let driver = farm.json(&format!("/drivers/{}", card.id()));
    let cells = json!([
        { "op": "add", "widths": "32", "state": "clean", "passed": 7, "findings": 0 },
        { "op": "add", "widths": "64", "state": "failing", "passed": 7, "findings": 1 },
        { "op": "mul", "widths": "65-128", "state": "tools", "passed": 0, "findings": 1 },
    ]);
    assert_eq!(driver["coverage"], cells);
    assert_eq!(driver["findings"], json!({ "failing": 2, "flaky": 1 }));
    let days = driver["history"].as_array().unwrap();
    assert_eq!(days.iter().map(|day| day["programs"].as_i64().unwrap()).sum::<i64>(), 20);
}

fn machines_show_their_health(farm: &Farm) {
    farm.database.create_token("spare", Role::Machine).unwrap();
    farm.send(report(&driver("Card", "1")));
    let health = || column(&farm.json("/machines")["items"], "health");
    assert_eq!(health(), ["well", "never-seen"]);
    farm.send(Report { unusable: Some("it is lost".into()), ..report(&driver("Other card", "1")) });
    farm.database.revoke_token("spare").unwrap();
    assert_eq!(health(), ["sick", "revoked"]);
    assert_eq!(farm.json("/machines")["items"][0]["programs_per_minute"], 600);
}

fn bad_parameters_are_problems(farm: &Farm) {
    for (path, status, cause) in [
        ("/findings?limit=0", 400, "limit"),
        ("/findings?limit=99999999999999999999999", 400, "limit"),
        ("/findings?state=broken", 400, "state"),
        ("/findings?drivr=1", 400, "drivr"),
        ("/findings?driver=%ff", 400, "driver"),
        ("/findings?op=%25", 400, "op"),
        ("/findings?since=soon", 400, "since"),
        ("/findings?since=99999999999999999999d", 400, "since"),
        ("/findings?cursor=99999999999999999999.0123456789abcdef", 400, "cursor"),
        ("/findings?cursor=%00", 400, "NUL"),
        ("/findings?driver=0123456789abcdef", 404, "driver"),
        ("/findings?adapter=0123456789abcdef", 404, "adapter"),
        ("/findings/%ff", 400, "UTF-8"),
        ("/findings/0123456789abcdef", 404, "finding"),
        ("/findings/0123456789abcdef/reproducer", 404, "finding"),
        ("/drivers/a%00", 400, "NUL"),
        ("/drivers/1'", 400, "hexadecimal"),
        ("/machines?limit=101", 400, "limit"),
        ("/compare?from=0123456789abcdef", 400, "`to`"),
    ] {
        let answer = farm.get(&format!("/api/v1{path}"));
        assert_eq!(answer.status, status, "{path}");
        assert_eq!(answer.headers["content-type"], "application/problem+json");
        let problem: Value = serde_json::from_slice(&answer.body).unwrap();
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{path}: {problem}");
    }
}

fn no_cell_of_the_csv_is_a_formula(farm: &Farm) {
    farm.found(&driver(HOSTILE, " \t-2+3"), &[&mismatch("add", 64), &mismatch("sub", 64)]);
    let text = farm.page("/api/v1/findings?format=csv");
    assert_eq!(text.matches("'=1+1;'@SUM").count(), 2, "{text}");
    for separator in [b',', b';', b'\t'] {
        let mut reader = csv::ReaderBuilder::new();
        for row in reader.delimiter(separator).flexible(true).from_reader(text.as_bytes()).records()
        {
            let row = row.unwrap();
            assert!(
                !row.iter().any(|cell| cell.trim().starts_with(['=', '+', '-', '@'])),
                "{row:?}"
            );
        }
    }
    let first = farm.get("/api/v1/findings?format=csv&limit=1");
    let next = first.headers["link"].to_str().unwrap().split(['<', '>']).nth(1).unwrap();
    assert_eq!(farm.page(&format!("/api/v1/findings{next}")).lines().last(), text.lines().last());
}

#[test]
fn the_reproducer_is_a_known_finding() {
    let mut options = Options::default();
    options.attachments = Arc::new(|subject, job| {
        let contents = format!("{} {}", subject.driver, job.inputs.row(0)[0]);
        vec![Attachment::new("repro/made.txt", contents)]
    });
    let (farm, add) = (Farm::on_sqlite(options), mismatch("add", 64));
    farm.found(&driver(HOSTILE, "1.0"), &[&add]);
    let archive = farm.get(&format!("/api/v1/findings/{}/reproducer", add.signature)).body;
    let folder = tempfile::tempdir().unwrap();
    tar::Archive::new(&archive[..]).unpack(&folder).unwrap();

    assert_eq!(Known::load(&[folder.path().to_owned()]).unwrap().len(), 1);
    let folder = folder.path().join(format!("mismatch-{}", add.signature));
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    assert_eq!(read("repro/made.txt"), "1.0 0x6");
    assert!(read("report.md").contains("expected  0x9\nactual    0x100000006"));
    assert!(read("report.md").contains(&format!("````text\nbackend: vulkan\nadapter: {HOSTILE}")));
}

#[test]
fn the_description_defines_every_schema_that_it_names() {
    let document = Farm::on_sqlite(Options::default()).json("/openapi.json");
    let text = document.to_string();
    let names: Vec<_> = text.split("#/components/schemas/").skip(1).collect();
    assert!(!names.is_empty());
    for name in names.iter().filter_map(|rest| rest.split('"').next()) {
        assert!(document["components"]["schemas"][name].is_object(), "{name}");
    }
}
