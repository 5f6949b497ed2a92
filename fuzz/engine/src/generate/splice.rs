//! Puts an idiom into a program.

use std::collections::BTreeMap;

use limbwise_interp::{Flags, ValueId, Width};

use super::grower::Grower;
use super::idioms::{IDIOMS, peephole};
use super::term::{Node, Terms};
use crate::cost;
use crate::tuning::{Chance, TUNING};

/// How many idioms are tried in search of one that the menu and the budget allow.
const ATTEMPTS: usize = 3;

impl Grower<'_, '_> {
    /// Sometimes, the result of an idiom. It counts as two of `ops`; the rest go to its inputs.
    pub fn idiom(&mut self, width: Width, ops: u32) -> Option<ValueId> {
        // Idioms have a high and a low part.
        if self.idioms_left == 0 || width == Width::BOOL || !self.choices.chance(TUNING.idiom) {
            return None;
        }
        self.splice(width, ops, TUNING.peephole)
    }

    pub fn splice(&mut self, width: Width, ops: u32, peephole: Chance) -> Option<ValueId> {
        let nodes = (0..ATTEMPTS).find_map(|_| self.pick_idiom(width, peephole))?;
        self.idioms_left -= 1;
        self.cost += cost_of(&nodes);
        let inputs = nodes.iter().filter(|(_, node)| matches!(node, Node::Input(_))).count();
        let mut shares = self.share(ops.saturating_sub(2), inputs).into_iter();
        let mut values = BTreeMap::new();
        for (position, node) in nodes {
            let value = match node {
                Node::Input(width) => {
                    let siblings: Vec<_> = values.values().copied().collect();
                    self.variable(width, shares.next().unwrap_or(0), &siblings)
                }
                Node::Literal(literal) => self.builder.literal(literal),
                Node::Instruction(form, operands) => {
                    let operands: Vec<_> = operands.iter().map(|operand| values[operand]).collect();
                    let results =
                        self.builder.instruction(form.op, Flags::NONE, &operands, form.target);
                    results.expect("idioms are well typed")[0]
                }
            };
            values.insert(position, value);
        }
        values.into_values().next_back()
    }

    fn pick_idiom(&mut self, width: Width, chance: Chance) -> Option<Vec<(usize, Node)>> {
        let is_peephole = self.choices.chance(chance);
        let idiom = if is_peephole { peephole } else { *self.choices.one_of(IDIOMS.iter())? };
        let terms = Terms::new(self.menu, self.literals.clone(), self.choices.rng());
        let nodes = terms.needed_by(idiom(&terms, width.bits()));
        self.literals = terms.into_literals();
        nodes.filter(|nodes| {
            nodes.iter().any(|(_, node)| matches!(node, Node::Input(_)))
                && self.cost + cost_of(nodes) <= self.menu.class.budget
        })
    }
}

fn cost_of(nodes: &[(usize, Node)]) -> u64 {
    let of_node = |(_, node): &(usize, Node)| match node {
        Node::Instruction(form, _) => cost::of_op(form.op, form.own, form.target),
        Node::Input(_) | Node::Literal(_) => 0,
    };
    nodes.iter().map(of_node).sum()
}
