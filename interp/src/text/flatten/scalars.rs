//! Adds the straight-line program's instructions, and folds those whose operands are literals.

use super::Flattener;
use crate::text::diagnostic::Parsed;
use crate::text::limits;
use crate::{Attributes, Definition, Edge, Flags, Op, Outcome, Program, Value, ValueId, Width};

/// An integer, or a pointer's offset into its object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Scalar {
    pub bits: ValueId,
    /// A pointer's position in [`Flattener::provenances`].
    pub provenance: Option<u32>,
}

impl From<ValueId> for Scalar {
    fn from(bits: ValueId) -> Self {
        Self { bits, provenance: None }
    }
}

impl Flattener<'_> {
    /// Counts work that adds no instruction, so that it has a limit too.
    pub fn spend(&mut self, steps: usize) -> Parsed<()> {
        self.steps += steps;
        let within = limits::check_steps(self.steps).and(limits::check_ops(&self.builder));
        within.map_err(|limit| self.at.fault(format!("{limit}; a lower loop bound may help")))
    }

    pub fn known(&self, value: ValueId) -> Option<&Value> {
        match self.builder.program.definition(value) {
            Definition::Literal(literal) => Some(literal),
            _ => None,
        }
    }

    pub fn known_number(&self, value: ValueId) -> Option<usize> {
        let number = self.known(value)?.to_u64().and_then(|it| it.try_into().ok());
        Some(number.unwrap_or(usize::MAX))
    }

    pub fn number(&mut self, width: Width, number: usize) -> ValueId {
        self.builder.literal(Value::from_u64(width, number as u64))
    }

    pub fn truth(&mut self, truth: bool) -> ValueId {
        self.number(Width::BOOL, truth.into())
    }

    pub fn is(&self, condition: ValueId, truth: bool) -> bool {
        self.known_number(condition) == Some(truth.into())
    }

    /// Any op. In a block that is not taken, a divisor is 1.
    pub fn apply(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[ValueId],
        target: Option<Width>,
    ) -> Parsed<Vec<ValueId>> {
        self.spend(FOLDING_STEPS)?;
        let (at, mut operands) = (self.at, operands.to_vec());
        let widths = self.builder.widths(&operands).map_err(|error| at.fault(error))?;
        let width = op.check(&widths, target).map_err(|error| at.fault(error))?;
        let literals: Option<Vec<_>> = operands.iter().map(|id| self.known(*id).copied()).collect();
        if let Some(literals) = literals {
            let alone =
                Program::of_op(op, flags, width, target).map_err(|error| at.fault(error))?;
            let outcomes = alone.eval(&literals).map_err(|error| at.fault(error))?;
            let constant = |(outcome, width): (&Outcome, _)| match outcome {
                Outcome::Value(value) => self.builder.literal(*value),
                _ => self.builder.poison(width),
            };
            if !outcomes.contains(&Outcome::Ub) {
                return Ok(outcomes.iter().zip(alone.result_widths()).map(constant).collect());
            }
        }
        let is_safe = |it: &Value| !it.is_zero() && *it != Value::all_ones(width);
        let may_trap = matches!(op.edge(), Some(Edge::UnsignedDivision | Edge::SignedDivision))
            && !self.known(operands[1]).is_some_and(is_safe);
        if may_trap {
            // At `i1`, 1 is -1 too, which overflows.
            let guarded = if width == Width::BOOL { 0..2 } else { 1..2 };
            for position in guarded {
                let harmless = self.number(width, position);
                operands[position] = self.join(self.taken, operands[position], harmless)?;
            }
        }
        let results = self.builder.instruction(op, flags, &operands, target);
        let results = results.map_err(|error| at.fault(error))?;
        self.intervals.extend(self.infer_interval(op, &operands).map(|it| (results[0], it)));
        if may_trap {
            self.keep(results[0])?;
        }
        Ok(results)
    }

    pub fn op(&mut self, op: Op, operands: &[ValueId]) -> Parsed<ValueId> {
        Ok(self.apply(op, Flags::NONE, operands, None)?[0])
    }

    pub fn op_with(&mut self, op: Op, value: ValueId, number: usize) -> Parsed<ValueId> {
        let number = self.number(self.builder.width(value), number);
        self.op(op, &[value, number])
    }

    pub fn resize(&mut self, extend: Op, value: ValueId, to: Width) -> Parsed<ValueId> {
        let from = self.builder.width(value);
        if from == to {
            return Ok(value);
        }
        Ok(self.apply(
            if from < to { extend } else { Op::Trunc },
            Flags::NONE,
            &[value],
            Some(to),
        )?[0])
    }

    /// A `select`, with its poison.
    pub fn select(&mut self, condition: ValueId, then: ValueId, or: ValueId) -> Parsed<ValueId> {
        match self.known_number(condition) {
            Some(truth) => Ok(if truth == 1 { then } else { or }),
            None => self.op(Op::Select, &[condition, then, or]),
        }
    }

    /// A `select` whose condition cannot be poison without undefined behaviour.
    pub fn join(&mut self, condition: ValueId, then: ValueId, or: ValueId) -> Parsed<ValueId> {
        if then == or {
            Ok(then)
        } else if self.builder.width(then) == Width::BOOL
            && self.is(then, true)
            && self.is(or, false)
        {
            Ok(condition)
        } else {
            self.select(condition, then, or)
        }
    }

    /// Poison in `second` matters only where `first` holds.
    pub fn both(&mut self, first: ValueId, second: ValueId) -> Parsed<ValueId> {
        let no = self.truth(false);
        self.join(first, second, no)
    }

    pub fn either(&mut self, first: ValueId, second: ValueId) -> Parsed<ValueId> {
        let yes = self.truth(true);
        match self.forks.get(&(first.min(second), first.max(second))) {
            Some(whole) => Ok(*whole),
            None => self.join(first, yes, second),
        }
    }

    pub fn poison_unless(&mut self, condition: ValueId, value: ValueId) -> Parsed<ValueId> {
        let poison = self.builder.poison(self.builder.width(value));
        self.select(condition, value, poison)
    }

    /// It is undefined behaviour if this block is taken and the condition does not hold.
    pub fn require(&mut self, condition: ValueId) -> Parsed<()> {
        let yes = self.truth(true);
        let holds = self.join(self.taken, condition, yes)?;
        if holds == yes {
            return Ok(());
        }
        self.assumptions.push(condition);
        let quotient = self.builder.op(Op::Udiv, &[yes, holds]);
        self.keep(quotient.map_err(|error| self.at.fault(error))?)
    }

    /// It is undefined behaviour if this block is taken and the value is poison or `undef`.
    pub fn require_defined(&mut self, value: ValueId) -> Parsed<()> {
        if self.known(value).is_some() {
            return Ok(());
        } else if *self.builder.program.definition(value) == Definition::Undef {
            // A use would be given some value when `undef`s are chosen.
            let no = self.truth(false);
            return self.require(no);
        }
        let zero = self.number(self.builder.width(value), 0);
        let guarded = self.join(self.taken, value, zero)?;
        let call = self.builder.op(Op::Umax, &[guarded, zero]).map_err(|it| self.at.fault(it))?;
        let noundef = Attributes { noundef: true, ..Attributes::default() };
        self.builder
            .set_last_call_attributes(vec![noundef, Attributes::default()], Attributes::default());
        self.keep(call)
    }

    /// Applies `range` and then `noundef` to each scalar.
    pub fn honour(&mut self, attributes: &Attributes, scalars: &mut [Scalar]) -> Parsed<()> {
        for Scalar { bits, .. } in scalars {
            if let Some((low, high)) = attributes.range.as_deref() {
                let (low, high) = (self.builder.literal(*low), self.builder.literal(*high));
                let (offset, span) =
                    (self.op(Op::Sub, &[*bits, low])?, self.op(Op::Sub, &[high, low])?);
                let is_inside = self.op(Op::IcmpUlt, &[offset, span])?;
                *bits = self.poison_unless(is_inside, *bits)?;
            }
            if attributes.noundef {
                self.require_defined(*bits)?;
            }
        }
        Ok(())
    }

    /// Makes the results depend on a value without changing them, so that no edit drops it as dead.
    fn keep(&mut self, value: ValueId) -> Parsed<()> {
        let (yes, bit) = (self.truth(true), self.resize(Op::Zext, value, Width::BOOL)?);
        let kept = self.builder.op(Op::Select, &[yes, self.kept, bit]);
        self.kept = kept.map_err(|error| self.at.fault(error))?;
        Ok(())
    }

    /// Joins bit fields, lowest first. Each is a value, its first bit and a number of bits.
    pub fn concatenate(
        &mut self,
        fields: &[(ValueId, usize, usize)],
        to: Width,
    ) -> Parsed<ValueId> {
        let (mut whole, mut filled) = (None, 0);
        for &(mut value, first, bits) in fields {
            if first > 0 {
                value = self.op_with(Op::Lshr, value, first)?;
            }
            let own = Width::new(bits as u32).map_err(|error| self.at.fault(error))?;
            value = self.resize(Op::Zext, value, own)?;
            value = self.resize(Op::Zext, value, to)?;
            if let Some(lower) = whole {
                value = self.op_with(Op::Shl, value, filled)?;
                value = self.op(Op::Or, &[lower, value])?;
            }
            (whole, filled) = (Some(value), filled + bits);
        }
        Ok(whole.expect("a type has a bit"))
    }
}

/// An op takes about as long as reading this many tokens.
const FOLDING_STEPS: usize = 8;
