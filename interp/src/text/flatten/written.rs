//! A function as it was written, kept beside its program for the compilers that read LLVM's text.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use crate::ValueId;

/// Where a program came from. Any edit of the program drops it.
#[derive(Debug)]
pub struct Written {
    pub(super) module: Arc<ModuleText>,
    pub(super) position: usize,
    /// Whether the program differs from the text in more than attributes.
    pub is_flattened: bool,
    /// How often a loop may repeat.
    pub loop_bound: u32,
    /// Instructions that call it, as `%function`, on the scalars `%a0`, `%a1`, ..., and define `%r0`, `%r1`, ...
    pub call: String,
    /// Whether it has memory and no `target datalayout`, so that a host's layout may change it.
    pub assumes_layout: bool,
    /// The functions that it calls.
    pub callees: Vec<String>,
    /// The condition under which an input is not evaluated.
    pub(crate) unfinished: Option<ValueId>,
    /// For each side of a branch, the condition under which it is taken.
    pub branches: Vec<ValueId>,
    /// Conditions that an input should meet, or it may have undefined behaviour.
    pub assumptions: Vec<ValueId>,
}

#[derive(Debug)]
pub(super) struct ModuleText {
    /// With spaces in place of the comments.
    pub text: String,
    /// All that lies between the definitions, each with the number of definitions before it.
    pub shared: Vec<(usize, Range<usize>)>,
    pub definitions: Vec<DefinitionText>,
    /// The definitions that the shared text names.
    pub always: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct DefinitionText {
    pub range: Range<usize>,
    /// The word that lets LLVM drop the function or change its type.
    pub linkage: Option<Range<usize>>,
    pub names: Vec<usize>,
}

impl Written {
    /// The module without its comments, and without the functions that this one does not need.
    pub fn text(&self) -> String {
        let ModuleText { text, shared, definitions, always } = &*self.module;
        let (mut needed, mut pending) = (BTreeSet::new(), [&always[..], &[self.position]].concat());
        while let Some(position) = pending.pop() {
            if needed.insert(position) {
                pending.extend(&definitions[position].names);
            }
        }
        let mut pieces =
            Vec::from_iter(shared.iter().map(|(at, range)| (*at, text[range.clone()].to_owned())));
        for position in needed {
            let DefinitionText { range, linkage, .. } = &definitions[position];
            let cut = linkage
                .clone()
                .filter(|_| position == self.position)
                .unwrap_or(range.end..range.end);
            pieces.push((
                position,
                [&text[range.start..cut.start], &text[cut.end..range.end]].concat(),
            ));
        }
        pieces.sort_by_key(|piece| piece.0);
        let lines = pieces.iter().flat_map(|piece| piece.1.lines()).map(str::trim_end);
        lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
    }
}
