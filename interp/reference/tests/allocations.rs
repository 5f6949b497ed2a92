//! The interpreter allocates for the values that are alive at once, not for each row or op.

use allocation_counter::AllocationInfo;
use limbwise_interp::{Batch, Builder, Flags, Op, Outcome, Program, Value, Width};

/// Feeds each result of `op` back in as the first operand of the op's own type.
fn chain(op: Op, flags: Flags, width: Width, length: usize) -> Program {
    let mut builder = Builder::new("chain");
    let (mut last, other) = (builder.parameter(width), builder.parameter(width));
    let bit = builder.parameter(Width::BOOL);
    let targets = [None, Width::new(2).ok(), Some(Width::MAX)];
    let target = targets.into_iter().find(|target| op.accepts(width, *target)).unwrap();
    for _ in 0..length {
        let mut own = [last, other, other, other].into_iter();
        let operand = |it| if it == width { own.next().unwrap() } else { bit };
        let operands: Vec<_> = op.operand_widths(width).map(operand).collect();
        last = builder.instruction(op, flags, &operands, target).unwrap()[0];
        if builder.width(last) != width {
            let back = if builder.width(last) < width { Op::Zext } else { Op::Trunc };
            last = builder.cast(back, last, width).unwrap();
        }
    }
    builder.finish(&[last]).unwrap()
}

fn measure(program: &Program, rows: u64) -> AllocationInfo {
    let mut inputs = Batch::new(program.parameter_widths());
    for row in 0..rows {
        // The rows of -1 break flags early, so that a short chain has poison to record too.
        let values = program.parameter_widths().map(|width| match row % 5 {
            4 => Value::all_ones(width),
            small => Value::from_u64(width, small + 1),
        });
        inputs.push(&values.collect::<Vec<_>>()).unwrap();
    }
    let mut outcomes = None;
    let info = allocation_counter::measure(|| outcomes = program.eval_batch(&inputs).ok());
    assert_ne!(outcomes.unwrap().get(0, 0), Outcome::Ub);
    assert!(info.count_total > 0, "the counting allocator is not in use");
    info
}

fn each_form(check: impl Fn(Op, Flags, Width)) {
    for &op in Op::ALL {
        for width in [48, 1008].map(|bits| Width::new(bits).unwrap()) {
            check(op, Flags::NONE, width);
            check(op, op.flags(), width);
        }
    }
}

#[test]
fn allocations_do_not_grow_with_rows() {
    each_form(|op, flags, width| {
        let program = chain(op, flags, width, 4);
        let (few, many) = (measure(&program, 10), measure(&program, 1000));
        assert!(many.count_total <= few.count_total, "{op} {flags:?} {width}: {few:?}, {many:?}");
    });
}

#[test]
fn allocations_do_not_grow_with_the_length_of_a_chain() {
    each_form(|op, flags, width| {
        let [short, long] = [12, 120].map(|length| measure(&chain(op, flags, width, length), 10));
        assert!(
            long.count_total <= short.count_total,
            "{op} {flags:?} {width}: {short:?}, {long:?}"
        );
    });
}
