//! Programs rewritten to limbs, against the originals.

use crate::common::{generated, pick, single_op};
use fastrand::Rng;
use limbwise_fuzz::generate_inputs;
use limbwise_interp::{Batch, Case, Op, Program, Value, Width};
use limbwise_lower::{Lowering, narrow};

/// Gives the number of run lines that were checked.
fn check(program: Program, lowering: Lowering, rng: &mut Rng) -> usize {
    let inputs = generate_inputs(&program, 24, rng.u64(..));
    let (outcomes, name) = (program.eval_batch(&inputs).unwrap(), program.name().to_owned());
    let mut case = Case::new(program);
    for row in 0..inputs.rows() {
        case.add_run(&name, inputs.row(row), outcomes.row(row)).unwrap();
    }
    let narrowed = narrow(&case, lowering).unwrap();
    let program = &narrowed.programs()[0];
    let limb = if lowering.to_variant().get("limb") == Some("u64") { 64 } else { 32 };
    assert!(
        program.values().all(|value| program.width(value).bits() <= limb),
        "{lowering}\n{case}"
    );

    let mut inputs = Batch::new(program.parameter_widths());
    narrowed.runs().iter().for_each(|run| inputs.push(run.arguments()).unwrap());
    for edge in [Value::zero, Value::all_ones, Value::signed_min] {
        inputs.push(&Vec::from_iter(program.parameter_widths().map(edge))).unwrap();
    }
    let outcomes = program.eval_batch(&inputs).unwrap();
    for row in 0..inputs.rows() {
        let results = outcomes.row(row);
        assert!(results.iter().all(|result| result.value().is_some()), "{lowering}\n{case}");
        let run = narrowed.runs().get(row);
        assert!(run.is_none_or(|run| run.expected() == results), "{row} {lowering}\n{case}");
    }
    narrowed.runs().len()
}

#[test]
fn every_op_narrows_to_a_total_function_with_its_values() {
    let rng = &mut Rng::with_seed(1);
    for op in Op::ALL {
        let mut checked = 0;
        for width in Width::boundaries().filter(|it| it.bits() <= 129 || it.bits() == 256) {
            for limb in ["limb=u32", "limb=u64", "limb=u16"] {
                let Some(program) = single_op(*op, width, rng) else { continue };
                let lowering = pick(limb, &program, rng);
                checked += check(program, lowering, rng);
            }
        }
        assert!(checked > 300, "{op}: {checked}");
    }
}

#[test]
fn the_costliest_ops_narrow_at_the_greatest_width() {
    let rng = &mut Rng::with_seed(2);
    for op in [Op::Sdiv, Op::SmulOverflow, Op::Fshl, Op::Clmul] {
        assert!(check(single_op(op, Width::MAX, rng).unwrap(), Lowering::default(), rng) > 0);
    }
}

#[test]
fn generated_programs_narrow_under_any_lowering() {
    let rng = &mut Rng::with_seed(3);
    let mut checked = 0;
    for _ in 0..200 {
        let program = generated(rng);
        let lowering = pick("div=knuth", &program, rng);
        checked += check(program, lowering, rng);
    }
    assert!(checked > 3000, "{checked}");
}
