//! What a report adds.

use limbwise_interp::Op;
use limbwise_protocol::{Coverage, Finding, Report, Verdict};
use serde_json::json;

use super::farm::{Farm, Place, bug};
use super::samples::{driver, example_id, mismatch, report, retest};

on_both!(
    counts_add_up_and_a_second_delivery_adds_nothing,
    counts_stop_at_their_limit,
    a_machine_is_as_healthy_as_its_last_report,
    any_text_from_a_device_is_stored,
    examples_are_bounded_and_keep_the_smallest_and_the_lone_ones,
    a_layer_replaces_unknown_and_not_the_reverse,
    the_sample_report_holds_up,
);

fn cell(op: &str, widths: &str, passed: u32) -> Coverage {
    Coverage { op: op.into(), widths: widths.into(), passed }
}

fn counts_add_up_and_a_second_delivery_adds_nothing(place: &Place) {
    let farm = Farm::start(place);
    let coverage = vec![cell("add", "64", 3), cell("sub", "32", 1), cell("mul", "64", 0)];
    let findings = vec![Finding { count: 5, ..bug() }];
    let first = Report { coverage, findings, ..report("first", &driver("card", "1")) };
    let second = Report { id: "second".into(), ..first.clone() };
    assert_eq!([&first, &first, &second].map(|report| farm.store(report)), [false, true, false]);

    let [driver, coverage, day, machine, finding, state] =
        ["drivers", "coverage", "driver_days", "machine_drivers", "findings", "states"]
            .map(|table| farm.rows(table));
    assert_eq!(["reports", "programs", "results"].map(|name| &driver[0][name]), [2, 20, 8000]);
    assert_eq!(coverage[0]["cells"], json!({"add": {"64": 6}, "sub": {"32": 2}}).to_string());
    assert_eq!(day.iter().map(|day| day["failures"].as_i64().unwrap()).sum::<i64>(), 10);
    assert_eq!([&machine[0]["reports"], &machine[0]["programs_per_minute"]], [2, 300]);
    assert_eq!([&finding[0]["hits"], &state[0]["hits"]], [10, 10]);
    assert_eq!(finding[0]["ops"], r#"[["add",64]]"#);

    let elsewhere = farm.call("POST /api/v1/reports", &farm.admin, &first);
    assert_eq!(elsewhere.json()["duplicate"], false, "an id is unique only on its machine");
}

fn counts_stop_at_their_limit(place: &Place) {
    let farm = Farm::start(place);
    for id in ["a", "b"] {
        let plain = report(id, &driver("card", "1"));
        farm.store(&Report { results: u64::MAX, programs: u32::MAX, milliseconds: 1, ..plain });
    }
    assert_eq!(farm.rows("drivers")[0]["results"], (1_u64 << 53) - 1);
}

fn a_machine_is_as_healthy_as_its_last_report(place: &Place) {
    let (farm, card) = (Farm::start(place), driver("card", "1"));
    let after = |report| {
        farm.store(&report);
        let row = &farm.rows("machine_drivers")[0];
        json!([row["unusable"], row["programs_per_minute"]])
    };
    assert_eq!(after(report("a", &card)), json!([null, 300]));
    assert_eq!(
        after(Report { programs: 0, milliseconds: 0, ..report("b", &card) }),
        json!([null, 300])
    );
    assert_eq!(
        after(Report { unusable: Some("lost".into()), ..report("c", &card) }),
        json!(["lost", 0])
    );
    assert_eq!(after(report("d", &card)), json!([null, 300]));
}

fn any_text_from_a_device_is_stored(place: &Place) {
    let farm = Farm::start(place);
    let text = "a\0'); DROP TABLE drivers; -- $1 {rows} \\ 💥\n";
    let (odd, mended) = (driver(text, text), text.replace('\0', "\u{fffd}"));
    farm.found(&odd, &Finding { message: text.into(), ..bug() });
    farm.store(&Report { unusable: Some(text.into()), ..report("sick", &odd) });
    assert_eq!(farm.rows("adapters")[0]["name"], mended);
    assert_eq!(farm.rows("verdicts")[0]["reason"], mended);
    assert_eq!(farm.rows("machine_drivers")[0]["unusable"], mended);
    assert_eq!(farm.rows("drivers")[0]["description"], serde_json::to_string(&odd).unwrap());

    farm.found(&driver(&mended, &mended), &bug());
    assert_eq!(farm.rows("drivers").len(), 2, "no two drivers are merged");
}

fn examples_are_bounded_and_keep_the_smallest_and_the_lone_ones(place: &Place) {
    let farm = Farm::start(place);
    let (common, rare) = (driver("common", "1"), driver("rare", "1"));
    let wide = |limbs: u32| mismatch(Op::Add, limbs * 32, 1).unwrap();
    let assert_kept = |limbs: [u32; 8]| {
        let mut expected = limbs.map(|limbs| example_id(&wide(limbs)));
        expected.sort();
        assert_eq!(
            farm.rows("examples").iter().map(|row| &row["id"]).collect::<Vec<_>>(),
            expected.each_ref().map(|id| &**id)
        );
    };
    farm.found(&rare, &wide(32));
    (10..20).rev().for_each(|limbs| farm.found(&common, &wide(limbs)));
    assert_kept([10, 11, 12, 13, 14, 15, 16, 32]);
    assert_eq!(farm.rows("findings")[0]["ops"], r#"[["add",320]]"#);

    let verdicts = farm.rows("verdicts").len();
    farm.found(&common, &wide(25));
    farm.retested(&rare, &[retest(&wide(19), Verdict::Failing)]);
    assert_eq!(farm.rows("verdicts").len(), verdicts, "neither example is kept");

    farm.found(&driver("third", "1"), &wide(31));
    assert_kept([10, 11, 12, 13, 14, 15, 31, 32]);
    farm.retested(&rare, &[retest(&wide(10), Verdict::Failing)]);
    farm.found(&common, &wide(3));
    assert_kept([3, 10, 11, 12, 13, 14, 15, 31]);
}

fn a_layer_replaces_unknown_and_not_the_reverse(place: &Place) {
    let farm = Farm::start(place);
    for (layer, stored) in [("unknown", "unknown"), ("driver", "driver"), ("unknown", "driver")] {
        let evidence = vec![format!("blames {layer}")];
        farm.found(&driver("card", "1"), &Finding { layer: layer.into(), evidence, ..bug() });
        assert_eq!(farm.rows("findings")[0]["layer"], stored);
        assert!(
            farm.rows("examples")[0]["finding"]
                .as_str()
                .unwrap()
                .contains(&format!("blames {stored}"))
        );
    }
}

fn the_sample_report_holds_up(place: &Place) {
    let farm = Farm::start(place);
    farm.store(&serde_json::from_str(include_str!("report.json")).unwrap());
    assert_eq!(farm.rows("states")[0]["state"], "failing");
}
