//! Calls of intrinsics, of the module's own functions, and of those that only keep a value alive.

use super::Flattener;
use super::bytes::Byte;
use super::header::Slot;
use super::operands::Typed;
use super::scalars::Scalar;
use super::types::Shape;
use crate::text::cursor::Cursor;
use crate::text::diagnostic::Parsed;
use crate::text::intrinsic::{argument_flag, find_op, split_intrinsic};
use crate::text::lexer::{Kind, Token};
use crate::{Flags, Op, Width};

/// An input that needs more calls inside each other is not evaluated.
const MAX_DEPTH: usize = 32;

type Argument<'a> = (Slot<'a>, Vec<Scalar>);

impl<'a> Flattener<'a> {
    /// Reads and runs what follows `call`.
    pub fn call(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Typed> {
        let result = self.module.result_slot(cursor)?;
        cursor.skip_arguments()?;
        let callee = cursor.expect_kind(Kind::Global, "the name of a function")?;
        let name = callee.name()?.to_text();
        if name.starts_with("llvm.dbg.") || name == "llvm.experimental.noalias.scope.decl" {
            cursor.skip_arguments()?;
            return self.module.never_returns(cursor).and(self.nothing());
        }
        let arguments = cursor.list(["(", ")"], |cursor| {
            let slot = self.module.slot(cursor)?;
            let mut scalars = self.operand(cursor, &slot.of)?;
            self.honour(&slot.attributes, &mut scalars)?;
            Ok((slot, scalars))
        })?;
        let never_returns = self.module.never_returns(cursor)?;
        if cursor.at("[") {
            return Err(cursor.peek().fault("an operand bundle could change a result"));
        }
        self.at = callee;
        let mut scalars = match split_intrinsic(&name) {
            Some(_) => self.intrinsic(&name, arguments, &result)?,
            None => self.function(
                callee,
                &result,
                arguments,
                never_returns || cursor.at("unreachable"),
            )?,
        };
        if never_returns {
            let no = self.truth(false);
            self.require(no)?;
        }
        self.at = callee;
        scalars = self.checked(result.of.clone(), scalars)?.scalars;
        self.honour(&result.attributes, &mut scalars)?;
        Ok(Typed { of: result.of, scalars })
    }

    fn function(
        &mut self,
        callee: Token,
        result: &Slot,
        arguments: Vec<Argument>,
        ends: bool,
    ) -> Parsed<Vec<Scalar>> {
        let name = callee.name()?.to_text();
        let defined = self.module.position(&name);
        let start = defined.map(|at| self.module.definitions[at].1).or(self
            .module
            .declared
            .get(&name)
            .copied());
        let unknown = || callee.fault(format!("what `{}` does is not known", callee.text));
        let header = self.module.header(start.ok_or_else(unknown)?)?;
        if !header.parameters.iter().map(|it| &it.0.of).eq(arguments.iter().map(|it| &it.0.of)) {
            return Err(callee.fault("the arguments do not fit the parameters"));
        }
        let convention = |slot: &Slot| slot.passing.replace("signext ", "").replace("zeroext ", "");
        let is_by_value = |slot: &Slot| matches!(slot.pointee, Some(("byval", _)));
        if convention(result) != convention(&header.result)
            || !header
                .parameters
                .iter()
                .map(|it| is_by_value(&it.0))
                .eq(arguments.iter().map(|it| is_by_value(&it.0)))
        {
            return Err(callee.fault("the call and the function pass values in different ways"));
        }
        let mut passed = Vec::new();
        for ((slot, _), (_, mut scalars)) in header.parameters.iter().zip(arguments) {
            self.honour(&slot.attributes, &mut scalars)?;
            if let Some(("byval", of)) = &slot.pointee {
                let original = self.access(scalars[0], 1);
                let copy = self.read(original, of.size)?;
                scalars = vec![self.allocate(copy, slot.align.unwrap_or(of.align), false)?];
            }
            passed.push(scalars);
        }
        if let Some(position) = defined {
            self.inlined.insert(position);
            if self.frames.len() < MAX_DEPTH && !self.is(self.taken, false) {
                return self.invoke(&header, passed);
            }
        } else if header.result.of.shape != Shape::Void
            || passed.concat().iter().any(|it| it.provenance.is_some())
        {
            return Err(unknown());
        } else if !ends && !header.never_returns {
            return Ok(Vec::new());
        }
        self.give_up()?;
        Ok(self.filled(&header.result.of, crate::Definition::Poison))
    }

    fn intrinsic(
        &mut self,
        name: &str,
        arguments: Vec<Argument>,
        result: &Slot,
    ) -> Parsed<Vec<Scalar>> {
        let is_type = |word: &str| {
            word.starts_with(['i', 'v', 'p']) && word[1..].starts_with(|c: char| c.is_ascii_digit())
        };
        let bare = Vec::from_iter(name.split('.').filter(|word| !is_type(word))).join(".");
        let (slots, mut operands): (Vec<_>, Vec<_>) = arguments.into_iter().unzip();
        let at = self.at;
        let unknown = || at.fault(format!("`{}` is not supported with these arguments", at.text));
        if operands.iter().any(Vec::is_empty) {
            return Err(unknown());
        } else if let Some((op, _)) = find_op(&bare) {
            let mut flags = Flags::NONE;
            if let Some(flag) = argument_flag(op) {
                let truth = operands.pop().and_then(|it| self.known_number(it[0].bits));
                flags = (truth.ok_or_else(unknown)? == 1).then_some(flag).into_iter().collect();
            }
            return self.lanewise(
                (op, flags),
                &operands,
                result.of.lane().filter(|_| op.signature().has_target()),
            );
        }
        let stem = bare.trim_start_matches("llvm.").trim_start_matches("experimental.");
        let number = |index: &[Scalar]| self.known_number(index[0].bits).ok_or_else(unknown);
        match (stem.trim_end_matches(".inline"), &operands[..]) {
            ("assume", [condition]) if slots[0].of.shape == Shape::Integer(Width::BOOL) => {
                self.require(condition[0].bits)?;
            }
            ("trap" | "ubsantrap", _) => self.give_up()?,
            ("donothing" | "sideeffect", []) => {}
            ("expect", [value, _]) => return Ok(value.clone()),
            ("vector.reverse", [vector]) => return Ok(vector.iter().rev().copied().collect()),
            ("vector.extract", [vector, index]) => {
                let rest = vector.get(number(index)?..).ok_or_else(unknown)?;
                return Ok(rest.iter().take(result.of.scalars).copied().collect());
            }
            ("vector.insert", [vector, part, index]) => {
                let mut whole = vector.clone();
                let place = whole.get_mut(number(index)?..).and_then(|it| it.get_mut(..part.len()));
                place.ok_or_else(unknown)?.copy_from_slice(part);
                return Ok(whole);
            }
            ("lifetime.start" | "lifetime.end", [.., pointer]) => {
                let objects = Vec::from_iter(self.provenance(pointer[0])?.objects.into_keys());
                let [object] = objects[..] else { return Err(unknown()) };
                let access = self.access(pointer[0], 1);
                self.write(access, &vec![Byte::Undef; self.objects[object].size])?;
            }
            (kind @ ("memcpy" | "memmove" | "memset"), [to, from, length, _])
                if slots[1].of.to_string() == if kind == "memset" { "i8" } else { "ptr" } =>
            {
                let length = self.resize(Op::Zext, length[0].bits, self.module.layout.pointer)?;
                if kind == "memcpy" {
                    self.require_apart([to[0], from[0]], length)?;
                }
                let to = self.access(to[0], slots[0].align.unwrap_or(1));
                let from = self.access(from[0], slots[1].align.unwrap_or(1));
                self.fill(to, from, length)?;
            }
            (reduction, [vector]) if slots[0].of.lane().is_some() => {
                let op = reduction.strip_prefix("vector.reduce.").and_then(|it| it.parse().ok());
                let lanes = Vec::from_iter(vector.iter().map(|lane| lane.bits));
                return Ok(vec![self.reduce(op.ok_or_else(unknown)?, &lanes)?.into()]);
            }
            _ => return Err(unknown()),
        }
        Ok(Vec::new())
    }
}
