//! What each release of LLVM can read.

use limbwise_interp::{Editor, Flag, Flags, Op, Program};

/// The last release that brought a flag or an attribute of ours.
const READS_EVERYTHING: u32 = 20;

/// The program as this release can read it. It gives the same value wherever the original gives one.
pub(super) fn fit(program: &Program, major: u32) -> Program {
    let expanded = match program.instructions().iter().all(|it| has_op(it.op(), major)) {
        true => program.clone().without_text(),
        false => program.expand(|op| !has_op(op, major)),
    };
    if major >= READS_EVERYTHING {
        return expanded;
    }
    with_fewer_promises(&expanded, major)
}

/// Whether the release is given the function's own text. A straight-line one can be made to fit instead.
pub(super) fn takes_text(program: &Program, major: u32) -> bool {
    let fits = || fit(program, major).is_same_function(program);
    program.written().is_some_and(|written| written.is_flattened || fits())
}

fn has_op(op: Op, major: u32) -> bool {
    match op {
        Op::Scmp | Op::Ucmp => major >= 19,
        Op::Clmul => major >= 22,
        _ => !op.is_lacking_in_llvm(),
    }
}

fn has_flag(op: Op, flag: Flag, major: u32) -> bool {
    match flag {
        Flag::SameSign => false,
        Flag::Disjoint | Flag::Nneg => major >= 18,
        _ => op != Op::Trunc || major >= 19,
    }
}

/// A copy without the flags and the attributes that the release lacks.
fn with_fewer_promises(program: &Program, major: u32) -> Program {
    let mut editor = Editor::new(program.clone());
    for (position, instruction) in program.instructions().iter().enumerate() {
        let flags =
            instruction.flags().iter().filter(|flag| has_flag(instruction.op(), *flag, major));
        editor.set_flags(position, flags.fold(Flags::NONE, Flags::with));
    }
    editor.attributes().filter(|_| major < 19).for_each(|attributes| attributes.range = None);
    editor.finish(&Vec::from_iter(program.values())).expect("no type has changed").0
}
