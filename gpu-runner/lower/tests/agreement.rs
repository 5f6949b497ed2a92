//! The simulator against the interpreter.

use crate::common::{AXIS_VALUES, generated, pick, single_op};
use limbwise_fuzz::generate_inputs;
use limbwise_interp::{Batch, Case, Op, Program, Value, Width};
use limbwise_lower::{Error, Lowering, Pins, lower};

/// Panics unless every value agrees and no row does anything undefined. Gives the number compared.
fn check(program: &Program, lowering: Lowering, inputs: &Batch) -> usize {
    let results = lower(program, lowering).and_then(|kernel| kernel.simulate(inputs));
    let results =
        results.unwrap_or_else(|error| panic!("{error}\n{program}; lowering: {lowering}"));
    let expected = program.eval_batch(inputs).unwrap();
    let mut compared = 0;
    for row in 0..inputs.rows() {
        for column in 0..expected.columns() {
            let Some(wanted) = expected.get(row, column).value() else { continue };
            let actual = (results.values().get(row, column), results.garbled(row, column));
            assert_eq!(
                actual,
                (wanted, None),
                "{program}; lowering: {lowering}\n{:?}",
                inputs.row(row)
            );
            compared += 1;
        }
    }
    compared
}

/// Adds rows that reach every edge rule, for which the code must still be total.
fn with_edges(mut inputs: Batch) -> Batch {
    let corners = [Value::zero, Value::all_ones, Value::signed_min];
    for (first, rest) in corners.into_iter().flat_map(|first| corners.map(|rest| (first, rest))) {
        let corner = |(position, width)| if position == 0 { first(width) } else { rest(width) };
        inputs.push(&inputs.widths().enumerate().map(corner).collect::<Vec<_>>()).unwrap();
    }
    inputs
}

fn check_every_op(
    widths: impl Iterator<Item = Width>,
    rows: usize,
    mut choose: impl FnMut(&Program, &mut fastrand::Rng) -> Lowering,
) {
    let rng = &mut fastrand::Rng::with_seed(1);
    for width in widths {
        for op in Op::ALL {
            let Some(program) = single_op(*op, width, rng) else { continue };
            let inputs = with_edges(generate_inputs(&program, rows, rng.u64(..)));
            assert!(check(&program, choose(&program, rng), &inputs) > 0, "{op} {width}");
        }
    }
}

#[test]
fn exhaustive_every_op_agrees_at_all_widths_on_u32_limbs() {
    check_every_op(Width::all(), 12, |_, _| Lowering::default());
}

#[test]
fn every_axis_value_agrees_for_every_op_at_the_boundary_widths() {
    check_every_axis_value(5);
}

#[test]
fn exhaustive_every_axis_value_agrees_at_every_boundary_width() {
    check_every_axis_value(1);
}

fn check_every_axis_value(step: usize) {
    for (nth, pins) in AXIS_VALUES.iter().enumerate() {
        let widths = Width::boundaries().filter(|width| width.bits() <= 257);
        check_every_op(widths.skip(nth % step).step_by(step), 24, |program, rng| {
            pick(pins, program, rng)
        });
    }
    let widest = Width::boundaries().filter(|width| width.bits() > 257);
    check_every_op(widest.cycle().take((15 / step).max(5)), 12, |program, rng| {
        pick("", program, rng)
    });
}

#[test]
fn generated_programs_agree_under_any_lowering() {
    check_generated(1000);
}

#[test]
fn exhaustive_generated_programs_agree() {
    check_generated(6000);
}

fn check_generated(programs: usize) {
    let rng = &mut fastrand::Rng::with_seed(2);
    let mut compared = 0;
    for _ in 0..programs {
        let program = generated(rng);
        let (lowering, inputs) =
            (pick("", &program, rng), generate_inputs(&program, 16, rng.u64(..)));
        if lower(&program, lowering).err() != Some(Error::LoopBudget) {
            compared += check(&program, lowering, &with_edges(inputs));
        }
    }
    assert!(compared > programs * 50 / 3, "{compared}");
}

#[test]
fn wgsl_guards_replace_the_programs_own() {
    let program: Program = "define i32 @f(i32 %a, i32 %b) {
          %zero = icmp eq i32 %b, 0
          %safe = select i1 %zero, i32 1, i32 %b
          %q = sdiv i32 %a, %safe
          ret i32 %q
        }"
    .parse()
    .unwrap();
    let lowering = "guards=wgsl".parse::<Pins>().unwrap().or_default();
    assert!(!lower(&program, lowering).unwrap().wgsl().contains("select("));
    let i32 = |number| Value::from_u64(Width::new(32).unwrap(), number);
    assert_eq!(check(&program, lowering, &Batch::of_row(&[i32(22), i32(0)])), 1);
}

#[test]
fn a_shader_over_the_loop_budget_is_refused_and_never_picked() {
    check_loop_budget(0..1);
}

#[test]
fn exhaustive_no_seed_picks_a_shader_over_the_loop_budget() {
    check_loop_budget(1..3);
}

fn check_loop_budget(seeds: std::ops::Range<u64>) {
    let divisions: String =
        (1..=40).map(|i| format!("%v{i} = udiv i1024 %v{}, %b\n", i - 1)).collect();
    let text = format!("define i1024 @f(i1024 %v0, i1024 %b) {{\n{divisions}ret i1024 %v40\n}}");
    let case = Case::parse(&text).unwrap();
    let program = &case.programs()[0];
    assert_eq!(lower(program, Lowering::default()).err(), Some(Error::LoopBudget));
    for seed in seeds {
        let lowering = pick("limb=u32", program, &mut fastrand::Rng::with_seed(seed));
        assert!(lower(program, lowering).unwrap().loop_cost() < 65_535);
    }
}

#[test]
fn a_shader_with_more_variables_than_wgsl_guarantees_says_so() {
    let is_portable = |length: u32| {
        let sums: String =
            (1..=length).map(|i| format!("%v{i} = add i1024 %v{}, 1\n", i - 1)).collect();
        let text = format!("define i1024 @f(i1024 %v0) {{\n{sums}ret i1024 %v{length}\n}}");
        lower(&text.parse().unwrap(), Lowering::default()).unwrap().is_portable()
    };
    assert_eq!([20, 70].map(is_portable), [true, false]);
}

#[test]
fn an_untouched_output_buffer_holds_no_valid_narrow_result() {
    let rng = &mut fastrand::Rng::with_seed(3);
    let program = single_op(Op::IcmpEq, Width::MAX, rng).unwrap();
    for limb in ["limb=u16", "limb=u32", "limb=u64"] {
        let kernel = lower(&program, pick(limb, &program, rng)).unwrap();
        let results = kernel.unpack(&kernel.prefill(100), 100);
        assert!((0..100).all(|row| results.garbled(row, 0).is_some()), "{limb}");
    }
}

#[test]
fn bad_pins_are_explained() {
    for (pins, cause) in [
        ("limbs=u32", "limb=u32|u64|u16"),
        ("limb=u8", "unknown value `u8`"),
        ("limb", "not of the form key=value"),
        ("carry=native,emit=wgsl", "carry=native cannot go with emit=wgsl"),
        ("carry=native,guards=wgsl", "no value of `emit`"),
    ] {
        let message = pins.parse::<Pins>().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
