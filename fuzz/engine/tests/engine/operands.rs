use std::collections::HashSet;

use limbwise_fuzz::generate_inputs;
use limbwise_interp::{Flags, Op, Program, Value, Width};

const ROWS: usize = 1000;

/// The number of different rows whose first result is defined.
fn useful_rows(program: &Program) -> usize {
    let inputs = generate_inputs(program, ROWS, 3);
    assert_eq!(inputs, generate_inputs(program, ROWS, 3));
    let outcomes = program.eval_batch(&inputs).unwrap();
    assert!(!(0..inputs.rows()).any(|row| outcomes.is_ub(row)));
    let defined = (0..inputs.rows()).filter(|row| outcomes.words(*row, 0).is_some());
    defined.map(|row| inputs.row(row)).collect::<HashSet<_>>().len()
}

fn function(parameters: &str, body: &str) -> Program {
    format!("define i128 @f({parameters}) {{\n{body}\nret i128 %r\n}}").parse().unwrap()
}

#[test]
fn counts_fields_and_divisors_get_inputs_that_suit_them() {
    for op in Op::ALL.iter().filter(|op| op.edge().is_some()) {
        for bits in [64, 1024] {
            let program = Program::of_op(*op, Flags::NONE, Width::new(bits).unwrap(), None);
            assert!(useful_rows(&program.unwrap()) >= ROWS * 8 / 10, "{op} i{bits}");
        }
    }
}

#[test]
fn every_count_is_reached_through_a_cast() {
    let program = function("i128 %a, i32 %n", "%c = zext i32 %n to i128\n%r = shl i128 %a, %c");
    let inputs = generate_inputs(&program, 4000, 0);
    let counts: HashSet<_> = (0..inputs.rows()).map(|row| inputs.words(row, 1)[0]).collect();
    assert!((0..128).all(|count| counts.contains(&count)));
}

#[test]
fn rows_are_topped_up_where_few_are_defined() {
    let byte = |index| format!("i128 noundef range(i128 0, 256) %p{index}");
    let eight_bytes = (0..8).map(byte).collect::<Vec<_>>().join(", ");
    for (parameters, body) in [
        ("i128 %a, i128 %n", "%c = sub i128 128, %n\n%r = lshr i128 %a, %c"),
        ("i128 %a, i128 %b", "%r = mul nuw nsw i128 %a, %b"),
        ("i128 %a, i128 noundef range(i128 10, 200) %b", "%r = add i128 %a, %b"),
        (&eight_bytes, "%r = add i128 %p0, %p7"),
    ] {
        let useful = useful_rows(&function(parameters, body));
        assert!(useful >= ROWS * 6 / 10, "{useful} rows for {body}");
    }
}

#[test]
fn programs_without_parameters_or_defined_rows_get_one_row_or_none() {
    assert_eq!(generate_inputs(&function("", "%r = add i128 1, 2"), ROWS, 0).rows(), 1);
    assert_eq!(generate_inputs(&function("i128 %a", "%r = udiv i128 %a, 0"), ROWS, 0).rows(), 0);
}

#[test]
fn edge_values_are_common() {
    let inputs = generate_inputs(&function("i128 %r", ""), 4000, 0);
    let seen: HashSet<_> = (0..inputs.rows()).map(|row| inputs.get(row, 0)).collect();
    let min = "0x8000_0000_0000_0000_0000_0000_0000_0000";
    let max = "0x7fff_ffff_ffff_ffff_ffff_ffff_ffff_ffff";
    for text in ["0", "1", "-1", "0xffff_ffff", "0x1_0000_0000_0000_0000", min, max] {
        assert!(seen.contains(&Value::parse(Width::new(128).unwrap(), text).unwrap()), "{text}");
    }
    assert!(seen.len() > 2000);
}
