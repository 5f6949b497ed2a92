//! A finding for people: the wrong limbs marked, and a report to paste into a tracker.

use std::collections::HashSet;
use std::fmt::Write;

use limbwise_interp::Value;

use crate::compare::fields;
use crate::{Finding, Kind, Output, Symptom, WrongRow};

const LIMBS_PER_LINE: usize = 8;

impl Symptom {
    /// The message, or the first wrong row on several lines with its wrong 32-bit limbs marked.
    pub fn detail(&self) -> String {
        match self {
            Self::Message(message) => message.clone(),
            Self::WrongRows(rows) => rows.first().map(detail).unwrap_or_default(),
        }
    }
}

fn detail(row: &WrongRow) -> String {
    let arguments: Vec<_> = row.arguments.iter().map(Value::to_string).collect();
    let mut lines = vec![format!("input     ({})", arguments.join(", "))];
    for &column in &row.wrong {
        if row.expected.len() > 1 {
            lines.push(format!("result {column}:"));
        }
        match (row.expected[column].value(), &row.actual[column]) {
            (Some(expected), Output::Value(actual)) => lines.extend(marked(&expected, actual)),
            (_, actual) => {
                lines.extend([
                    format!("expected  {}", row.expected[column]),
                    format!("actual    {actual}"),
                ]);
            }
        }
    }
    lines.join("\n")
}

fn marked(expected: &Value, actual: &Value) -> Vec<String> {
    let (expected, actual) = (limbs(expected), limbs(actual));
    let mut lines = Vec::new();
    for (expected, actual) in expected.chunks(LIMBS_PER_LINE).zip(actual.chunks(LIMBS_PER_LINE)) {
        let mark = |(a, b): (&String, _)| if a == b { " " } else { "^" }.repeat(a.len());
        let marks: Vec<_> = expected.iter().zip(actual).map(mark).collect();
        lines.push(format!("expected  {}", expected.join(" ")));
        lines.push(format!("actual    {}", actual.join(" ")));
        if expected != actual {
            lines.push(format!("          {}", marks.join(" ").trim_end()));
        }
    }
    lines
}

/// In hexadecimal, the highest first.
fn limbs(value: &Value) -> Vec<String> {
    let digits = value.width().bits().div_ceil(4).min(8) as usize;
    let limb = |index: usize| {
        format!("{:0digits$x}", (value.words()[index / 2] >> (index % 2 * 32)) as u32)
    };
    (0..value.width().bits().div_ceil(32) as usize).rev().map(limb).collect()
}

impl Finding {
    /// The function that failed, or the first few ops.
    #[doc(hidden)]
    pub fn title(&self) -> String {
        let ops = self.case.programs().iter().flat_map(|program| program.instructions());
        let mut ops = Vec::from_iter(ops.map(|op| format!("{} {}", op.op(), op.width())));
        // Lanes and passes of a loop repeat their ops.
        let (mut seen, repeats) = (HashSet::new(), self.case.programs()[0].is_flattened());
        ops.retain(|op| seen.insert(op.clone()) || !repeats);
        ops.truncate(6);
        let title = if ops.is_empty() { "a program without ops".to_owned() } else { fields(&ops) };
        self.function.clone().unwrap_or(title.trim_matches(['{', '}']).to_owned())
    }

    /// A Markdown report that names the subject, the versions and the `command` that found it.
    pub fn report(&self, command: &str) -> String {
        let subject = &self.subject;
        let named = [
            ("backend", &subject.backend),
            ("adapter", &subject.adapter),
            ("driver", &subject.driver),
        ];
        let details = subject.details.iter().map(|(key, value)| (key.as_str(), value));
        let line = |(key, value): (&str, &String)| format!("{key}: {value}\n");
        let system: String = named.into_iter().chain(details).map(line).collect();
        let system = system + concat!("limbwise: ", env!("CARGO_PKG_VERSION"));

        let case = format!(
            "{}\n\n{}",
            fenced("llvm", &self.case.to_string()),
            fenced("text", &self.symptom.detail())
        );
        let choices = (!self.choices.is_empty())
            .then(|| format!("Of its options, only these are not the default: {}.", self.choices));
        let evidence = Vec::from_iter(self.evidence.iter().cloned().chain(choices)).join("\n");
        let what = if self.kind == Kind::Mismatch {
            "Wrong result".to_owned()
        } else {
            format!("Integer {}", self.kind)
        };
        let mut sections = vec![
            format!("# {what} in `{}`", self.title()),
            format!("## Versions\n\n{}", fenced("text", &system)),
            format!(
                "## Reproducer\n\n{}",
                if self.reproducer.is_empty() { &case } else { &self.reproducer }
            ),
            format!("## Layer at fault: {}\n\n{}", self.layer, fenced("text", &evidence)),
            format!(
                "---\n\n## With Limbwise\n\nSignature `{}`, in group `{}`. {}",
                self.signature,
                self.group,
                self.how_to_replay()
            ),
        ];
        sections.extend((!self.reproducer.is_empty()).then_some(case));
        if !command.is_empty() {
            sections.push(format!("It was found by:\n\n{}", fenced("sh", command)));
        }
        sections.join("\n\n") + "\n"
    }

    /// `--on` and the other options that pick its subject, quoted for a shell. Text with control
    /// characters cannot be shown, and is given as a placeholder such as `COMMAND`.
    #[doc(hidden)]
    pub fn replay_options(&self) -> String {
        let quote = |text: &str, placeholder: &str| {
            let shown = if text.contains(char::is_control) { placeholder } else { text };
            shlex::try_quote(shown).expect("it has no NUL").into_owned()
        };
        let on = self.subject.details.get("on").or(self.description.on.as_ref());
        let command = format!("{}:COMMAND", self.subject.backend.replace(char::is_control, ""));
        let mut options = format!("--on {}", quote(on.map_or("SUBJECT", |on| on), &command));
        let is_other_function = |value: &str| value.split('=').next() != self.function.as_deref();
        for (option, value) in
            self.description.options.iter().filter(|it| it.0 != "fn" || !is_other_function(&it.1))
        {
            let placeholder = option.rsplit('-').next().unwrap_or_default().to_uppercase();
            _ = write!(options, " --{option} {}", quote(value, &placeholder));
        }
        options
    }

    fn how_to_replay(&self) -> String {
        // The paths in the user's own words for the subject are relative to where it was started.
        let (place, case) = match self.subject.details.contains_key("on") {
            true => (
                "In the folder where Limbwise ran, with this finding's folder for `FOLDER`",
                "FOLDER",
            ),
            false => ("In this finding's folder", "case.ll"),
        };
        let command = format!("limbwise test {case} {}", self.replay_options());
        format!("{place}:\n\n{}", fenced("sh", &command))
    }
}

/// A code block that nothing in `text` can close, and that is safe to print to a terminal.
pub fn fenced(language: &str, text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}");
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use limbwise_interp::Width;

    use super::*;

    #[test]
    fn only_the_wrong_limbs_are_marked() {
        let value = |text| Value::parse(Width::new(96).unwrap(), text).unwrap();
        assert_eq!(
            marked(&value("0x1_00000002_00000003"), &value("0x1_00000001_00000003")),
            [
                "expected  00000001 00000002 00000003",
                "actual    00000001 00000001 00000003",
                "                   ^^^^^^^^"
            ]
        );
    }

    #[test]
    fn a_drivers_text_cannot_leave_its_block() {
        assert_eq!(fenced("text", "a\n```\n# b"), "````text\na\n```\n# b\n````");
        assert_eq!(fenced("text", "\x1b[2J"), "```text\n\u{fffd}[2J\n```");
    }
}
