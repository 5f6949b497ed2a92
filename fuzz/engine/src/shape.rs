//! The part of a program that some of its results depend on.

use limbwise_interp::{Instruction, Program, ValueId};

/// The instructions that `results` depend on, in order of execution.
pub(crate) fn live_instructions<'a>(
    program: &'a Program,
    results: &[ValueId],
) -> impl Iterator<Item = &'a Instruction> + use<'a> {
    let live = program.live_values(results);
    program.instructions().iter().filter(move |it| it.results().iter().any(|id| live[id.index()]))
}
