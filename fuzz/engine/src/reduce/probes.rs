//! Primitive ops to try in place of a program's last one.
//!
//! A bug in, say, one comparison shows through every op that is built from that comparison. Trying
//! the primitives in a fixed order brings all of those programs to one, and so to one signature.

use limbwise_interp::{Batch, Definition, Op, Program, Value, ValueId};

use super::candidate::Candidate;
use super::edits::is_computed;
use crate::cost;
use crate::trial::Trial;

const PRIMITIVES: [Op; 12] = [
    Op::IcmpEq,
    Op::IcmpUlt,
    Op::IcmpSlt,
    Op::And,
    Op::Or,
    Op::Xor,
    Op::Add,
    Op::Sub,
    Op::Shl,
    Op::Lshr,
    Op::Ashr,
    Op::Mul,
];

/// Probes share a shader, so they are for programs that are small already.
const MOST_OPS: usize = 4;
const MOST_COST: u64 = 1500;

/// Programs that end in a primitive op on one of the trial's values, each simpler than the trial's.
/// They keep its rows.
pub(super) fn probes(trial: &Trial) -> Vec<(Program, Batch)> {
    let program = &trial.program;
    let instructions = program.instructions();
    let (Some(last), [_], ..=MOST_OPS) =
        (instructions.last(), program.results(), instructions.len())
    else {
        return Vec::new();
    };
    let parameters = last.operands().iter().filter(|id| program.parameters().contains(id));
    let earlier =
        instructions[..instructions.len() - 1].iter().flat_map(|earlier| earlier.results());
    let (mut probes, mut base) = (Vec::new(), Candidate::new(trial));
    for &value in parameters.chain(earlier) {
        let others = second_operands(&mut base, program, value);
        for op in PRIMITIVES {
            let mut pairs: Vec<_> = others.iter().map(|other| [value, *other]).collect();
            // Swapped, these two stand for the other six orderings.
            if matches!(op, Op::IcmpUlt | Op::IcmpSlt) {
                pairs.extend(others.iter().map(|other| [*other, value]));
            }
            let candidates = pairs.into_iter().filter_map(|pair| probe(base.clone(), op, pair));
            probes.extend(candidates.filter(|(probe, _)| is_simpler(probe, program)));
        }
    }
    probes.sort_by_key(|(probe, _)| rank(probe));
    let mut spent = 0;
    probes.retain(|(probe, _)| {
        spent += cost::of_program(probe);
        spent <= MOST_COST
    });
    probes
}

/// One primitive never replaces another, since neither is lowered to the other: a new bug could be
/// mistaken for a known one.
fn is_simpler(probe: &Program, program: &Program) -> bool {
    let (ops, position) = rank(program);
    let probe_ops = probe.instructions().len();
    probe_ops < ops || probe_ops == ops && position == PRIMITIVES.len()
}

fn rank(program: &Program) -> (usize, usize) {
    let last = program.instructions().last().map(|last| last.op());
    let position = PRIMITIVES.iter().position(|op| Some(*op) == last);
    (program.instructions().len(), position.unwrap_or(PRIMITIVES.len()))
}

/// Second operands for `value`: the literals that lowerings use, and the last op's own operands.
fn second_operands(base: &mut Candidate, program: &Program, value: ValueId) -> Vec<ValueId> {
    let width = program.width(value);
    let top_bit = Value::from_u64(width, u64::from(width.bits()) - 1);
    let literals = [Value::zero(width), top_bit, Value::all_ones(width)];
    let is_new = |id: &ValueId| !matches!(program.definition(*id), Definition::Literal(l) if literals.contains(l));
    let last = program.instructions().last().into_iter().flat_map(|last| last.operands());
    let siblings = last
        .filter(|id| **id != value && program.width(**id) == width && !is_computed(program, **id));
    let added = literals.map(|literal| base.editor.builder.literal(literal));
    added.into_iter().chain(siblings.copied().filter(is_new)).collect()
}

/// `None` unless every row has a defined result.
fn probe(mut candidate: Candidate, op: Op, operands: [ValueId; 2]) -> Option<(Program, Batch)> {
    let result = candidate.editor.builder.op(op, &operands).ok()?;
    candidate.editor.set_results(&[result]);
    let (program, inputs) = candidate.build()?;
    let outcomes = program.eval_batch(&inputs).ok()?;
    (0..inputs.rows()).all(|row| outcomes.words(row, 0).is_some()).then_some((program, inputs))
}
