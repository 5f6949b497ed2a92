//! Every count on a page opens the rows that it counts, in the page, the JSON and the CSV alike.

use std::collections::BTreeSet;

use limbwise_protocol::{Finding, Verdict};
use serde_json::json;

use super::farm::{Farm, mismatch, report};

super::on_both_databases!(every_count_of_generated_farms_opens_its_rows);

/// Each link to a list of findings whose text has a number, with that number.
fn counts(page: &str) -> BTreeSet<(String, usize)> {
    let count =
        |link: &str| {
            let (query, rest) = link.split_once('"')?;
            let inside = rest.split_once('>')?.1.split_once("</a>")?.0;
            let text =
                String::from_iter(inside.split('<').enumerate().map(|(at, part)| {
                    if at == 0 { part } else { part.split_once('>').unwrap().1 }
                }));
            Some((
                query.replace("&amp;", "&"),
                text.split_whitespace().find_map(|word| word.parse().ok())?,
            ))
        };
    page.split("href=\"/findings?").skip(1).filter_map(count).collect()
}

fn every_count_of_generated_farms_opens_its_rows(farm: &Farm) {
    let mut checked = 0;
    for seed in 0..3 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let builds = farm.builds(&format!("card {seed}"), ["1.0", "2.0", "3.0"]);
        let mut findings = Vec::new();
        for _ in 0..12 {
            let op = rng.choice(["add", "sub", "mul", "xor", "shl"]).unwrap();
            let mut finding = Finding {
                layer: rng.choice(["driver", "driver", "translator"]).unwrap().into(),
                ..mismatch(op, rng.choice([40, 64, 96, 160, 288]).unwrap())
            };
            finding.group =
                rng.choice(["", "00000000000000aa", "00000000000000bb"]).unwrap().into();
            let failing = rng.usize(..builds.len());
            farm.found(&builds[failing], &[&finding]);
            findings.push((failing, finding));
        }
        for (at, build) in builds.iter().enumerate() {
            let verdicts =
                [Verdict::Passing, Verdict::Failing, Verdict::Flaky, Verdict::NotApplicable];
            let retest = |example: limbwise_protocol::Example| {
                let (_, finding) =
                    findings.iter().find(|it| it.0 != at && it.1.signature == example.finding)?;
                Some(limbwise_protocol::Retest {
                    example: example.id,
                    verdict: rng.choice(verdicts)?,
                    reason: String::new(),
                    shader_hash: finding.shader_hash.clone(),
                })
            };
            farm.send(limbwise_protocol::Report {
                retests: farm.work(build).examples.into_iter().filter_map(retest).collect(),
                ..report(build)
            });
        }
        farm.triage(&findings[0].1, json!({"triage": "open"}));
        for (_, finding) in
            findings.iter().filter(|it| it.1.signature != findings[0].1.signature).take(4)
        {
            let duplicate = json!({"triage": "duplicate", "duplicate_of": findings[0].1.signature});
            farm.triage(finding, if rng.bool() { duplicate } else { json!({"triage": "invalid"}) });
        }

        let pages = builds.iter().map(|build| format!("/drivers/{}", build.id()));
        let pages = pages.chain([
            "/".into(),
            "/findings".into(),
            format!("/findings/{}", findings[5].1.signature),
        ]);
        for (query, count) in BTreeSet::from_iter(pages.flat_map(|path| counts(&farm.page(&path))))
        {
            let json = farm.json(&format!("/findings?{query}"));
            let ids = Vec::from_iter(
                json["items"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()),
            );
            let (page, csv) = (
                farm.page(&format!("/findings?{query}")),
                farm.page(&format!("/api/v1/findings?{query}&format=csv")),
            );
            assert_eq!(ids.len(), count, "{query}");
            assert!(
                page.split("href=\"/findings/")
                    .skip(1)
                    .map(|rest| &rest[..16])
                    .eq(ids.iter().copied()),
                "{query}"
            );
            assert!(csv.lines().skip(1).map(|line| &line[1..17]).eq(ids), "{query}");
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked}");
}
