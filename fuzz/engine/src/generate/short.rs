//! Short programs for compilers, whose rules match a few ops on shared operands and related constants.

use fastrand::Rng;
use limbwise_interp::{Builder, Edge, Editor, Family, Flags, Op, Program, Signature, Slot, Syntax};
use limbwise_interp::{Value, ValueId, Width};
use ruint::aliases::U1024;

use super::literals::{Literals, ones, power};
use super::menu::Menu;
use crate::operands::{to_bits, to_value};
use crate::tuning::{Chance, weighted};

/// The ops and widths to draw from, with their weights.
#[derive(Clone, Debug)]
pub(crate) struct Weights {
    pub(super) ops: Vec<(Op, u64)>,
    widths: Vec<(Width, u64)>,
}

impl Weights {
    /// What these menus allow, without the ops that a compiler would get as many others.
    pub fn new(menus: &[Menu]) -> Self {
        let op = |op: &Op| {
            let weight = match (op.syntax(), op.family()) {
                _ if matches!(op, Op::Umulh | Op::Smulh | Op::Clmul) => 0,
                _ if *op == Op::Select => 12,
                (Syntax::Limbwise, _) => 0,
                (Syntax::Keyword, Family::Compare) => {
                    1 + 2 * u64::from(matches!(op, Op::IcmpEq | Op::IcmpNe))
                }
                (Syntax::Keyword, _) if *op != Op::Freeze => 5,
                _ if op.signature().results().len() > 1 => 1,
                _ => 3,
            };
            (*op, weight * u64::from(menus.iter().any(|menu| menu.allows(*op))))
        };
        let width = |width: Width| {
            let weight = match width.bits() {
                3 | 4 | 8 => 600,
                2 | 5 | 32 | 64 => 400,
                1 | 6 | 7 | 16 => 200,
                9..16 | 24 | 31 | 33 | 63 | 65 | 128 => 30,
                17..=130 => 1,
                _ => 0,
            };
            (width, weight * u64::from(menus.iter().any(|menu| menu.width(width.bits()).is_some())))
        };
        let ops = Op::ALL.iter().map(op).filter(|it| it.1 > 0).collect();
        Self { ops, widths: Width::all().map(width).filter(|it| it.1 > 0).collect() }
    }

    /// The same ops at the widths of a menu of small shaders.
    pub fn for_shaders(menu: &Menu) -> Self {
        let mut weights = Self::new(std::slice::from_ref(menu));
        weights.widths.retain(|(width, _)| menu.class.bits.contains(&width.bits()));
        weights
            .widths
            .iter_mut()
            .filter(|(width, _)| width.bits() % 32 == 0)
            .for_each(|(_, weight)| *weight *= 40);
        weights
    }

    pub(super) fn op(&self, rng: &mut Rng, suits: impl Fn(Op) -> bool) -> Option<Op> {
        draw(rng, self.ops.iter().copied().filter(|it| suits(it.0)))
    }

    pub(super) fn width(&self, rng: &mut Rng, suits: impl Fn(Width) -> bool) -> Option<Width> {
        draw(rng, self.widths.iter().copied().filter(|it| suits(it.0)))
    }

    /// `None` if the ops that were drawn do not go with the width.
    pub fn program(&self, rng: &mut Rng) -> Option<Program> {
        let (main, mut builder) = (self.width(rng, |_| true)?, Builder::new("generated"));
        let count = 1 + rng.usize(..5) / 2;
        // As in C, some arguments are narrower, and are promoted.
        let mut argument = |_| {
            let narrower = self.width(rng, |it| it < main).filter(|_| rng.u8(..3) == 0);
            let widen =
                narrower.and_then(|_| self.op(rng, |op| op.signature() == Signature::Widen));
            let Some((narrower, widen)) = narrower.zip(widen) else {
                return Some(builder.parameter(main));
            };
            let parameter = builder.parameter(narrower);
            builder.instruction(widen, Flags::NONE, &[parameter], Some(main)).ok()?.pop()
        };
        let values = (0..count).map(&mut argument).collect::<Option<_>>()?;
        let mut growth = Growth::new(self, rng, &mut builder, values, Vec::new());
        let kinds: Vec<_> = (0..growth.rng.usize(1..=4))
            .map(|_| self.op(&mut growth.rng, |_| true))
            .collect::<Option<_>>()?;
        for _ in 0..growth.rng.usize(1..=4) {
            let op = *growth.rng.choice(&kinds)?;
            growth.step(op, main)?;
        }
        if growth.rng.u8(..3) == 0 {
            growth.repeat_last();
        }
        let last = growth.conclude(main)?;
        Some(Editor::new(builder.finish(&[last]).ok()?).finish(&[]).ok()?.0)
    }

    /// Unrelated ops, each at the width of the last one's result, which it mostly uses.
    pub fn chain(&self, rng: &mut Rng) -> Option<Program> {
        let (main, mut builder) = (self.width(rng, |_| true)?, Builder::new("generated"));
        let mut last = builder.parameter(main);
        let mut growth = Growth::new(self, rng, &mut builder, vec![last], Vec::new());
        for _ in 0..rng.usize(3..=5) {
            let own = growth.builder.width(last);
            // Mostly, a condition is widened or chooses between values.
            let is_condition = own == Width::BOOL && rng.u8(..3) > 0;
            let takes_condition = |op: Op| op == Op::Select || op.signature() == Signature::Widen;
            let op = self.op(rng, |op| !is_condition || takes_condition(op))?;
            let own = if is_condition && op == Op::Select { main } else { own };
            if rng.bool() {
                growth.values.push(growth.builder.parameter(own));
            }
            growth.unused = vec![last];
            last = growth.instruction(op, own).unwrap_or(last);
        }
        Some(Editor::new(builder.finish(&[last]).ok()?).finish(&[]).ok()?.0)
    }
}

fn draw<T>(rng: &mut Rng, options: impl Iterator<Item = (T, u64)> + Clone) -> Option<T> {
    let drawn = rng.choice(0..options.clone().map(|it| it.1).sum::<u64>() as usize)?;
    weighted(options, drawn as u64)
}

/// Adds instructions to a program, on the values that it has.
pub(super) struct Growth<'a> {
    weights: &'a Weights,
    pub rng: Rng,
    pub builder: &'a mut Builder,
    /// What an operand may be, the newest last.
    values: Vec<ValueId>,
    unused: Vec<ValueId>,
    last: Option<(Op, Vec<ValueId>, Option<Width>)>,
    constants: Vec<U1024>,
    literals: Literals,
    constant: Chance,
    flag: Chance,
}

impl<'a> Growth<'a> {
    pub fn new(
        weights: &'a Weights,
        rng: &mut Rng,
        builder: &'a mut Builder,
        values: Vec<ValueId>,
        constants: Vec<U1024>,
    ) -> Self {
        let constant = Chance([100, 400, 700][rng.usize(..3)]);
        let flag = Chance([0, 0, 300, 700][rng.usize(..4)]);
        let (literals, rng) = (Literals::new(rng.fork()), rng.fork());
        Self {
            weights,
            rng,
            builder,
            values,
            unused: Vec::new(),
            last: None,
            constants,
            literals,
            constant,
            flag,
        }
    }

    /// Adds an op, and whatever brings its result back to the `main` width.
    pub fn step(&mut self, op: Op, main: Width) -> Option<ValueId> {
        let result = self.instruction(op, main)?;
        let own = self.builder.width(result);
        if own == main {
            return Some(result);
        }
        // An op at the other width, as in code that widens, computes and narrows.
        if self.rng.bool() {
            let op = self.weights.op(&mut self.rng, |op| op.signature() == Signature::Binary)?;
            self.instruction(op, own)?;
        }
        let back = self
            .weights
            .op(&mut self.rng, |op| op.family() == Family::Cast && op.accepts(own, Some(main)))?;
        let operand = self.variable(own)?;
        self.add(back, &[operand], Some(main))
    }

    /// Adds the last op again with one operand changed, since many rules combine two ops of one kind.
    fn repeat_last(&mut self) -> Option<ValueId> {
        let (op, mut operands, target) = self.last.take()?;
        let (changed, unused) =
            (self.rng.choice(operands.clone())?, std::mem::take(&mut self.unused));
        let width = self.builder.width(changed);
        let new = if self.values.contains(&changed) && self.rng.u8(..4) > 0 {
            if self.rng.bool() { self.builder.parameter(width) } else { self.variable(width)? }
        } else {
            self.literal(width, op.family() == Family::Shift)
        };
        operands.iter_mut().filter(|it| **it == changed).for_each(|it| *it = new);
        self.unused = unused;
        self.add(op, &operands, target)
    }

    /// Ends the program: with a comparison, with two that are combined, or with what there is.
    fn conclude(&mut self, main: Width) -> Option<ValueId> {
        match self.rng.u8(..10) {
            0..4 => self.comparison(main),
            4 | 5 => {
                let conditions = [self.comparison(main)?, self.comparison(main)?];
                let op = self
                    .weights
                    .op(&mut self.rng, |op| op.family() == Family::Logic && op != Op::Freeze)?;
                let (truth, [a, b]) = (self.rng.bool(), conditions);
                let fixed = self.builder.literal(Value::from_u64(Width::BOOL, truth.into()));
                let logical = if truth { [a, fixed, b] } else { [a, b, fixed] };
                self.add(op, if op == Op::Select { &logical } else { &conditions }, None)
            }
            _ if self.unused.len() > 1 => {
                let op =
                    self.weights.op(&mut self.rng, |op| op.signature() == Signature::Binary)?;
                let operands = [self.variable(main)?, self.variable(main)?];
                self.add(op, &operands, None)
            }
            _ => self.values.last().copied(),
        }
    }

    fn comparison(&mut self, width: Width) -> Option<ValueId> {
        let op = self.weights.op(&mut self.rng, |op| op.signature() == Signature::Compare)?;
        self.instruction(op, width)
    }

    fn instruction(&mut self, op: Op, own: Width) -> Option<ValueId> {
        let mut target = None;
        if op.signature().has_target() {
            target = Some(self.weights.width(&mut self.rng, |it| op.accepts(own, Some(it)))?);
        }
        let slots = op.signature().operands();
        let (variable, mut operands) =
            (usize::from(slots.len() == 2 && self.rng.u8(..7) == 0), Vec::new());
        for (position, slot) in slots.iter().enumerate() {
            let is_funnel = matches!(op, Op::Fshl | Op::Fshr);
            let is_count =
                position + 1 == slots.len() && (is_funnel || op.edge() == Some(Edge::ShiftCount));
            operands.push(if *slot == Slot::Bool {
                let is_bool = |it: &mut ValueId| self.builder.width(*it) == Width::BOOL;
                self.unused.pop_if(is_bool).or_else(|| self.comparison(own))?
            } else if is_funnel && position == 1 && self.rng.bool() {
                operands[0]
            } else if position == variable
                || self.unused.len() > 1
                || !self.constant.sample(&mut self.rng)
            {
                self.variable(own)?
            } else {
                self.literal(own, is_count)
            });
        }
        self.add(op, &operands, target)
    }

    pub fn add(&mut self, op: Op, operands: &[ValueId], target: Option<Width>) -> Option<ValueId> {
        let flags: Flags = op.flags().iter().filter(|_| self.flag.sample(&mut self.rng)).collect();
        let results = self.builder.instruction(op, flags, operands, target).ok()?;
        let result = self.rng.choice(&results).copied()?;
        self.values.extend(&results);
        self.unused.push(result);
        self.last = Some((op, operands.to_vec(), target));
        Some(result)
    }

    /// Mostly a result that nothing uses yet, so that little is dead; else any value, so that some are shared.
    pub fn variable(&mut self, width: Width) -> Option<ValueId> {
        let fits = |value: &ValueId| self.builder.width(*value) == width;
        let fitting = Vec::from_iter(self.values.iter().copied().filter(fits));
        let newest = self.unused.iter().rposition(fits);
        match newest.filter(|_| self.unused.len() > 1 || self.rng.u8(..3) > 0) {
            Some(position) => Some(self.unused.remove(position)),
            None => self.rng.choice(fitting),
        }
    }

    pub fn literal(&mut self, width: Width, is_count: bool) -> ValueId {
        let (n, one) = (width.bits(), U1024::ONE);
        let [c, d] = [(); 2].map(|()| self.rng.choice(&self.constants).copied().unwrap_or(one));
        let count = (c.as_limbs()[0] % u64::from(n)) as u32;
        let number = match self.rng.u8(..10) {
            0..7 if is_count => U1024::from(self.literals.count(width, n - 1)),
            _ if is_count => U1024::from(
                [count, (n - count) % n, c.trailing_zeros() as u32 % n][self.rng.usize(..3)],
            ),
            0..3 => {
                let edges = [
                    U1024::ZERO,
                    U1024::ZERO,
                    one,
                    one,
                    U1024::MAX,
                    U1024::MAX,
                    power(n - 1),
                    ones(n - 1),
                    U1024::from(n),
                    U1024::from(n - 1),
                    power(1),
                ];
                edges[self.rng.usize(..edges.len())]
            }
            3 if n > 32 => {
                let edge = power([31, 32, 63, 64][self.rng.usize(..4)]);
                [edge, edge - one, edge + one, !edge, edge.wrapping_neg()][self.rng.usize(..5)]
            }
            3..7 if !self.constants.is_empty() => {
                let related = [
                    c,
                    c,
                    c.wrapping_add(one),
                    c.wrapping_sub(one),
                    !c,
                    c.wrapping_neg(),
                    power(count),
                    ones(count),
                    !ones(count),
                    ones(n - count),
                    c.wrapping_add(d),
                    c.wrapping_mul(d),
                    c ^ d,
                ];
                related[self.rng.usize(..related.len())]
            }
            _ => to_bits(&self.literals.value(width)),
        };
        let value = to_value(width, number);
        self.constants.push(to_bits(&value));
        self.builder.literal(value)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::Generator;

    #[test]
    fn programs_for_compilers_are_short_varied_and_within_the_restrictions() {
        let (widths, ops) = ("3,8".parse().unwrap(), "add,shl,icmp,zext,trunc".parse().unwrap());
        let generator = Generator::new(&widths, &ops).unwrap().for_compilers();
        let rng = &mut Rng::with_seed(1);
        let drawn = (0..4000).filter_map(|_| generator.short_program(&[], rng));
        let programs = Vec::from_iter(drawn.take(2000));
        for program in &programs {
            assert!(
                program.values().all(|it| [1, 3, 8].contains(&program.width(it).bits())),
                "{program}"
            );
            assert!(program.instructions().iter().all(|it| ops.0.contains(&it.op())), "{program}");
        }
        assert!(programs.iter().filter(|it| it.instructions().len() <= 8).count() > 1700);
        assert!(HashSet::<_>::from_iter(programs.iter().map(Program::to_string)).len() > 1400);
    }

    #[test]
    fn a_chain_often_ends_at_a_width_that_no_parameter_has() {
        let (weights, rng) = (Weights::new(&Generator::default().menus), &mut Rng::with_seed(1));
        let has_moved = |program: &Program| {
            let last = program.width(program.results()[0]);
            last != Width::BOOL && program.parameter_widths().all(|it| it != last)
        };
        let moved = (0..1000).filter_map(|_| weights.chain(rng)).filter(has_moved).count();
        assert!(moved > 100, "{moved}");
    }
}
