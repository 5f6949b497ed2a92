//! Programs that a compiler simplifies before any other rule can match. Random draws give many.

use limbwise_interp::{Definition, Family, Instruction, Op, Program, Value};

/// Whether some instruction gives a constant, one of its operands or an earlier result.
pub(super) fn is_trivial(program: &Program) -> bool {
    let all = program.instructions();
    let key = |it: &Instruction| (it.op(), it.flags(), it.target());
    all.iter().enumerate().any(|(at, instruction)| {
        let is_same = |it: &Instruction| {
            key(it) == key(instruction) && it.operands() == instruction.operands()
        };
        folds(program, instruction) || all[..at].iter().any(is_same)
    })
}

fn folds(program: &Program, instruction: &Instruction) -> bool {
    let (op, operands) = (instruction.op(), instruction.operands());
    let literal = |at: usize| match program.definition(operands[at]) {
        Definition::Literal(literal) => Some(*literal),
        _ => None,
    };
    let is = |at, wanted: fn(Value) -> bool| literal(at).is_some_and(wanted);
    let either = |wanted| is(0, wanted) || is(1, wanted);
    let zero: fn(Value) -> bool = |it| it.is_zero();
    let one: fn(Value) -> bool = |it| it.to_u64() == Some(1) && !it.is_negative();
    let ones: fn(Value) -> bool = |it| it == Value::all_ones(it.width());
    let is_repeated = operands.first() == operands.get(1);
    match op {
        _ if (0..operands.len()).all(|at| literal(at).is_some()) => true,
        Op::Select => literal(0).is_some() || operands[1] == operands[2],
        Op::Fshl | Op::Fshr => is(2, zero),
        _ if operands.len() != 2 => false,
        Op::Sub | Op::And | Op::Or | Op::Xor | Op::Umin | Op::Umax | Op::Smin | Op::Smax
            if is_repeated =>
        {
            true
        }
        Op::And | Op::Or | Op::Umin | Op::Umax => either(zero) || either(ones),
        Op::Add | Op::Xor => either(zero),
        Op::IcmpUlt | Op::IcmpUge if is(1, zero) || is(0, ones) => true,
        Op::IcmpUgt | Op::IcmpUle if is(0, zero) || is(1, ones) => true,
        _ => match op.family() {
            Family::Add => is(1, zero),
            Family::Shift => either(zero),
            Family::Multiply => either(zero) || either(one),
            Family::Divide => either(zero) || is(1, one) || is_repeated,
            Family::Compare => is_repeated,
            _ => false,
        },
    }
}

#[test]
fn identities_are_trivial_and_their_neighbours_are_not() {
    let is_trivial = |last: &str| {
        let body = format!("%s = add i8 %a, %b\n%r = {last}\nret i8 %s");
        is_trivial(&format!("define i8 @f(i8 %a, i8 %b) {{\n{body}\n}}").parse().unwrap())
    };
    for (trivial, other) in [
        ("xor i8 %s, %s", "mul i8 %s, %s"),
        ("sub i8 %s, 0", "sub i8 0, %s"),
        ("and i8 %s, -1", "xor i8 %s, -1"),
        ("udiv i8 %s, 1", "udiv i8 1, %s"),
        ("icmp ult i8 %s, 0", "icmp slt i8 %s, 0"),
        ("shl i8 1, 2", "shl i8 1, %s"),
        ("add i8 %a, %b", "add nsw i8 %a, %b"),
        ("icmp eq i8 %s, %s", "shl i8 %s, %s"),
    ] {
        assert!(is_trivial(trivial) && !is_trivial(other), "{trivial}; {other}");
    }
}
