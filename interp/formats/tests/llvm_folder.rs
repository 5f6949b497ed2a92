//! LLVM's constant folder against the interpreter.

use std::process::Command;

use crate::sampling::{Coverage, Sample};
use limbwise_interp::{Batch, Builder, Case, Flags, Op, Outcome, Program, Syntax, Value, Width};

/// LLVM 22 does not fold these. The two high products are newer than it.
const UNFOLDED: [Op; 5] = [Op::Clmul, Op::Umulh, Op::Smulh, Op::UshlSat, Op::SshlSat];

fn llvm_ops() -> impl Iterator<Item = Op> {
    Op::ALL.iter().copied().filter(|op| op.syntax() != Syntax::Limbwise)
}

/// A function without parameters that returns the results of a one-op `program` on every row.
fn on_literals(program: &Program, inputs: &Batch) -> Program {
    let (it, mut builder) = (&program.instructions()[0], Builder::new(program.name()));
    let mut results = Vec::new();
    for row in 0..inputs.rows() {
        let operands: Vec<_> = inputs.row(row).into_iter().map(|x| builder.literal(x)).collect();
        results.extend(builder.instruction(it.op(), it.flags(), &operands, it.target()).unwrap());
    }
    builder.finish(&results).unwrap()
}

/// What `opt` makes of each program, in order.
fn fold(mut programs: impl Iterator<Item = Program>) -> Vec<Program> {
    let mut case = Case::new(programs.next().unwrap());
    programs.for_each(|program| case.add_program(program).unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, case.to_string()).unwrap();
    let mut opt = Command::new("opt-22");
    let output = opt.args(["-S", "-passes=instsimplify"]).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let folded = Case::parse(str::from_utf8(&output.stdout).unwrap()).unwrap();
    assert!(
        folded.programs().iter().map(Program::name).eq(case.programs().iter().map(Program::name))
    );
    folded.programs().to_vec()
}

/// Gives the number of results that LLVM folded to poison.
fn compare(sample: &Sample, folded: &Program) -> usize {
    // Anything left would be evaluated by the interpreter, which agrees with itself.
    assert!(folded.instructions().is_empty(), "not folded: {folded}");
    let (ours, theirs) =
        (sample.flagged.eval_batch(&sample.inputs).unwrap(), folded.eval(&[]).unwrap());
    assert_eq!(theirs.len(), ours.rows() * ours.columns());
    for (index, &theirs) in theirs.iter().enumerate() {
        let row = index / ours.columns();
        let ours = ours.get(row, index % ours.columns());
        assert!(
            ours == theirs || matches!(ours, Outcome::Poison | Outcome::Ub),
            "LLVM gives {theirs}, and we give {ours}, for {:?} in\n{}",
            sample.inputs.row(row),
            sample.flagged
        );
    }
    theirs.iter().filter(|outcome| **outcome == Outcome::Poison).count()
}

#[test]
#[ignore = "needs LLVM 22's opt"]
fn exhaustive_llvm_22_folds_to_our_values() {
    let ops: Vec<_> = llvm_ops().filter(|op| !UNFOLDED.contains(op)).collect();
    let (mut coverage, mut poisons) = (Coverage::default(), 0);
    for &op in &ops {
        let samples: Vec<_> =
            Width::all().filter_map(|width| Sample::new(op, width, 2, 1)).collect();
        let folded = fold(samples.iter().map(|it| on_literals(&it.flagged, &it.inputs)));
        for (sample, folded) in samples.iter().zip(&folded) {
            poisons += compare(sample, folded);
            coverage.add(sample);
        }
    }
    coverage.assert_complete(&ops);
    let Coverage { evaluations, values, .. } = coverage;
    println!("{evaluations} evaluations, {values} with a value, {poisons} folded to poison");
    assert!(evaluations >= 150_000 && values >= 130_000 && poisons >= 1000);
}

#[test]
#[ignore = "needs LLVM 22's opt"]
fn llvm_22_leaves_only_the_ops_that_are_left_out() {
    let i96 = Width::new(96).unwrap();
    let ops: Vec<_> = llvm_ops().filter(|op| op.accepts(i96, None)).collect();
    let folded = fold(ops.iter().map(|&op| {
        let program = Program::of_op(op, Flags::NONE, i96, None).unwrap();
        let row: Vec<_> = program.parameter_widths().map(|it| Value::from_u64(it, 3)).collect();
        on_literals(&program, &Batch::of_row(&row))
    }));
    let left = folded.iter().flat_map(Program::instructions).map(|instruction| instruction.op());
    assert_eq!(left.collect::<Vec<_>>(), UNFOLDED);
}
