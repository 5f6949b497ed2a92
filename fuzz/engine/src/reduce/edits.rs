//! The ways to make a program simpler, and where each applies.

use std::collections::BTreeSet;

use limbwise_interp::{Attributes, Batch, Definition, Flags, Instruction, Program};
use limbwise_interp::{Value, ValueId, Width};

use super::candidate::Candidate;
use crate::trial::Trial;

/// Instructions are given by their position.
pub(super) enum Edit {
    /// Return these values only.
    Return(Vec<ValueId>),
    /// Make these computed values parameters, with the values that they had.
    Cut(Vec<ValueId>),
    /// Make an instruction's operand at this position a parameter of its own.
    Detach(usize, usize),
    /// Replace a result by an operand.
    Bypass(ValueId, ValueId),
    DropFlags(usize),
    /// Drop the attributes at this position in `Editor::attributes`, or else all.
    DropAttributes(Option<usize>),
    /// Change the first type to the second.
    Retype(Width, Width),
    Literal(ValueId, Value),
}

impl Edit {
    /// Whether the rows that failed before say little about the changed program.
    pub fn changes_values(&self) -> bool {
        matches!(self, Self::Bypass(..) | Self::Retype(..) | Self::Literal(..))
    }

    /// `None` if the edit breaks the program's types.
    pub fn apply(&self, trial: &Trial) -> Option<(Program, Batch)> {
        let mut candidate = Candidate::new(trial);
        let editor = &mut candidate.editor;
        match *self {
            Self::Return(ref values) => editor.set_results(values),
            Self::Cut(ref values) => {
                for (value, input) in values.iter().zip(candidate.add_inputs(trial, values)) {
                    candidate.editor.replace(*value, input);
                }
            }
            Self::Detach(instruction, position) => {
                let operand = trial.program.instructions()[instruction].operands()[position];
                let input = candidate.add_inputs(trial, &[operand])[0];
                candidate.editor.set_operand(instruction, position, input);
            }
            Self::Bypass(result, operand) => editor.replace(result, operand),
            Self::DropFlags(instruction) => editor.set_flags(instruction, Flags::NONE),
            Self::DropAttributes(Some(at)) => *editor.attributes().nth(at)? = Attributes::default(),
            Self::DropAttributes(None) => {
                editor.attributes().for_each(|it| *it = Attributes::default())
            }
            Self::Retype(from, to) => candidate.retype(from, to),
            Self::Literal(old, value) => {
                let new = editor.builder.literal(value);
                editor.replace(old, new);
            }
        }
        candidate.build()
    }
}

/// No attributes at all, and then none on each value in turn.
pub(super) fn fewer_attributes(trial: &Trial) -> Vec<Edit> {
    let mut editor = Candidate::new(trial).editor;
    let present = editor.attributes().enumerate().filter(|(_, attributes)| !attributes.is_empty());
    let each: Vec<_> = present.map(|(at, _)| Edit::DropAttributes(Some(at))).collect();
    (!each.is_empty()).then_some(Edit::DropAttributes(None)).into_iter().chain(each).collect()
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
                edits.push(Edit::Bypass(results[0], operand));
            }
            if program.results().len() == 1 && results.contains(&program.results()[0]) {
                edits.push(Edit::Return(vec![operand]));
            }
        }
    }
    edits
}

/// Only parameters, for a fault in how values are passed or in what a subject adds.
pub(super) fn no_ops(trial: &Trial) -> Vec<Edit> {
    Vec::from_iter(
        (!trial.program.instructions().is_empty())
            .then(|| Edit::Cut(trial.program.results().to_vec())),
    )
}

/// No flags, and parameters in place of constants and of values that are used twice. What is left
/// of those is then known to matter.
pub(super) fn simpler_operands(trial: &Trial) -> Vec<Edit> {
    let program = &trial.program;
    let mut uses = vec![0; program.values().len()];
    let operands = program.instructions().iter().flat_map(Instruction::operands);
    operands.for_each(|id| uses[id.index()] += 1);
    let mut edits = Vec::new();
    for (at, instruction) in program.instructions().iter().enumerate() {
        edits.extend((!instruction.flags().is_empty()).then_some(Edit::DropFlags(at)));
        for (position, &operand) in instruction.operands().iter().enumerate() {
            let varies = is_computed(program, operand) || program.parameters().contains(&operand);
            if !varies || uses[operand.index()] > 1 {
                edits.push(Edit::Detach(at, position));
            }
        }
    }
    edits
}

/// For each type, widest first, every boundary width that is simpler, the simplest first.
pub(super) fn narrower(trial: &Trial) -> Vec<Edit> {
    let rank = |width: &Width| {
        let bits = width.bits();
        (bits.div_ceil(32), !bits.is_multiple_of(32), !bits.is_multiple_of(8), bits == 1, bits)
    };
    let mut plain: Vec<_> = Width::boundaries().collect();
    plain.sort_by_key(rank);
    let used: BTreeSet<_> = trial.program.values().map(|id| trial.program.width(id)).collect();
    let simpler = |from: Width| {
        let widths = plain.iter().take_while(move |to| rank(to) < rank(&from));
        widths.map(move |&to| Edit::Retype(from, to))
    };
    used.into_iter().rev().flat_map(simpler).collect()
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
