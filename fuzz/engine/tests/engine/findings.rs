use std::path::Path;

use fs_err as fs;
use limbwise_fuzz::{
    Answer, CampaignError, Failure, Kind, Layer, Source, Sweep, Symptom, Verdict, replay,
};
use limbwise_interp::{Case, Width};
use serde_json::Value as Json;

use crate::fakes::{ADD, Fake, campaign, generated, given, right_results, run};

fn record(folder: &Path) -> Json {
    serde_json::from_str(&fs::read_to_string(folder.join("finding.json")).unwrap()).unwrap()
}

fn entries(directory: &Path) -> usize {
    fs::read_dir(directory).unwrap().count()
}

#[test]
fn a_subtle_fault_is_found_and_its_saved_case_replays_it() {
    let out = tempfile::tempdir().unwrap();
    let summary = run(campaign(generated(), [Fake::drops_a_carry()]).programs(150).out(out.path()));
    assert!(!summary.findings.is_empty());
    for finding in &summary.findings {
        assert_eq!((finding.kind, finding.layer), (Kind::Mismatch, Layer::Unknown));
        assert!(finding.symptom.to_string().contains("0x100000000"), "{}", finding.symptom);
        let case = Case::parse(&fs::read_to_string(finding.case_path().unwrap()).unwrap()).unwrap();
        assert_eq!(case.lowering().unwrap_or_default().parse(), Ok(finding.variant.clone()));
        assert!(case.runs().len() == 1 && finding.ops() <= 1);
        for verdict in replay(&case, &mut Fake::drops_a_carry(), &finding.variant).unwrap() {
            assert!(matches!(verdict, Verdict::Failed(Failure::Mismatch { .. })), "{verdict:?}");
        }
        let on_right = replay(&case, &mut Fake::right(), &finding.variant).unwrap();
        assert!(on_right.iter().all(|verdict| *verdict == Verdict::Passed));
    }
}

#[test]
fn one_shape_is_one_folder_with_a_count() {
    let out = tempfile::tempdir().unwrap();
    let text = format!("{ADD}{}", ADD.replace("@add", "@renamed").replace("%a", "%x"));
    let summary = run(campaign(given(&text), [Fake::drops_a_carry()]).programs(4).out(out.path()));
    let [finding] = &summary.findings[..] else { panic!("{:?}", summary.findings) };
    let folder = finding.folder.as_ref().unwrap();
    assert_eq!((entries(out.path()), entries(folder)), (1, 5));
    let shader = fs::read_to_string(folder.join("shader/main.txt")).unwrap();
    assert_eq!(shader, format!("attached {}", finding.variant));
    let report = fs::read_to_string(folder.join("report.md")).unwrap();
    assert!(["Fake adapter", "add i64", "^^^^^^^^"].iter().all(|part| report.contains(part)));
    let record = record(folder);
    assert_eq!([&record["version"], &record["count"], &record["ops"]], [1, 4, 1]);
    assert_eq!([&record["kind"], &record["layer"]], ["mismatch", "unknown"]);
    assert_eq!(record["signature"], finding.signature);
    assert_eq!(record["subject"]["adapter"], "Fake adapter");
    let row = &record["rows"][0];
    assert_eq!([&row["expected"][0], &row["actual"][0]], ["0x100000000", "0x0"]);
}

#[test]
fn garbled_output_is_a_mismatch_even_where_its_value_is_right() {
    let fake = Fake::new(|job| {
        let mut results = right_results(job);
        results.mark_garbled(9, 0, "never written".into());
        Ok(Answer::Results(results))
    });
    let summary = run(campaign(given(ADD), [fake]).programs(1));
    assert!(summary.findings[0].symptom.to_string().ends_with("got garbled (never written)"));
}

#[test]
fn a_crash_on_one_input_is_survived_and_replays() {
    let mut fake = Fake::new(|job| {
        if (0..job.inputs.rows()).any(|row| job.inputs.words(row, 0) == [1 << 63]) {
            return Ok(Answer::Failed(Kind::Crash, "signal 8".into()));
        }
        Ok(Answer::Results(right_results(job)))
    });
    let summary = run(campaign(given(ADD), [fake.clone()]).programs(3));
    let finding = &summary.findings[0];
    assert_eq!((finding.count, &finding.symptom), (3, &Symptom::Message("signal 8".into())));
    let verdicts = replay(&finding.case, &mut fake, &finding.variant).unwrap();
    assert_eq!(verdicts[0], Verdict::Failed(Failure::NoResults(Kind::Crash, "signal 8".into())));
}

#[test]
fn folders_are_bounded_and_every_failure_is_counted() {
    let out = tempfile::tempdir().unwrap();
    // No simpler program is refused in the same words, so every op is a finding of its own.
    let fake = Fake::new(|job| {
        let ops: Vec<_> = job.program.instructions().iter().map(|i| i.op()).collect();
        Ok(Answer::Failed(Kind::Rejected, format!("{ops:?}")))
    });
    let sweep = Source::Sweep(Sweep::new(vec![Width::new(32).unwrap()], &Default::default()));
    let summary = run(campaign(sweep, [fake]).out(out.path()));
    assert_eq!((entries(out.path()), summary.findings.len()), (20, 20));
    let counted: u64 = summary.findings.iter().map(|finding| finding.count).sum();
    assert!(summary.unrecorded > 0);
    assert_eq!(counted + summary.unrecorded, summary.totals.failures);
}

#[test]
fn earlier_findings_are_left_as_they_are() {
    let out = tempfile::tempdir().unwrap();
    let fuzz = |programs| {
        let fakes = [Fake::drops_a_carry(), Fake::drops_a_carry()];
        run(campaign(given(ADD), fakes).programs(programs).out(out.path())).findings
    };
    let findings = [fuzz(2), fuzz(3)].concat();
    assert_eq!(entries(out.path()), 4);
    assert!(findings.iter().all(|finding| finding.signature == findings[0].signature));
    let count = |index: usize| record(findings[index].folder.as_ref().unwrap())["count"].clone();
    assert_eq!([0, 1, 2, 3].map(count), [2, 2, 3, 3]);
}

#[test]
fn attachments_stay_in_their_folder_and_off_the_case() {
    let out = tempfile::tempdir().unwrap();
    let mut fake = Fake::drops_a_carry();
    fake.attachment_paths = vec!["../up.txt", "case.ll", ""];
    let summary = run(campaign(given(ADD), [fake]).programs(1).out(out.path()));
    let folder = summary.findings[0].folder.as_ref().unwrap();
    assert_eq!(entries(out.path()), 1);
    for path in ["up.txt", "attachments/case.ll", "attachment"] {
        assert!(fs::read_to_string(folder.join(path)).unwrap().starts_with("attached"));
    }
}

#[test]
fn a_finding_that_cannot_be_saved_is_handed_back() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let ended = campaign(given(ADD), [Fake::drops_a_carry()]).out(file.path()).run(|_| ());
    let Err(CampaignError::Save { source, summary, .. }) = ended else { panic!("{ended:?}") };
    assert!(source.to_string().contains(file.path().to_str().unwrap()));
    assert_eq!((summary.findings.len(), &summary.findings[0].folder), (1, &None));
}
