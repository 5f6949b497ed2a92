//! What became of the findings that `--known` names.

use limbwise_fuzz::{Finding, Replayed, Retest, SubjectSummary, Summary};
use serde_json::{Value, json};

use crate::terminal::count;

/// One line for each known finding on a subject.
pub fn to_lines(summary: &Summary, subject: &SubjectSummary) -> Vec<String> {
    let line = |replayed: &Replayed| {
        let state = match &replayed.state {
            Retest::Failing => "still fails".to_owned(),
            Retest::Passing => "passes here".to_owned(),
            Retest::NotApplicable(reason) => format!("does not apply: {reason}"),
        };
        let again = match times_seen(summary, subject, replayed) {
            0 => String::new(),
            times => format!("; seen {} in this run", count(times, "time")),
        };
        format!("known finding {} {state}{again}", replayed.folder.display())
    };
    subject.replayed.iter().map(line).collect()
}

/// One entry for each known finding on each subject.
pub fn to_json(summary: &Summary) -> Vec<Value> {
    let entry = |subject: &SubjectSummary, replayed: &Replayed| {
        let (state, reason) = match &replayed.state {
            Retest::Failing => ("failing", None),
            Retest::Passing => ("passing", None),
            Retest::NotApplicable(reason) => ("not-applicable", Some(reason)),
        };
        json!({
            "signature": replayed.signature,
            "folder": replayed.folder.display().to_string(),
            "state": state,
            "reason": reason,
            "count": times_seen(summary, subject, replayed),
            "subject": subject.identity,
        })
    };
    let mut entries = Vec::new();
    for subject in &summary.subjects {
        entries.extend(subject.replayed.iter().map(|replayed| entry(subject, replayed)));
    }
    entries
}

/// How many of a subject's failed programs showed a known bug.
pub fn failures(summary: &Summary, subject: &SubjectSummary) -> u64 {
    seen_on(summary, subject).map(|finding| finding.count).sum()
}

fn times_seen(summary: &Summary, subject: &SubjectSummary, replayed: &Replayed) -> u64 {
    let same = seen_on(summary, subject).filter(|finding| finding.signature == replayed.signature);
    same.map(|finding| finding.count).sum()
}

fn seen_on<'a>(
    summary: &'a Summary,
    subject: &SubjectSummary,
) -> impl Iterator<Item = &'a Finding> {
    summary.findings.iter().filter(|finding| finding.known && finding.subject == subject.identity)
}
