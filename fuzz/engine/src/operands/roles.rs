//! Reads from a program which inputs suit each parameter.

use limbwise_interp::{Definition, Edge, Family, Op, Program, ValueId};

/// What a parameter is used as. If it has several uses, the last one counts.
#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Any,
    Divisor,
    /// A number from 0 to this.
    Count(u32),
    /// One half of a bit field, whose other half is an earlier parameter.
    RestOfField {
        other: usize,
        bits: u32,
    },
}

pub(super) fn of_parameters(program: &Program) -> Vec<Role> {
    let mut roles = vec![Role::Any; program.parameters().len()];
    for instruction in program.instructions() {
        let bits = instruction.width().bits();
        let uses = match (instruction.op().edge(), instruction.operands()) {
            (Some(Edge::UnsignedDivision | Edge::SignedDivision), &[.., divisor]) => {
                vec![(divisor, Role::Divisor)]
            }
            (Some(Edge::ShiftCount), &[.., count]) => vec![(count, Role::Count(bits - 1))],
            (Some(Edge::BitField), &[.., offset, size]) => vec![
                (offset, half_of_field(program, offset, size, bits)),
                (size, half_of_field(program, size, offset, bits)),
            ],
            _ => continue,
        };
        for (value, role) in uses {
            if let Some(position) = parameter_behind(program, value) {
                roles[position] = role;
            }
        }
    }
    roles
}

fn half_of_field(program: &Program, half: ValueId, other: ValueId, bits: u32) -> Role {
    match (parameter_behind(program, half), parameter_behind(program, other)) {
        (Some(half), Some(other)) if other < half => Role::RestOfField { other, bits },
        (_, Some(_)) => Role::Count(bits),
        (_, None) => Role::Count(bits.saturating_sub(bound(program, other).unwrap_or(bits / 2))),
    }
}

/// The position of the parameter that a value is, or is a cast of.
fn parameter_behind(program: &Program, mut value: ValueId) -> Option<usize> {
    while let Definition::Result { instruction, .. } = program.definition(value) {
        let instruction = &program.instructions()[*instruction];
        if instruction.op().family() != Family::Cast && instruction.op() != Op::Freeze {
            return None;
        }
        value = instruction.operands()[0];
    }
    match program.definition(value) {
        Definition::Parameter(position) => Some(*position),
        _ => None,
    }
}

/// A number that the value never exceeds, if it is a literal or is limited by one.
fn bound(program: &Program, value: ValueId) -> Option<u32> {
    let literal = |value: ValueId| match program.definition(value) {
        Definition::Literal(literal) => u32::try_from(literal.to_u64()?).ok(),
        _ => None,
    };
    let Definition::Result { instruction, .. } = program.definition(value) else {
        return literal(value);
    };
    let instruction = &program.instructions()[*instruction];
    let limit = literal(*instruction.operands().last()?)?;
    if instruction.op() == Op::Urem {
        return limit.checked_sub(1);
    }
    [Op::And, Op::Umin].contains(&instruction.op()).then_some(limit)
}
