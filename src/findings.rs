//! Where findings go, and how they are shown.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use limbwise_fuzz::{Finding, Group};
use serde_json::Value;

use crate::terminal::{count, indent, label};
use crate::{output, shell};

/// How many lines of a program or a symptom are shown. The finding's folder has the rest.
const MOST_LINES: usize = 30;

/// The option that says where to save findings.
#[derive(clap::Args)]
#[group(skip)]
pub struct Destination {
    /// The folder in which findings are saved
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
}

impl Destination {
    /// The folder, if findings can be saved there.
    pub fn checked(&self) -> Result<&Path> {
        output::check_writable(&self.out)
            .with_context(|| format!("cannot save findings in {}", self.out.display()))?;
        Ok(&self.out)
    }
}

/// A finding in one line.
pub fn headline(finding: &Finding) -> String {
    let function = finding.function.as_ref().map(|function| format!("in {function}"));
    let what = function.as_ref().unwrap_or(&finding.signature);
    format!("{} {what} on {}", finding.kind, label(&finding.subject))
}

/// A group's smallest member, and where the others are.
pub fn group_to_text(group: &Group, findings: &[Finding]) -> String {
    let member = |signature: &String| {
        findings.iter().find(|it| group.contains(it) && it.signature == *signature)
    };
    let mut members = group.signatures.iter().filter_map(member);
    let mut lines = Vec::from_iter(members.next().map(to_text));
    if let (Some(evidence), [_, others @ ..]) = (&group.evidence, &group.signatures[..])
        && !others.is_empty()
    {
        lines.push(indent(&format!(
            "{} with {evidence}",
            count(others.len() as u64, "more finding")
        )));
    }
    for finding in members {
        let place = finding
            .folder
            .as_ref()
            .map(|folder| format!("{}: {}", folder.display(), finding.title()));
        lines.push(indent(&indent(&place.unwrap_or_else(|| to_text(finding)))));
    }
    lines.join("\n")
}

pub fn to_text(finding: &Finding) -> String {
    let saved = finding.folder.is_some();
    let excerpt = |text: &str| indent(&if saved { first_lines(text) } else { text.to_owned() });
    let mut lines = vec![format!("layer at fault: {}", finding.layer)];
    lines.extend(finding.evidence.iter().map(|sentence| indent(sentence)));
    if finding.function.is_none() || !saved {
        // Its ops are counted for each lane and each pass of a loop, which the text does not show.
        lines.push(match finding.case.programs().iter().any(|it| it.is_flattened()) {
            true => "program:".into(),
            false => format!("program, {}:", count(finding.ops() as u64, "op")),
        });
        let case = finding.case.to_string();
        lines.push(excerpt(&if saved { essentials(&case) } else { case }));
    }
    lines.push("what happened:".into());
    lines.push(excerpt(&finding.symptom.detail()));
    lines.push(format!("seen {}", count(finding.count, "time")));
    match finding.folder.as_ref().map(|folder| folder.display().to_string()) {
        Some(folder) => {
            let path = if folder.starts_with('-') { format!("./{folder}") } else { folder.clone() };
            let replay = shell::join(["limbwise", "test", &path]);
            let on = finding.replay_options();
            lines.push(format!("folder: {folder}\nreplay: {replay} {on}"));
        }
        None => lines.push("not saved".into()),
    }
    format!("{}\n{}", headline(finding), indent(&lines.join("\n")))
}

/// A case's lowering and function. The symptom shows its inputs.
fn essentials(case: &str) -> String {
    let is_noise = |line: &str| {
        line.is_empty() || ["declare ", "; run:"].iter().any(|start| line.starts_with(start))
    };
    case.lines().filter(|line| !is_noise(line)).collect::<Vec<_>>().join("\n")
}

fn first_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    match lines.split_at_checked(MOST_LINES) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!(
                "{}\n({} in the folder)",
                shown.join("\n"),
                count(rest.len() as u64, "more line")
            )
        }
        _ => text.to_owned(),
    }
}

/// The last line of a run that has findings.
pub fn verdict(findings: usize) -> String {
    let findings = count(findings as u64, "new finding");
    format!("{findings}. Exit status 1 means that Limbwise found a bug, not that it failed.")
}

pub fn to_json(finding: &Finding) -> Value {
    let mut json = finding.to_json();
    json["case"] = finding.case_path().map(|path| path.display().to_string()).into();
    if finding.folder.is_none() {
        json["unsaved_case"] = finding.case.to_string().into();
    }
    json
}
