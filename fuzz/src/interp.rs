//! The interpreter against the reference on unbounded integers.

use arbitrary::{Arbitrary, Unstructured};
use limbwise_fuzz::Variant;
use limbwise_interp::{Outcome, Program, Value};

use crate::bytes;
use crate::trial::Trial;

/// The input of `interp`: a program and its arguments.
pub struct Interpreted(Trial);

impl Interpreted {
    /// Panics unless both implementations give every row the same outcomes, poison included.
    pub fn check(&self) {
        self.check_against(limbwise_reference::eval);
    }

    fn check_against(&self, reference: impl Fn(&Program, &[Value]) -> Vec<Outcome>) {
        let Trial { program, inputs, .. } = &self.0;
        let outcomes = program.eval_batch(inputs).expect("the inputs suit the program");
        for row in 0..inputs.rows() {
            let arguments = inputs.row(row);
            assert_eq!(
                outcomes.row(row),
                reference(program, &arguments),
                "the interpreter (left) and the reference differ on {arguments:?}\n{program}"
            );
        }
    }
}

impl<'a> Arbitrary<'a> for Interpreted {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let (bytes, mut rng) = bytes::take(input)?;
        let case = bytes::case(bytes, &mut rng)?;
        let mut inputs = case.inputs;
        // Inputs made for a program avoid its undefined behaviour, on which the two must agree too.
        for _ in 0..8 {
            let edge = |width| {
                let edges = [Value::zero, Value::all_ones, Value::signed_min];
                edges[rng.usize(..edges.len())](width)
            };
            let row: Vec<_> = case.program.parameter_widths().map(edge).collect();
            inputs.push(&row).expect("the row has the parameters' types");
        }
        Ok(Self(Trial { program: case.program, inputs, variant: Variant::default() }))
    }
}

printed_as!(Interpreted, |it| it.0.job().to_case());

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn one_byte_is_enough_for_varied_programs_that_agree() {
        let cases = bytes::shortest::<Interpreted>().inspect(Interpreted::check);
        let programs: HashSet<_> = cases.map(|case| case.0.program.to_string()).collect();
        assert!(programs.len() > 200, "{}", programs.len());
    }

    #[test]
    #[should_panic = "the reference differ"]
    fn a_reference_that_overlooks_undefined_behaviour_is_caught() {
        let lenient = |outcome| if outcome == Outcome::Ub { Outcome::Poison } else { outcome };
        for case in bytes::shortest::<Interpreted>() {
            case.check_against(|program, arguments| {
                limbwise_reference::eval(program, arguments).into_iter().map(lenient).collect()
            });
        }
    }
}
