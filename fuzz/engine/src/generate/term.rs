//! Lets idioms be written as expressions. A term that needs an op or a width that is off the menu
//! is impossible, and so is whatever uses it. A term that the result does not use costs nothing.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops;

use fastrand::Rng;
use limbwise_interp::{Op, Slot, Value, Width};
use ruint::aliases::U1024;

use super::literals::{Literals, ones, power};
use super::menu::{Form, Menu};
use crate::operands::to_value;

#[derive(Clone)]
pub(super) enum Node {
    /// A value that the rest of the program computes.
    Input(Width),
    Literal(Value),
    Instruction(Form, Vec<usize>),
}

/// The terms of one idiom.
pub(super) struct Terms<'a> {
    menu: &'a Menu,
    literals: RefCell<Literals>,
    rng: RefCell<Rng>,
    nodes: RefCell<Vec<Node>>,
}

/// A value in an idiom. Its operators are the unsigned ops.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    terms: &'a Terms<'a>,
    node: Option<usize>,
    pub bits: u32,
}

impl<'a> Terms<'a> {
    pub fn new(menu: &'a Menu, literals: Literals, rng: Rng) -> Self {
        Self { menu, literals: literals.into(), rng: rng.into(), nodes: RefCell::default() }
    }

    pub fn into_literals(self) -> Literals {
        self.literals.into_inner()
    }

    /// The nodes that `result` needs, with their positions. Operands come first, and it comes last.
    pub fn needed_by(&self, result: Term<'_>) -> Option<Vec<(usize, Node)>> {
        let (nodes, mut pending) = (self.nodes.borrow(), BTreeSet::from([result.node?]));
        let mut needed = Vec::new();
        while let Some(position) = pending.pop_last() {
            if let Node::Instruction(_, operands) = &nodes[position] {
                pending.extend(operands);
            }
            needed.push((position, nodes[position].clone()));
        }
        needed.reverse();
        Some(needed)
    }

    pub fn input(&self, bits: u32) -> Term<'_> {
        self.add(bits, self.menu.width(bits).map(Node::Input))
    }

    /// A nonzero literal, often related to the program's others.
    pub fn constant(&self, bits: u32) -> Term<'_> {
        let literal = |width| Node::Literal(self.literals.borrow_mut().nonzero(width));
        self.add(bits, self.menu.width(bits).map(literal))
    }

    /// Mostly an input, and else a literal.
    pub fn operand(&self, bits: u32) -> Term<'_> {
        if self.index(4) == 0 { self.constant(bits) } else { self.input(bits) }
    }

    /// The program's bit position: at least 1, and below `bits` if that leaves room.
    pub fn position(&self, bits: u32) -> u32 {
        Width::new(bits).map_or(1, |width| self.literals.borrow_mut().position(width))
    }

    /// A shift count, most often made from that position.
    pub fn count(&self, bits: u32) -> u32 {
        Width::new(bits).map_or(0, |width| self.literals.borrow_mut().count(width, bits - 1))
    }

    /// A width on the menu below `bits`, most often its half.
    pub fn narrower(&self, bits: u32) -> u32 {
        let others = [bits / 2, bits / 2, 8, 16, 32, 64, self.position(bits)];
        self.width_among(others.into_iter().filter(|other| *other < bits))
    }

    /// A width on the menu above `bits`, most often its double.
    pub fn wider(&self, bits: u32) -> u32 {
        let others = [2 * bits, 2 * bits, 2 * bits, 32, 64, bits + 1];
        self.width_among(others.into_iter().filter(|other| *other > bits))
    }

    pub fn one_of<T: Copy, const N: usize>(&self, options: [T; N]) -> T {
        options[self.index(N)]
    }

    fn index(&self, length: usize) -> usize {
        self.rng.borrow_mut().usize(..length)
    }

    fn add(&self, bits: u32, node: Option<Node>) -> Term<'_> {
        let mut nodes = self.nodes.borrow_mut();
        let position = node.is_some().then_some(nodes.len());
        nodes.extend(node);
        Term { terms: self, node: position, bits }
    }

    /// Zero, at which every term is impossible, if the menu has none.
    fn width_among(&self, bits: impl Iterator<Item = u32>) -> u32 {
        let known: Vec<_> = bits.filter(|bits| self.menu.width(*bits).is_some()).collect();
        self.rng.borrow_mut().choice(known).unwrap_or(0)
    }
}

/// One of the spellings that are possible.
pub(super) fn any<const N: usize>(spellings: [Term<'_>; N]) -> Term<'_> {
    let possible: Vec<_> = spellings.into_iter().filter(|term| term.node.is_some()).collect();
    if possible.is_empty() {
        return spellings[0];
    }
    possible[spellings[0].terms.index(possible.len())]
}

/// A term, or a number that becomes a literal of the other operand's width.
pub(super) trait Operand<'a> {
    fn to_term(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn to_term(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for U1024 {
    fn to_term(self, other: Term<'a>) -> Term<'a> {
        let literal = |width| Node::Literal(to_value(width, self));
        other.terms.add(other.bits, Width::new(other.bits).ok().map(literal))
    }
}

impl<'a> Operand<'a> for u32 {
    fn to_term(self, other: Term<'a>) -> Term<'a> {
        U1024::from(self).to_term(other)
    }
}

impl<'a> Term<'a> {
    /// The first result of `op`, with `self` giving its type.
    fn instruction(self, op: Op, operands: &[Self], target: Option<u32>) -> Self {
        let menu = self.terms.menu;
        let node = || {
            let own = menu.width(self.bits)?;
            let target = target.map_or(Some(None), |bits| menu.width(bits).map(Some))?;
            let operands = operands.iter().map(|term| term.node).collect::<Option<_>>()?;
            let is_allowed = menu.allows(op) && op.accepts(own, target);
            is_allowed.then_some(Node::Instruction(Form { op, own, target }, operands))
        };
        let is_condition = op.signature().results()[0] == Slot::Bool;
        self.terms.add(if is_condition { 1 } else { target.unwrap_or(self.bits) }, node())
    }

    pub fn unary(self, op: Op) -> Self {
        self.instruction(op, &[self], None)
    }

    pub fn ternary(self, op: Op, second: Self, third: Self) -> Self {
        self.instruction(op, &[self, second, third], None)
    }

    pub fn cast(self, op: Op, bits: u32) -> Self {
        self.instruction(op, &[self], Some(bits))
    }

    pub fn zext(self, bits: u32) -> Self {
        self.cast(Op::Zext, bits)
    }

    pub fn sext(self, bits: u32) -> Self {
        self.cast(Op::Sext, bits)
    }

    pub fn trunc(self, bits: u32) -> Self {
        self.cast(Op::Trunc, bits)
    }

    pub fn select(self, if_set: Self, if_clear: Self) -> Self {
        if_set.instruction(Op::Select, &[self, if_set, if_clear], None)
    }

    /// The position of the top bit.
    pub fn top(self) -> u32 {
        self.bits.saturating_sub(1)
    }

    pub fn signed_min(self) -> Self {
        self.like(power(self.top()))
    }

    pub fn signed_max(self) -> Self {
        self.like(ones(self.top()))
    }

    pub fn all_ones(self) -> Self {
        self.like(U1024::MAX)
    }

    /// A literal of the same width.
    pub fn like(self, number: impl Operand<'a>) -> Self {
        number.to_term(self)
    }

    pub fn op(self, op: Op, other: impl Operand<'a>) -> Self {
        self.instruction(op, &[self, other.to_term(self)], None)
    }

    pub fn ashr(self, count: impl Operand<'a>) -> Self {
        self.op(Op::Ashr, count)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'a, T: Operand<'a>> ops::$trait<T> for Term<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.op(Op::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Rem rem Urem,
    Shl shl Shl,
    Shr shr Lshr,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.like(0) - self
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ U1024::MAX
    }
}
