//! A job before any subject has seen it.

use std::collections::BTreeSet;
use std::ops::Range;

use limbwise_interp::{Batch, Builder, Definition, Op, Outcomes, Program, ValueId};

use crate::shape::live_instructions;

/// A program with its inputs and the interpreter's results. No row has undefined behaviour.
pub(crate) struct Task {
    pub program: Program,
    pub inputs: Batch,
    pub expected: Outcomes,
    /// The result columns of each program that was merged into this one.
    pub members: Vec<Range<usize>>,
}

impl Task {
    /// A task of one program, unless no result is defined on these inputs.
    pub(super) fn single(program: Program, inputs: Batch) -> Option<Self> {
        let all = 0..program.results().len();
        let task = Self::new(program, inputs, vec![all]);
        let compares = task.compared_results().next().is_some();
        compares.then_some(task)
    }

    /// Merges generated programs into one, with separate parameters and results. A member that has
    /// fewer rows than another repeats them.
    pub(super) fn pack(tasks: &[Self]) -> Self {
        let mut builder = Builder::new("pack");
        let (mut results, mut members) = (Vec::new(), Vec::new());
        for task in tasks {
            let start = results.len();
            results.extend(append(&mut builder, &task.program));
            members.push(start..results.len());
        }
        let program = builder.finish(&results).expect("a pack has a member");

        let mut inputs = Batch::new(program.parameter_widths());
        let mut zipped = Vec::new();
        for row in 0..tasks.iter().map(|task| task.inputs.rows()).max().unwrap_or(0) {
            zipped.clear();
            for Self { inputs, .. } in tasks {
                let columns = 0..inputs.widths().len();
                zipped.extend(columns.map(|column| inputs.get(row % inputs.rows(), column)));
            }
            inputs.push(&zipped).expect("the parameters are the members', in order");
        }
        Self::new(program, inputs, members)
    }

    /// The ops that some compared result depends on.
    pub(super) fn covered_ops(&self) -> BTreeSet<Op> {
        let results: Vec<_> = self.compared_results().collect();
        live_instructions(&self.program, &results).iter().map(|live| live.op()).collect()
    }

    fn new(program: Program, inputs: Batch, members: Vec<Range<usize>>) -> Self {
        let expected = program.eval_batch(&inputs).expect("the inputs were made for the program");
        Self { program, inputs, expected, members }
    }

    fn compared_results(&self) -> impl Iterator<Item = ValueId> {
        let compared = |column: &usize| {
            (0..self.expected.rows()).any(|row| self.expected.words(row, *column).is_some())
        };
        (0..self.expected.columns()).filter(compared).map(|column| self.program.results()[column])
    }
}

/// Copies a program that has no attributes into a builder, and gives its results there.
fn append(builder: &mut Builder, program: &Program) -> Vec<ValueId> {
    let mut copies: Vec<ValueId> = Vec::new();
    let mut fields = Vec::new();
    for value in program.values() {
        let width = program.width(value);
        copies.push(match *program.definition(value) {
            Definition::Parameter(_) => builder.parameter(width),
            Definition::Literal(literal) => builder.literal(literal),
            Definition::Poison => builder.poison(width),
            Definition::Undef => builder.undef(width),
            Definition::Result { instruction, field: 0 } => {
                let original = &program.instructions()[instruction];
                let operands: Vec<_> =
                    original.operands().iter().map(|operand| copies[operand.index()]).collect();
                fields = builder
                    .instruction(original.op(), original.flags(), &operands, original.target())
                    .expect("the original is well typed");
                fields[0]
            }
            Definition::Result { field, .. } => fields[field],
        });
    }
    program.results().iter().map(|result| copies[result.index()]).collect()
}
