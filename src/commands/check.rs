//! `limbwise check`

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use limbwise_formats::case_file::CaseFile;
use limbwise_fuzz::{Counterexample, Refinement, UNFINISHED, check_refinement_with_poison};
use limbwise_interp::Program;

use crate::{Status, cases, terminal};

const ROWS: usize = 1 << 16;

const EXAMPLES: &str = "\
Examples:
  limbwise check before.ll after.ll
  limbwise check src-and-tgt.ll

Exit status 1 means that a counterexample was found.";

/// Test a rewrite: wherever SOURCE gives a value, TARGET must give that value
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The .ll or .spv file before the rewrite
    source: PathBuf,
    /// The .ll or .spv file after it. Functions are paired by name, unless each file has one
    /// [default: SOURCE's @tgt is compared with its @src]
    target: Option<PathBuf>,
    /// Picks the inputs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = super::parse_seed)]
    seed: u64,
    #[command(flatten)]
    reading: cases::Reading,
}

impl Args {
    pub fn execute(self) -> Result<Status> {
        let source = self.reading.file(&self.source)?;
        let second = self.target.as_ref().map(|path| self.reading.file(path)).transpose()?;
        let target = second.as_ref().unwrap_or(&source);
        let has_several = |file: &CaseFile| file.case.programs().len() + file.left_out.len() > 1;
        let by_name = has_several(&source) || has_several(target);
        let mut sources = Vec::from_iter(source.case.programs());
        sources.retain(|it| second.is_some() || it.name().starts_with("src"));
        ensure!(
            !sources.is_empty(),
            "{} has no @src: name a second file, or call the two functions @src and @tgt",
            source.path.display()
        );
        let (mut refuted, mut problems) = (false, Vec::new());
        for before in sources {
            let name = format!("@{}", before.name());
            let other =
                if second.is_some() { name.clone() } else { name.replacen("src", "tgt", 1) };
            let named = (by_name || second.is_none()).then_some(&*other);
            let refinement = target.program(named).and_then(|after| {
                ensure_exact(&source, before).and(ensure_exact(target, after))?;
                check_refinement_with_poison(before, after, ROWS, self.seed).context(name.clone())
            });
            match refinement {
                Ok(Refinement { counterexample: Some(counterexample), .. }) => {
                    refuted = true;
                    terminal::print(describe(&name, &counterexample))?;
                }
                Ok(Refinement { unfinished: unfinished @ 1.., .. }) => {
                    let inputs = terminal::count(unfinished, "input");
                    problems.push(anyhow!(
                        "for {inputs}, {name} gives a value and its target is {UNFINISHED}"
                    ));
                }
                Ok(Refinement { compared: 0, .. }) => {
                    problems.push(anyhow!("no input gave a value in the source's {name}"));
                }
                Ok(Refinement { compared, .. }) => {
                    let results = terminal::count(compared, "result");
                    terminal::print(format!("{name}: no counterexample in {results}"))?;
                }
                Err(problem) => problems.push(problem),
            }
        }
        if !source.left_out.is_empty() {
            problems.push(anyhow!(
                "the source's {} could not be read; `limbwise emit --as ll` writes the others to a \
                 file of their own",
                source.left_out.join(", ")
            ));
        }
        let fatal = problems.pop_if(|_| !refuted);
        problems.iter().for_each(|problem| terminal::log(format!("warning: {problem:#}")));
        fatal.map_or(Ok(if refuted { Status::Found } else { Status::Success }), Err)
    }
}

/// Two functions with the same dataflow may differ in all that was cut.
fn ensure_exact(file: &CaseFile, program: &Program) -> Result<()> {
    let Some(dataflow) = file.dataflow.get(program.name()) else { return Ok(()) };
    let (name, path) = (program.name(), file.path.display());
    bail!(
        "@{name} of {path} cannot be compared, since it cannot be read exactly: {}",
        dataflow.reason
    )
}

fn describe(
    name: &str,
    Counterexample { arguments, poisoned, source, target, .. }: &Counterexample,
) -> String {
    fn list(items: &[impl ToString]) -> String {
        items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    }
    let mut arguments = Vec::from_iter(arguments.iter().map(ToString::to_string));
    poisoned.iter().for_each(|at| arguments[*at] = "poison".to_owned());
    format!(
        "{name}: counterexample ({})\n    source: {}\n    target: {}",
        list(&arguments),
        list(source),
        list(target)
    )
}
