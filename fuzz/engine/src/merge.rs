//! Several programs as one, so that they share a compilation.

use limbwise_interp::{Batch, Builder, Program, ValueId};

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

fn append(builder: &mut Builder, program: &Program) -> Vec<ValueId> {
    let arguments = Vec::from_iter(program.parameter_widths().map(|it| builder.parameter(it)));
    builder.append(program, &arguments).expect("the arguments were made for the program")
}
