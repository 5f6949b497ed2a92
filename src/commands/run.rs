//! `limbwise run`

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use limbwise_formats::case_file::CaseFile;
use limbwise_fuzz::{UNFINISHED, Verdict, replay};
use limbwise_interp::{Batch, Case, Program, Value, ValueId};
use limbwise_lower::Pins;

use super::eval::{describe, parse_operands, print_outcomes};
use crate::{Status, cases, interrupt, subjects, terminal};

const EXAMPLES: &str = "\
Examples:
  limbwise run mul.ll 0xffff_ffff_ffff_ffff -3
  limbwise run kernels.ll @add64 1 2 --trace
  limbwise run lanes.ll '<1, 2, 3>' 7 --on vulkan";

/// Evaluate a function of a .ll or .spv file once, with the interpreter unless --on is given
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "limbwise run [OPTIONS] <FILE> [@FUNCTION] [OPERAND]...")]
pub struct Args {
    /// A .ll or .spv file, or a finding's folder
    file: PathBuf,
    /// @FUNCTION if the file has several, then for each parameter an integer, "<1, 2>" or poison
    #[arg(id = "arguments", value_name = "OPERAND")]
    operands: Vec<String>,
    /// Show every value before the result
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    reading: cases::Reading,
    #[command(flatten)]
    subjects: subjects::Options,
}

impl Args {
    pub fn execute(self) -> Result<Status> {
        let file = self.reading.file(&self.file)?;
        let (name, operands) = match self.operands.split_first() {
            Some((name, rest)) if name.starts_with('@') => (Some(name.as_str()), rest),
            _ => (None, &self.operands[..]),
        };
        let mut scalars = Vec::from_iter(operands.iter().flat_map(|it| scalars(it)));
        let poisoned = Vec::from_iter((0..scalars.len()).filter(|at| scalars[*at] == "poison"));
        poisoned.iter().for_each(|at| scalars[*at] = "0".to_owned());
        let program = &file.program(name)?.clone().with_poison(&poisoned);
        let arguments = parse_operands(program, &format!("@{}", program.name()), &scalars)?;
        let outcomes = program.eval_batch(&Batch::of_row(&arguments))?;
        ensure!(!outcomes.is_unfinished(0), UNFINISHED);
        if self.trace {
            print_trace(program, &arguments)?;
        }
        if !self.subjects.is_named() {
            return print_outcomes(&outcomes.row(0)).map(|()| Status::Success);
        }
        let mut case = Case::new(program.clone());
        case.add_run(program.name(), arguments, outcomes.row(0))?;
        self.run_on_subjects(&file, &case)
    }

    fn run_on_subjects(&self, file: &CaseFile, case: &Case) -> Result<Status> {
        let (pinned, mut status) = (self.subjects.pinned()?, Status::Success);
        for target in self.subjects.named(&interrupt::flag()?)? {
            let mut subject = target.subject(&Pins::default());
            let variant = pinned.over_case(file, subject.description().axes)?;
            let label = terminal::label(&subject.identity());
            terminal::log(format!("On {label}:"));
            match replay(case, subject.as_mut(), &variant)?.remove(0) {
                Verdict::Passed => print_outcomes(case.runs()[0].expected())?,
                Verdict::Skipped(reason) => bail!("it was not run on {label}: {reason}"),
                Verdict::Failed(failure) => {
                    terminal::print(format!("FAILED: {failure}"))?;
                    status = Status::Found;
                }
            }
        }
        Ok(status)
    }
}

/// The lanes of an operand such as `<1, 2>`, or else the operand itself.
fn scalars(operand: &str) -> Vec<String> {
    if !operand.starts_with(['<', '[', '{']) {
        return vec![operand.to_owned()];
    }
    let bare = operand.replace(['<', '>', '[', ']', '{', '}'], "");
    bare.split(',').map(|lane| lane.trim().to_owned()).collect()
}

fn print_trace(program: &Program, arguments: &[Value]) -> Result<()> {
    let outcomes = program.trace(arguments)?;
    let line = |value: ValueId, origin: &str| {
        let (name, width) = (program.display_value(value), program.width(value));
        terminal::print(format!("{name}: {width}{origin} = {}", describe(&outcomes[value.index()])))
    };
    program.parameters().iter().try_for_each(|&parameter| line(parameter, ""))?;
    for instruction in program.instructions() {
        let flags: String = instruction.flags().iter().map(|flag| format!(" {flag}")).collect();
        let operands = instruction.operands().iter().map(|&value| program.display_value(value));
        let operands = operands.collect::<Vec<_>>().join(", ");
        let origin = format!(" = {}{flags} {operands}", instruction.op());
        instruction.results().iter().try_for_each(|&result| line(result, &origin))?;
    }
    Ok(())
}
