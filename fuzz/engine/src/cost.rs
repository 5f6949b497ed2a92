//! Estimates what a program costs to compile, in operations on 32-bit limbs.

use limbwise_interp::{Family, Op, Program, Width};

pub(crate) fn of_op(op: Op, width: Width, target: Option<Width>) -> u64 {
    let limbs = u64::from(width.max(target.unwrap_or(width)).bits().div_ceil(32));
    let usual = match op.family() {
        Family::Divide => 6 * limbs * limbs,
        Family::Multiply => 3 * limbs * limbs,
        Family::Shift | Family::Bits => 5 * limbs,
        Family::Add | Family::Compare => 3 * limbs,
        _ => limbs,
    };
    usual * correction(op, limbs)
}

/// A factor for what the limb count misses, as timed on lavapipe. Two limbs are often one 64-bit op, which is
/// cheap unless the driver has to expand it.
fn correction(op: Op, limbs: u64) -> u64 {
    let is_high_product = [Op::Umulh, Op::Smulh, Op::UmulOverflow, Op::SmulOverflow].contains(&op);
    let is_count = [Op::Ctpop, Op::Ctlz, Op::Cttz].contains(&op);
    match limbs {
        2 if op == Op::Clmul => 16,
        _ if op == Op::Clmul => 4,
        2 if op.family() == Family::Divide || is_high_product => 4,
        2 if is_count => 3,
        _ => 1,
    }
}

pub(crate) fn of_program(program: &Program) -> u64 {
    program.instructions().iter().map(|i| of_op(i.op(), i.width(), i.target())).sum()
}
