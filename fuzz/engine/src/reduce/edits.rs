//! The ways to make a program simpler, and where each applies.

use std::collections::BTreeSet;

use limbwise_interp::{Definition, Flags, Instruction, Program, Value, ValueId, Width};

use super::sketch::{Node, Operand, Sketch};
use crate::trial::Trial;

pub(super) enum Edit {
    /// Return these values only.
    Return(Vec<ValueId>),
    /// Make these computed values parameters, with the values that they had.
    Cut(Vec<ValueId>),
    /// Make one operand of an instruction a parameter of its own.
    Detach {
        result: ValueId,
        position: usize,
        operand: ValueId,
    },
    /// Use an operand in place of a result.
    Bypass {
        result: ValueId,
        operand: ValueId,
    },
    DropFlags(ValueId),
    Retype {
        from: Width,
        to: Width,
    },
    Literal(ValueId, Value),
}

impl Edit {
    /// Whether the rows that failed before say little about the changed program.
    pub fn changes_values(&self) -> bool {
        matches!(self, Self::Bypass { .. } | Self::Retype { .. } | Self::Literal(..))
    }

    pub fn apply(&self, trial: &Trial) -> Sketch {
        let mut sketch = Sketch::new(&trial.program, &trial.inputs);
        match self {
            Self::Return(values) => sketch.results = values.iter().map(|id| id.index()).collect(),
            Self::Cut(values) => {
                for (value, input) in values.iter().zip(as_inputs(trial, values)) {
                    sketch.nodes[value.index()] = input;
                }
            }
            Self::Detach { result, position, operand } => {
                let input = as_inputs(trial, &[*operand]).remove(0);
                sketch.nodes[result.index()].operands_mut()[*position] = Operand::Own(input.into());
            }
            Self::Bypass { result, operand } => sketch.forward(result.index(), operand.index()),
            Self::DropFlags(result) => {
                if let Node::Op { flags, .. } = &mut sketch.nodes[result.index()] {
                    *flags = Flags::NONE;
                }
            }
            Self::Retype { from, to } => sketch.retype(*from, *to),
            Self::Literal(id, value) => sketch.nodes[id.index()] = Node::Literal(*value),
        }
        sketch
    }
}

/// Parameters that hold what these values are in each row, or zero where that is undefined.
fn as_inputs(trial: &Trial, values: &[ValueId]) -> Vec<Node> {
    let outcomes = trial.program.eval_values(&trial.inputs, values).expect("the inputs fit");
    let input = |(column, id): (usize, &ValueId)| {
        let zero = Value::zero(trial.program.width(*id));
        let rows = 0..outcomes.rows();
        Node::Input(rows.map(|row| outcomes.get(row, column).value().unwrap_or(zero)).collect())
    };
    values.iter().enumerate().map(input).collect()
}

/// A wrong result alone, then all results but a half, a quarter and so on.
pub(super) fn fewer_results(trial: &Trial) -> Vec<Edit> {
    let results = trial.program.results();
    let alone = trial.wrong_results().into_iter().take(2).map(|column| vec![results[column]]);
    // The last one only drops what nothing needs.
    alone.chain(without_chunks(results)).chain([results.to_vec()]).map(Edit::Return).collect()
}

/// `items` without each of its halves, then without each quarter, down to single items.
pub(super) fn without_chunks<T: Copy>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    let halved = |size: &usize| (*size > 1).then(|| size.div_ceil(2));
    let sizes = std::iter::successors(halved(&items.len()), halved);
    sizes.flat_map(move |size| {
        let rest = move |start| [&items[..start], &items[items.len().min(start + size)..]].concat();
        (0..items.len()).step_by(size).map(rest)
    })
}

/// Only the instructions within 1, 2, 3, 4, 8, ... steps of a result.
pub(super) fn shallower(trial: &Trial) -> Vec<Edit> {
    let program = &trial.program;
    let mut depths = vec![u32::MAX; program.values().len()];
    program.results().iter().for_each(|result| depths[result.index()] = 0);
    let mut computed = Vec::new();
    for instruction in program.instructions().iter().rev() {
        let depth =
            instruction.results().iter().map(|id| depths[id.index()]).fold(u32::MAX, u32::min);
        computed.extend(instruction.results().iter().map(|result| (*result, depth)));
        for operand in instruction.operands() {
            depths[operand.index()] = depths[operand.index()].min(depth.saturating_add(1));
        }
    }
    let from =
        |limit| computed.iter().filter(|(_, depth)| *depth >= limit).map(|(id, _)| *id).collect();
    let cuts = [1, 2, 3].into_iter().chain((2..20).map(|power| 1 << power)).map(from);
    cuts.take_while(|cut: &Vec<_>| !cut.is_empty()).map(Edit::Cut).collect()
}

/// One instruction fewer, from the last to the first.
pub(super) fn fewer_ops(trial: &Trial) -> Vec<Edit> {
    let program = &trial.program;
    let mut edits = Vec::new();
    for instruction in program.instructions().iter().rev() {
        let results = instruction.results();
        if !results.iter().any(|result| program.results().contains(result)) {
            edits.push(Edit::Cut(results.to_vec()));
        }
        for &operand in instruction.operands().iter().filter(|id| is_computed(program, **id)) {
            if program.width(operand) == program.width(results[0]) {
                edits.push(Edit::Bypass { result: results[0], operand });
            }
            if program.results().len() == 1 && results.contains(&program.results()[0]) {
                edits.push(Edit::Return(vec![operand]));
            }
        }
    }
    edits
}

/// No flags, and parameters in place of constants and of values that are used twice. What is left
/// of those is then known to matter.
pub(super) fn plainer_ops(trial: &Trial) -> Vec<Edit> {
    let program = &trial.program;
    let mut uses = vec![0; program.values().len()];
    program
        .instructions()
        .iter()
        .flat_map(Instruction::operands)
        .for_each(|id| uses[id.index()] += 1);
    let mut edits = Vec::new();
    for instruction in program.instructions() {
        let result = instruction.results()[0];
        edits.extend((!instruction.flags().is_empty()).then_some(Edit::DropFlags(result)));
        for (position, &operand) in instruction.operands().iter().enumerate() {
            let varies = is_computed(program, operand) || program.parameters().contains(&operand);
            if !varies || uses[operand.index()] > 1 {
                edits.push(Edit::Detach { result, position, operand });
            }
        }
    }
    edits
}

/// For each type, widest first, every boundary width that is plainer, the plainest first.
pub(super) fn narrower(trial: &Trial) -> Vec<Edit> {
    let rank = |width: &Width| {
        let bits = width.bits();
        (bits.div_ceil(32), !bits.is_multiple_of(32), !bits.is_multiple_of(8), bits == 1, bits)
    };
    let mut plain: Vec<_> = Width::boundaries().collect();
    plain.sort_by_key(rank);
    let used: BTreeSet<_> = trial.program.values().map(|id| trial.program.width(id)).collect();
    let plainer = |from: Width| {
        plain
            .iter()
            .take_while(move |to| rank(to) < rank(&from))
            .map(move |&to| Edit::Retype { from, to })
    };
    used.into_iter().rev().flat_map(plainer).collect()
}

pub(super) fn smaller_literals(trial: &Trial) -> Vec<Edit> {
    const TRIED_PER_LITERAL: usize = 10;
    let mut edits = Vec::new();
    for id in trial.program.values() {
        if let Definition::Literal(literal) = trial.program.definition(id) {
            let simpler = super::values::simpler(literal).into_iter().take(TRIED_PER_LITERAL);
            edits.extend(simpler.map(|value| Edit::Literal(id, value)));
        }
    }
    edits
}

pub(super) fn is_computed(program: &Program, value: ValueId) -> bool {
    matches!(program.definition(value), Definition::Result { .. })
}
