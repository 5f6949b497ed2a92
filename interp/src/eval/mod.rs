//! Evaluates a program one instruction at a time, each over the whole batch.

mod int;
mod lanes;
mod semantics;
mod step;

use std::borrow::Cow;

pub(crate) use lanes::{Lanes, State};
use step::Step;

use crate::batch::{Column, check_widths, stride};
use crate::{
    Batch, Definition, Error, Flags, Instruction, Op, Outcome, Outcomes, Program, Value, ValueId,
    Width,
};

impl Program {
    /// Evaluates one input, and gives one outcome per result.
    pub fn eval(&self, arguments: &[Value]) -> Result<Vec<Outcome>, Error> {
        Ok(self.eval_batch(&Batch::of_row(arguments))?.row(0))
    }

    /// Evaluates every row of `inputs`, and gives one column per result.
    pub fn eval_batch(&self, inputs: &Batch) -> Result<Outcomes, Error> {
        self.run(inputs, None)
    }

    /// As [`eval_batch`](Self::eval_batch), with `fill` in every 64-bit word of each use of `undef` and
    /// each frozen poison. That is one of the executions that the program allows, so nothing is
    /// unspecified. `fill` is rotated by a bit after each choice, so that two need not cancel out.
    pub fn eval_batch_choosing(&self, inputs: &Batch, fill: u64) -> Result<Outcomes, Error> {
        self.run(inputs, Some(fill))
    }

    fn run(&self, inputs: &Batch, fill: Option<u64>) -> Result<Outcomes, Error> {
        let flag = self.written().and_then(|written| written.unfinished);
        let wanted = [&self.results, flag.as_slice()].concat();
        let mut machine = Machine { fill, ..Machine::new(self, inputs, &wanted)? };
        self.instructions.iter().for_each(|instruction| machine.execute(instruction));
        let mut outcomes = machine.finish(&wanted);
        if let Some(flag) = outcomes.columns.pop_if(|_| flag.is_some()) {
            let is_set = |row| flag.state(row) != State::Defined || flag.column.row(row) == [1];
            outcomes.unfinished = (0..inputs.rows()).map(is_set).collect();
        }
        for column in &mut outcomes.columns {
            column.honour(&self.result_attributes, &mut outcomes.ub);
        }
        Ok(outcomes)
    }

    /// Evaluates every row of `inputs`, and gives one column for each of `values`.
    pub fn eval_values(&self, inputs: &Batch, values: &[ValueId]) -> Result<Outcomes, Error> {
        let mut machine = Machine::new(self, inputs, values)?;
        self.instructions.iter().for_each(|instruction| machine.execute(instruction));
        Ok(machine.finish(values))
    }

    /// Evaluates one input, and gives the outcome of every value, by [`ValueId::index`].
    /// Values from before the first undefined behaviour keep their outcomes.
    pub fn trace(&self, arguments: &[Value]) -> Result<Vec<Outcome>, Error> {
        let (inputs, values) = (Batch::of_row(arguments), self.values().collect::<Vec<_>>());
        let mut machine = Machine::new(self, &inputs, &values)?;
        let mut completed = 0;
        for instruction in &self.instructions {
            machine.execute(instruction);
            completed += usize::from(!machine.ub[0]);
        }
        let outcomes = machine.finish(&values);
        let outcome = |value: ValueId| match self.definition(value) {
            Definition::Result { instruction, .. } if *instruction >= completed => Outcome::Ub,
            _ => outcomes.columns[value.index()].outcome(0),
        };
        Ok(self.values().map(outcome).collect())
    }
}

/// Holds each value from its definition to its last use, then reuses its buffers. Allocation
/// follows the most values alive at once, not the number of instructions or rows.
struct Machine<'a> {
    program: &'a Program,
    live: Vec<Option<Lanes<'a>>>,
    uses_left: Vec<u32>,
    spare: Vec<(Vec<u64>, Vec<State>)>,
    results: Vec<Lanes<'a>>,
    /// Room for operands that are narrower than their instruction.
    padded: [Vec<u64>; 4],
    ub: Vec<bool>,
    /// What to make the next unspecified value of, if they are to be chosen.
    fill: Option<u64>,
}

impl<'a> Machine<'a> {
    fn new(program: &'a Program, inputs: &'a Batch, wanted: &[ValueId]) -> Result<Self, Error> {
        check_widths(inputs.widths(), program.parameter_widths())?;
        let mut uses_left = vec![0; program.values.len()];
        for value in program.instructions.iter().flat_map(|i| &i.operands).chain(wanted) {
            uses_left[value.index()] += 1;
        }
        let mut live = vec![None; program.values.len()];
        let mut ub = vec![false; inputs.rows()];
        for (position, value) in program.parameters.iter().enumerate() {
            let column = Cow::Borrowed(&inputs.columns[position]);
            let lanes = live[value.index()].insert(Lanes { column, states: Vec::new() });
            lanes.honour(&program.parameter_attributes[position], &mut ub);
        }
        Ok(Self {
            program,
            live,
            uses_left,
            spare: Vec::new(),
            results: Vec::new(),
            padded: Default::default(),
            ub,
            fill: None,
        })
    }

    fn execute(&mut self, instruction: &Instruction) {
        instruction.operands.iter().for_each(|operand| self.load_constant(*operand));
        for result in &instruction.results {
            let lanes = self.allocate(self.program.width(*result));
            self.results.push(lanes);
        }
        self.compute(instruction);
        for result in instruction.results.iter().rev() {
            self.live[result.index()] = self.results.pop();
            self.release_if_dead(*result);
        }
        for operand in &instruction.operands {
            self.uses_left[operand.index()] -= 1;
            self.release_if_dead(*operand);
        }
    }

    fn compute(&mut self, instruction: &Instruction) {
        let live = |value: &ValueId| self.live[value.index()].as_ref().expect("operands are live");
        // A call's argument attributes, and the choice of an `undef`, hold for one use alone, so they
        // apply to a copy.
        let is_undef = |value: &ValueId| *self.program.definition(*value) == Definition::Undef;
        let undef = instruction.operands.iter().position(is_undef);
        let has_choice = self.fill.is_some() && undef.is_some();
        let mut copies = Vec::new();
        if has_choice || !instruction.operand_attributes.is_empty() {
            for (position, operand) in instruction.operands.iter().enumerate() {
                let copy = copies.push_mut(live(operand).clone());
                if is_undef(operand) {
                    copy.choose(State::Unknown, &mut self.fill);
                }
                if let Some(attributes) = instruction.operand_attributes.get(position) {
                    copy.honour(attributes, &mut self.ub);
                }
            }
        }
        let mut operands = [live(&instruction.operands[0]); 4];
        for (position, operand) in instruction.operands.iter().enumerate() {
            operands[position] = copies.get(position).unwrap_or(live(operand));
        }
        let operands = &operands[..instruction.operands.len()];

        let size = stride(instruction.width.max(instruction.target.unwrap_or(Width::BOOL)));
        let mut words = [&[][..]; 4];
        for ((words, operand), room) in words.iter_mut().zip(operands).zip(&mut self.padded) {
            *words = operand.column.padded(size, room);
        }
        let step = &mut Step { operands, words, results: &mut self.results, ub: &mut self.ub };
        match size {
            1 => semantics::execute::<64, 1>(instruction, step),
            2 => semantics::execute::<128, 2>(instruction, step),
            4 => semantics::execute::<256, 4>(instruction, step),
            8 => semantics::execute::<512, 8>(instruction, step),
            _ => semantics::execute::<1024, 16>(instruction, step),
        }
        for result in &mut self.results {
            result.inherit(instruction.op, operands);
            if let (Some(undef), [_, _], Flags::NONE) = (undef, operands, instruction.flags) {
                result.absorb_undef(instruction.op, operands[undef ^ 1]);
            }
            if instruction.op == Op::Freeze {
                result.choose(State::Frozen, &mut self.fill);
            }
            result.honour(&instruction.result_attributes, &mut self.ub);
        }
    }

    fn finish(mut self, wanted: &[ValueId]) -> Outcomes {
        let mut columns = Vec::with_capacity(wanted.len());
        for value in wanted {
            self.load_constant(*value);
            self.uses_left[value.index()] -= 1;
            let slot = &mut self.live[value.index()];
            let lanes = if self.uses_left[value.index()] == 0 { slot.take() } else { slot.clone() };
            let lanes = columns.push_mut(lanes.expect("wanted values stay live").into_owned());
            lanes.choose(State::Unknown, &mut self.fill);
        }
        Outcomes { columns, ub: self.ub, unfinished: Vec::new() }
    }

    /// Repeats a constant for every row at its first use. Other values are live already.
    fn load_constant(&mut self, value: ValueId) {
        if self.live[value.index()].is_some() {
            return;
        }
        let mut lanes = self.allocate(self.program.width(value));
        let (literal, state) = match *self.program.definition(value) {
            Definition::Literal(literal) => (literal, State::Defined),
            // Ops compute on these rows too, so they must not keep bits from a wider value.
            Definition::Poison => (Value::zero(lanes.column.width), State::Poison),
            _ => (Value::zero(lanes.column.width), State::Unknown),
        };
        let column = lanes.column.to_mut();
        self.ub.iter().for_each(|_| column.push(literal.words()));
        if state != State::Defined {
            lanes.states.resize(self.ub.len(), state);
        }
        self.live[value.index()] = Some(lanes);
    }

    fn allocate(&mut self, width: Width) -> Lanes<'a> {
        let (mut words, mut states) = self.spare.pop().unwrap_or_default();
        words.clear();
        words.reserve(self.ub.len() * stride(width));
        states.clear();
        Lanes { column: Cow::Owned(Column { width, words }), states }
    }

    fn release_if_dead(&mut self, value: ValueId) {
        if self.uses_left[value.index()] == 0
            && let Some(Lanes { column: Cow::Owned(column), states }) =
                self.live[value.index()].take()
        {
            self.spare.push((column.words, states));
        }
    }
}
