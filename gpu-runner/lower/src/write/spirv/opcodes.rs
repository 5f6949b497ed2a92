//! Which SPIR-V instruction does each op.

use rspirv::spirv::{GlslStd450Op as Glsl, Op};

use crate::ir::{Binary, CarryOp, Ty};

#[derive(Clone, Copy)]
pub enum Opcode {
    Core(Op),
    Glsl(Glsl),
}

pub fn binary(op: Binary, ty: Ty) -> Opcode {
    let by_sign = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
    let by_kind = |logical, integer| if ty == Ty::Bool { logical } else { integer };
    Opcode::Core(match op {
        Binary::Min => return Opcode::Glsl(if ty.is_signed() { Glsl::SMin } else { Glsl::UMin }),
        Binary::Max => return Opcode::Glsl(if ty.is_signed() { Glsl::SMax } else { Glsl::UMax }),
        Binary::Add => Op::IAdd,
        Binary::Sub => Op::ISub,
        Binary::Mul => Op::IMul,
        Binary::Div => by_sign(Op::SDiv, Op::UDiv),
        Binary::Rem => by_sign(Op::SRem, Op::UMod),
        Binary::And => by_kind(Op::LogicalAnd, Op::BitwiseAnd),
        Binary::Or => by_kind(Op::LogicalOr, Op::BitwiseOr),
        Binary::Xor => by_kind(Op::LogicalNotEqual, Op::BitwiseXor),
        Binary::Shl => Op::ShiftLeftLogical,
        Binary::Shr => by_sign(Op::ShiftRightArithmetic, Op::ShiftRightLogical),
        Binary::Eq => by_kind(Op::LogicalEqual, Op::IEqual),
        Binary::Ne => by_kind(Op::LogicalNotEqual, Op::INotEqual),
        Binary::Lt => by_sign(Op::SLessThan, Op::ULessThan),
        Binary::Le => by_sign(Op::SLessThanEqual, Op::ULessThanEqual),
        Binary::Gt => by_sign(Op::SGreaterThan, Op::UGreaterThan),
        Binary::Ge => by_sign(Op::SGreaterThanEqual, Op::UGreaterThanEqual),
    })
}

/// Between two integer types.
pub fn cast(from: Ty, to: Ty) -> Op {
    match from.is_signed() {
        _ if from.bits() == to.bits() => Op::Bitcast,
        true => Op::SConvert,
        false => Op::UConvert,
    }
}

pub fn carry(op: CarryOp) -> Op {
    match op {
        CarryOp::Add => Op::IAddCarry,
        CarryOp::Sub => Op::ISubBorrow,
        CarryOp::Mul => Op::UMulExtended,
    }
}
