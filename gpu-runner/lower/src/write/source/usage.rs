//! How a function uses its scalars and variables.

use std::collections::{HashMap, HashSet};

use crate::ir::{self, Expression, Function, Item, Loop, Place, Statement, VariableId};

/// How often each is read. A variable that is indexed counts twice, since it needs a name.
pub fn count(block: &[Statement], results: &[Item]) -> HashMap<Item, u32> {
    let mut uses = HashMap::new();
    let mut add = |item, times| *uses.entry(item).or_default() += times;
    results.iter().for_each(|item| add(*item, 1));
    for statement in ir::statements(block) {
        match statement {
            Statement::Call(call) => {
                call.arguments.iter().for_each(|item| add(*item, 1));
                call.pointers.iter().for_each(|id| add(Item::Variable(*id), 2));
            }
            _ => statement.operands().into_iter().for_each(|id| add(Item::Scalar(id), 1)),
        }
        if let Statement::Let(_, Expression::Load(place)) = statement {
            place.variable().into_iter().for_each(|id| add(Item::Variable(id), 2));
        }
    }
    uses
}

/// The variables that the block may change.
pub fn written(block: &[Statement]) -> HashSet<VariableId> {
    let of_statement = |statement: &Statement| match statement {
        Statement::Store(place, _) => Vec::from_iter(place.variable()),
        Statement::Call(call) => call.pointers.clone(),
        _ => Vec::new(),
    };
    ir::statements(block).flat_map(of_statement).collect()
}

/// The source and the destination, if all that the loop does is `to[i] = from[i]`.
pub fn copy(repeat: &Loop) -> Option<[VariableId; 2]> {
    let [
        Statement::Let(loaded, Expression::Load(Place::Element(from, read_at))),
        Statement::Store(Place::Element(to, written_at), stored),
    ] = repeat.body[..]
    else {
        return None;
    };
    (loaded == stored && [read_at, written_at] == [repeat.counter; 2]).then_some([from, to])
}

/// Whether `block` sets every element of the array before it reads any.
pub fn fills(block: &[Statement], function: &Function, array: VariableId) -> bool {
    let is_read = |block: &[Statement]| count(block, &[]).contains_key(&Item::Variable(array));
    let mut statements = block.iter().map(std::slice::from_ref);
    let Some([Statement::Loop(repeat)]) =
        statements.find(|it| is_read(it) || written(it).contains(&array))
    else {
        return false;
    };
    let sets_element = |statement: &Statement| matches!(statement, Statement::Store(Place::Element(id, at), _) if (*id, *at) == (array, repeat.counter));
    function.scalar(repeat.end).constant == function.variable(array).len.map(u64::from)
        && repeat.body.iter().any(sets_element)
        && !is_read(&repeat.body)
}
