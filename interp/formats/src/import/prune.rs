//! Drops what no output depends on.

use limbwise_interp::{Builder, Definition, Error, Program, ValueId};

/// For each value, whether a result depends on it.
pub(super) fn live_values(program: &Program) -> Vec<bool> {
    let mut live = vec![false; program.values().len()];
    program.results().iter().for_each(|result| live[result.index()] = true);
    for instruction in program.instructions().iter().rev() {
        if instruction.results().iter().any(|result| live[result.index()]) {
            let values = instruction.operands().iter().chain(instruction.results());
            values.for_each(|value| live[value.index()] = true);
        }
    }
    live
}

/// The program with only its live values, and the parameters that are to be kept anyway.
pub(super) fn copy(
    program: &Program,
    live: &[bool],
    keeps: impl Fn(ValueId) -> bool,
) -> Result<Program, Error> {
    let mut builder = Builder::new(program.name());
    let (mut copies, mut fields) = (vec![None; live.len()], Vec::new());
    let copied = |copies: &[Option<ValueId>], values: &[ValueId]| -> Vec<_> {
        values.iter().filter_map(|value| copies[value.index()]).collect()
    };
    for value in program.values() {
        let (width, is_live) = (program.width(value), live[value.index()]);
        let copy = match *program.definition(value) {
            Definition::Parameter(_) if is_live || keeps(value) => builder.parameter(width),
            Definition::Parameter(_) => continue,
            _ if !is_live => continue,
            Definition::Literal(literal) => builder.literal(literal),
            Definition::Poison => builder.poison(width),
            Definition::Undef => builder.undef(width),
            Definition::Result { instruction, field: 0 } => {
                let old = &program.instructions()[instruction];
                let operands = copied(&copies, old.operands());
                fields = builder.instruction(old.op(), old.flags(), &operands, old.target())?;
                fields[0]
            }
            Definition::Result { field, .. } => fields[field],
        };
        if let Some(name) = program.value_name(value) {
            builder.name(copy, name);
        }
        copies[value.index()] = Some(copy);
    }
    builder.finish(&copied(&copies, program.results()))
}
