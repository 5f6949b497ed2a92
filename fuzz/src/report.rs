//! A machine's report, from its JSON to the server's verdict on it.

use fastrand::Rng;
use limbwise_fuzz::Subject;
use limbwise_lower::Simulator;
use limbwise_protocol::{Report, WrongResult};
use limbwise_verify::{self as verify, Refusal, Verified};

use crate::bytes::{self, text_input};

const SAMPLE: &str = r#"{
  "id": "1", "driver": {"backend": "vulkan", "adapter": "a", "driver": "1", "labels": {"b": "c"}},
  "tools": {"limbwise": "0.1.0", "naga": "31"}, "milliseconds": 9, "programs": 9, "results": 9,
  "coverage": [{"op": "mul", "widths": "65-128", "passed": 8}],
  "findings": [{
    "signature": "", "kind": "mismatch", "layer": "driver", "count": 1, "shader_hash": "0",
    "case": "define i8 @f(i8 %a) {\n  %r = add i8 %a, 1\n  ret i8 %r\n}\n; run: @f(0) == 0x1\n",
    "wrong": [{"run": 0, "result": 0, "actual": "0x0"}]
  }]
}"#;

/// The input of `report`. Bytes that are UTF-8 stand for themselves. The others stand for a report
/// of a generated case, with typos.
pub struct Upload(String);

impl Upload {
    /// Panics if the server's checks do, or if what the server would store of a report is refused
    /// or changes when it is sent again. Tells whether a finding was accepted.
    pub fn check(&self) -> bool {
        let Ok(mut report) = serde_json::from_str::<Report>(&self.0) else { return false };
        assert_eq!(serde_json::from_str::<Report>(&json(&report)).ok().as_ref(), Some(&report));
        let Ok(verified) = verify_signed(&mut report) else { return false };
        let stored = |it: Verified| Vec::from_iter(it.examples.into_iter().map(|it| it.finding));
        report.findings = stored(verified);
        let again = verify::report(String::new(), report.clone())
            .unwrap_or_else(|refusal| panic!("what is stored is refused: {}", refusal.detail));
        assert_eq!(stored(again), report.findings, "what is stored changes");
        !report.findings.is_empty()
    }
}

fn json(report: &Report) -> String {
    serde_json::to_string(report).expect("a report has only text for keys")
}

/// No mutation hits on a signature, so each takes the one that its refusal names.
fn verify_signed(report: &mut Report) -> Result<Verified, Refusal> {
    let mut verdict = verify::report(String::new(), report.clone());
    for index in 0..report.findings.len() {
        let Err(Refusal { detail, .. }) = &verdict else { break };
        let start = format!("findings[{index}]: its signature should be ");
        if let Some(signature) = detail.strip_prefix(&start) {
            report.findings[index].signature = signature.to_owned();
            verdict = verify::report(String::new(), report.clone());
        }
    }
    verdict
}

text_input!(Upload, generate);

fn generate(bytes: &[u8], rng: &mut Rng) -> arbitrary::Result<String> {
    let mut case = bytes::case(bytes, rng)?;
    case.inputs = case.inputs.select(0..case.inputs.rows().min(2));
    // A small program, since picking a lowering lowers it.
    let nothing = "define i1 @f() { ret i1 0 }".parse().expect("it is valid");
    let variant = Simulator::default().pick_variant(&nothing, &mut case.choices());
    let mut report: Report = serde_json::from_str(SAMPLE).expect("the sample is a report");
    report.findings[0].case = case.to_case(&variant).to_string();
    let (run, result, actual) = (rng.u32(..2), 0, rng.u8(..2).to_string());
    report.findings[0].wrong = vec![WrongResult { run, result, actual, garbled: rng.bool() }];
    Ok(json(&report))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_accepted_under_any_signature_unless_its_case_is_wrong() {
        assert!(Upload(SAMPLE.into()).check());
        assert!(!Upload(SAMPLE.replace("== 0x1", "== 0x2")).check());
    }

    #[test]
    fn bytes_that_are_no_text_give_both_good_and_bad_reports() {
        let accepted = bytes::shortest::<Upload>().skip(128).filter(Upload::check).count();
        assert!((20..100).contains(&accepted), "{accepted} of 128");
    }
}
