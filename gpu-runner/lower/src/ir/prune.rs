//! Removes scalars that nothing reads, such as the carry out of a top limb.

use super::{Function, Statement};

impl Function {
    pub fn prune(&mut self) {
        let mut read = vec![false; self.scalars.len()];
        self.results.iter().filter_map(|it| it.scalar()).for_each(|id| read[id.0 as usize] = true);
        prune_block(&mut self.body, &mut read);
    }
}

/// One pass from the end is enough, since a scalar is defined before every use of it.
fn prune_block(block: &mut Vec<Statement>, read: &mut [bool]) {
    block.reverse();
    block.retain_mut(|statement| {
        let needed = match statement {
            Statement::Let(id, _) => read[id.0 as usize],
            Statement::Carry(_, lanes) => {
                lanes.iter().flat_map(|lane| lane.results).any(|id| read[id.0 as usize])
            }
            Statement::Call(call) if call.pointers.is_empty() => {
                call.results.iter().any(|item| item.scalar().is_none_or(|id| read[id.0 as usize]))
            }
            _ => true,
        };
        if let Some(body) = statement.body_mut() {
            prune_block(body, read);
        }
        if needed {
            statement.operands().iter().for_each(|id| read[id.0 as usize] = true);
        }
        needed
    });
    block.reverse();
}
