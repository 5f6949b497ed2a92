//! `limbwise gen`

use std::collections::HashSet;
use std::fmt::Display;

use anyhow::{Context, Result, anyhow};
use limbwise_formats::case_file;
use limbwise_fuzz::{Ops, Sweep, Widths, generate_inputs};
use limbwise_interp::{Case, Flags, Op, Outcome, Program, Value, Width, parts};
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
    /// The widths, such as 1-64,256 [default: tiny ones, and limb multiples with their neighbours]
    #[arg(long, value_name = "LIST")]
    widths: Option<Widths>,
    /// The most inputs for each op at each width
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..))]
    inputs: u16,
    /// Picks the inputs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = super::parse_seed)]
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
        if matches!(self.format, Format::Ll) {
            self.refuse_far_too_many(case.programs())?;
        }
        let mut values = 0;
        for (number, program) in (0..).zip(case.programs().to_vec()) {
            for (arguments, results) in self.tests(&program, number)? {
                match self.format {
                    Format::Jsonl if terminal::is_closed() => return Ok(()),
                    Format::Jsonl => terminal::print_json(&vector(&program, &arguments, &results))?,
                    Format::Ll => {
                        values += arguments.len() + results.len();
                        parts::check_run_values(values).map_err(too_many)?;
                        case.add_run(program.name(), arguments, results)?;
                    }
                }
            }
        }
        match self.format {
            Format::Ll => {
                let text = case.to_string();
                case_file::check_size(text.len() as u64).map_err(too_many)?;
                terminal::write(text.as_bytes())
            }
            Format::Jsonl => Ok(()),
        }
    }

    /// Only generating tells how many distinct inputs a function has, so a few stand for all.
    fn refuse_far_too_many(&self, programs: &[Program]) -> Result<()> {
        const SAMPLES: usize = 3;
        let values = |it: &Program| it.parameters().len() + it.results().len();
        let most = programs.iter().map(values).sum::<usize>() * usize::from(self.inputs);
        if parts::check_run_values(most / 4).is_ok() {
            return Ok(());
        }
        let mut counts = Vec::new();
        for sample in 1..=SAMPLES {
            let program = &programs[sample * programs.len() / (SAMPLES + 1)];
            counts.push(self.tests(program, 0)?.len() * values(program));
        }
        counts.sort_unstable();
        parts::check_run_values(counts[SAMPLES / 2] * programs.len() / 4).map_err(too_many)
    }

    /// Distinct inputs with their results.
    fn tests(&self, program: &Program, number: u64) -> Result<Vec<(Vec<Value>, Vec<Outcome>)>> {
        let inputs =
            generate_inputs(program, self.inputs.into(), self.seed.rotate_left(32) ^ number);
        let (outcomes, mut seen) = (program.eval_batch(&inputs)?, HashSet::new());
        let tests = (0..inputs.rows()).map(|row| (inputs.row(row), outcomes.row(row)));
        // Another project's suite can check values only.
        let tests = tests.filter(|(arguments, results)| {
            results.iter().all(|result| result.value().is_some()) && seen.insert(arguments.clone())
        });
        Ok(tests.collect())
    }
}

fn too_many(limit: impl Display) -> anyhow::Error {
    anyhow!("{limit}; ask for fewer, or use `--as jsonl`")
}

/// A cast goes to twice or half the width, where there is one.
fn program(op: Op, width: Width) -> Result<Program> {
    let targets = [(width.bits() * 2).min(Width::MAX.bits()), width.bits() / 2]
        .map(|bits| Width::new(bits).ok());
    let target = targets.into_iter().find(|target| op.accepts(width, *target)).flatten();
    Ok(Program::of_op(op, Flags::NONE, width, target)?)
}

fn vector(program: &Program, arguments: &[Value], results: &[Outcome]) -> serde_json::Value {
    let instruction = &program.instructions()[0];
    let mut vector = json!({
        "op": instruction.op().name(),
        "type": instruction.width().to_string(),
        "operands": Vec::from_iter(arguments.iter().map(Value::to_string)),
        "results": Vec::from_iter(results.iter().map(Outcome::to_string)),
    });
    if let Some(target) = instruction.target() {
        vector["to"] = target.to_string().into();
    }
    vector
}
