//! Estimates what a program costs to compile, in operations on 32-bit limbs.

use limbwise_interp::{Family, Op, Program, Width};

pub(crate) fn of_op(op: Op, width: Width, target: Option<Width>) -> u64 {
    let limbs = u64::from(width.max(target.unwrap_or(width)).bits().div_ceil(32));
    match op.family() {
        Family::Divide => 6 * limbs * limbs,
        Family::Multiply => 3 * limbs * limbs,
        Family::Shift | Family::Bits => 5 * limbs,
        Family::Add | Family::Compare => 3 * limbs,
        _ => limbs,
    }
}

pub(crate) fn of_program(program: &Program) -> u64 {
    program.instructions().iter().map(|i| of_op(i.op(), i.width(), i.target())).sum()
}
