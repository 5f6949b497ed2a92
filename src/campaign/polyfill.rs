//! A campaign on a user's polyfill, whose programs are the file's functions.

use anyhow::{Error, Result, bail, ensure};
use limbwise_fuzz::{Campaign, Source, SubjectSummary, Summary};
use limbwise_gpu::{CommandSpecs, PolyfillSubject};
use limbwise_interp::Program;
use serde_json::json;

use super::{Options, Restrictions};
use crate::shell;
use crate::terminal::{count, label};

/// How often each function gets a batch of new inputs, unless the user sets a limit.
pub const ROUNDS: u64 = 32;
const NAMES_PER_LINE: usize = 5;

impl Options {
    /// Whether the subject is a polyfill, which has programs of its own and so comes to an end.
    pub fn tests_polyfill(&self) -> bool {
        self.effort.subjects.names_polyfill() || self.effort.subjects.functions.is_given()
    }

    /// The programs of the polyfill, if there is one.
    pub fn polyfill_programs(&self) -> Result<Option<Vec<Program>>> {
        let Some(file) = self.effort.subjects.polyfill()? else {
            ensure!(!self.edge_rules, "--edge-rules needs --on polyfill:FILE");
            return Ok(
                Some(self.command_specs()?.programs()).filter(|programs| !programs.is_empty())
            );
        };
        ensure!(self.effort.subjects.pinned()?.0.is_empty(), "a polyfill has no --lowering");
        let edges = if self.edge_rules { file.edge_programs() } else { Vec::new() };
        Ok(Some([file.programs(), edges].concat()))
    }

    /// The functions that `--fn` says a command has.
    fn command_specs(&self) -> Result<CommandSpecs> {
        let request = self.effort.subjects.functions.request()?;
        let is_plain = !request.is_auto
            && request.is_congruent != Some(true)
            && request.limb_bits.is_none()
            && request.is_highest_first.is_none();
        ensure!(
            is_plain,
            "`--fn auto`, `--results congruent` and the limbs' options need --on polyfill:FILE"
        );
        request.for_command().map_err(Error::msg)
    }

    /// Gives a user's own functions many rows, aimed at their limbs.
    pub fn with_inputs(&self, campaign: Campaign) -> Result<Campaign> {
        Ok(match self.effort.subjects.polyfill()?.cloned() {
            Some(file) => campaign.inputs(move |program, seed| file.inputs(program, seed)),
            None if self.effort.subjects.functions.by_name() => {
                let specs = self.command_specs()?;
                campaign.inputs(move |program, seed| Some(specs.inputs(program, seed)))
            }
            None => campaign,
        })
    }

    /// What was learned of a polyfill, as JSON and as lines.
    pub fn learned(&self) -> Option<(serde_json::Value, Vec<String>)> {
        let file = self.effort.subjects.polyfill().ok()??;
        let mut lines = Vec::from_iter(file.notes().iter().map(|note| format!("note: {note}")));
        lines.extend(file.unmatched().iter().map(|why| format!("NOT CHECKED: {why}")));
        let options = file
            .options(false)
            .into_iter()
            .flat_map(|(option, value)| [format!("--{option}"), value]);
        let words = Vec::from_iter(
            ["limbwise", "fuzz", "--on", &format!("polyfill:{}", file.path())]
                .map(String::from)
                .into_iter()
                .chain(options),
        );
        let command = shell::join(words.iter().map(String::as_str));
        lines.extend(
            self.effort
                .subjects
                .functions
                .is_auto()
                .then(|| format!("The same, spelled out for CI:\n    {command}")),
        );
        Some((
            json!({"notes": file.notes(), "unmatched": file.unmatched(), "warnings": file.warnings(), "command": command}),
            lines,
        ))
    }

    /// What to run when no file of programs is named.
    pub fn source(&self, restrictions: &Restrictions) -> Result<Source> {
        let Some(programs) = self.polyfill_programs()? else {
            ensure!(
                !self.effort.subjects.functions.by_name(),
                "--reduce inputs needs a file of functions, or --fn"
            );
            let generator = restrictions.generator()?;
            let is_short = self.effort.subjects.names_only_compilers();
            return Ok(Source::Generated(if is_short {
                generator.for_compilers()
            } else {
                generator
            }));
        };
        ensure!(
            restrictions.widths.is_none() && restrictions.ops.is_none(),
            "a polyfill is tested on the functions that it has, so --widths and --ops do not apply"
        );
        Ok(Source::Programs(programs))
    }
}

/// Nothing else stands in for a function that was not tested.
pub fn ensure_all_tested(summary: &Summary) -> Result<()> {
    for subject in summary.subjects.iter().filter(|subject| is_polyfill(subject)) {
        let names = untested(subject);
        if !names.is_empty() {
            bail!("{} did not finish testing {}", label(&subject.identity), names.join(", "));
        }
    }
    Ok(())
}

pub fn is_polyfill(subject: &SubjectSummary) -> bool {
    subject.identity.backend == PolyfillSubject::BACKEND
        || subject.description.options.iter().any(|(option, _)| option == "reduce")
}

/// The functions that were never reached, or were skipped on some inputs, and did not fail.
pub fn untested(subject: &SubjectSummary) -> Vec<&str> {
    let names = subject.given.iter().filter(|(_, it)| it.failures == 0 && !is_whole(it));
    names.map(|(name, _)| name.as_str()).collect()
}

pub fn passed(subject: &SubjectSummary) -> Vec<&str> {
    let names = subject.given.iter().filter(|(_, it)| it.failures == 0 && is_whole(it));
    names.map(|(name, _)| name.as_str()).collect()
}

pub fn failed(subject: &SubjectSummary) -> Vec<&str> {
    let names = subject.given.iter().filter(|(_, counts)| counts.failures > 0);
    names.map(|(name, _)| name.as_str()).collect()
}

fn is_whole(counts: &limbwise_fuzz::Counts) -> bool {
    counts.results > 0 && counts.skipped == 0
}

/// What became of each function.
pub fn to_lines(subject: &SubjectSummary) -> Vec<String> {
    let mut lines = vec![format!("{} compared", count(subject.counts.results, "result"))];
    let lists = [
        ("passed", passed(subject)),
        ("FAILED", failed(subject)),
        ("NOT CHECKED", untested(subject)),
    ];
    for (verdict, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
        lines.push(format!("{} {verdict}:", count(names.len() as u64, "function")));
        lines.extend(names.chunks(NAMES_PER_LINE).map(|names| format!("    {}", names.join(" "))));
    }
    lines
}
