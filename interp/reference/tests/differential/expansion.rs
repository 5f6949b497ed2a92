//! Expanded intrinsics against the intrinsics themselves.

use fastrand::Rng;
use limbwise_interp::{Batch, Case, Flags, Op, Program, Syntax, Width};

use crate::operands;

#[test]
fn every_intrinsic_expands_to_plain_instructions_with_its_value() {
    let rng = &mut Rng::with_seed(1);
    let widths = Width::all().take(70).chain(Width::boundaries());
    for op in Op::ALL.iter().copied().filter(|op| op.syntax() != Syntax::Keyword) {
        let target = op.signature().has_target().then(|| Width::new(2).unwrap());
        let mut compared = 0;
        for width in widths.clone().filter(|width| op.accepts(*width, target)) {
            let program = Program::of_op(op, Flags::NONE, width, target).unwrap();
            let plain = program.expand(|_| true);
            assert!(plain.instructions().iter().all(|it| it.op().syntax() == Syntax::Keyword));
            assert!(plain.values().all(|it| plain.width(it) <= width.max(target.unwrap_or(width))));
            let mut inputs = Batch::new(program.parameter_widths());
            for _ in 0..150 {
                inputs.push(&operands::row(rng, op, width, target)).unwrap();
            }
            let [expected, actual] = [&program, &plain].map(|it| it.eval_batch(&inputs).unwrap());
            for row in 0..inputs.rows() {
                assert_eq!(expected.is_ub(row), actual.is_ub(row), "{op} {:?}", inputs.row(row));
                if expected.words(row, 0).is_some() {
                    assert_eq!(expected.row(row), actual.row(row), "{op} {:?}", inputs.row(row));
                    compared += 1;
                }
            }
        }
        assert!(compared > 1000, "{op}: {compared}");
    }
}

#[test]
fn what_is_not_expanded_keeps_its_names_flags_and_attributes() {
    let text = "define noundef range(i8 0, 9) i8 @f(i8 noundef %a) {
          %sum = add nuw i8 %a, 1
          %bits = call range(i8 0, 5) i8 @llvm.ctpop.i8(i8 noundef %sum)
          ret i8 %bits
        }";
    let case = Case::parse(text).unwrap();
    let program = &case.programs()[0];
    assert_eq!(program.expand(|op| op != Op::Ctpop).to_string(), program.to_string());
}
