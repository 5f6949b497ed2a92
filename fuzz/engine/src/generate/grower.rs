//! Grows one program from its result towards its parameters, so that no instruction is dead.

use limbwise_interp::{Builder, Flags, Op, Program, ValueId, Width};

use super::choices::Choices;
use super::literals::Literals;
use super::menu::{Form, Menu};
use crate::cost;
use crate::tuning::{Chance, TUNING};

/// A program being grown. Methods that take `ops` add at most that many instructions, with an
/// idiom counted as two.
pub(super) struct Grower<'a, 'b> {
    /// What guards and idioms may use.
    pub menu: &'a Menu,
    /// What this program's other instructions may use.
    swarm: Menu,
    pub choices: Choices<'a, 'b>,
    pub literals: Literals,
    pub builder: Builder,
    /// The parameters and results that later operands may use.
    reusable: Vec<ValueId>,
    extra_results: Vec<ValueId>,
    pub cost: u64,
    pub idioms_left: u32,
}

impl<'a, 'b> Grower<'a, 'b> {
    pub fn grow(menu: &'a Menu, mut choices: Choices<'a, 'b>) -> Program {
        let ops = choices.number(menu.class.ops.clone());
        let mut rng = choices.rng();
        let mut swarm = menu.with_some_ops(&mut rng);
        let (root, main) = swarm.root(&mut choices);
        swarm.keep_widths_near(&[root.own, root.target.unwrap_or(main)], &mut choices);
        let mut grower = Self::new(menu, swarm, choices, Literals::new(rng));
        let mut results = match grower.idiom(main, ops) {
            Some(result) => vec![result],
            None => grower.instruction(root, ops),
        };
        results.extend(grower.extra_results);
        grower.builder.finish(&results).expect("every op has a result")
    }

    /// One idiom on parameters, if the menu allows one at this width.
    pub fn idiom_alone(
        menu: &'a Menu,
        width: Width,
        peephole: Chance,
        mut choices: Choices<'a, 'b>,
    ) -> Option<Program> {
        let literals = Literals::new(choices.rng());
        let mut grower = Self::new(menu, menu.clone(), choices, literals);
        let result = grower.splice(width, 0, peephole)?;
        grower.builder.finish(&[result]).ok()
    }

    fn new(menu: &'a Menu, swarm: Menu, choices: Choices<'a, 'b>, literals: Literals) -> Self {
        Self {
            menu,
            swarm,
            choices,
            literals,
            builder: Builder::new("generated"),
            reusable: Vec::new(),
            extra_results: Vec::new(),
            cost: 0,
            idioms_left: menu.class.idioms,
        }
    }

    /// A value that is not a constant: a new result if `ops` allows, else a parameter or an
    /// earlier value. It is seldom one of `siblings`.
    pub fn variable(&mut self, width: Width, ops: u32, siblings: &[ValueId]) -> ValueId {
        if let Some(result) = self.computed(width, ops) {
            return result;
        }
        if self.choices.chance(TUNING.reuse) {
            let repeat = self.choices.chance(TUNING.repeat);
            let fits = |value: &ValueId| {
                self.builder.width(*value) == width && (repeat || !siblings.contains(value))
            };
            if let Some(value) = self.choices.one_of(self.reusable.iter().copied().filter(fits)) {
                return value;
            }
        }
        let parameter = self.builder.parameter(width);
        self.reusable.push(parameter);
        parameter
    }

    /// Adds an instruction without flags, whose result is not reused.
    pub fn guard(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        self.cost += cost::of_op(op, self.builder.width(operands[1]), None);
        self.builder.op(op, operands).expect("guards are well typed")
    }

    /// Divides a number of instructions at random among one or more operands.
    pub fn share(&mut self, ops: u32, operands: usize) -> Vec<u32> {
        let mut shares = vec![0; operands];
        for _ in 0..ops {
            shares[self.choices.number(0..=operands as u32 - 1) as usize] += 1;
        }
        shares
    }

    fn computed(&mut self, width: Width, ops: u32) -> Option<ValueId> {
        if ops == 0 || self.cost >= self.menu.class.budget {
            return None;
        }
        if let Some(result) = self.idiom(width, ops) {
            self.reusable.push(result);
            return Some(result);
        }
        // A condition is more useful when it comes from a comparison.
        let changes_width = width != Width::BOOL && self.choices.chance(TUNING.change_width);
        let cast = changes_width.then(|| self.swarm.cast_to(width, &mut self.choices)).flatten();
        let form = cast.or_else(|| self.swarm.producer(width, &mut self.choices))?;
        let results = self.instruction(form, ops);
        for result in &results {
            if self.choices.chance(TUNING.extra_result) {
                self.extra_results.push(*result);
            }
        }
        self.reusable.extend(&results);
        self.choices.one_of(results.into_iter().filter(|r| self.builder.width(*r) == width))
    }

    fn instruction(&mut self, form: Form, ops: u32) -> Vec<ValueId> {
        self.cost += cost::of_op(form.op, form.own, form.target);
        let operands = self.operands(form, ops - 1);
        let flags: Flags =
            form.op.flags().iter().filter(|_| self.choices.chance(TUNING.flag)).collect();
        let results = self.builder.instruction(form.op, flags, &operands, form.target);
        results.expect("the menu holds valid forms only")
    }

    fn operands(&mut self, form: Form, ops: u32) -> Vec<ValueId> {
        let widths: Vec<_> = form.op.operand_widths(form.own).collect();
        let shares = self.share(ops, widths.len());
        let guarded = self.guarded(form, &shares);
        let free = widths.len() - guarded.len();

        // One operand at least must vary. For `select` it is the condition.
        let is_select = form.op == Op::Select;
        let variable = if is_select {
            Some(0)
        } else if guarded.iter().any(|operand| operand.varies) {
            None
        } else {
            self.choices.one_of(0..free)
        };
        let undefined = if is_select { TUNING.undefined_arm } else { TUNING.undefined_literal };
        let mut operands = Vec::new();
        for (position, (&width, &ops)) in widths.iter().zip(&shares).take(free).enumerate() {
            let may_be_constant = ops == 0 && variable != Some(position);
            operands.push(if may_be_constant && self.choices.chance(TUNING.literal) {
                self.constant(width, undefined)
            } else {
                self.variable(width, ops, &operands)
            });
        }
        operands.extend(guarded.iter().map(|operand| operand.value));
        operands
    }

    fn constant(&mut self, width: Width, undefined: Chance) -> ValueId {
        if !self.choices.chance(undefined) {
            self.builder.literal(self.literals.value(width))
        } else if self.choices.coin() {
            self.builder.poison(width)
        } else {
            self.builder.undef(width)
        }
    }
}
