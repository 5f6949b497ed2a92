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

/// The different rows of a program whose values fit a `u128`.
fn numbers(program: &Program, rows: usize) -> HashSet<Vec<u128>> {
    let inputs = generate_inputs(program, rows, 1);
    let number = |value: &Value| value.words().iter().rfold(0, |n, word| n << 64 | *word as u128);
    (0..inputs.rows()).map(|row| inputs.row(row).iter().map(number).collect()).collect()
}

#[track_caller]
fn assert_common(body: &str, holds: impl Fn(u128, u128) -> bool) {
    let rows = numbers(&function("i128 %a, i128 %b", body), 4000);
    let hits = rows.iter().filter(|row| holds(row[0], row[1])).count();
    assert!(hits >= 20, "{hits} rows for {body}");
}

/// Far from any number that a pattern makes by chance.
const ODD: u128 = 0x1b3_9e37_79b9_7f4a_7c15;

/// Whether `a` is `k * d - 1`, and neither `k` nor `d` is trivial.
fn just_below_a_multiple(a: u128, d: u128) -> bool {
    d.count_ones() > 20 && d.count_zeros() > 20 && a / d > 2 && a % d == d - 1
}

#[test]
fn dividends_lie_just_below_multiples_of_a_guarded_or_literal_divisor() {
    let guarded = |guard: &str| format!("{guard}\n%r = udiv i128 %a, %d");
    let select = "%z = icmp eq i128 %b, 0\n%d = select i1 %z, i128 1, i128 %b";
    assert_common(&guarded(select), just_below_a_multiple);
    assert_common(
        &guarded("%d = call i128 @llvm.umax.i128(i128 %b, i128 1)"),
        just_below_a_multiple,
    );
    assert_common(&guarded("%d = or i128 %b, 1"), |a, b| just_below_a_multiple(a, b | 1));
    assert_common(&format!("%r = urem i128 %a, {ODD}"), |a, _| just_below_a_multiple(a, ODD));
}

#[test]
fn divisors_go_just_too_often_into_a_literal() {
    let body = format!("%r = udiv i128 {ODD}, %a");
    assert_common(&body, |d, _| d > 1 << 50 && d < ODD / 3 && ODD / (d - 1) > ODD / d);
}

#[test]
fn products_lie_on_both_sides_of_the_limit() {
    let body = "%r = mul i128 %a, %b";
    let large = |a: u128, b: u128| a.min(b) > 1 << 40 && a.count_ones().min(b.count_ones()) > 9;
    assert_common(body, |a, b| large(a, b) && u128::MAX / a == b);
    assert_common(body, |a, b| large(a, b) && u128::MAX / a + 1 == b);
}

#[test]
fn carries_ripple_through_every_limb_of_a_computed_operand() {
    let body = format!("%x = xor i128 %a, {ODD}\n%r = add i128 %x, %b");
    assert_common(&body, |a, b| b % 2 == 1 && (a ^ ODD).wrapping_add(b) == 0);
}

#[test]
fn compared_values_differ_in_their_low_limb_alone() {
    let body = "%p = mul i128 %a, %a\n%r = call i128 @llvm.umin.i128(i128 %p, i128 %b)";
    assert_common(body, |a, b| {
        let square = a.wrapping_mul(a);
        square >> 96 != 0 && square.count_zeros() > 40 && (1..1 << 32).contains(&(square ^ b))
    });
}

#[test]
fn funnel_counts_have_a_bit_above_the_low_word() {
    let body = "%r = call i128 @llvm.fshl.i128(i128 %a, i128 %a, i128 %b)";
    assert_common(body, |_, count| ((1 << 32) + 2..(1 << 32) + 128).contains(&count));
}

#[test]
fn few_possible_inputs_are_each_tried_once() {
    let division = "%q = udiv i4 %a, %b\n%r = zext i4 %q to i128";
    for (parameters, body, rows) in
        [("i4 %a, i4 %b", division, 16 * 15), ("i128 range(i128 -100, 200) %r, i1 %c", "", 300 * 2)]
    {
        let program = function(parameters, body);
        assert_eq!(generate_inputs(&program, ROWS, 0).rows(), rows);
        assert_eq!(useful_rows(&program), rows);
    }
}

#[test]
fn a_narrow_range_is_filled_to_both_ends() {
    let (low, high) = (ODD, ODD + (1 << 40));
    let program = function(&format!("i128 noundef range(i128 {low}, {high}) %r"), "");
    let rows = numbers(&program, ROWS);
    assert!(rows.len() > ROWS / 3 && rows.contains(&vec![low]) && rows.contains(&vec![high - 1]));
}
