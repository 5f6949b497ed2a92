//! `limbwise run`

use std::path::PathBuf;

use anyhow::Result;
use limbwise_formats::case_file::CaseFile;
use limbwise_interp::{Program, Value, ValueId};

use super::eval::{describe, parse_operands, print_outcomes};
use crate::{cases, terminal};

const EXAMPLES: &str = "\
Examples:
  limbwise run mul.ll 0xffff_ffff_ffff_ffff -3
  limbwise run kernels.ll @add64 1 2 --trace";

/// Evaluate a function of a .ll or .spv file once with the interpreter
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "limbwise run [OPTIONS] <FILE> [@FUNCTION] [OPERAND]...")]
pub struct Args {
    /// A .ll or .spv file, or a finding's folder
    file: PathBuf,
    /// @FUNCTION if the file has several, then an integer for each parameter
    #[arg(value_name = "OPERAND")]
    operands: Vec<String>,
    /// Show every value before the result
    #[arg(long)]
    trace: bool,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let file = CaseFile::read(&self.file, terminal::log)?;
        cases::warn_if_imported(&file);
        let (name, operands) = match self.operands.split_first() {
            Some((name, rest)) if name.starts_with('@') => (Some(name.as_str()), rest),
            _ => (None, &self.operands[..]),
        };
        let program = file.program(name)?;
        let arguments = parse_operands(program, &format!("@{}", program.name()), operands)?;
        if self.trace {
            print_trace(program, &arguments)?;
        }
        print_outcomes(&program.eval(&arguments)?)
    }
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
