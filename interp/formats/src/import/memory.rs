//! Finds the store that a load from the stack certainly reads.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use limbwise_interp::parts::{Cursor, Kind, Name, Token};

use super::Module;
use super::blocks::{Body, Statement};
use super::types::Type;

/// How many edges the search from one load follows. The limit keeps the whole linear.
const MAX_EDGES: usize = 1024;

/// Statements go by their position in the function.
#[derive(Default)]
pub(super) struct Forwarding {
    /// The store that each forwarded load reads.
    pub sources: HashMap<usize, usize>,
    /// The stores that nothing but forwarded loads can see.
    pub private: HashSet<usize>,
}

/// A constant address within an `alloca`.
#[derive(Clone)]
struct Place {
    alloca: usize,
    /// In bytes, or with a view in its lanes, which needs no data layout.
    offset: u64,
    /// The type that was indexed, and the member that was reached.
    view: Option<(Rc<Type>, Rc<Type>)>,
}

struct Access {
    statement: usize,
    place: Place,
    of: Rc<Type>,
}

struct Stack<'m, 'a> {
    module: &'m Module<'a>,
    body: &'m Body<'a>,
    places: HashMap<Name, Place>,
    accesses: HashMap<usize, Vec<Access>>,
    /// For each `alloca`, the statements that make it uninitialised.
    resets: HashMap<usize, Vec<usize>>,
    /// The mentions of an address that are understood, by where they start.
    understood: HashSet<usize>,
}

pub(super) fn forward<'a>(module: &Module<'a>, body: &Body<'a>) -> Forwarding {
    let (places, accesses, resets, understood) = Default::default();
    let mut stack = Stack { module, body, places, accesses, resets, understood };
    let reachable = || body.order.iter().flat_map(|block| body.blocks[*block].statements.clone());
    for position in reachable() {
        stack.visit(position);
    }
    let statements = reachable().map(|position| &body.statements[position]);
    for (token, name) in statements.filter(|it| !it.calls("@llvm.dbg.")).flat_map(Statement::locals)
    {
        if let Some(place) = stack.places.get(&name)
            && !stack.understood.contains(&token.start)
        {
            stack.accesses.remove(&place.alloca);
        }
    }
    let mut forwarding = Forwarding::default();
    for (alloca, accesses) in &mut stack.accesses {
        accesses.sort_by_key(|access| (access.place.offset, access.statement));
        let resets = stack.resets.entry(*alloca).or_default();
        resets.sort_unstable();
        if are_equal_or_apart(accesses) {
            for slot in accesses.chunk_by(|a, b| a.place.offset == b.place.offset) {
                forwarding.add(body, slot, resets);
            }
        }
    }
    forwarding
}

impl<'a> Stack<'_, 'a> {
    /// Gives `None` for a statement that is not understood, which lets its addresses escape.
    fn visit(&mut self, position: usize) -> Option<()> {
        let statement = &self.body.statements[position];
        let mut cursor = statement.cursor;
        let token = match statement.opcode.text {
            "alloca" => {
                let place = Place { alloca: position, offset: 0, view: None };
                self.places.insert(statement.name.clone()?, place);
                self.resets.entry(position).or_default().push(position);
                return Some(());
            }
            "bitcast" | "addrspacecast" => {
                let (token, place) = self.address(&mut cursor)?;
                self.places.insert(statement.name.clone()?, place);
                token
            }
            "getelementptr" => {
                let (token, place) = self.element(statement)?;
                self.places.insert(statement.name.clone()?, place);
                token
            }
            "load" | "store" => {
                // `volatile` and `atomic` are no types, so such an access stops here.
                let of = self.module.types.parse(&mut cursor).ok()?;
                while statement.holds(&cursor) && !cursor.eat(",") {
                    cursor.skip().ok()?;
                }
                let (token, place) = self.address(&mut cursor)?;
                let accesses = self.accesses.entry(place.alloca).or_default();
                accesses.push(Access { statement: position, place, of });
                token
            }
            "call" if statement.calls("@llvm.lifetime.") => {
                let (token, name) = statement.locals().last()?;
                self.resets.entry(self.places.get(&name)?.alloca).or_default().push(position);
                token
            }
            _ => return None,
        };
        self.understood.insert(token.start);
        Some(())
    }

    fn address(&self, cursor: &mut Cursor<'a>) -> Option<(Token<'a>, Place)> {
        self.module.types.parse(cursor).ok()?;
        let token = cursor.expect_kind(Kind::Local, "an address").ok()?;
        Some((token, self.places.get(&token.name().ok()?)?.clone()))
    }

    /// Follows a `getelementptr` with constant indices.
    fn element(&self, statement: &Statement<'a>) -> Option<(Token<'a>, Place)> {
        let mut cursor = statement.cursor;
        while cursor.eat("inbounds") || cursor.eat("nuw") || cursor.eat("nusw") {}
        let counts_bytes = cursor.at("i8") && cursor.second().text == ",";
        let indexed = self.module.types.parse(&mut cursor).ok()?;
        cursor.expect(",").ok()?;
        let (token, mut place) = self.address(&mut cursor)?;
        let mut indices = Vec::new();
        while cursor.eat(",") && cursor.peek().kind != Kind::Metadata {
            // Indices are signed, so a narrow type could make a large one negative.
            matches!(cursor.take().text, "i32" | "i64").then_some(())?;
            indices.push(usize::try_from(cursor.take().text.parse::<i32>().ok()?).ok()?);
        }
        let (whole, mut member) = match (&indices[..], place.view.take()) {
            ([bytes], None) if counts_bytes => {
                place.offset = place.offset.checked_add(*bytes as u64)?;
                return Some((token, place));
            }
            ([0, ..], None) if place.offset == 0 => (Rc::clone(&indexed), indexed),
            ([0, ..], Some(view)) if Rc::ptr_eq(&view.1, &indexed) => view,
            _ => return None,
        };
        for index in &indices[1..] {
            let (lane, inner) = member.member(*index)?;
            (place.offset, member) = (place.offset + lane as u64, inner);
        }
        place.view = Some((whole, member));
        Some((token, place))
    }
}

impl Access {
    /// Where it ends at the latest.
    fn end(&self) -> u64 {
        let lanes = self.of.lanes.len() as u64;
        let length = match (&self.place.view, self.of.element()) {
            (Some((_, member)), _) if Rc::ptr_eq(member, &self.of) => lanes.max(1),
            (None, Some(width)) => (lanes * u64::from(width.bits())).div_ceil(8),
            _ => u64::MAX,
        };
        self.place.offset.saturating_add(length)
    }
}

/// Whether no two of the sorted accesses overlap in part or differ in type.
fn are_equal_or_apart(accesses: &[Access]) -> bool {
    let unit = |access: &Access| access.place.view.as_ref().map(|(whole, _)| Rc::as_ptr(whole));
    // An empty member shares its lane with the next, but padding may lie between them.
    let is_placed =
        |it: &Access| it.place.view.as_ref().is_none_or(|view| !view.1.lanes.is_empty());
    accesses.iter().all(is_placed)
        && accesses.windows(2).all(|pair| {
            let (a, b) = (&pair[0], &pair[1]);
            let is_equal = a.place.offset == b.place.offset && Rc::ptr_eq(&a.of, &b.of);
            unit(a) == unit(b) && (is_equal && a.end() == b.end() || a.end() <= b.place.offset)
        })
}

impl Forwarding {
    fn add(&mut self, body: &Body, slot: &[Access], resets: &[usize]) {
        let is_store = |position: &usize| body.statements[*position].opcode.text == "store";
        let (stores, loads): (Vec<_>, Vec<_>) =
            slot.iter().map(|it| it.statement).partition(is_store);
        let last_write =
            |range: Range<usize>| last_in(&stores, &range).max(last_in(resets, &range));
        let mut is_private = true;
        for load in loads {
            match only_write_before(body, load, last_write).filter(is_store) {
                Some(store) => _ = self.sources.insert(load, store),
                None => is_private = false,
            }
        }
        if is_private {
            self.private.extend(stores);
        }
    }
}

fn last_in(sorted: &[usize], range: &Range<usize>) -> Option<usize> {
    let before = &sorted[..sorted.partition_point(|position| *position < range.end)];
    before.last().copied().filter(|position| range.contains(position))
}

/// The write that is the last on every path to `load`, around loops too. It dominates the load.
fn only_write_before(
    body: &Body,
    load: usize,
    last_write: impl Fn(Range<usize>) -> Option<usize>,
) -> Option<usize> {
    let start = body.statements[load].block;
    if let Some(write) = last_write(body.blocks[start].statements.start..load) {
        return Some(write);
    }
    let (mut found, mut edges) = (None, 0);
    let (mut open, mut seen) = (vec![start], HashSet::new());
    while let Some(block) = open.pop() {
        let predecessors = &body.blocks[block].predecessors;
        edges += predecessors.len();
        if block == 0 || edges > MAX_EDGES {
            return None;
        }
        for before in predecessors.iter().filter(|before| seen.insert(**before)) {
            match last_write(body.blocks[*before].statements.clone()) {
                Some(write) if *found.get_or_insert(write) != write => return None,
                Some(_) => {}
                None => open.push(*before),
            }
        }
    }
    found
}
