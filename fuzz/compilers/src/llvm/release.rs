//! What each release of LLVM can read.

use limbwise_interp::{Editor, Flag, Flags, Op, Program, Syntax};

/// The last release that brought a flag or an attribute of ours.
const READS_EVERYTHING: u32 = 20;

/// The program as this release can read it. It gives the same value wherever the original gives one.
pub(super) fn fit(program: &Program, major: u32) -> Program {
    let program = program.expand(|op| !has_op(op, major));
    if major < READS_EVERYTHING { with_fewer_promises(&program, major) } else { program }
}

fn has_op(op: Op, major: u32) -> bool {
    match op {
        Op::Scmp | Op::Ucmp => major >= 19,
        Op::Clmul => major >= 22,
        // LLVM 22 lacks these, and would take them for calls.
        Op::Umulh | Op::Smulh => false,
        _ => op.syntax() != Syntax::Limbwise,
    }
}

fn has_flag(op: Op, flag: Flag, major: u32) -> bool {
    flag != Flag::SameSign && (op != Op::Trunc || major >= 19)
}

/// A copy without the flags that the release lacks, and without attributes, such as `range`.
fn with_fewer_promises(program: &Program, major: u32) -> Program {
    let mut editor = Editor::new(program.clone());
    for (position, instruction) in program.instructions().iter().enumerate() {
        let flags =
            instruction.flags().iter().filter(|flag| has_flag(instruction.op(), *flag, major));
        editor.set_flags(position, flags.fold(Flags::NONE, Flags::with));
    }
    editor.attributes().for_each(|attributes| *attributes = Default::default());
    editor.finish(&Vec::from_iter(program.values())).expect("no type has changed").0
}
