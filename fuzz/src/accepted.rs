//! What holds for any program that a reader gives.

use limbwise_interp::{Outcome, Program, Value};

/// Its outcomes when the arguments are all zero, all one, all ones and all the signed minimum.
pub(crate) fn outcomes(program: &Program) -> Vec<Outcome> {
    let one = |width| Value::from_u64(width, 1);
    let edges = [Value::zero, one, Value::all_ones, Value::signed_min];
    let rows = edges.map(|edge| Vec::from_iter(program.parameter_widths().map(edge)));
    rows.iter().flat_map(|row| program.eval(row).expect("the row suits the program")).collect()
}

/// Panics unless it can be saved as a case, and computes the same when it is read from there.
pub(crate) fn check(program: &Program) {
    let printed = program.to_string();
    let again: Program = printed
        .parse()
        .unwrap_or_else(|error| panic!("the printed form is refused: {error}\n{printed}"));
    assert_eq!(outcomes(&again), outcomes(program), "printing changes a result:\n{printed}");
}
