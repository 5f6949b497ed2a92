//! What follows each edit: folding constants, as WGSL requires, removing dead code, and laying out the buffers.

use std::collections::{BTreeSet, HashSet};

use super::Draft;
use crate::ir::{self, Binary, Binding, Expression, Function, Id, Module, Place, Statement, Ty};

impl Draft {
    pub(super) fn tidied(mut self) -> Self {
        for function in &mut self.module.functions {
            function.fold();
            let mut before = usize::MAX;
            while std::mem::replace(&mut before, ir::statements(&function.body).count()) > before {
                function.remove_dead_code();
            }
        }
        // A callee comes before its callers.
        let mut needed = HashSet::from([self.module.entry().name.clone()]);
        for function in self.module.functions.iter().rev() {
            let callee = |it: &Statement| {
                if let Statement::Call(call) = it { Some(call.callee.clone()) } else { None }
            };
            needed.extend(Vec::from_iter(
                ir::statements(&function.body)
                    .filter_map(callee)
                    .filter(|_| needed.contains(&function.name)),
            ));
        }
        self.module.functions.retain(|function| needed.contains(&function.name));
        self
    }

    /// The module with each invocation on a row of its own, the inputs that it has, and how many outputs.
    pub(super) fn with_rows(&self) -> Option<(Module, Vec<usize>, usize)> {
        let mut module = self.module.clone();
        let entry = module.functions.last_mut()?;
        let mut used = [BTreeSet::new(), BTreeSet::new()];
        for mut statement in ir::statements(&entry.body).cloned() {
            let Some((buffer, index)) = buffer_index(&mut statement) else { continue };
            used[buffer].extend(
                entry
                    .scalar(*index)
                    .constant
                    .map_or(0..self.reach[buffer], |at| at as usize..at as usize + 1),
            );
        }
        if used[1].is_empty() || used[0].last().is_some_and(|last| *last >= self.columns.len()) {
            return None;
        }
        entry.rewrite(&mut |function, mut statement, before| {
            if let Some((buffer, index)) = buffer_index(&mut statement) {
                let place = function
                    .scalar(*index)
                    .constant
                    .map(|at| used[buffer].range(..at as usize).count());
                let offset = place.map_or(*index, |place| function.constant(Ty::U32, place as u64));
                let stride = function.constant(Ty::U32, used[buffer].len() as u64);
                *index = function.define(before, Ty::U32, Expression::Row);
                for (op, operand, neutral) in [(Binary::Mul, stride, 1), (Binary::Add, offset, 0)] {
                    if function.scalar(operand).constant != Some(neutral) {
                        *index = function.define(
                            before,
                            Ty::U32,
                            Expression::Binary(op, *index, operand),
                        );
                    }
                }
            }
            Some(statement)
        });
        let [inputs, outputs] = used;
        Some((module, Vec::from_iter(inputs), outputs.len()))
    }
}

/// 0 for the inputs or 1 for the outputs, and the index.
fn buffer_index(statement: &mut Statement) -> Option<(usize, &mut Id)> {
    match statement {
        Statement::Let(_, Expression::Load(Place::Input(index))) => Some((0, index)),
        Statement::Store(Place::Output(index), _) => Some((1, index)),
        _ => None,
    }
}

impl Function {
    /// Drops the definition of `old`, whose readers get `new`.
    pub(super) fn forward(&mut self, old: Id, new: Id) {
        self.rewrite(&mut |_, mut statement, _| {
            let is_kept = statement.defined() != [old];
            statement.rename(&mut |id| *id = if *id == old { new } else { *id }, &mut |_| {});
            is_kept.then_some(statement)
        });
    }

    fn fold(&mut self) {
        let mut forwarded = std::collections::HashMap::new();
        self.rewrite(&mut |function, mut statement, _| {
            statement
                .rename(&mut |id| *id = forwarded.get(id).copied().unwrap_or(*id), &mut |_| {});
            let Statement::Let(id, expression) = statement else { return Some(statement) };
            let known = |id| function.scalar(id).constant;
            if let Expression::Select(condition, yes, no) = expression
                && let Some(truth) = known(condition)
            {
                forwarded.insert(id, if truth == 0 { no } else { yes });
                return None;
            }
            let bits = expression.fold(function.scalar(id).ty, |id| function.scalar(id).ty, known);
            function.scalars[id.0 as usize].constant = bits;
            bits.is_none().then_some(statement)
        });
    }

    fn remove_dead_code(&mut self) {
        self.prune();
        let reads = ir::statements(&self.body)
            .filter(|it| !matches!(it, Statement::Store(..)))
            .flat_map(Statement::variables);
        let read = HashSet::<_>::from_iter(
            reads.chain(self.results.iter().filter_map(|it| it.variable())),
        );
        self.rewrite(&mut |function, statement, _| {
            let is_dead = match &statement {
                Statement::Declare(id, _)
                | Statement::Store(Place::Whole(id) | Place::Element(id, _), _) => {
                    !read.contains(id) && function.variable(*id).binding == Binding::Local
                }
                Statement::If(..) | Statement::Loop(_) => statement.body().is_empty(),
                _ => false,
            };
            (!is_dead).then_some(statement)
        });
    }
}
