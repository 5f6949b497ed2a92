//! Turns the engine's results into the protocol's, within its limits.

use std::collections::BTreeMap;

use limbwise_fuzz::{Finding, Group, Identity, Output, SubjectSummary, Symptom};
use limbwise_protocol as wire;
use limbwise_protocol::{Report, WrongResult, digest, width_class};
use serde::Serialize;

use crate::Device;
use crate::example::CheckedCase;

/// The share of a body that findings and retests may take. The rest is for the driver and coverage.
const LIST_BYTES: usize = wire::MAX_BODY_BYTES / 2;
const MAX_WRONG: usize = 64;

/// A report that says what was tested, and nothing else yet.
pub(crate) fn blank(identity: &Identity, labels: &BTreeMap<String, String>) -> Report {
    let names = |map: &BTreeMap<String, String>| {
        map.iter().map(|(key, value)| (name(key), name(value))).collect()
    };
    let driver = wire::Driver {
        backend: name(&identity.backend),
        adapter: name(&identity.adapter),
        driver: name(&identity.driver),
        details: names(&identity.details),
        labels: names(labels),
    };
    let naga = driver.details.get("naga").cloned().unwrap_or_default();
    let tools = wire::Tools { limbwise: env!("CARGO_PKG_VERSION").into(), naga };
    Report { driver, tools, ..Report::default() }
}

pub(crate) fn coverage(subject: &SubjectSummary) -> Vec<wire::Coverage> {
    let mut classes = BTreeMap::<_, u64>::new();
    for ((op, width), cell) in subject.cells.iter().filter(|(_, cell)| cell.passed > 0) {
        *classes.entry((op.name(), width_class(width.bits()))).or_default() += cell.passed;
    }
    let cell = |((op, widths), passed): ((&str, &str), u64)| wire::Coverage {
        op: op.into(),
        widths: widths.into(),
        passed: saturate(passed),
    };
    classes.into_iter().map(cell).collect()
}

/// The finding as a server takes it, or why none would.
pub(crate) fn finding(finding: &Finding, device: &dyn Device) -> Result<wire::Finding, String> {
    // Printing names the values, and their names are in the shader. A retest can match only the
    // hash of the case as it is read back.
    let case = finding.case.to_string();
    let checked = CheckedCase::parse(&case)?;
    let wrong = wrong_results(finding);
    let cause = Group::of([finding]).pop().and_then(|group| group.evidence);
    Ok(wire::Finding {
        group: if finding.group == finding.signature {
            String::new()
        } else {
            finding.group.clone()
        },
        cause: name(&cause.unwrap_or_default()),
        signature: finding.signature.clone(),
        kind: finding.kind.to_string(),
        layer: finding.layer.to_string(),
        evidence: finding
            .evidence
            .iter()
            .take(wire::MAX_ENTRIES)
            .map(|line| message(line))
            .collect(),
        count: saturate(finding.count),
        case,
        message: if wrong.is_empty() { message(&finding.symptom.to_string()) } else { "".into() },
        wrong,
        shader_hash: checked.shader_hash(device),
    })
}

fn wrong_results(finding: &Finding) -> Vec<WrongResult> {
    let Symptom::WrongRows(rows) = &finding.symptom else { return Vec::new() };
    let mut wrong = Vec::new();
    for row in rows {
        let run = finding.case.runs().iter().position(|run| run.arguments() == row.arguments);
        let run = run.expect("a finding's case has every row that was compared") as u32;
        for &result in &row.wrong {
            let (actual, garbled) = match &row.actual[result] {
                Output::Garbled(description) => (name(description), true),
                value => (value.to_string(), false),
            };
            wrong.push(WrongResult { run, result: result as u32, actual, garbled });
        }
    }
    wrong.truncate(MAX_WRONG);
    wrong
}

/// Reports that a server takes. The counts go last, so that it never shows a round's passes
/// without its failures.
pub(crate) fn split(mut report: Report) -> Vec<Report> {
    let (driver, tools) = (report.driver.clone(), report.tools.clone());
    let blank = Report { driver, tools, ..Report::default() };
    let findings = batches(std::mem::take(&mut report.findings), wire::MAX_FINDINGS);
    let retests = batches(std::mem::take(&mut report.retests), wire::MAX_RETESTS);
    let mut parts = Vec::new();
    parts.extend(findings.into_iter().map(|findings| Report { findings, ..blank.clone() }));
    parts.extend(retests.into_iter().map(|retests| Report { retests, ..blank.clone() }));
    let Report { findings, retests, .. } = parts.pop().unwrap_or(blank);
    parts.push(Report { findings, retests, ..report });
    parts
}

fn batches<T: Serialize>(items: Vec<T>, most: usize) -> Vec<Vec<T>> {
    let (mut batches, mut bytes): (Vec<Vec<T>>, _) = (Vec::new(), 0);
    for item in items {
        let size = serde_json::to_vec(&item).expect("the protocol's types are JSON").len();
        bytes += size;
        match batches.last_mut() {
            Some(batch) if batch.len() < most && bytes <= LIST_BYTES => batch.push(item),
            _ => {
                batches.push(vec![item]);
                bytes = size;
            }
        }
    }
    batches
}

pub(crate) fn saturate(number: impl TryInto<u32>) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

pub(crate) fn message(text: &str) -> String {
    cut(text, wire::MAX_MESSAGE_BYTES)
}

fn name(text: &str) -> String {
    cut(text, wire::MAX_NAME_BYTES)
}

/// What is cut ends in a digest of the whole, so that two long names never become one.
fn cut(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let end = format!("... {}", digest([text]));
    format!("{}{end}", &text[..text.floor_char_boundary(most - end.len())])
}

#[test]
fn a_large_report_is_split_and_loses_nothing() {
    let finding = |bytes| wire::Finding { case: "\n".repeat(bytes), ..wire::Finding::default() };
    let findings = [vec![finding(1); 100], vec![finding(wire::MAX_CASE_BYTES); 12]].concat();
    let parts = split(Report { programs: 7, findings: findings.clone(), ..Report::default() });
    for part in &parts {
        assert!(part.findings.len() <= wire::MAX_FINDINGS);
        assert!(serde_json::to_vec(part).unwrap().len() <= wire::MAX_BODY_BYTES);
    }
    assert_eq!(parts.iter().map(|part| part.programs).sum::<u32>(), 7);
    assert_eq!(parts.last().unwrap().programs, 7);
    assert!(parts.into_iter().flat_map(|part| part.findings).eq(findings));
}
