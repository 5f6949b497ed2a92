//! Several programs as one, so that they share a compilation.

use limbwise_interp::{Batch, Builder, Program};

/// Merges programs into one with separate parameters and all their results, in order. A program that
/// has fewer rows than another repeats them. `None` if there is no program.
pub(crate) fn merge<'a>(
    parts: impl Iterator<Item = (&'a Program, &'a Batch)> + Clone,
) -> Option<(Program, Batch)> {
    let mut builder = Builder::new("pack");
    let splice = |(program, _)| builder.splice(program).expect("a program is well typed");
    let results: Vec<_> = parts.clone().flat_map(splice).collect();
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

#[cfg(test)]
mod tests {
    use limbwise_interp::{Outcome, Value};

    use super::*;

    #[test]
    fn a_merged_program_is_undefined_where_the_attributes_of_a_part_say() {
        for (returned, parameter, call, expected) in [
            ("range(i8 0, 2)", "", "", Outcome::Poison),
            ("", "range(i8 0, 2)", "", Outcome::Poison),
            ("", "", "range(i8 0, 2)", Outcome::Poison),
            ("noundef", "", "range(i8 0, 2)", Outcome::Ub),
            ("", "noundef range(i8 0, 2)", "", Outcome::Ub),
        ] {
            let text = format!(
                "define {returned} i8 @f(i8 {parameter} %a) {{
                   %r = call {call} i8 @llvm.ctpop.i8(i8 %a)
                   ret i8 %r
                 }}"
            );
            let part: Program = text.parse().unwrap();
            let width = part.width(part.results()[0]);
            let [one, three] = [1, 3].map(|number| Value::from_u64(width, number));
            let inputs = Batch::new([width]);
            let (merged, _) = merge([(&part, &inputs); 2].into_iter()).unwrap();
            let merged: Program = merged.to_string().parse().unwrap();
            assert_eq!(merged.eval(&[one, one]).unwrap(), [Outcome::Value(one); 2], "{text}");
            assert_eq!(merged.eval(&[one, three]).unwrap()[1], expected, "{text}");
        }
    }
}
