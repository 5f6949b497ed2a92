//! Poison, `undef`, `freeze`, attributes and undefined behaviour, with results worked out by hand.

use limbwise_interp::{Batch, Outcome, Program, Value};

fn parse(signature: &str, body: &[&str]) -> Program {
    format!("define {signature} {{\n{}\n}}", body.join("\n")).parse().unwrap()
}

fn arguments(program: &Program, numbers: &[i64]) -> Vec<Value> {
    let value = |(width, number): (_, &i64)| Value::parse(width, &number.to_string()).unwrap();
    program.parameter_widths().zip(numbers).map(value).collect()
}

fn show(outcomes: impl IntoIterator<Item = Outcome>) -> String {
    outcomes.into_iter().map(|outcome| outcome.to_string()).collect::<Vec<_>>().join(" ")
}

/// The outcomes of a function of one parameter, for each of these numbers in one batch.
fn run(signature: &str, body: &[&str], numbers: &[i64]) -> String {
    let program = parse(signature, body);
    let mut inputs = Batch::new(program.parameter_widths());
    numbers.iter().for_each(|number| inputs.push(&arguments(&program, &[*number])).unwrap());
    let outcomes = program.eval_batch(&inputs).unwrap();
    show((0..outcomes.rows()).flat_map(|row| outcomes.row(row)))
}

/// The outcome of one `i8` instruction, which may use `%frozen`, a frozen poison.
fn fold(instruction: &str) -> String {
    let body = ["%frozen = freeze i8 poison", &format!("%r = {instruction}"), "ret i8 %r"];
    show(parse("i8 @f()", &body).eval(&[]).unwrap())
}

#[test]
fn no_operand_absorbs_poison() {
    assert_eq!(fold("and i8 poison, 0"), "poison");
    assert_eq!(fold("mul i8 0, poison"), "poison");
    assert_eq!(fold("call i8 @llvm.fshl.i8(i8 1, i8 poison, i8 0)"), "poison");
}

#[test]
fn poison_beats_unspecified() {
    assert_eq!(fold("add i8 undef, 1"), "unspecified");
    assert_eq!(fold("add i8 undef, poison"), "poison");
    assert_eq!(fold("add i8 poison, %frozen"), "poison");
}

#[test]
fn a_defined_count_out_of_range_is_poison_whatever_is_shifted() {
    assert_eq!(fold("shl i8 undef, 8"), "poison");
    assert_eq!(fold("shl i8 undef, 7"), "unspecified");
    assert_eq!(fold("shl i8 1, undef"), "unspecified");
    assert_eq!(fold("call i8 @limbwise.ubfe.i8(i8 undef, i8 4, i8 5)"), "poison");
}

#[test]
fn poison_covers_both_fields_of_a_struct() {
    let call = "%r = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %p, i8 255)";
    let body = ["%p = add nuw i8 %a, 1", call, "ret { i8, i1 } %r"];
    assert_eq!(run("{ i8, i1 } @f(i8 %a)", &body, &[1, 255]), "0x1 0x1 poison poison");
}

#[test]
fn freeze_keeps_a_value_and_makes_poison_unspecified() {
    let body = ["%p = add nsw i8 %a, 1", "%r = freeze i8 %p", "ret i8 %r"];
    assert_eq!(run("i8 @f(i8 %a)", &body, &[126, 127, -1]), "0x7f unspecified 0x0");
    assert_eq!(fold("freeze i8 undef"), "unspecified");
}

#[test]
fn select_takes_poison_from_the_condition_or_the_chosen_arm() {
    assert_eq!(fold("select i1 true, i8 5, i8 poison"), "0x5");
    assert_eq!(fold("select i1 false, i8 undef, i8 5"), "0x5");
    assert_eq!(fold("select i1 false, i8 5, i8 poison"), "poison");
    assert_eq!(fold("select i1 poison, i8 5, i8 5"), "poison");
}

#[test]
fn select_on_an_unspecified_condition_is_poison_only_if_both_arms_are() {
    assert_eq!(fold("select i1 undef, i8 5, i8 6"), "unspecified");
    assert_eq!(fold("select i1 undef, i8 poison, i8 6"), "unspecified");
    assert_eq!(fold("select i1 undef, i8 poison, i8 poison"), "poison");
}

#[test]
fn a_divisor_that_may_be_zero_is_ub() {
    for op in ["udiv", "sdiv", "urem", "srem"] {
        for divisor in ["0", "poison", "undef", "%frozen"] {
            assert_eq!(fold(&format!("{op} i8 1, {divisor}")), "ub", "{op} by {divisor}");
        }
        assert_eq!(fold(&format!("{op} i8 poison, 0")), "ub", "{op}");
    }
}

#[test]
fn a_dividend_that_may_be_the_most_negative_is_ub_over_minus_one() {
    for dividend in ["-128", "poison", "undef", "%frozen"] {
        assert_eq!(fold(&format!("sdiv i8 {dividend}, -1")), "ub", "{dividend}");
        assert_eq!(fold(&format!("srem i8 {dividend}, -1")), "ub", "{dividend}");
    }
    assert_eq!(fold("sdiv i8 poison, -2"), "poison");
    assert_eq!(fold("udiv i8 undef, -1"), "unspecified");
}

#[test]
fn an_unused_division_is_ub_in_its_own_row_only() {
    let body = ["%unused = udiv i8 1, %a", "ret i8 %a"];
    assert_eq!(run("i8 @f(i8 %a)", &body, &[1, 0, 2]), "0x1 ub 0x2");
}

#[test]
fn poison_and_undef_keep_no_bits_of_a_dead_wider_value() {
    for constant in ["poison", "undef"] {
        let call = format!("%r = call i8 @llvm.ctlz.i8(i8 {constant}, i1 false)");
        let body = ["%dead = mul i64 %a, %a", &call, "%s = freeze i8 %r", "ret i8 %s"];
        assert_eq!(run("i8 @f(i64 %a)", &body, &[1 << 30]), "unspecified");
    }
}

#[test]
fn range_on_a_parameter_holds_its_low_end_but_not_its_high_end() {
    let outcomes = run("i8 @f(i8 range(i8 2, 5) %a)", &["ret i8 %a"], &[1, 2, 4, 5]);
    assert_eq!(outcomes, "poison 0x2 0x4 poison");
}

#[test]
fn a_range_may_wrap() {
    let outcomes = run("range(i8 -2, 2) i8 @f(i8 %a)", &["ret i8 %a"], &[-3, -2, 1, 2]);
    assert_eq!(outcomes, "poison 0xfe 0x1 poison");
    let to_the_top = run("range(i8 1, 0) i8 @f(i8 %a)", &["ret i8 %a"], &[0, 1, 255]);
    assert_eq!(to_the_top, "poison 0x1 0xff");
}

#[test]
fn noundef_makes_a_broken_range_ub_even_if_the_parameter_is_unused() {
    assert_eq!(run("i8 @f(i8 noundef range(i8 0, 4) %a)", &["ret i8 7"], &[3, 4]), "0x7 ub");
}

#[test]
fn a_noundef_result_is_ub_for_poison_and_undef_but_not_once_frozen() {
    let (signature, add) = ("noundef i8 @f(i8 %a)", "%p = add nuw i8 %a, 1");
    assert_eq!(run(signature, &[add, "ret i8 %p"], &[1, 255]), "0x2 ub");
    assert_eq!(run(signature, &["ret i8 undef"], &[1]), "ub");
    let frozen = [add, "%r = freeze i8 %p", "ret i8 %r"];
    assert_eq!(run(signature, &frozen, &[1, 255]), "0x2 unspecified");
}

#[test]
fn a_noundef_result_is_ub_if_a_frozen_value_could_break_a_flag() {
    let body = ["%frozen = freeze i8 poison", "%r = add nuw i8 %frozen, %a", "ret i8 %r"];
    assert_eq!(run("noundef i8 @f(i8 %a)", &body, &[1]), "ub");
}

#[test]
fn attributes_on_a_call_apply_to_its_result_and_its_arguments() {
    let body = ["%r = call range(i8 0, 3) i8 @llvm.ctpop.i8(i8 %a)", "ret i8 %r"];
    assert_eq!(run("i8 @f(i8 %a)", &body, &[3, 7]), "0x2 poison");
    let call = "%r = call i8 @llvm.ctpop.i8(i8 noundef %p)";
    assert_eq!(run("i8 @f(i8 %a)", &["%p = shl i8 3, %a", call, "ret i8 %a"], &[7, 8]), "0x7 ub");
}

#[test]
fn a_range_on_an_argument_does_not_reach_other_uses_of_the_value() {
    let body = ["%r = call i8 @llvm.ctpop.i8(i8 range(i8 0, 4) %a)", "ret i8 %a"];
    assert_eq!(run("i8 @f(i8 %a)", &body, &[9]), "0x9");
}

#[test]
fn a_trace_shows_every_value_up_to_the_first_ub() {
    let body = ["%p = sub nuw i8 %b, %a", "%q = udiv i8 %a, %b", "%r = add i8 %a, %a", "ret i8 %r"];
    let program = parse("i8 @f(i8 %a, i8 %b)", &body);
    let trace = |numbers| show(program.trace(&arguments(&program, numbers)).unwrap());
    assert_eq!(trace(&[6, 2]), "0x6 0x2 poison 0x3 0xc");
    assert_eq!(trace(&[6, 0]), "0x6 0x0 poison ub ub");
}

#[test]
fn eval_values_gives_inner_values_in_the_order_asked_for() {
    let program = parse("i8 @f(i8 %a)", &["%p = add i8 %a, %a", "%r = mul i8 %p, %p", "ret i8 %r"]);
    let (a, p) = (program.parameters()[0], program.instructions()[0].results()[0]);
    let outcomes = program.eval_values(&Batch::of_row(&arguments(&program, &[3])), &[p, a, p]);
    assert_eq!(show(outcomes.unwrap().row(0)), "0x6 0x3 0x6");
}

#[test]
fn an_operand_that_decides_the_result_absorbs_undef() {
    for (op, deciding) in [("and", "0x0"), ("mul", "0x0"), ("or", "0xff")] {
        let body = [&*format!("%r = {op} i8 undef, %a"), "ret i8 %r"];
        let number = if deciding == "0x0" { 0 } else { -1 };
        assert_eq!(run("noundef i8 @f(i8 %a)", &body, &[number, 1]), format!("{deciding} ub"));
    }
    assert_eq!(fold("or disjoint i8 undef, -1"), "unspecified");
}
