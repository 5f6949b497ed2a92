//! What each dialect does at each edge. This file is the definition.

use super::Dialect::{self, Llvm, Smtlib, Spirv, Wasm, Wgsl};
use crate::{Builder, Edge, Error, Flags, Instruction, Op, Value, ValueId, Width};

type Built = Result<ValueId, Error>;

pub(super) struct Guards<'a> {
    pub dialect: Dialect,
    pub builder: &'a mut Builder,
}

impl Guards<'_> {
    /// The instruction's results on these operands.
    pub fn apply(
        &mut self,
        instruction: &Instruction,
        operands: &[ValueId],
    ) -> Result<Vec<ValueId>, Error> {
        let (op, flags) = (instruction.op(), instruction.flags());
        Ok(vec![match op.edge() {
            Some(Edge::UnsignedDivision | Edge::SignedDivision) => {
                self.divide(op, operands[0], operands[1])?
            }
            Some(Edge::ShiftCount) => self.shift(op, flags, operands[0], operands[1])?,
            Some(Edge::BitField) => self.field(op, operands)?,
            None if flags.is_empty() => return self.builder.repeat(instruction, operands),
            None => self.unwrapping(op, flags, operands)?,
        }])
    }

    fn divide(&mut self, op: Op, a: ValueId, mut b: ValueId) -> Built {
        let (width, signed) = (self.builder.width(a), op.edge() == Some(Edge::SignedDivision));
        let defines_overflow = match self.dialect {
            Llvm | Spirv => false,
            Wasm => op != Op::Sdiv,
            Smtlib | Wgsl => true,
        };
        if signed && defines_overflow && width == Width::BOOL {
            // The guards divide by 1, which an i1 cannot tell from -1.
            let [a, b] = [a, b].map(|narrow| self.builder.cast(Op::Sext, narrow, Width::new(2)?));
            let wide = self.divide(op, a?, b?)?;
            return self.builder.cast(Op::Trunc, wide, width);
        }
        let [zero, one] = [0, 1].map(|number| self.number(a, number));
        let minus_one = self.builder.literal(Value::all_ones(width));
        if signed && defines_overflow {
            let min = self.builder.literal(Value::signed_min(width));
            let both = [self.op(Op::IcmpEq, [a, min])?, self.op(Op::IcmpEq, [b, minus_one])?];
            let overflows = self.op(Op::And, both)?;
            b = self.op(Op::Select, [overflows, one, b])?;
        }
        if matches!(self.dialect, Llvm | Spirv | Wasm) {
            return self.op(op, [a, b]);
        }
        let is_zero = self.op(Op::IcmpEq, [b, zero])?;
        let divisor = self.op(Op::Select, [is_zero, one, b])?;
        let result = self.op(op, [a, divisor])?;
        let by_zero = match (self.dialect, op) {
            (Wgsl, _) => return Ok(result),
            (_, Op::Udiv) => minus_one,
            (_, Op::Sdiv) => self.by_sign(a, one, minus_one)?,
            _ => a,
        };
        self.op(Op::Select, [is_zero, by_zero, result])
    }

    fn shift(&mut self, op: Op, flags: Flags, a: ValueId, count: ValueId) -> Built {
        let width = self.builder.width(a);
        let [zero, bits] = [0, width.bits()].map(|number| self.number(a, number));
        if matches!(self.dialect, Wgsl | Wasm) {
            let count = self.op(Op::Urem, [count, bits])?;
            return self.op(op, [a, count]);
        }
        let in_range = self.op(Op::IcmpUlt, [count, bits])?;
        let count = self.op(Op::Select, [in_range, count, zero])?;
        let shifted = self.unwrapping(op, flags, &[a, count])?;
        let ones = self.builder.literal(Value::all_ones(width));
        let oversized = match (self.dialect, op) {
            (Spirv, _) => self.builder.undef(width),
            (_, Op::Ashr) => self.by_sign(a, ones, zero)?,
            (_, Op::UshlSat) => self.unless_zero(a, ones)?,
            (_, Op::SshlSat) => {
                let min = self.builder.literal(Value::signed_min(width));
                let max = self.op(Op::Xor, [min, ones])?;
                let limit = self.by_sign(a, min, max)?;
                self.unless_zero(a, limit)?
            }
            _ => zero,
        };
        self.op(Op::Select, [in_range, shifted, oversized])
    }

    /// WGSL clamps the field. SPIR-V leaves the value undefined, and the others have no such op.
    fn field(&mut self, op: Op, operands: &[ValueId]) -> Built {
        let (values, &[offset, size]) =
            operands.split_last_chunk().expect("a field has an offset and a size");
        let width = self.builder.width(offset);
        let bits = self.number(offset, width.bits());
        let start = self.op(Op::Umin, [offset, bits])?;
        let room = self.op(Op::Sub, [bits, start])?;
        let length = self.op(Op::Umin, [size, room])?;
        let clamped = self.builder.op(op, &[values, &[start, length]].concat())?;
        if self.dialect == Wgsl {
            return Ok(clamped);
        }
        let both = [self.op(Op::IcmpEq, [start, offset])?, self.op(Op::IcmpEq, [length, size])?];
        let (in_range, undef) = (self.op(Op::And, both)?, self.builder.undef(width));
        self.op(Op::Select, [in_range, clamped, undef])
    }

    /// In SPIR-V a broken wrap flag is undefined behaviour, and in LLVM so is dividing by poison.
    fn unwrapping(&mut self, op: Op, flags: Flags, operands: &[ValueId]) -> Built {
        let result = self.builder.instruction(op, flags, operands, None)?[0];
        if !flags.is_empty() {
            let true_or_poison = self.op(Op::IcmpEq, [result, result])?;
            self.op(Op::Udiv, [true_or_poison; 2])?;
        }
        Ok(result)
    }

    fn by_sign(&mut self, a: ValueId, negative: ValueId, otherwise: ValueId) -> Built {
        let zero = self.number(a, 0);
        let is_negative = self.op(Op::IcmpSlt, [a, zero])?;
        self.op(Op::Select, [is_negative, negative, otherwise])
    }

    fn unless_zero(&mut self, a: ValueId, otherwise: ValueId) -> Built {
        let zero = self.number(a, 0);
        let is_zero = self.op(Op::IcmpEq, [a, zero])?;
        self.op(Op::Select, [is_zero, zero, otherwise])
    }

    fn number(&mut self, like: ValueId, number: u32) -> ValueId {
        self.builder.literal(Value::from_u64(self.builder.width(like), number.into()))
    }

    fn op<const N: usize>(&mut self, op: Op, operands: [ValueId; N]) -> Built {
        self.builder.op(op, &operands)
    }
}
