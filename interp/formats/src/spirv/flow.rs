//! Turns forward branches into conditions, under which every block is then run in order.

use std::collections::{HashMap, HashSet};

use limbwise_interp::{Builder, Op, Value, ValueId, Width};

use super::ops::Operand;
use super::{Result, built, malformed, unsupported};

/// The `i1` that says whether control gets somewhere, or `None` if it always does.
pub(super) type Reached = Option<ValueId>;

/// The blocks of one call.
#[derive(Default)]
pub(super) struct Flow {
    current: u32,
    entered: HashSet<u32>,
    blocks: HashMap<u32, Reached>,
    edges: HashMap<(u32, u32), Reached>,
}

impl Flow {
    /// Starts a block, and says when it is reached. The first is reached whenever the call is.
    pub fn enter(&mut self, label: u32, call: Reached) -> Option<Reached> {
        let is_first = self.entered.is_empty();
        self.entered.insert(label);
        self.current = label;
        if is_first { Some(call) } else { self.blocks.get(&label).copied() }
    }

    pub fn branch(&mut self, builder: &mut Builder, to: u32, taken: Reached) -> Result<()> {
        if self.entered.contains(&to) {
            return unsupported("a backward branch");
        }
        let mut or = |earlier: Option<&Reached>| match (earlier, taken) {
            (None, _) => Ok(taken),
            (Some(&Some(a)), Some(b)) => built(builder.op(Op::Or, &[a, b])).map(Some),
            _ => Ok(None),
        };
        let edge = (self.current, to);
        self.blocks.insert(to, or(self.blocks.get(&to))?);
        self.edges.insert(edge, or(self.edges.get(&edge))?);
        Ok(())
    }

    pub fn branch_on(
        &mut self,
        builder: &mut Builder,
        reached: Reached,
        condition: ValueId,
        targets: [u32; 2],
    ) -> Result<()> {
        let yes = builder.literal(Value::all_ones(Width::BOOL));
        let opposite = built(builder.op(Op::Xor, &[condition, yes]))?;
        for (to, mut taken) in targets.into_iter().zip([condition, opposite]) {
            if let Some(reached) = reached {
                // Unlike `and`, this ignores an undefined condition in a block that is not reached.
                taken = built(builder.op(Op::Select, &[reached, taken, reached]))?;
            }
            self.branch(builder, to, Some(taken))?;
        }
        Ok(())
    }

    /// The condition under which the current block is entered from this one.
    pub fn coming_from(&self, parent: u32) -> Result<Reached> {
        let edge = self.edges.get(&(parent, self.current));
        edge.copied().map_or_else(|| unsupported("an OpPhi of a loop or of a dead block"), Ok)
    }
}

/// `new` where `reached` holds, and elsewhere `old`, if there is one.
pub(super) fn merge(
    builder: &mut Builder,
    reached: Reached,
    new: Vec<Operand>,
    old: Option<&[Operand]>,
) -> Result<Vec<Operand>> {
    let (Some(reached), Some(old)) = (reached, old) else { return Ok(new) };
    if !new.iter().map(|it| it.ty).eq(old.iter().map(|it| it.ty)) {
        return malformed("values of different types meet where branches join");
    }
    let select = |(new, old): (Operand, &Operand)| {
        Ok(Operand { id: built(builder.op(Op::Select, &[reached, new.id, old.id]))?, ..new })
    };
    new.into_iter().zip(old).map(select).collect()
}
