//! Executes a module symbolically, leaving one block without calls, loops, branches or variables.

use std::collections::HashMap;
use std::ops::Range;

use super::Element;
use crate::Error;
use crate::ir::build::{Builder, Val};
use crate::ir::{
    Binary, Call, Expression, Function, Id, Item, Loop, Module, Place, Statement, Ty, VariableId,
};

/// More than any compiler takes in reasonable time.
const MAX_SCALARS: usize = 4_000_000;

/// The result loads input `n` for parameter `n`, and stores the results in order.
pub fn flatten(
    module: &Module,
    inputs: &[Element],
    outputs: &[Element],
) -> Result<Function, Error> {
    let builder = &Builder::default();
    let load = |(index, element): (u32, &Element)| {
        let limb =
            builder.define(element.ty, Expression::Load(Place::Input(builder.u32(index).id)));
        (limb & limb.like(element.mask)).cast(module.element)
    };
    let mut state = State {
        builder,
        inputs: (0..).zip(inputs).map(load).collect(),
        outputs: vec![builder.constant(module.element, 0); outputs.len()],
        memory: Vec::new(),
        module,
    };
    state.block(&mut Frame::new(module.entry()), &module.entry().body, builder.bool(true))?;
    for (index, (element, value)) in (0..).zip(outputs.iter().zip(&state.outputs)) {
        let limb =
            if element.ty == Ty::Bool { value.ne(0) } else { state.cast(*value, element.ty) };
        builder.store(Place::Output(builder.u32(index).id), limb);
    }
    Ok(builder.finish(String::new(), Vec::new()))
}

struct State<'f> {
    builder: &'f Builder,
    module: &'f Module,
    inputs: Vec<Val<'f>>,
    outputs: Vec<Val<'f>>,
    memory: Vec<Val<'f>>,
}

struct Frame<'f> {
    function: &'f Function,
    scalars: HashMap<Id, Val<'f>>,
    variables: HashMap<VariableId, Range<usize>>,
}

impl<'f> Frame<'f> {
    fn new(function: &'f Function) -> Self {
        Self { function, scalars: HashMap::new(), variables: HashMap::new() }
    }

    fn set(&mut self, id: Id, value: Val<'f>) {
        let name = self.function.scalar(id).name.clone();
        self.scalars.insert(id, name.map_or(value, |name| value.named(name)));
    }
}

impl<'f> State<'f> {
    /// `runs` is the block's path condition: when it is false, the stores change nothing.
    fn block(
        &mut self,
        frame: &mut Frame<'f>,
        block: &[Statement],
        runs: Val<'f>,
    ) -> Result<(), Error> {
        if self.builder.scalars() > MAX_SCALARS {
            return Err(Error::TooLarge(MAX_SCALARS));
        }
        for statement in block.iter().take_while(|_| !runs.is(0)) {
            match statement {
                Statement::Note(_) => {}
                Statement::Let(id, expression) => {
                    let value = self.evaluate(frame, *id, *expression, runs);
                    frame.set(*id, value);
                }
                Statement::Carry(op, lanes) => {
                    for lane in lanes {
                        let operands = lane.operands.map(|id| self.get(frame, id));
                        let [[low, high]] = self.builder.carry(*op, [operands]);
                        frame.set(lane.results[0], low);
                        frame.set(lane.results[1], high);
                    }
                }
                Statement::Declare(variable, elements) => self.declare(frame, *variable, elements),
                Statement::Store(place, value) => self.store(frame, *place, *value, runs),
                Statement::If(condition, body) => {
                    self.block(frame, body, runs & self.get(frame, *condition))?;
                }
                Statement::Loop(repeat) => self.unroll(frame, repeat, runs)?,
                Statement::Call(call) => self.inline(frame, call, runs)?,
            }
        }
        Ok(())
    }

    fn inline(&mut self, frame: &mut Frame<'f>, call: &Call, runs: Val<'f>) -> Result<(), Error> {
        let function = &self.module.functions[self.module.position(&call.callee)];
        let (values, pointers) = function.parameters.split_at(call.arguments.len());
        let mut callee = Frame::new(function);
        for (argument, parameter) in call.arguments.iter().zip(values) {
            self.copy((frame, *argument), (&mut callee, Item::Variable(*parameter)));
        }
        let addresses = call.pointers.iter().map(|it| frame.variables[it].clone());
        callee.variables.extend(pointers.iter().copied().zip(addresses));
        self.block(&mut callee, &function.body, runs)?;
        for (from, to) in function.results.iter().zip(&call.results) {
            self.copy((&callee, *from), (frame, *to));
        }
        Ok(())
    }

    fn copy(&mut self, (from, source): (&Frame<'f>, Item), (to, target): (&mut Frame<'f>, Item)) {
        let start = self.memory.len();
        match source {
            Item::Scalar(id) => self.memory.push(self.get(from, id)),
            Item::Variable(id) => self.memory.extend_from_within(from.variables[&id].clone()),
        }
        match target {
            Item::Scalar(id) => to.set(id, self.memory[start]),
            Item::Variable(id) => _ = to.variables.insert(id, start..self.memory.len()),
        }
    }

    fn unroll(&mut self, frame: &mut Frame<'f>, repeat: &Loop, runs: Val<'f>) -> Result<(), Error> {
        let (end, last) = (self.get(frame, repeat.end), repeat.max_trips.saturating_sub(1));
        for trip in 0..repeat.max_trips {
            let counter = self.builder.u32(if repeat.descending { last - trip } else { trip });
            frame.scalars.insert(repeat.counter, counter);
            self.block(frame, &repeat.body, runs & counter.lt(end))?;
        }
        Ok(())
    }

    fn evaluate(
        &self,
        frame: &Frame<'f>,
        id: Id,
        expression: Expression,
        runs: Val<'f>,
    ) -> Val<'f> {
        let (ty, get) = (frame.function.scalar(id).ty, |id| self.get(frame, id));
        match expression {
            Expression::Row => self.builder.u32(0),
            Expression::Load(Place::Input(index)) => self.inputs[buffer_index(get(index))],
            Expression::Load(place) => {
                let cells = self.cells(frame, place).into_iter();
                let choose =
                    |other, (at, matches): (usize, Val<'f>)| matches.select(self.memory[at], other);
                cells.fold(self.builder.constant(ty, 0), choose)
            }
            Expression::Unary(op, a) => get(a).unary(op),
            // Where the code would not run, nothing guards its divisor.
            Expression::Binary(op @ (Binary::Div | Binary::Rem), a, b) => {
                get(a).binary(op, runs.select(get(b), 1))
            }
            Expression::Binary(op, a, b) => get(a).binary(op, get(b)),
            Expression::Select(condition, a, b) => get(condition).select(get(a), get(b)),
            Expression::Cast(a) => self.cast(get(a), ty),
            Expression::Extract(a, b, c) => {
                self.builder.define(ty, Expression::Extract(get(a).id, get(b).id, get(c).id))
            }
            Expression::Insert(a, b, c, d) => {
                let [a, b, c, d] = [a, b, c, d].map(|it| get(it).id);
                self.builder.define(ty, Expression::Insert(a, b, c, d))
            }
        }
    }

    /// Undoes a widening, such as that to a buffer's element, in place of narrowing again.
    fn cast(&self, value: Val<'f>, ty: Ty) -> Val<'f> {
        match value.definition() {
            Some(Expression::Cast(source))
                if self.builder.value(source).ty() == ty && ty.bits() <= value.ty().bits() =>
            {
                self.builder.value(source)
            }
            _ => value.cast(ty),
        }
    }

    fn declare(&mut self, frame: &mut Frame<'f>, id: VariableId, elements: &[Id]) {
        let (variable, start) = (frame.function.variable(id), self.memory.len());
        let zero = self.builder.constant(variable.ty, 0);
        for position in 0..variable.len.unwrap_or(1) as usize {
            self.memory.push(elements.get(position).map_or(zero, |id| self.get(frame, *id)));
        }
        frame.variables.insert(id, start..self.memory.len());
    }

    fn store(&mut self, frame: &Frame<'f>, place: Place, value: Id, runs: Val<'f>) {
        let value = self.get(frame, value);
        if let Place::Output(index) = place {
            let index = buffer_index(self.get(frame, index));
            self.outputs[index] = runs.select(value, self.outputs[index]);
            return;
        }
        for (at, matches) in self.cells(frame, place) {
            self.memory[at] = (runs & matches).select(value, self.memory[at]);
        }
    }

    /// The addresses that a place may be, each with the condition that it is.
    fn cells(&self, frame: &Frame<'f>, place: Place) -> Vec<(usize, Val<'f>)> {
        let variable = place.variable().expect("a buffer is used in one direction");
        let index = place.index().map_or_else(|| self.builder.u32(0), |it| self.get(frame, it));
        let mut cells = frame.variables[&variable].clone();
        match index.known() {
            Some(index) => {
                Vec::from_iter(cells.nth(index as usize).map(|at| (at, self.builder.bool(true))))
            }
            None => (0..).zip(cells).map(|(position, at)| (at, index.eq(position))).collect(),
        }
    }

    fn get(&self, frame: &Frame<'f>, id: Id) -> Val<'f> {
        let scalar = frame.function.scalar(id);
        scalar
            .constant
            .map_or_else(|| frame.scalars[&id], |it| self.builder.constant(scalar.ty, it))
    }
}

fn buffer_index(index: Val<'_>) -> usize {
    index.known().expect("a row's elements are at fixed places") as usize
}
