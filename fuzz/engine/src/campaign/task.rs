//! A job before any subject has seen it.

use std::collections::BTreeSet;
use std::ops::Range;

use limbwise_interp::{Batch, Op, Outcomes, Program, Width};

use crate::merge::merge;
use crate::trial::Origin;
use crate::{Job, Variant};

/// A program with its inputs and the interpreter's results. No row has undefined behaviour.
pub(super) struct Task {
    pub program: Program,
    pub inputs: Batch,
    pub expected: Outcomes,
    /// The tasks that were merged into this one, if it is a pack.
    pub members: Vec<Task>,
    pub origin: Option<Origin>,
}

impl Task {
    /// A task of one program, unless no result is defined on these inputs.
    pub fn single(program: Program, inputs: Batch) -> Option<Self> {
        let task = Self::new(program, inputs, Vec::new());
        let compares = (0..task.expected.columns()).any(|column| task.compares(column));
        compares.then_some(task)
    }

    /// As [`single`](Self::single), without the rows that have undefined behaviour.
    pub fn sifted(program: Program, inputs: Batch) -> Option<Self> {
        let all = Self::single(program, inputs)?;
        let kept = Vec::from_iter((0..all.inputs.rows()).filter(|row| all.expected.can_run(*row)));
        if kept.len() == all.inputs.rows() {
            Some(all)
        } else {
            Self::single(all.program, all.inputs.select(kept))
        }
    }

    /// Merges generated programs, of which there is at least one.
    pub fn pack(mut members: Vec<Self>) -> Self {
        if members.len() == 1 {
            return members.remove(0);
        }
        let parts = members.iter().map(|member| (&member.program, &member.inputs));
        let (program, inputs) = merge(parts).expect("a pack has a member");
        Self::new(program, inputs, members)
    }

    pub fn job<'a>(&'a self, variant: &'a Variant) -> Job<'a> {
        Job { program: &self.program, inputs: &self.inputs, variant }
    }

    /// The members, or the task itself, each with the columns of its results.
    pub fn programs(&self) -> Vec<(&Self, Range<usize>)> {
        let programs =
            if self.members.is_empty() { std::slice::from_ref(self) } else { &self.members };
        let mut end = 0;
        let with_columns = |task| {
            let (task, start): (&Self, _) = (task, end);
            end += task.expected.columns();
            (task, start..end)
        };
        programs.iter().map(with_columns).collect()
    }

    /// The ops, with their widths, that some compared result depends on.
    pub fn cells(&self) -> BTreeSet<(Op, Width)> {
        let columns = (0..self.expected.columns()).filter(|column| self.compares(*column));
        let results: Vec<_> = columns.map(|column| self.program.results()[column]).collect();
        self.program.live_instructions(&results).map(|live| (live.op(), live.width())).collect()
    }

    fn new(program: Program, inputs: Batch, members: Vec<Self>) -> Self {
        let expected = program.eval_batch(&inputs).expect("the inputs were made for the program");
        Self { program, inputs, expected, members, origin: None }
    }

    fn compares(&self, column: usize) -> bool {
        (0..self.expected.rows()).any(|row| self.expected.words(row, column).is_some())
    }
}
