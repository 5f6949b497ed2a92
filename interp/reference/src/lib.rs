//! A second implementation of the Limbwise ops, for checking the first.
//!
//! It shares the op table and the program representation with `limbwise-interp`, but no
//! arithmetic. An op is stated on unbounded integers, and only then fitted to its type. It is
//! slow, and it ignores the attributes `noundef` and `range`. It serves Limbwise's own tests, and
//! its API may change.
//!
//! ```
//! use limbwise_interp::{Flag, Op, Outcome, Program, Value, Width};
//!
//! let program = Program::of_op(Op::Add, Flag::Nuw.into(), Width::MAX, None)?;
//! let arguments = [Value::all_ones(Width::MAX), Value::from_u64(Width::MAX, 1)];
//! assert_eq!(limbwise_reference::eval(&program, &arguments), [Outcome::Poison]);
//! # Ok::<(), limbwise_interp::Error>(())
//! ```

mod number;
mod ops;

use limbwise_interp::{Definition, Edge, Instruction, Op, Outcome, Program, Value};

use crate::number::{Number, wrap};

/// The outcome of each of the program's results.
///
/// # Panics
///
/// If the arguments do not have the types of the parameters.
pub fn eval(program: &Program, arguments: &[Value]) -> Vec<Outcome> {
    let widths = arguments.iter().map(Value::width);
    assert!(widths.eq(program.parameter_widths()), "the arguments have the wrong types");

    let mut outcomes: Vec<Outcome> = Vec::with_capacity(program.values().len());
    for value in program.values() {
        outcomes.push(match *program.definition(value) {
            Definition::Parameter(position) => Outcome::Value(arguments[position]),
            Definition::Literal(literal) => Outcome::Value(literal),
            Definition::Poison => Outcome::Poison,
            Definition::Undef => Outcome::Unspecified,
            Definition::Result { instruction, field } => {
                let instruction = &program.instructions()[instruction];
                let operands = instruction.operands().iter().map(|id| outcomes[id.index()]);
                let operands: Vec<_> = operands.collect();
                let decided = despite_undef(program, instruction, &operands);
                match decided.or_else(|| without_arithmetic(instruction.op(), &operands)) {
                    Some(outcome) => outcome,
                    None => with_arithmetic(program, instruction, &operands, field),
                }
            }
        });
    }
    // Undefined behaviour counts even in an instruction whose result is never used.
    if outcomes.contains(&Outcome::Ub) {
        return vec![Outcome::Ub; program.results().len()];
    }
    program.results().iter().map(|id| outcomes[id.index()]).collect()
}

/// The operand that is the result whatever the `undef` beside it is.
fn despite_undef(program: &Program, it: &Instruction, operands: &[Outcome]) -> Option<Outcome> {
    let undef =
        it.operands().iter().position(|id| *program.definition(*id) == Definition::Undef)?;
    let other = *operands.get(undef ^ 1)?;
    let number = Number::from(other.value()?);
    let decides = (number.is(0) && [Op::And, Op::Mul, Op::Umin].contains(&it.op()))
        || (number.is(-1) && [Op::Or, Op::Umax].contains(&it.op()));
    (decides && it.flags().iter().next().is_none()).then_some(other)
}

/// The outcome if an edge rule, or an operand that is no value, decides it.
fn without_arithmetic(op: Op, operands: &[Outcome]) -> Option<Outcome> {
    match (op, operands) {
        _ if operands.contains(&Outcome::Ub) => Some(Outcome::Ub),
        (Op::Freeze, [Outcome::Poison]) => Some(Outcome::Unspecified),
        (Op::Select, &[condition, if_set, if_clear]) => Some(select(condition, if_set, if_clear)),
        _ => op.edge().and_then(|edge| at_edge(edge, operands)).or_else(|| {
            [Outcome::Poison, Outcome::Unspecified].into_iter().find(|it| operands.contains(it))
        }),
    }
}

fn select(condition: Outcome, if_set: Outcome, if_clear: Outcome) -> Outcome {
    match (condition, if_set, if_clear) {
        (Outcome::Value(bit), ..) if bit.is_zero() => if_clear,
        (Outcome::Value(_), ..) => if_set,
        (Outcome::Unspecified, Outcome::Poison, Outcome::Poison) => Outcome::Poison,
        _ => condition,
    }
}

/// The outcome if the operands are at the edge.
#[deny(clippy::wildcard_enum_match_arm)]
fn at_edge(edge: Edge, operands: &[Outcome]) -> Option<Outcome> {
    let from_end = |back: usize| operands[operands.len() - back].value().map(Number::from);
    match edge {
        Edge::UnsignedDivision | Edge::SignedDivision => {
            // An operand that is no value could be the worst one.
            let (dividend, divisor) = (from_end(2), from_end(1));
            let may_overflow = edge == Edge::SignedDivision && dividend.is_none_or(|a| a.is_min());
            let traps = |b: Number| b.is(0) || (may_overflow && b.is(-1));
            divisor.is_none_or(traps).then_some(Outcome::Ub)
        }
        Edge::ShiftCount => {
            let count = from_end(1)?;
            (count.unsigned >= count.bits.into()).then_some(Outcome::Poison)
        }
        Edge::BitField => {
            let (offset, count) = (from_end(2)?, from_end(1)?);
            (offset.unsigned + count.unsigned > count.bits.into()).then_some(Outcome::Poison)
        }
        _ => panic!("the reference lacks the edge rule {edge:?}"),
    }
}

/// One result of an instruction whose operands are all values, and not at an edge.
fn with_arithmetic(
    program: &Program,
    instruction: &Instruction,
    operands: &[Outcome],
    field: usize,
) -> Outcome {
    let operands: Vec<_> = operands.iter().filter_map(|it| it.value()).map(Number::from).collect();
    let (op, width) = (instruction.op(), program.width(instruction.results()[field]));
    if !instruction.flags().iter().all(|flag| ops::keeps(flag, op, &operands, width.bits())) {
        return Outcome::Poison;
    }
    let exact = match field {
        0 => ops::exact(op, &operands),
        _ => ops::overflows(op, &operands).into(),
    };
    Outcome::Value(wrap(&exact, width))
}
