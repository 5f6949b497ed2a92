//! Several programs as one, so that they share a compilation.

use limbwise_interp::{Batch, Builder, Definition, Program, ValueId};

/// Merges programs that have no attributes into one with separate parameters and all their results,
/// in order. A program that has fewer rows than another repeats them. `None` if there is no program.
pub(crate) fn merge<'a>(
    parts: impl Iterator<Item = (&'a Program, &'a Batch)> + Clone,
) -> Option<(Program, Batch)> {
    let mut builder = Builder::new("pack");
    let results: Vec<_> =
        parts.clone().flat_map(|(program, _)| append(&mut builder, program)).collect();
    let program = builder.finish(&results).ok()?;

    let mut merged = Batch::new(program.parameter_widths());
    let mut zipped = Vec::new();
    for row in 0..parts.clone().map(|(_, inputs)| inputs.rows()).max()? {
        zipped.clear();
        for (_, inputs) in parts.clone() {
            let columns = 0..inputs.widths().len();
            zipped.extend(columns.map(|column| inputs.get(row % inputs.rows(), column)));
        }
        merged.push(&zipped).expect("the parameters are the parts', in order");
    }
    Some((program, merged))
}

/// Copies a program that has no attributes into a builder, and gives its results there.
fn append(builder: &mut Builder, program: &Program) -> Vec<ValueId> {
    let mut copies: Vec<ValueId> = Vec::new();
    let mut fields = Vec::new();
    for value in program.values() {
        let width = program.width(value);
        copies.push(match *program.definition(value) {
            Definition::Parameter(_) => builder.parameter(width),
            Definition::Literal(literal) => builder.literal(literal),
            Definition::Poison => builder.poison(width),
            Definition::Undef => builder.undef(width),
            Definition::Result { instruction, field: 0 } => {
                let original = &program.instructions()[instruction];
                let operands: Vec<_> =
                    original.operands().iter().map(|operand| copies[operand.index()]).collect();
                fields = builder
                    .instruction(original.op(), original.flags(), &operands, original.target())
                    .expect("the original is well typed");
                fields[0]
            }
            Definition::Result { field, .. } => fields[field],
        });
    }
    program.results().iter().map(|result| copies[result.index()]).collect()
}
