//! What a function's assumptions and branches ask of its comparisons.

use limbwise_interp::{Definition, Instruction, Op, Program, Signature, ValueId};
use ruint::aliases::U1024;

/// How many branches of a long function are aimed at, and how many comparisons of each.
const MOST: usize = 64;

/// A comparison, and the result that it should have.
pub(super) type Goal<'a> = (&'a Instruction, bool);

/// For each side of a branch, the goals that lead there and meet the assumptions.
pub(super) fn paths(program: &Program) -> Vec<Vec<Goal<'_>>> {
    let Some(written) = program.written() else { return Vec::new() };
    let assumed = &written.assumptions[..written.assumptions.len().min(MOST)];
    let branches = written.branches.iter().step_by(written.branches.len().div_ceil(MOST).max(1));
    let path = |branch: Option<&ValueId>| goals(program, branch.into_iter().chain(assumed));
    branches.map(Some).chain([None]).map(path).filter(|goals| !goals.is_empty()).collect()
}

fn goals<'a, 'b>(program: &'a Program, all: impl Iterator<Item = &'b ValueId>) -> Vec<Goal<'a>> {
    let (mut pending, mut goals) = (Vec::from_iter(all.map(|it| (*it, true))), Vec::new());
    let literal = |value: &ValueId| match program.definition(*value) {
        Definition::Literal(literal) => Some(!literal.is_zero()),
        _ => None,
    };
    for _ in 0..8 * MOST {
        let Some((value, wanted)) = pending.pop() else { break };
        let Definition::Result { instruction, .. } = *program.definition(value) else { continue };
        let instruction = &program.instructions()[instruction];
        match (instruction.op(), instruction.operands()) {
            (op, _) if op.signature() == Signature::Compare => goals.push((instruction, wanted)),
            (Op::Xor, [a, b]) => pending.push((*a, wanted ^ literal(b).unwrap_or(false))),
            (Op::And | Op::Or, [a, b]) => pending.extend([(*a, wanted), (*b, wanted)]),
            (Op::Select, [condition, then, or]) => {
                pending.extend(match literal(then) == Some(!wanted) {
                    true => [(*condition, false), (*or, wanted)],
                    false => [(*condition, true), (*then, wanted)],
                })
            }
            _ => {}
        }
    }
    goals
}

/// Whether a comparison holds for these operands.
pub(super) fn holds(comparison: &Instruction, operands: [U1024; 2]) -> bool {
    use Op::*;
    let is_signed = matches!(comparison.op(), IcmpSlt | IcmpSle | IcmpSgt | IcmpSge);
    let sign = U1024::from(is_signed) << (comparison.width().bits() as usize - 1);
    let [a, b] = operands.map(|operand| operand ^ sign);
    match comparison.op() {
        IcmpEq => a == b,
        IcmpNe => a != b,
        IcmpUlt | IcmpSlt => a < b,
        IcmpUle | IcmpSle => a <= b,
        IcmpUgt | IcmpSgt => a > b,
        _ => a >= b,
    }
}
