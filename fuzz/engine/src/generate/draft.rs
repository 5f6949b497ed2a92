//! Grows one program from its result towards its parameters, so that no instruction is dead.

use limbwise_interp::{Builder, Flags, Op, Program, ValueId, Width};

use super::choices::Choices;
use super::menu::{Form, Menu};
use crate::tuning::{Chance, TUNING};
use crate::{cost, operands};

/// A program being grown. Methods that take `ops` add at most that many instructions.
pub(super) struct Draft<'a, 'b> {
    pub menu: &'a Menu,
    pub choices: Choices<'a, 'b>,
    pub builder: Builder,
    /// The parameters and results that later operands may use.
    reusable: Vec<ValueId>,
    extra_results: Vec<ValueId>,
    cost: u64,
}

impl<'a, 'b> Draft<'a, 'b> {
    pub fn grow(menu: &'a Menu, choices: Choices<'a, 'b>) -> Program {
        let (builder, reusable, extra_results) = (Builder::new("generated"), vec![], vec![]);
        let mut draft = Self { menu, choices, builder, reusable, extra_results, cost: 0 };
        let ops = draft.choices.number(menu.class.ops.clone());
        let root = menu.root(&mut draft.choices);
        let mut results = draft.instruction(root, ops);
        results.extend(draft.extra_results);
        draft.builder.finish(&results).expect("every op has a result")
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

    /// Adds an instruction without flags, whose result serves one use.
    pub fn guard(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        self.cost += cost::of_op(op, self.builder.width(operands[1]), None);
        self.builder.op(op, operands).expect("guards are well typed")
    }

    fn computed(&mut self, width: Width, ops: u32) -> Option<ValueId> {
        if ops == 0 || self.cost >= self.menu.class.budget {
            return None;
        }
        let form = self.menu.producer(width, &mut self.choices)?;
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
        let mut shares = vec![0; widths.len()];
        for _ in 0..ops {
            shares[self.choices.number(0..=widths.len() as u32 - 1) as usize] += 1;
        }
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
            self.builder.literal(operands::value(&mut self.choices.rng(), width))
        } else if self.choices.coin() {
            self.builder.poison(width)
        } else {
            self.builder.undef(width)
        }
    }
}
