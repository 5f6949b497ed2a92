//! A campaign's summary, for people and for scripts.

use limbwise_fuzz::{Finding, SubjectSummary, Summary};
use limbwise_interp::Op;
use serde_json::{Value, json};

use crate::Status;
use crate::terminal::{count, indent, label};

/// How much of a finding's message is shown. Its folder has the rest.
const MESSAGE_LINES: usize = 6;

/// `status` is missing if the command is about to fail.
pub fn to_text(summary: &Summary, status: Option<&Status>) -> String {
    let mut parts: Vec<_> = summary.subjects.iter().map(subject_text).collect();
    parts.extend(summary.findings.iter().map(finding_text));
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
    match status {
        Some(Status::Success) => closing += "\nNo bug found: they all agreed with the interpreter.",
        Some(Status::Found) => {
            closing += &format!(
                "\n{}. Exit status 1 means that Limbwise found a bug, not that it failed.\n\
                 To see one again: limbwise test CASE --on {}",
                count(summary.findings.len() as u64, "finding"),
                summary.findings.first().map_or("SUBJECT", |finding| &finding.subject.backend),
            );
        }
        None => {}
    }
    parts.push(closing);
    parts.join("\n\n")
}

fn subject_text(subject: &SubjectSummary) -> String {
    let counts = subject.counts;
    let mut lines = vec![format!(
        "{} compared, from {} with {} of the {} ops",
        count(counts.results, "result"),
        count(counts.programs - counts.skipped, "program"),
        subject.ops.len(),
        Op::ALL.len(),
    )];
    if counts.undefined > 0 {
        let results = count(counts.undefined, "result");
        lines.push(format!("{results} had no single right answer (poison or unspecified)"));
    }
    for (reason, &programs) in &subject.skips {
        lines.push(format!("{} skipped: {reason}", count(programs, "program")));
    }
    if counts.failures > 0 {
        lines.push(count(counts.failures, "failure"));
    }
    lines.extend(subject.unusable.iter().map(|reason| format!("became unusable: {reason}")));
    format!("{}\n{}", label(&subject.identity), indent(&lines.join("\n")))
}

/// A finding in one line.
pub fn headline(finding: &Finding) -> String {
    format!("{} {} on {}", finding.kind, finding.signature, label(&finding.subject))
}

fn finding_text(finding: &Finding) -> String {
    let message = finding.symptom.to_string();
    let mut lines: Vec<_> = message.lines().take(MESSAGE_LINES).map(str::to_owned).collect();
    let (ops, times) = (count(finding.ops() as u64, "op"), count(finding.count, "time"));
    lines.push(format!("{ops}; seen {times}; layer at fault: {}", finding.layer));
    lines.push(match finding.case_path() {
        Some(path) => format!("case: {}", path.display()),
        None => format!("not saved; its case is:\n{}", finding.case),
    });
    format!("{}\n{}", headline(finding), indent(&lines.join("\n")))
}

pub fn to_json(summary: &Summary) -> Value {
    json!({
        "seed": summary.seed,
        "programs": summary.totals.programs,
        "results": summary.totals.results,
        "undefined": summary.totals.undefined,
        "skipped": summary.totals.skipped,
        "failures": summary.totals.failures,
        "unrecorded": summary.unrecorded,
        "seconds": summary.elapsed.as_millis() as f64 / 1000.0,
        "interrupted": summary.interrupted,
        "subjects": Vec::from_iter(summary.subjects.iter().map(subject_json)),
        "findings": Vec::from_iter(summary.findings.iter().map(finding_json)),
    })
}

fn subject_json(subject: &SubjectSummary) -> Value {
    let SubjectSummary { identity, counts, .. } = subject;
    json!({
        "backend": identity.backend,
        "adapter": identity.adapter,
        "driver": identity.driver,
        "details": identity.details,
        "programs": counts.programs,
        "results": counts.results,
        "undefined": counts.undefined,
        "skipped": counts.skipped,
        "failures": counts.failures,
        "ops": Vec::from_iter(subject.ops.iter().map(|op| op.name())),
        "skips": subject.skips,
        "unusable": subject.unusable,
    })
}

fn finding_json(finding: &Finding) -> Value {
    json!({
        "signature": finding.signature,
        "kind": finding.kind,
        "layer": finding.layer,
        "ops": finding.ops(),
        "case": finding.case_path().map(|path| path.display().to_string()),
        "count": finding.count,
        "message": finding.symptom.to_string(),
        "lowering": finding.variant.to_string(),
        "subject": finding.subject,
    })
}
