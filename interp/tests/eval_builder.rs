//! The builder and batches refuse misuse with an error that names the cause.

use limbwise_interp::{Batch, Builder, Error, Flag, Flags, Op, Outcome, Program, Value, Width};

fn int(bits: u32) -> Width {
    Width::new(bits).unwrap()
}

fn byte(number: u64) -> Value {
    Value::from_u64(int(8), number)
}

fn refusal(op: Op, flags: Flags, operands: &[u32], target: Option<u32>) -> String {
    let mut builder = Builder::new("f");
    let operands: Vec<_> = operands.iter().map(|bits| builder.parameter(int(*bits))).collect();
    builder.instruction(op, flags, &operands, target.map(int)).unwrap_err().to_string()
}

fn add_i8() -> Program {
    Program::of_op(Op::Add, Flags::NONE, int(8), None).unwrap()
}

#[test]
fn wrong_types_are_refused() {
    let cases: &[(Op, &[u32], Option<u32>, &str)] = &[
        (Op::Add, &[], None, "`add` takes 2 operands, not 0"),
        (Op::Ctpop, &[8, 8], None, "`ctpop` takes 1 operand, not 2"),
        (Op::Add, &[8, 9], None, "operand 2 of `add` is i9, not i8"),
        (Op::Select, &[8, 8, 8], None, "operand 1 of `select` is i8, not i1"),
        (Op::Addc, &[8, 8, 8], None, "operand 3 of `addc` is i8, not i1"),
        (Op::Bswap, &[24], None, "`bswap` of i24 needs a width that is a multiple of 16"),
        (Op::Trunc, &[8], Some(8), "`trunc` of i8 needs a narrower result type"),
        (Op::Sext, &[8], Some(8), "`sext` of i8 needs a wider result type"),
        (Op::Zext, &[8], None, "`zext` of i8 needs a result type"),
        (Op::Scmp, &[8, 8], Some(1), "`scmp` of i8 needs a result of at least 2 bits"),
        (Op::Add, &[8, 8], Some(8), "`add` of i8 takes no result type"),
    ];
    for &(op, operands, target, message) in cases {
        assert_eq!(refusal(op, Flags::NONE, operands, target), message);
    }
}

#[test]
fn a_flag_that_the_op_lacks_is_refused() {
    let message = refusal(Op::Urem, Flag::Exact.into(), &[8, 8], None);
    assert_eq!(message, "`urem` does not take the flag `exact`");
}

#[test]
fn a_refused_instruction_leaves_the_builder_as_it_was() {
    let mut builder = Builder::new("f");
    let a = builder.parameter(int(8));
    builder.op(Op::Bswap, &[a]).unwrap_err();
    let sum = builder.op(Op::Add, &[a, a]).unwrap();
    let program = builder.finish(&[sum]).unwrap();
    assert_eq!((program.instructions().len(), program.values().len()), (1, 2));
    assert_eq!(program.eval(&[byte(3)]).unwrap(), [Outcome::Value(byte(6))]);
}

#[test]
fn a_value_that_the_builder_never_made_is_refused() {
    let foreign = Builder::new("other").parameter(int(8));
    let error = Error::Type("a value comes from another builder".to_owned());
    assert_eq!(Builder::new("f").op(Op::Freeze, &[foreign]).unwrap_err(), error);
    assert_eq!(Builder::new("f").finish(&[foreign]).unwrap_err(), error);
}

#[test]
fn a_program_must_return_something() {
    let message = Builder::new("f").finish(&[]).unwrap_err().to_string();
    assert_eq!(message, "a program must return at least one integer");
}

#[test]
fn arguments_of_the_wrong_count_or_type_are_refused() {
    let (program, wide) = (add_i8(), Value::zero(int(9)));
    for (arguments, got) in [(&[][..], ""), (&[byte(1)], "i8"), (&[byte(1), wide], "i8, i9")] {
        let error = Error::Type(format!("expected values (i8, i8), got ({got})"));
        assert_eq!(program.eval(arguments).unwrap_err(), error);
        assert_eq!(program.trace(arguments).unwrap_err(), error);
        assert_eq!(program.eval_batch(&Batch::of_row(arguments)).unwrap_err(), error);
    }
}

#[test]
fn a_refused_row_leaves_the_batch_as_it_was() {
    let mut batch = Batch::of_row(&[byte(1), byte(2)]);
    let before = batch.clone();
    batch.push(&[byte(3)]).unwrap_err();
    batch.push(&[byte(3), Value::zero(int(9))]).unwrap_err();
    assert_eq!(batch, before);
}

#[test]
fn a_batch_of_no_rows_gives_no_rows() {
    let program = add_i8();
    let outcomes = program.eval_batch(&Batch::new(program.parameter_widths())).unwrap();
    assert_eq!((outcomes.rows(), outcomes.columns()), (0, 1));
}

#[test]
fn a_batch_of_no_columns_keeps_its_rows() {
    let mut builder = Builder::new("f");
    let seven = builder.literal(byte(7));
    let mut inputs = Batch::of_row(&[]);
    inputs.push(&[]).unwrap();
    let outcomes = builder.finish(&[seven]).unwrap().eval_batch(&inputs).unwrap();
    assert_eq!((outcomes.rows(), outcomes.get(1, 0)), (2, Outcome::Value(byte(7))));
}

#[test]
fn selected_rows_come_in_the_order_asked_for() {
    let value = |number| Value::from_words(int(130), &[number, 0, number]);
    let mut batch = Batch::new([int(130)]);
    (0..3).for_each(|number| batch.push(&[value(number)]).unwrap());
    let selected = batch.select([2, 0, 2]);
    let rows: Vec<_> = (0..selected.rows()).map(|row| selected.get(row, 0)).collect();
    assert_eq!(rows, [2, 0, 2].map(value));
}

#[test]
#[should_panic(expected = "out of range")]
fn reading_past_the_last_row_panics() {
    Batch::of_row(&[byte(1)]).get(1, 0);
}
