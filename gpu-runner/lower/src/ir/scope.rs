//! Checks that nothing is read before it is defined, or outside the block that defines it.

use std::collections::HashSet;

use super::scalar::Undefined;
use super::{Function, Item, Module, Statement};

impl Module {
    pub fn check_scopes(&self) -> Result<(), Undefined> {
        self.functions.iter().try_for_each(|function| {
            let mut visible = function.parameters.iter().copied().map(Item::Variable).collect();
            function.check_block(&function.body, &function.results, &mut visible)
        })
    }
}

impl Function {
    /// `results` are read at its end.
    fn check_block(
        &self,
        block: &[Statement],
        results: &[Item],
        visible: &mut HashSet<Item>,
    ) -> Result<(), Undefined> {
        let check = |visible: &HashSet<Item>, item: Item| match item {
            Item::Scalar(id) if self.scalar(id).constant.is_some() => Ok(()),
            _ => {
                visible.contains(&item).then_some(()).ok_or("a value that is unset or out of scope")
            }
        };
        let mut own = Vec::new();
        for statement in block {
            let scalars = statement.operands().into_iter().map(Item::Scalar);
            scalars
                .chain(statement.variables().into_iter().map(Item::Variable))
                .try_for_each(|item| check(visible, item))?;
            let counter = if let Statement::Loop(repeat) = statement {
                Some(Item::Scalar(repeat.counter))
            } else {
                None
            };
            visible.extend(counter);
            self.check_block(statement.body(), &[], visible)?;
            counter.inspect(|counter| _ = visible.remove(counter));
            let declared = statement.declared().into_iter().map(Item::Variable);
            own.extend(
                statement
                    .defined()
                    .into_iter()
                    .map(Item::Scalar)
                    .chain(declared)
                    .filter(|item| visible.insert(*item)),
            );
        }
        results.iter().try_for_each(|item| check(visible, *item))?;
        own.iter().for_each(|item| _ = visible.remove(item));
        Ok(())
    }
}
