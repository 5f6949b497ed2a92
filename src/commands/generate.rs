//! `limbwise gen`

use std::collections::HashSet;

use anyhow::{Context, Result};
use limbwise_fuzz::{Ops, Sweep, Widths, generate_inputs};
use limbwise_interp::{Case, Flags, Op, Outcome, Program, Run, Value, Width};
use serde_json::json;

use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  limbwise gen --ops udiv,urem --widths 128,256 --as jsonl > division.jsonl
  limbwise gen --ops mul --widths 65-70 --as ll > mul.ll";

/// Write tests with expected values, for other projects' suites
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The ops, such as add,mul,icmp [default: all]
    #[arg(long, value_name = "LIST")]
    ops: Option<Ops>,
    /// The widths, such as 1-64,256 [default: those of a sweep]
    #[arg(long, value_name = "LIST")]
    widths: Option<Widths>,
    /// The most inputs for each op at each width
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..))]
    inputs: u16,
    /// Picks the inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The format to write
    #[arg(long = "as", value_name = "FORMAT")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A case: a function for each op and width, with `; run:` lines
    Ll,
    /// A line for each input, as `limbwise oracle` takes it, with its `results`
    Jsonl,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let widths =
            self.widths.as_ref().map_or(Width::boundaries().collect(), |it| it.iter().collect());
        let sweep = Sweep::new(widths, &self.ops.clone().unwrap_or_default());
        let mut programs = sweep.cells().map(|(op, width)| program(op, width));
        let mut case =
            Case::new(programs.next().context("none of these ops exists at these widths")??);
        programs.try_for_each(|program| anyhow::Ok(case.add_program(program?)?))?;
        for (number, program) in (0..).zip(case.programs().to_vec()) {
            let inputs =
                generate_inputs(&program, self.inputs.into(), self.seed.rotate_left(32) ^ number);
            let mut seen = HashSet::new();
            for arguments in (0..inputs.rows()).map(|row| inputs.row(row)) {
                let results = program.eval(&arguments)?;
                // Another project's suite can check values only.
                if results.iter().all(|result| result.value().is_some())
                    && seen.insert(arguments.clone())
                {
                    case.add_run(program.name(), arguments, results)?;
                }
            }
        }
        match self.format {
            Format::Ll => terminal::write(case.to_string().as_bytes()),
            Format::Jsonl => {
                case.runs().iter().try_for_each(|run| terminal::print_json(&vector(&case, run)))
            }
        }
    }
}

/// A cast goes to twice or half the width, where there is one.
fn program(op: Op, width: Width) -> Result<Program> {
    let targets = [(width.bits() * 2).min(Width::MAX.bits()), width.bits() / 2]
        .map(|bits| Width::new(bits).ok());
    let target = targets.into_iter().find(|target| op.accepts(width, *target)).flatten();
    Ok(Program::of_op(op, Flags::NONE, width, target)?)
}

fn vector(case: &Case, run: &Run) -> serde_json::Value {
    let instruction =
        &case.program(run.function()).expect("a run names its function").instructions()[0];
    let mut vector = json!({
        "op": instruction.op().name(),
        "type": instruction.width().to_string(),
        "operands": Vec::from_iter(run.arguments().iter().map(Value::to_string)),
        "results": Vec::from_iter(run.expected().iter().map(Outcome::to_string)),
    });
    if let Some(target) = instruction.target() {
        vector["to"] = target.to_string().into();
    }
    vector
}
