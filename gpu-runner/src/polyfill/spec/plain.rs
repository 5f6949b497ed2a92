//! Functions without our edge rules: they have no value where their op has none.

use std::cmp::Ordering;

use limbwise_interp::{Builder, Error, Flag, Op, Program, Value, ValueId, Width};
use limbwise_lower::polyfill::{Function, ValueType};

/// `None` for a function that has no edge case.
pub fn program(function: &Function) -> Option<Program> {
    use Op::*;
    let name = function.name();
    let &(_, ValueType::Wide(owner)) = function.parameters().first()? else { return None };
    let by_sign = |unsigned, signed| if owner.is_signed() { signed } else { unsigned };
    let ops = match name.split_once('_')?.1 {
        "div" => vec![by_sign(Udiv, Sdiv)],
        "rem" => vec![by_sign(Urem, Srem)],
        "div_rem" => vec![by_sign(Udiv, Sdiv), by_sign(Urem, Srem)],
        "mod" => vec![Smod],
        "shl" => vec![Shl],
        "shr" => vec![by_sign(Lshr, Ashr)],
        "rotate_left" => vec![Fshl],
        "rotate_right" => vec![Fshr],
        "extract_bits" => vec![by_sign(Ubfe, Sbfe)],
        "insert_bits" => vec![Bfi],
        _ => return None,
    };
    Some(build(function, owner.width(), &ops).expect("the parameters fit the ops"))
}

fn build(function: &Function, width: Width, ops: &[Op]) -> Result<Program, Error> {
    let mut builder = Builder::new(function.name());
    let mut operands = Vec::new();
    for (name, ty) in function.parameters() {
        let parameter = builder.parameter(ty.width());
        builder.name(parameter, *name);
        operands.push(parameter);
    }
    for operand in &mut operands {
        *operand = resize(&mut builder, *operand, width)?;
    }
    let results = ops.iter().map(|op| apply(&mut builder, *op, &operands));
    let results = results.collect::<Result<Vec<_>, _>>()?;
    builder.finish(&results)
}

/// A count that does not fit is poison.
fn resize(builder: &mut Builder, value: ValueId, to: Width) -> Result<ValueId, Error> {
    match builder.width(value).cmp(&to) {
        Ordering::Equal => Ok(value),
        Ordering::Less => builder.cast(Op::Zext, value, to),
        Ordering::Greater => {
            Ok(builder.instruction(Op::Trunc, Flag::Nuw.into(), &[value], Some(to))?[0])
        }
    }
}

fn apply(builder: &mut Builder, op: Op, operands: &[ValueId]) -> Result<ValueId, Error> {
    let (Op::Fshl | Op::Fshr, &[value, count]) = (op, operands) else {
        return builder.op(op, operands);
    };
    // A funnel shift takes any count, so a plain shift of zero supplies the poison.
    let zero = builder.literal(Value::zero(builder.width(value)));
    let rotated = builder.op(op, &[value, value, count])?;
    let zero_if_in_range = builder.op(Op::Shl, &[zero, count])?;
    builder.op(Op::Or, &[rotated, zero_if_in_range])
}
