//! The part of a program that some of its results depend on.

use limbwise_interp::{Instruction, Program, ValueId};

/// The instructions that `results` depend on, in order of execution.
pub(crate) fn live_instructions<'a>(
    program: &'a Program,
    results: &[ValueId],
) -> Vec<&'a Instruction> {
    let mut needed = vec![false; program.values().len()];
    results.iter().for_each(|result| needed[result.index()] = true);
    let mut live = Vec::new();
    for instruction in program.instructions().iter().rev() {
        if instruction.results().iter().any(|result| needed[result.index()]) {
            instruction.operands().iter().for_each(|operand| needed[operand.index()] = true);
            live.push(instruction);
        }
    }
    live.reverse();
    live
}
