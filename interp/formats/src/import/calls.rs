//! Calls: intrinsics that are ops, those that mean nothing to an integer, and all the rest.

use limbwise_interp::parts::{self, Cursor, Kind, Parsed, Token};
use limbwise_interp::{Flags, Op};

use super::blocks::Statement;
use super::dataflow::{Dataflow, Lanes, Local};
use super::instructions::Modelled;
use super::types;

const IGNORED: [&str; 4] =
    ["llvm.assume", "llvm.lifetime.", "llvm.dbg.", "llvm.experimental.noalias."];

#[derive(Clone, Copy)]
enum Intrinsic {
    Op(Op),
    /// Folds the lanes of a vector with this op.
    Reduce(Op),
    /// Gives its first argument.
    Expect,
}

/// The intrinsic of this name, whatever its integer or vector suffixes are.
fn intrinsic(mut name: &str) -> Option<Intrinsic> {
    let is_type = |suffix: &str| {
        let vector = suffix.strip_prefix("nxv").or(suffix.strip_prefix('v'));
        let element =
            vector.map_or(suffix, |it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
        types::integer_bits(element).is_some()
    };
    while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, suffix)| is_type(suffix)) {
        name = stem;
    }
    match name.strip_prefix("llvm.vector.reduce.") {
        Some(op) => op.parse().ok().map(Intrinsic::Reduce),
        None if name == "llvm.expect" => Some(Intrinsic::Expect),
        None => parts::find_op(name).map(|(op, _)| Intrinsic::Op(op)),
    }
}

impl<'a> Dataflow<'_, 'a> {
    pub fn call(&mut self, statement: &Statement<'a>) -> Parsed<Local> {
        let Some((callee, arguments)) = statement.callee() else {
            return Ok(self.leave_out(statement, "a call"));
        };
        let name = callee.name()?.to_text();
        if IGNORED.iter().any(|prefix| name.starts_with(prefix)) {
            return Ok(Local::Known(Vec::new()));
        } else if let Some(intrinsic) = intrinsic(&name) {
            let modelled = self.intrinsic(statement, intrinsic, callee, arguments)?;
            return Ok(modelled.map_or_else(|kind| self.leave_out(statement, kind), Local::Known));
        }
        // LLVM lets its own intrinsics go undeclared, but one on integers alone may be mistyped.
        let is_llvms = name.starts_with("llvm.") && statement.tokens.iter().any(super::is_foreign);
        if !is_llvms && !self.module.globals.contains(&name) {
            let why = "it is not a supported integer intrinsic, and it is not declared";
            return Err(callee.outside(&format!("`{}`", callee.text), why));
        }
        Ok(match name.starts_with("llvm.") {
            true => self.leave_out(statement, &format!("`@{name}`")),
            false => self.leave_out(statement, "a call"),
        })
    }

    fn intrinsic(
        &mut self,
        statement: &Statement<'a>,
        intrinsic: Intrinsic,
        at: Token,
        mut cursor: Cursor<'a>,
    ) -> Modelled {
        let mut obstacle = None;
        let mut arguments = cursor.list(["(", ")"], |cursor| {
            let of = self.module.types.parse(cursor)?;
            obstacle = obstacle.or(of.obstacle);
            skip_attributes(cursor)?;
            self.value(cursor, &of)
        })?;
        match (obstacle, intrinsic) {
            (Some(obstacle), _) => Ok(Err(obstacle)),
            _ if arguments.is_empty() => Err(at.fault("the arguments are missing")),
            (_, Intrinsic::Expect) => Ok(Ok(arguments.swap_remove(0))),
            (_, Intrinsic::Reduce(op)) => {
                let mut lanes = arguments[0].iter().flatten().copied();
                let first =
                    lanes.next().ok_or_else(|| at.fault("expected a vector of integers"))?;
                let folded =
                    lanes.try_fold(first, |total, lane| self.op(at, op, &[total, lane]))?;
                Ok(Ok(vec![Some(folded)]))
            }
            (_, Intrinsic::Op(op)) => {
                let flags = self.take_flags(at, op, &mut arguments)?;
                let mut target = None;
                if op.signature().has_target() {
                    let before = statement.tokens.iter().take_while(|it| it.kind != Kind::Global);
                    let returned = before.filter_map(|it| types::integer_bits(it.text)).next();
                    match returned.map(limbwise_interp::Width::new).transpose() {
                        Ok(width) => target = width,
                        Err(_) => return Ok(Err("an integer wider than i1024")),
                    }
                }
                self.lane_by_lane(at, (op, flags), &arguments, target).map(Ok)
            }
        }
    }

    /// Turns the constant last argument of `abs`, `ctlz` or `cttz` into its flag.
    fn take_flags(&self, at: Token, op: Op, arguments: &mut Vec<Lanes>) -> Parsed<Flags> {
        let Some(flag) = parts::argument_flag(op) else { return Ok(Flags::NONE) };
        let last = arguments.pop().and_then(|lanes| self.literals.get(&(*lanes.first()?)?));
        match last.filter(|_| !arguments.is_empty()) {
            Some(truth) => Ok(if truth.is_zero() { Flags::NONE } else { flag.into() }),
            None => {
                Err(at.fault(format!("`{op}` takes an operand and then `i1 true` or `i1 false`")))
            }
        }
    }
}

/// Attributes are dropped: one on a conditional path would not hold for the whole program.
fn skip_attributes(cursor: &mut Cursor) -> Parsed<()> {
    const WORDS: [&str; 8] =
        ["noundef", "range", "signext", "zeroext", "noext", "immarg", "inreg", "returned"];
    while WORDS.contains(&cursor.peek().text) {
        cursor.take();
        cursor.skip_arguments()?;
    }
    Ok(())
}
