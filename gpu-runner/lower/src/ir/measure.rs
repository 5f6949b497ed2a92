//! Static bounds on what a module costs.

use super::{Module, Statement, Variable};

impl Module {
    /// The number of statements once every call is inlined, as drivers do.
    pub fn size(&self) -> usize {
        self.block_size(&self.entry().body)
    }

    /// A bound on the loop passes of one invocation, counted as llvmpipe does: all loops share one
    /// count, and the pass that leaves a loop counts too.
    pub fn loop_cost(&self) -> u64 {
        self.block_loop_cost(&self.entry().body)
    }

    /// A bound on the statements that one invocation executes.
    pub fn steps(&self) -> u64 {
        self.block_steps(&self.entry().body)
    }

    /// The most bytes of variables in any one function.
    pub fn variable_bytes(&self) -> u32 {
        let bytes =
            |variable: &Variable| variable.len.unwrap_or(1) * variable.ty.bits().max(32) / 8;
        let per_function =
            self.functions.iter().map(|function| function.variables.iter().map(bytes).sum());
        per_function.max().unwrap_or(0)
    }

    fn block_size(&self, block: &[Statement]) -> usize {
        let size = |statement: &Statement| match statement {
            Statement::Note(..) => 0,
            Statement::Declare(_, elements) => 1 + elements.len(),
            _ => 1 + self.block_size(self.inlined_body(statement)),
        };
        block.iter().map(size).sum()
    }

    fn block_loop_cost(&self, block: &[Statement]) -> u64 {
        let cost = |statement: &Statement| {
            let inner = self.block_loop_cost(self.inlined_body(statement));
            match statement {
                Statement::Loop(repeat) => u64::from(repeat.max_trips + 1) * (1 + inner),
                _ => inner,
            }
        };
        block.iter().map(cost).sum()
    }

    fn block_steps(&self, block: &[Statement]) -> u64 {
        let steps = |statement: &Statement| {
            let trips = if let Statement::Loop(repeat) = statement { repeat.max_trips } else { 1 };
            u64::from(trips) * (1 + self.block_steps(self.inlined_body(statement)))
        };
        block.iter().map(steps).sum()
    }

    fn inlined_body<'a>(&'a self, statement: &'a Statement) -> &'a [Statement] {
        match statement {
            Statement::Call(call) => &self.functions[self.position(&call.callee)].body,
            _ => statement.body(),
        }
    }
}
