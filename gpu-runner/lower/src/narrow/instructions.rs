//! A flattened function as LLVM's instructions.

use std::collections::HashMap;

use limbwise_interp::{Builder, Flags, Op, Program, Value, ValueId, Width};

use super::{Element, width_of};
use crate::ir::{
    Binary, CarryLane, CarryOp, Expression, Function, Id, Place, Statement, Ty, Unary,
};

/// The intrinsics that stay. GPU back ends are often built on an old LLVM, and all have these.
const OLD_INTRINSICS: [Op; 6] =
    [Op::Ctlz, Op::Cttz, Op::Ctpop, Op::Bitreverse, Op::UaddOverflow, Op::UsubOverflow];

pub fn program(
    name: &str,
    flat: &Function,
    parameters: &[(String, Element)],
    results: &[Element],
) -> Program {
    let mut builder = Builder::new(name);
    let parameter = |(name, element): &(String, Element)| {
        let value = builder.parameter(element.width);
        builder.name(value, name);
        value
    };
    let parameters = parameters.iter().map(parameter).collect();
    let mut writer = Writer { builder, flat, parameters, values: HashMap::new() };
    let mut returned = Vec::new();
    for statement in &flat.body {
        match statement {
            Statement::Let(id, expression) => {
                let value = writer.expression(flat.scalar(*id).ty, *expression);
                writer.values.insert(*id, value);
            }
            Statement::Carry(op, lanes) => lanes.iter().for_each(|lane| writer.carry(*op, lane)),
            Statement::Store(_, id) => {
                let value = writer.value(*id);
                returned.push(writer.resize(value, results[returned.len()].width, false));
            }
            _ => unreachable!("flattening leaves nothing else"),
        }
    }
    let program = writer.builder.finish(&returned).expect("a program has a result");
    program.expand(|op| !OLD_INTRINSICS.contains(&op))
}

struct Writer<'a> {
    builder: Builder,
    flat: &'a Function,
    parameters: Vec<ValueId>,
    values: HashMap<Id, ValueId>,
}

impl Writer<'_> {
    fn expression(&mut self, ty: Ty, expression: Expression) -> ValueId {
        let (flat, width) = (self.flat, width_of(ty));
        let is_signed = |id| flat.scalar(id).ty.is_signed();
        let x = Vec::from_iter(expression.operands().map(|id| self.value(id)));
        match expression {
            Expression::Load(Place::Input(index)) => {
                let position = flat.scalar(index).constant.expect("flattening numbers the inputs");
                self.resize(self.parameters[position as usize], width, false)
            }
            Expression::Row | Expression::Load(_) => {
                unreachable!("flattening leaves no such value")
            }
            Expression::Unary(op, _) => self.unary(op, x[0]),
            Expression::Binary(op, a, _) => {
                // A shift count is a u32.
                let b = self.resize(x[1], self.builder.width(x[0]), false);
                self.op(binary(op, is_signed(a)), &[x[0], b])
            }
            Expression::Select(..) => self.op(Op::Select, &x),
            Expression::Cast(a) => self.resize(x[0], width, is_signed(a)),
            Expression::Extract(..) => {
                self.op(if ty.is_signed() { Op::Sbfe } else { Op::Ubfe }, &x)
            }
            Expression::Insert(..) => self.op(Op::Bfi, &x),
        }
    }

    fn unary(&mut self, op: Unary, a: ValueId) -> ValueId {
        let width = self.builder.width(a);
        let [zero, top, ones] = [0, u64::from(width.bits() - 1), u64::MAX]
            .map(|number| self.builder.literal(Value::from_u64(width, number)));
        match op {
            Unary::Not => self.op(Op::Xor, &[a, ones]),
            Unary::Negate => self.op(Op::Sub, &[zero, a]),
            Unary::Abs => self.op(Op::Abs, &[a]),
            Unary::LeadingZeros => self.op(Op::Ctlz, &[a]),
            Unary::TrailingZeros => self.op(Op::Cttz, &[a]),
            Unary::CountOnes => self.op(Op::Ctpop, &[a]),
            Unary::ReverseBits => self.op(Op::Bitreverse, &[a]),
            Unary::HighestBit => {
                let zeros = self.op(Op::Ctlz, &[a]);
                self.op(Op::Sub, &[top, zeros])
            }
            Unary::LowestBit => {
                let (is_zero, zeros) = (self.op(Op::IcmpEq, &[a, zero]), self.op(Op::Cttz, &[a]));
                self.op(Op::Select, &[is_zero, ones, zeros])
            }
        }
    }

    fn carry(&mut self, op: CarryOp, lane: &CarryLane) {
        let operands = lane.operands.map(|id| self.value(id));
        let results = match op {
            CarryOp::Mul => [Op::Mul, Op::Umulh].map(|op| self.op(op, &operands)),
            CarryOp::Add | CarryOp::Sub => {
                let op = if op == CarryOp::Add { Op::UaddOverflow } else { Op::UsubOverflow };
                let pair = self.builder.instruction(op, Flags::NONE, &operands, None);
                let pair = pair.expect("the limb IR is well typed");
                [pair[0], self.resize(pair[1], self.builder.width(pair[0]), false)]
            }
        };
        self.values.extend(lane.results.into_iter().zip(results));
    }

    fn resize(&mut self, value: ValueId, to: Width, is_signed: bool) -> ValueId {
        let extend = if is_signed { Op::Sext } else { Op::Zext };
        self.builder.resize(extend, value, to).expect("the cast fits the widths")
    }

    fn value(&mut self, id: Id) -> ValueId {
        let scalar = self.flat.scalar(id);
        match scalar.constant {
            Some(bits) => self.builder.literal(Value::from_u64(width_of(scalar.ty), bits)),
            None => self.values[&id],
        }
    }

    fn op(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        self.builder.op(op, operands).expect("the limb IR is well typed")
    }
}

fn binary(op: Binary, is_signed: bool) -> Op {
    let by_sign = |unsigned, signed| if is_signed { signed } else { unsigned };
    match op {
        Binary::Add => Op::Add,
        Binary::Sub => Op::Sub,
        Binary::Mul => Op::Mul,
        Binary::Div => by_sign(Op::Udiv, Op::Sdiv),
        Binary::Rem => by_sign(Op::Urem, Op::Srem),
        Binary::And => Op::And,
        Binary::Or => Op::Or,
        Binary::Xor => Op::Xor,
        Binary::Shl => Op::Shl,
        Binary::Shr => by_sign(Op::Lshr, Op::Ashr),
        Binary::Min => by_sign(Op::Umin, Op::Smin),
        Binary::Max => by_sign(Op::Umax, Op::Smax),
        Binary::Eq => Op::IcmpEq,
        Binary::Ne => Op::IcmpNe,
        Binary::Lt => by_sign(Op::IcmpUlt, Op::IcmpSlt),
        Binary::Le => by_sign(Op::IcmpUle, Op::IcmpSle),
        Binary::Gt => by_sign(Op::IcmpUgt, Op::IcmpSgt),
        Binary::Ge => by_sign(Op::IcmpUge, Op::IcmpSge),
    }
}
