//! What each release of LLVM can read.

use limbwise_interp::{Builder, Definition, Flag, Flags, Op, Program, Syntax, ValueId};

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
    let mut builder = Builder::new(program.name());
    let (mut copies, mut fields) = (Vec::<ValueId>::new(), Vec::new());
    for value in program.values() {
        let width = program.width(value);
        copies.push(match *program.definition(value) {
            Definition::Parameter(_) => builder.parameter(width),
            Definition::Literal(literal) => builder.literal(literal),
            Definition::Poison => builder.poison(width),
            Definition::Undef => builder.undef(width),
            Definition::Result { instruction, field: 0 } => {
                let original = &program.instructions()[instruction];
                let op = original.op();
                let flags = original.flags().iter().filter(|flag| has_flag(op, *flag, major));
                let flags = flags.fold(Flags::NONE, Flags::with);
                let operands =
                    Vec::from_iter(original.operands().iter().map(|id| copies[id.index()]));
                let copy = builder.instruction(op, flags, &operands, original.target());
                fields = copy.expect("the original is well typed");
                fields[0]
            }
            Definition::Result { field, .. } => fields[field],
        });
    }
    let results = Vec::from_iter(program.results().iter().map(|id| copies[id.index()]));
    builder.finish(&results).expect("the original has results")
}
