//! `limbwise eval`

use anyhow::{Context, Result, anyhow, ensure};
use limbwise_interp::{Dialect, Error, Flags, Op, Outcome, Program, Value, Width};

use crate::{negative, terminal};

const EXAMPLES: &str = "\
Examples:
  limbwise eval udiv i256 0xff 7
  limbwise eval icmp.slt i8 -1 0
  limbwise eval add.nsw.nuw i8 127 1
  limbwise eval uadd.with.overflow i96 -1 1
  limbwise eval sext i13 -5 --to i128
  limbwise eval sdiv i32 7 0 --dialect all";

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
    /// Whose edge rules apply: llvm, spirv, smtlib, wgsl or wasm, or all to compare them
    #[arg(long, default_value = "llvm")]
    dialect: String,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let (op, flags) = parse_op(&self.op)?;
        let needs_target = op.signature().has_target();
        ensure!(self.to.is_some() || !needs_target, "`{op}` needs a result type: give --to TYPE");
        let program = Program::of_op(op, flags, self.width, self.to)?;
        let arguments = parse_operands(&program, &format!("`{op}`"), &self.operands)?;
        let eval = |dialect: Dialect| dialect.rewrite(&program)?.eval(&arguments);
        if !self.dialect.eq_ignore_ascii_case("all") {
            return print_outcomes(&eval(self.dialect.parse()?)?);
        }
        Dialect::ALL.iter().try_for_each(|dialect| {
            let outcomes = match eval(*dialect) {
                Ok(outcomes) => outcomes.iter().map(describe).collect::<Vec<_>>().join(", "),
                Err(lack) => lack.to_string(),
            };
            terminal::print(format!("{dialect:7} {outcomes}"))
        })
    }
}

fn parse_op(text: &str) -> Result<(Op, Flags)> {
    Op::parse_with_flags(text).map_err(|error| match error {
        Error::UnknownOp(name) => anyhow!(unknown_op(&name)),
        error => error.into(),
    })
}

fn unknown_op(name: &str) -> String {
    if let Some((stem, last)) = name.rsplit_once('.')
        && let Ok(op) = stem.parse::<Op>()
    {
        return format!("`{last}` is not a flag of `{op}`");
    }
    let names: Vec<_> = Op::ALL.iter().map(|op| op.name()).collect();
    format!("unknown op `{name}`; the ops are {}", names.join(", "))
}

/// Also reads `true`, `false` and `u0x...`, so that an operand can be copied from a printed program.
fn parse_operand(width: Width, text: &str) -> Result<Value> {
    if let (Width::BOOL, Ok(truth)) = (width, text.parse::<bool>()) {
        return Ok(Value::from_u64(width, truth.into()));
    }
    let hexadecimal = text.strip_prefix('u').filter(|rest| rest.starts_with("0x"));
    Ok(Value::parse(width, hexadecimal.unwrap_or(text))?)
}

/// Reads one value for each parameter of the program, which messages call `name`.
pub fn parse_operands(program: &Program, name: &str, operands: &[String]) -> Result<Vec<Value>> {
    let wanted = program.parameters().len();
    let noun = terminal::count(wanted as u64, "operand");
    ensure!(operands.len() == wanted, "{name} takes {noun}, not {}", operands.len());
    let parse = |(position, (width, text)): (usize, (Width, &String))| {
        parse_operand(width, negative::unshield(text))
            .with_context(|| format!("operand {position}"))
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

#[cfg(test)]
mod tests {
    use limbwise_interp::Flag;

    use super::*;

    #[test]
    fn an_op_may_be_spelled_as_in_the_ir() {
        assert_eq!(parse_op("icmp.samesign.slt").unwrap(), (Op::IcmpSlt, Flag::SameSign.into()));
        assert_eq!(parse_op("limbwise.smod").unwrap(), (Op::Smod, Flags::NONE));
        assert_eq!(parse_op("add.nws").unwrap_err().to_string(), "`nws` is not a flag of `add`");
        assert!(parse_op("nsw.add").is_err());
    }

    #[test]
    fn an_operand_may_be_spelled_as_in_the_ir() {
        let byte = Width::new(8).unwrap();
        assert_eq!(parse_operand(Width::BOOL, "true").unwrap().to_u64(), Some(1));
        assert_eq!(parse_operand(byte, "u0xFE").unwrap().to_u64(), Some(254));
        assert!(parse_operand(byte, "true").is_err() && parse_operand(byte, "u7").is_err());
    }
}
