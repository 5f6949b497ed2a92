//! The blocks of a function, and the loops that they form.

use std::collections::{HashMap, HashSet};

use super::header::Header;
use crate::text::cursor::Cursor;
use crate::text::diagnostic::Parsed;
use crate::text::lexer::{Kind, Name, Token};

const MAX_NESTING: usize = 32;

pub(super) struct Block<'a> {
    pub start: Cursor<'a>,
    /// The loops around it, outermost first, each as the rank of its header.
    pub loops: Vec<usize>,
    /// Its position in reverse postorder.
    pub rank: usize,
    /// Its immediate dominator, and its depth in the tree of those.
    dominator: usize,
    depth: usize,
    /// A further dominator, chosen so that any is reached in a logarithmic number of steps.
    skip: usize,
}

pub(super) struct Flow<'a> {
    /// The first is the entry.
    pub blocks: Vec<Block<'a>>,
    labels: HashMap<Name, usize>,
}

impl<'a> Flow<'a> {
    /// Reads the `{ ... }` of a definition.
    pub fn read(header: &Header<'a>) -> Parsed<Self> {
        let mut cursor = header.body;
        let open = cursor.peek();
        cursor.expect("{")?;
        let mut flow = Self { blocks: Vec::new(), labels: HashMap::new() };
        let (mut jumps, mut defined) = (Vec::new(), HashSet::new());
        for name in header.parameters.iter().filter_map(|it| it.1) {
            if !defined.insert(name.name()?) {
                return Err(name.fault(format!("`{}` is defined twice", name.text)));
            }
        }
        while !cursor.at("}") || flow.blocks.is_empty() {
            let (token, is_label) = (cursor.peek(), cursor.second().text == ":");
            let is_definition = token.kind == Kind::Local && cursor.second().text == "=";
            if (is_label || is_definition && !flow.blocks.is_empty())
                && !defined.insert(token.name()?)
            {
                return Err(token.fault(format!("`{}` is defined twice", token.text)));
            }
            if is_label {
                flow.labels.insert(cursor.take().name()?, flow.blocks.len());
                cursor.take();
            }
            if is_label || flow.blocks.is_empty() {
                flow.blocks.push(Block {
                    start: cursor,
                    loops: Vec::new(),
                    rank: 0,
                    dominator: 0,
                    depth: 0,
                    skip: 0,
                });
            } else if cursor.eat("label") {
                jumps.push((flow.blocks.len() - 1, cursor.take()));
            } else if !cursor.eat("[") && !cursor.eat("]") {
                cursor.skip()?;
            }
        }
        let mut successors = vec![Vec::new(); flow.blocks.len()];
        for (from, label) in jumps {
            match flow.target(label)? {
                0 => return Err(label.fault("nothing may branch to the entry block")),
                to => successors[from].push(to),
            }
        }
        flow.find_loops(&successors).map_err(|why| open.fault(why))?;
        Ok(flow)
    }

    pub fn target(&self, label: Token) -> Parsed<usize> {
        let undefined = || label.fault(format!("there is no block `{}`", label.text));
        self.labels.get(&label.name()?).copied().ok_or_else(undefined)
    }

    /// The block that a `phi` names. An entry without a label goes by a number.
    pub fn origin(&self, label: Token) -> Parsed<usize> {
        let is_numbered = matches!(label.name()?, Name::Number(_));
        self.target(label).or_else(|fault| if is_numbered { Ok(0) } else { Err(fault) })
    }

    pub fn dominates(&self, first: usize, second: usize) -> bool {
        self.dominator_up_to(second, self.blocks[first].rank) == first
    }

    /// The block itself or its nearest dominator, of those whose rank is at most this.
    fn dominator_up_to(&self, mut block: usize, rank: usize) -> usize {
        while self.blocks[block].rank > rank {
            let Block { dominator, skip, .. } = self.blocks[block];
            block = if self.blocks[skip].rank > rank { skip } else { dominator };
        }
        block
    }

    fn find_loops(&mut self, successors: &[Vec<usize>]) -> Result<(), String> {
        let (order, mut sources) =
            (reverse_postorder(successors), vec![Vec::new(); successors.len()]);
        for (rank, block) in order.iter().enumerate() {
            // Only the edges from earlier blocks are known yet, and back edges change no dominator.
            if let Some(dominator) =
                sources[*block].iter().copied().reduce(|a, b| self.common_dominator(a, b))
            {
                let above = &self.blocks[dominator];
                let far = &self.blocks[above.skip];
                let is_even = above.depth - far.depth == far.depth - self.blocks[far.skip].depth;
                let (skip, depth) = (if is_even { far.skip } else { dominator }, above.depth + 1);
                let own = &mut self.blocks[*block];
                (own.rank, own.dominator, own.skip, own.depth) = (rank, dominator, skip, depth);
            }
            successors[*block].iter().for_each(|to| sources[*to].push(*block));
        }
        for (rank, header) in order.into_iter().enumerate() {
            let mut pending = sources[header].clone();
            pending.retain(|source| self.blocks[*source].rank >= rank);
            if pending.iter().any(|latch| !self.dominates(header, *latch)) {
                return Err("a loop has several entries".to_owned());
            }
            while let Some(block) = pending.pop() {
                let loops = &mut self.blocks[block].loops;
                if loops.len() > MAX_NESTING {
                    return Err(format!("loops nest at most {MAX_NESTING} deep"));
                } else if loops.last() != Some(&rank) {
                    loops.push(rank);
                    pending.extend(sources[block].iter().filter(|_| block != header));
                }
            }
        }
        Ok(())
    }

    fn common_dominator(&self, mut one: usize, mut other: usize) -> usize {
        while one != other {
            one = self.dominator_up_to(one, self.blocks[other].rank);
            other = self.dominator_up_to(other, self.blocks[one].rank);
        }
        one
    }
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(0, successors[0].iter())];
    while let Some((block, rest)) = path.last_mut() {
        match rest.find(|next| !std::mem::replace(&mut is_seen[**next], true)) {
            Some(next) => path.push((*next, successors[*next].iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
