//! Runs a module on symbols, which leaves one block without calls, loops, branches or variables.

use std::collections::HashMap;
use std::ops::Range;

use super::Piece;
use crate::Error;
use crate::ir::build::{Builder, Val};
use crate::ir::{Binary, Expression, Function, Id, Loop, Module, Place, Statement, Ty, VariableId};

/// More than any compiler takes in reasonable time.
const MAX_SCALARS: usize = 4_000_000;

/// The result loads input `n` for parameter `n`, and stores the results in order.
pub fn flatten(module: &Module, inputs: &[Piece], outputs: &[Piece]) -> Result<Function, Error> {
    let builder = &Builder::default();
    let load = |(index, piece): (u32, &Piece)| {
        let limb = builder.define(piece.ty, Expression::Load(Place::Input(builder.u32(index).id)));
        (limb & limb.like(piece.mask)).cast(module.element)
    };
    let mut state = State {
        builder,
        inputs: (0..).zip(inputs).map(load).collect(),
        outputs: vec![builder.constant(module.element, 0); outputs.len()],
        memory: Vec::new(),
        module,
    };
    state.block(&mut Frame::new(module.entry()), &module.entry().body, builder.bool(true))?;
    for (index, (piece, element)) in (0..).zip(outputs.iter().zip(&state.outputs)) {
        let limb =
            if piece.ty == Ty::Bool { element.ne(0) } else { state.cast(*element, piece.ty) };
        builder.store(Place::Output(builder.u32(index).id), limb);
    }
    Ok(builder.finish(String::new(), None))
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
    /// `reached` holds where the block would run. Elsewhere its stores change nothing.
    fn block(
        &mut self,
        frame: &mut Frame<'f>,
        block: &[Statement],
        reached: Val<'f>,
    ) -> Result<(), Error> {
        if self.builder.scalars() > MAX_SCALARS {
            return Err(Error::TooLarge(MAX_SCALARS));
        }
        for statement in block.iter().take_while(|_| !reached.is(0)) {
            match statement {
                Statement::Note(_) => {}
                Statement::Invoke { .. } | Statement::Return(_) => {
                    unreachable!("only a library has these")
                }
                Statement::Let(id, expression) => {
                    let value = self.evaluate(frame, *id, *expression, reached);
                    frame.set(*id, value);
                }
                Statement::Carry(op, lanes) => {
                    for lane in lanes {
                        let [results] =
                            self.builder.carry(*op, [lane.operands.map(|id| self.get(frame, id))]);
                        lane.results
                            .into_iter()
                            .zip(results)
                            .for_each(|(id, it)| frame.set(id, it));
                    }
                }
                Statement::Declare(variable, elements) => self.declare(frame, *variable, elements),
                Statement::Store(place, value) => self.store(frame, *place, *value, reached),
                Statement::If(condition, body) => {
                    self.block(frame, body, reached & self.get(frame, *condition))?;
                }
                Statement::Loop(repeat) => self.unroll(frame, repeat, reached)?,
                Statement::Call { function, arguments, result } => {
                    let function = &self.module.functions[*function];
                    let mut callee = Frame::new(function);
                    let shared = arguments.iter().map(|it| frame.variables[it].clone());
                    callee.variables.extend(function.parameters.iter().copied().zip(shared));
                    self.block(&mut callee, &function.body, reached)?;
                    if let Some((from, to)) = function.returns.zip(*result) {
                        let start = self.memory.len();
                        self.memory.extend_from_within(callee.variables[&from].clone());
                        frame.variables.insert(to, start..self.memory.len());
                    }
                }
            }
        }
        Ok(())
    }

    fn unroll(
        &mut self,
        frame: &mut Frame<'f>,
        repeat: &Loop,
        reached: Val<'f>,
    ) -> Result<(), Error> {
        let (end, last) = (self.get(frame, repeat.end), repeat.max_trips.saturating_sub(1));
        for trip in 0..repeat.max_trips {
            let counter = self.builder.u32(if repeat.descending { last - trip } else { trip });
            frame.scalars.insert(repeat.counter, counter);
            self.block(frame, &repeat.body, reached & counter.lt(end))?;
        }
        Ok(())
    }

    fn evaluate(
        &self,
        frame: &Frame<'f>,
        id: Id,
        expression: Expression,
        reached: Val<'f>,
    ) -> Val<'f> {
        let (ty, get) = (frame.function.scalar(id).ty, |id| self.get(frame, id));
        match expression {
            Expression::Row => self.builder.u32(0),
            Expression::Load(Place::Input(index)) => self.inputs[buffer_index(get(index))],
            Expression::Load(place) => {
                let cells = self.cells(frame, place).into_iter();
                let choose =
                    |other, (at, is_it): (usize, Val<'f>)| is_it.select(self.memory[at], other);
                cells.fold(self.builder.constant(ty, 0), choose)
            }
            Expression::Unary(op, a) => get(a).unary(op),
            // Where the code would not run, nothing guards its divisor.
            Expression::Binary(op @ (Binary::Div | Binary::Rem), a, b) => {
                get(a).binary(op, reached.select(get(b), 1))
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

    fn store(&mut self, frame: &Frame<'f>, place: Place, value: Id, reached: Val<'f>) {
        let value = self.get(frame, value);
        if let Place::Output(index) = place {
            let index = buffer_index(self.get(frame, index));
            self.outputs[index] = reached.select(value, self.outputs[index]);
            return;
        }
        for (at, is_it) in self.cells(frame, place) {
            self.memory[at] = (reached & is_it).select(value, self.memory[at]);
        }
    }

    /// The addresses that a place may be, each with the condition that it is.
    fn cells(&self, frame: &Frame<'f>, place: Place) -> Vec<(usize, Val<'f>)> {
        let (variable, index) = match place {
            Place::Whole(variable) => (variable, self.builder.u32(0)),
            Place::Element(variable, index) => (variable, self.get(frame, index)),
            Place::Input(_) | Place::Output(_) => unreachable!("a buffer is no variable"),
        };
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
