//! `limbwise check`

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use limbwise_formats::case_file::CaseFile;
use limbwise_fuzz::{Counterexample, Refinement, check_refinement};

use crate::{Status, terminal};

const ROWS: usize = 1 << 16;

const EXAMPLES: &str = "\
Example:
  limbwise check before.ll after.ll

Exit status 1 means that a counterexample was found.";

/// Test a rewrite: wherever SOURCE gives a value, TARGET must give that value
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The .ll or .spv file before the rewrite
    source: PathBuf,
    /// The .ll or .spv file after it. Functions are paired by name, unless each file has one
    target: PathBuf,
    /// Picks the inputs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = super::parse_seed)]
    seed: u64,
}

impl Args {
    pub fn execute(self) -> Result<Status> {
        let (source, target) = (
            CaseFile::read(&self.source, terminal::log)?,
            CaseFile::read(&self.target, terminal::log)?,
        );
        // Import cuts away branches, phis and memory, so functions that differ there would agree.
        for file in [&source, &target] {
            ensure!(
                !file.is_imported,
                "{} has code outside the subset, which `check` cannot compare; copy the \
                 straight-line integer functions to a file of their own",
                file.path.display()
            );
        }
        let has_several = |file: &CaseFile| file.case.programs().len() + file.left_out.len() > 1;
        let by_name = has_several(&source) || has_several(&target);
        let (mut refuted, mut problems) = (false, Vec::new());
        for before in source.case.programs() {
            let name = format!("@{}", before.name());
            let refinement = target.program(by_name.then_some(&*name)).and_then(|after| {
                check_refinement(before, after, ROWS, self.seed).context(name.clone())
            });
            match refinement {
                Ok(Refinement { counterexample: Some(counterexample), .. }) => {
                    refuted = true;
                    terminal::print(describe(&name, &counterexample))?;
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

fn describe(
    name: &str,
    Counterexample { arguments, source, target, .. }: &Counterexample,
) -> String {
    fn list(items: &[impl ToString]) -> String {
        items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    }
    format!(
        "{name}: counterexample ({})\n    source: {}\n    target: {}",
        list(arguments),
        list(source),
        list(target)
    )
}
