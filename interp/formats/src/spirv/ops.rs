//! SPIR-V's scalar instructions: the types that each takes, and its meaning in our ops.

use limbwise_interp::{Builder, Family, Flags, Op, Value, ValueId, Width};

use super::binary::Instruction;
use super::extended::Formula;
use super::flow::Reached;
use super::types::Scalar;
use super::{Result, built, malformed};

/// A value with its SPIR-V type, which tells `bool` from an integer of one bit.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub id: ValueId,
    pub ty: Scalar,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Recipe {
    /// The operands and the result are integers of one width.
    Integer(Op),
    /// The same, but the last operands, this many, count bits and have any width.
    Counted(Op, usize),
    /// Integers of one width give a `bool`.
    Compare(Op),
    /// The operands and the result are `bool`.
    Logical(Op),
    LogicalNot,
    Select,
    /// An integer becomes one of another width, by this op if that is wider.
    Convert(Op),
    BitCount,
    /// A sum or a difference, and its carry as an integer.
    Carry(Op),
    /// The low half of a product, and the high half by this op.
    Product(Op),
    Formula(Formula),
}

/// The instructions that are one of our ops, which the writer uses too.
pub(super) const PLAIN: &[(spirv::Op, Recipe)] = {
    use Recipe::{Compare, Counted, Integer, Logical};
    use spirv::Op as Spirv;
    &[
        (Spirv::IAdd, Integer(Op::Add)),
        (Spirv::ISub, Integer(Op::Sub)),
        (Spirv::IMul, Integer(Op::Mul)),
        (Spirv::UDiv, Integer(Op::Udiv)),
        (Spirv::SDiv, Integer(Op::Sdiv)),
        (Spirv::UMod, Integer(Op::Urem)),
        (Spirv::SRem, Integer(Op::Srem)),
        (Spirv::SMod, Integer(Op::Smod)),
        (Spirv::BitwiseAnd, Integer(Op::And)),
        (Spirv::BitwiseOr, Integer(Op::Or)),
        (Spirv::BitwiseXor, Integer(Op::Xor)),
        (Spirv::ShiftLeftLogical, Counted(Op::Shl, 1)),
        (Spirv::ShiftRightLogical, Counted(Op::Lshr, 1)),
        (Spirv::ShiftRightArithmetic, Counted(Op::Ashr, 1)),
        (Spirv::IEqual, Compare(Op::IcmpEq)),
        (Spirv::INotEqual, Compare(Op::IcmpNe)),
        (Spirv::ULessThan, Compare(Op::IcmpUlt)),
        (Spirv::ULessThanEqual, Compare(Op::IcmpUle)),
        (Spirv::UGreaterThan, Compare(Op::IcmpUgt)),
        (Spirv::UGreaterThanEqual, Compare(Op::IcmpUge)),
        (Spirv::SLessThan, Compare(Op::IcmpSlt)),
        (Spirv::SLessThanEqual, Compare(Op::IcmpSle)),
        (Spirv::SGreaterThan, Compare(Op::IcmpSgt)),
        (Spirv::SGreaterThanEqual, Compare(Op::IcmpSge)),
        (Spirv::LogicalAnd, Logical(Op::And)),
        (Spirv::LogicalOr, Logical(Op::Or)),
        (Spirv::LogicalNotEqual, Logical(Op::Xor)),
        (Spirv::LogicalEqual, Logical(Op::IcmpEq)),
        (Spirv::UMulExtended, Recipe::Product(Op::Umulh)),
        (Spirv::SMulExtended, Recipe::Product(Op::Smulh)),
    ]
};

pub(super) fn recipe(op: spirv::Op) -> Option<Recipe> {
    use spirv::Op as Spirv;
    Some(match op {
        Spirv::BitReverse => Recipe::Integer(Op::Bitreverse),
        Spirv::BitFieldUExtract => Recipe::Counted(Op::Ubfe, 2),
        Spirv::BitFieldSExtract => Recipe::Counted(Op::Sbfe, 2),
        Spirv::BitFieldInsert => Recipe::Counted(Op::Bfi, 2),
        Spirv::IAddCarry => Recipe::Carry(Op::UaddOverflow),
        Spirv::ISubBorrow => Recipe::Carry(Op::UsubOverflow),
        Spirv::UConvert => Recipe::Convert(Op::Zext),
        Spirv::SConvert => Recipe::Convert(Op::Sext),
        Spirv::BitCount => Recipe::BitCount,
        Spirv::LogicalNot => Recipe::LogicalNot,
        Spirv::Select => Recipe::Select,
        Spirv::SNegate => Recipe::Formula(Formula::Negate),
        Spirv::Not => Recipe::Formula(Formula::Not),
        _ => return PLAIN.iter().find(|(plain, _)| *plain == op).map(|(_, recipe)| *recipe),
    })
}

/// One component of one instruction.
pub(super) struct Lane<'a> {
    pub builder: &'a mut Builder,
    pub instruction: Instruction<'a>,
    pub operands: &'a [Operand],
    pub result: Scalar,
    pub flags: Flags,
    pub reached: Reached,
}

impl Lane<'_> {
    pub fn apply(mut self, recipe: Recipe) -> Result<Vec<ValueId>> {
        if !self.fits(recipe) {
            let types: Vec<_> =
                self.operands.iter().map(|operand| operand.ty.to_string()).collect();
            let (instruction, types, result) = (self.instruction, types.join(", "), self.result);
            return malformed(format!("{instruction} cannot take ({types}) and give {result}"));
        }
        let mut ids: Vec<_> = self.operands.iter().map(|operand| operand.id).collect();
        let width = self.result.width();
        Ok(vec![match recipe {
            Recipe::Integer(op) | Recipe::Compare(op) | Recipe::Logical(op) => {
                self.flagged(op, &ids)?
            }
            Recipe::Counted(op, counts) => {
                for count in ids.iter_mut().rev().take(counts) {
                    *count = self.count(*count)?;
                }
                self.flagged(op, &ids)?
            }
            Recipe::LogicalNot => self.formula(Formula::Not, &ids)?,
            Recipe::Select => self.op(Op::Select, &ids)?,
            Recipe::Convert(extend) => self.resize(extend, ids[0], width)?,
            Recipe::BitCount => {
                let count = self.op(Op::Ctpop, &ids)?;
                self.resize(Op::Zext, count, width)?
            }
            Recipe::Carry(op) => {
                let pair = built(self.builder.instruction(op, Flags::NONE, &ids, None))?;
                return Ok(vec![pair[0], self.resize(Op::Zext, pair[1], width)?]);
            }
            Recipe::Product(high) => {
                return Ok(vec![self.op(Op::Mul, &ids)?, self.op(high, &ids)?]);
            }
            Recipe::Formula(formula) => self.formula(formula, &ids)?,
        }])
    }

    /// Whether the specification allows these types.
    fn fits(&self, recipe: Recipe) -> bool {
        let types: Vec<_> = self.operands.iter().map(|operand| operand.ty).collect();
        let (result, arity) = (self.result, |op: Op| op.signature().operands().len());
        let is_integer = |ty: &Scalar| *ty != Scalar::Bool;
        let integers = is_integer(&result) && types.iter().all(is_integer);
        let like_result = |count| types.iter().take(count).all(|ty| *ty == result);
        let uniform = |count| types.len() == count && like_result(count);
        match recipe {
            Recipe::Integer(op) | Recipe::Carry(op) | Recipe::Product(op) => {
                integers && uniform(arity(op))
            }
            Recipe::Formula(formula) => integers && uniform(formula.arity()),
            Recipe::Counted(op, counts) => {
                integers && types.len() == arity(op) && like_result(arity(op) - counts)
            }
            Recipe::Compare(_) => {
                result == Scalar::Bool && matches!(types[..], [a, b] if a == b && is_integer(&a))
            }
            Recipe::Logical(_) => result == Scalar::Bool && uniform(2),
            Recipe::LogicalNot => result == Scalar::Bool && uniform(1),
            Recipe::Select => types == [Scalar::Bool, result, result],
            Recipe::Convert(_) => integers && types.len() == 1 && types[0] != result,
            Recipe::BitCount => integers && types.len() == 1,
        }
    }

    /// A count of bits in the result's type. One that is too large stays too large.
    fn count(&mut self, mut count: ValueId) -> Result<ValueId> {
        let (from, to) = (self.builder.width(count), self.result.width());
        if from > to {
            let most = self.builder.literal(Value::from_words(from, Value::all_ones(to).words()));
            count = self.op(Op::Umin, &[count, most])?;
        }
        self.resize(Op::Zext, count, to)
    }

    fn resize(&mut self, extend: Op, value: ValueId, to: Width) -> Result<ValueId> {
        built(self.builder.resize(extend, value, to))
    }

    /// The op with the instruction's `NoSignedWrap` and `NoUnsignedWrap`. One that can have undefined
    /// behaviour gets harmless operands where its block is not reached.
    pub fn flagged(&mut self, op: Op, operands: &[ValueId]) -> Result<ValueId> {
        let (mut operands, divides) = (operands.to_vec(), op.family() == Family::Divide);
        if let Some(reached) = self.reached.filter(|_| divides || !self.flags.is_empty()) {
            for (operand, harmless) in operands.iter_mut().zip([0, divides.into()]) {
                let harmless = Value::from_u64(self.builder.width(*operand), harmless);
                let harmless = self.builder.literal(harmless);
                *operand = self.op(Op::Select, &[reached, *operand, harmless])?;
            }
        }
        Ok(built(self.builder.instruction(op, self.flags, &operands, None))?[0])
    }

    pub fn op(&mut self, op: Op, operands: &[ValueId]) -> Result<ValueId> {
        built(self.builder.op(op, operands))
    }
}
