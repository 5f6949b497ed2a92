//! A campaign's summary, for people and for scripts.

use limbwise_fuzz::{SubjectSummary, Summary};
use limbwise_interp::Op;
use serde_json::{Value, json};

use super::{known, new_findings, polyfill};
use crate::terminal::{count, indent, label};
use crate::{Status, findings};

/// `status` is missing if the command is about to fail. `table` gives a subject's first lines.
pub fn to_text(
    summary: &Summary,
    status: Option<&Status>,
    table: impl Fn(&SubjectSummary) -> Vec<String>,
) -> String {
    let subject_text = |subject: &SubjectSummary| {
        let lines = [table(subject), subject_lines(summary, subject)].concat();
        format!("{}\n{}", label(&subject.identity), indent(&lines.join("\n")))
    };
    let mut parts: Vec<_> = summary.subjects.iter().map(subject_text).collect();
    parts.extend(
        summary.groups.iter().map(|group| findings::group_to_text(group, &summary.findings)),
    );
    parts.push(closing(summary, status));
    parts.join("\n\n")
}

fn closing(summary: &Summary, status: Option<&Status>) -> String {
    let mut closing = format!(
        "{} {} from {} in {:.1} s, with --seed {}.",
        if summary.interrupted { "Interrupted. Compared" } else { "Compared" },
        count(summary.totals.results, "result"),
        count(summary.totals.programs - summary.totals.skipped, "program"),
        summary.elapsed.as_secs_f64(),
        summary.seed,
    );
    if summary.unrecorded > 0 {
        let failures = count(summary.unrecorded, "more failure");
        closing += &format!("\nNot saved, as there are many of the same kind: {failures}.");
    }
    let any_known = summary.subjects.iter().any(|subject| !subject.replayed.is_empty());
    let verdict = match status {
        Some(Status::Success) if any_known => "No new bug found.".into(),
        Some(Status::Success) => "No bug found: they all agreed with the interpreter.".into(),
        Some(Status::Found) => findings::verdict(summary.groups.len()),
        None => return closing,
    };
    format!("{closing}\n{verdict}")
}

fn subject_lines(summary: &Summary, subject: &SubjectSummary) -> Vec<String> {
    let counts = subject.counts;
    let mut lines = vec![format!(
        "{} compared, from {} with {} of the {} ops",
        count(counts.results, "result"),
        count(counts.programs - counts.skipped, "program"),
        subject.ops.len(),
        Op::ALL.len(),
    )];
    let is_polyfill = polyfill::is_polyfill(subject);
    if is_polyfill {
        lines = polyfill::to_lines(subject);
    } else if counts.undefined > 0 {
        let results = count(counts.undefined, "result");
        lines.push(format!("{results} had no single right answer (poison or unspecified)"));
    }
    for (reason, &programs) in &subject.skips {
        lines.push(format!("{} skipped: {reason}", count(programs, "program")));
    }
    let known = known::failures(summary, subject);
    for (failures, noun) in [(new_failures(summary, subject), "failure"), (known, "known failure")]
    {
        lines.extend((failures > 0).then(|| count(failures, noun)));
    }
    lines.extend(known::to_lines(summary, subject));
    if !is_polyfill && !subject.unchecked.is_empty() {
        lines.push(format!("NOT CHECKED: @{}", subject.unchecked.join(", @")));
    }
    lines.extend(subject.limits.iter().map(|limit| format!("note: {limit}")));
    lines.extend(subject.unusable.iter().map(|reason| format!("became unusable: {reason}")));
    lines
}

fn new_failures(summary: &Summary, subject: &SubjectSummary) -> u64 {
    subject.counts.failures.saturating_sub(known::failures(summary, subject))
}

pub fn to_json(summary: &Summary) -> Value {
    let subjects = || summary.subjects.iter();
    json!({
        "seed": summary.seed,
        "programs": summary.totals.programs,
        "results": summary.totals.results,
        "undefined": summary.totals.undefined,
        "skipped": summary.totals.skipped,
        "failures": subjects().map(|subject| new_failures(summary, subject)).sum::<u64>(),
        "known_failures": subjects().map(|subject| known::failures(summary, subject)).sum::<u64>(),
        "unrecorded": summary.unrecorded,
        "seconds": summary.elapsed.as_millis() as f64 / 1000.0,
        "interrupted": summary.interrupted,
        "subjects": Vec::from_iter(subjects().map(|subject| subject_json(summary, subject))),
        "findings": Vec::from_iter(new_findings(summary).map(findings::to_json)),
        "groups": summary.groups,
        "known": known::to_json(summary),
    })
}

fn subject_json(summary: &Summary, subject: &SubjectSummary) -> Value {
    let SubjectSummary { identity, counts, .. } = subject;
    let mut json = json!({
        "backend": identity.backend,
        "adapter": identity.adapter,
        "driver": identity.driver,
        "details": identity.details,
        "programs": counts.programs,
        "results": counts.results,
        "undefined": counts.undefined,
        "skipped": counts.skipped,
        "failures": new_failures(summary, subject),
        "known_failures": known::failures(summary, subject),
        "ops": Vec::from_iter(subject.ops.iter().map(|op| op.name())),
        "skips": subject.skips,
        "unchecked": subject.unchecked,
        "limits": subject.limits,
        "unusable": subject.unusable,
    });
    if polyfill::is_polyfill(subject) {
        json["functions"] = json!({
            "passed": polyfill::passed(subject),
            "failed": polyfill::failed(subject),
            "unchecked": polyfill::untested(subject),
        });
    }
    json
}
