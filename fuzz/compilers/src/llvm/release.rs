//! What each release of LLVM can read.

use limbwise_interp::{Flag, Instruction, Op, Program, Syntax};

/// The program in the ops that this release has, or the reason why it cannot be written for it.
pub(super) fn fit(program: &Program, major: u32) -> Result<Program, String> {
    let program = program.expand(|op| !has(op, major));
    let too_new = newer_syntax(&program).find(|(_, since)| major < *since);
    match too_new {
        Some((what, since)) => Err(format!("`{what}` needs LLVM {since}")),
        None => Ok(program),
    }
}

fn has(op: Op, major: u32) -> bool {
    match op {
        Op::Scmp | Op::Ucmp => major >= 19,
        Op::Clmul => major >= 22,
        // No release has these yet, and an unknown intrinsic would be taken for a call.
        Op::Umulh | Op::Smulh => false,
        _ => op.syntax() != Syntax::Limbwise,
    }
}

/// Each flag and attribute, with the release that brought it.
fn newer_syntax(program: &Program) -> impl Iterator<Item = (&'static str, u32)> {
    let flags = |instruction: &Instruction| {
        let is_trunc = instruction.op() == Op::Trunc;
        instruction.flags().iter().map(move |flag| match flag {
            Flag::Nuw | Flag::Nsw if is_trunc => ("trunc nuw or nsw", 19),
            Flag::SameSign => (flag.name(), 20),
            _ => (flag.name(), 0),
        })
    };
    let of_calls = program.instructions().iter().flat_map(|call| {
        let operands = (0..call.operands().len()).map(|at| call.operand_attributes(at));
        operands.chain([call.result_attributes()])
    });
    let parameters = (0..program.parameters().len()).map(|at| program.parameter_attributes(at));
    let attributes = parameters.chain([program.result_attributes()]).chain(of_calls);
    let ranges = attributes.filter(|it| it.range.is_some()).map(|_| ("range", 19));
    program.instructions().iter().flat_map(flags).chain(ranges)
}
