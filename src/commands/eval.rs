//! `limbwise eval`

use anyhow::{Context, Result, ensure};
use limbwise_interp::{Flag, Flags, Op, Outcome, Program, Value, Width};

use crate::{negative, terminal};

const EXAMPLES: &str = "\
Examples:
  limbwise eval udiv i256 0xff 7
  limbwise eval icmp.slt i8 -1 0
  limbwise eval add.nsw.nuw i8 127 1
  limbwise eval uadd.with.overflow i96 -1 1
  limbwise eval sext i13 -5 --to i128";

/// Evaluate one op with the interpreter
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The op, then any flags after dots: add.nsw, ctlz.zero_poison
    op: String,
    /// The operands' type, from i1 to i1024
    #[arg(value_name = "TYPE")]
    width: Width,
    /// Decimal, negative or 0x hexadecimal integers; _ is allowed
    #[arg(value_name = "OPERAND", required = true)]
    operands: Vec<String>,
    /// The result type of a cast, scmp or ucmp
    #[arg(long, value_name = "TYPE")]
    to: Option<Width>,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let (op, flags) = parse_op(&self.op)?;
        let needs_target = op.signature().has_target();
        ensure!(self.to.is_some() || !needs_target, "`{op}` needs a result type: give --to TYPE");
        let program = Program::of_op(op, flags, self.width, self.to)?;
        let arguments = parse_operands(&program, &format!("`{op}`"), &self.operands)?;
        print_outcomes(&program.eval(&arguments)?)
    }
}

/// Splits `icmp.slt.samesign` into its op and its flags.
fn parse_op(text: &str) -> Result<(Op, Flags)> {
    let (mut name, mut flags) = (text.strip_prefix("llvm.").unwrap_or(text), Flags::NONE);
    while let Some((rest, last)) = name.rsplit_once('.')
        && let Some(flag) = Flag::from_name(last)
    {
        (name, flags) = (rest, flags.with(flag));
    }
    let op = name.parse().ok().with_context(|| {
        let names: Vec<_> = Op::ALL.iter().map(|op| op.name()).collect();
        format!("unknown op `{name}`; the ops are {}", names.join(", "))
    })?;
    Ok((op, flags))
}

/// Reads one value for each parameter of the program, which messages call `name`.
pub fn parse_operands(program: &Program, name: &str, operands: &[String]) -> Result<Vec<Value>> {
    let wanted = program.parameters().len();
    let noun = terminal::count(wanted as u64, "operand");
    ensure!(operands.len() == wanted, "{name} takes {noun}, not {}", operands.len());
    let parse = |(position, (width, text)): (usize, (Width, &String))| {
        Value::parse(width, negative::unshield(text)).with_context(|| format!("operand {position}"))
    };
    (1..).zip(program.parameter_widths().zip(operands)).map(parse).collect()
}

/// Prints a line for each result.
pub fn print_outcomes(outcomes: &[Outcome]) -> Result<()> {
    outcomes.iter().try_for_each(|outcome| terminal::print(describe(outcome)))
}

/// Hexadecimal first, for scripts, and then decimal.
pub fn describe(outcome: &Outcome) -> String {
    match outcome.value() {
        Some(value) if value.is_negative() && value.width() != Width::BOOL => {
            let (unsigned, signed) = (value.to_unsigned_decimal(), value.to_signed_decimal());
            format!("{value} ({unsigned}, signed {signed})")
        }
        Some(value) => format!("{value} ({})", value.to_unsigned_decimal()),
        None => outcome.to_string(),
    }
}
