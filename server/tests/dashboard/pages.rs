//! What the pages say.

use limbwise_protocol::{Finding, Report, Verdict, WIDTH_CLASSES};
use limbwise_server::Options;
use serde_json::json;

use super::farm::{Farm, driver, mismatch, passed, report};

super::on_both_databases!(
    only_what_was_tested_is_clean,
    a_driver_is_marked_where_it_fails_itself,
    device_text_stays_text,
    a_finding_shows_its_wrong_limbs_and_its_shader,
    the_heat_map_is_searched_and_paged,
);

fn only_what_was_tested_is_clean(farm: &Farm) {
    assert!(farm.page("/").contains("Connect the first machine"));
    let (card, mul) = (driver("Card", "1"), mismatch("mul", 64));
    let casts =
        ["trunc", "zext", "sext"].map(|op| WIDTH_CLASSES.map(|(class, _)| passed(op, class)));
    let coverage = [casts.as_flattened(), &[passed("add", "64")]].concat();
    farm.send(Report { coverage, findings: vec![mul.clone()], ..report(&card) });
    let page = farm.page("/");
    for cell in ["Cast, clean", "Add, partly tested", "Multiply, failing", "Divide, untested"] {
        assert!(page.contains(cell), "{cell}");
    }
    farm.triage(&mul, json!({ "triage": "invalid" }));
    assert!(farm.page("/").contains("Multiply, untested"));
}

fn a_driver_is_marked_where_it_fails_itself(farm: &Farm) {
    let (narrow, wide) = (mismatch("mul", 96), mismatch("mul", 1024));
    let (card, other) = (driver("Card", "1"), mismatch("add", 64));
    farm.found(&driver("Rival", "1"), &[&narrow, &other]);
    farm.found(&card, &[&wide]);
    farm.triage(&wide, json!({ "triage": "duplicate", "duplicate_of": other.signature }));
    let body = farm.get(&format!("/api/v1/drivers/{}", card.id())).body;
    let cells = &serde_json::from_slice::<serde_json::Value>(&body).unwrap()["coverage"];
    let failing = json!({ "op": "mul", "widths": "513-1024", "state": "failing", "passed": 0, "findings": 1 });
    assert_eq!((&narrow.signature, cells), (&wide.signature, &json!([failing])));
}

fn device_text_stays_text(farm: &Farm) {
    let asked =
        ["/?q=%22%3E%3Cscript%3Ealert(1)".to_owned(), "/findings?op=%3Cscript%3Ealert(1)".into()];
    for path in farm.hostile_pages().into_iter().chain(asked) {
        let page = String::from_utf8(farm.get(&path).body).unwrap();
        assert!(page.contains("alert(1)"), "{path} shows none of it: {page}");
        for markup in ["<script", "<img src=x", "\"'>", " style="] {
            assert!(!page.contains(markup), "{path} has {markup}");
        }
    }
}

fn a_finding_shows_its_wrong_limbs_and_its_shader(farm: &Farm) {
    let [old, new] = farm.builds("Card", ["1", "2"]);
    let or = mismatch("or", 96);
    let elsewhere = Finding { shader_hash: "0123456789abcdef".into(), ..mismatch("add", 64) };
    farm.found(&old, &[&or, &elsewhere]);
    farm.retest(&new, &or, Verdict::Passing, "");
    farm.triage(&or, json!({ "triage": "open", "tracker": "https://tracker.example/7" }));

    let page = farm.page(&format!("/findings/{}", or.signature));
    let shown =
        ["Limb 0 is wrong", "Limb 1 is wrong", "@compute", "is the one that the machine reported"];
    for text in
        shown.into_iter().chain(["first bad", "first good", "href=\"https://tracker.example/7\""])
    {
        assert!(page.contains(text), "{text}");
    }
    assert!(!page.contains("Limb 2 is wrong"));
    let page = farm.page(&format!("/findings/{}", elsewhere.signature));
    assert!(page.contains("This is not the shader that ran"));
}

fn the_heat_map_is_searched_and_paged(farm: &Farm) {
    farm.builds("Other", ["1.0", "2.0"]);
    (0..30).for_each(|n| farm.send(report(&driver("Card", &format!("build {n}")))));
    let rows = |query| farm.page(&format!("/?{query}")).matches("Divide, untested").count();
    let queries =
        ["", "page=2", "page=999", "q=CARD&page=2", "q=other+2.0", "latest=true", "backend=gl"];
    assert_eq!(queries.map(rows), [25, 7, 7, 5, 1, 2, 0]);
    assert!(farm.page("/?q=card").contains("href=\"?q=card&#38;latest=false&amp;page=2\""));
    let refused = farm.get("/?page=0");
    assert_eq!(refused.status, 400);
    assert_eq!(refused.headers["content-type"], "text/html; charset=utf-8");
}

#[test]
fn a_private_server_shows_nothing_without_a_token() {
    let mut options = Options::default();
    options.private = true;
    let farm = Farm::on_sqlite(options);
    let pages = farm.hostile_pages();
    let routes = pages[1..].iter().map(|page| format!("/api/v1{page}"));
    let others = ["/api/v1/adapters".to_owned(), format!("/api/v1{}/reproducer", pages[3])];
    for path in routes.chain(others).chain(pages.clone()) {
        assert_eq!(farm.get(&path).status, 401, "{path}");
        assert_eq!(
            farm.request("GET", &path, Some(&farm.token), String::new()).status,
            200,
            "{path}"
        );
    }
}
