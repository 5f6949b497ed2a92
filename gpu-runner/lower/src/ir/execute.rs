//! Runs a module on the host, refusing whatever a shader language leaves undefined.

use super::scalar::{self, Rules, Undefined};
use super::{
    Binding, Call, Expression, Function, Id, Item, Loop, Module, Place, Statement, VariableId,
};

/// The state of one function. Nothing recurses, so one frame each is enough.
struct Frame {
    scalars: Vec<u64>,
    /// Where each variable starts in memory.
    addresses: Vec<usize>,
}

pub struct Machine<'a, L> {
    /// Is told the function, the scalar and the value of each `Let`.
    listener: L,
    module: &'a Module,
    rules: Rules,
    frames: Vec<Frame>,
    memory: Vec<u64>,
    inputs: &'a [u64],
    outputs: &'a mut [u64],
    /// For each output, whether it has been written.
    pub written: Vec<bool>,
    row: u64,
}

impl<'a, L: FnMut(usize, Id, u64)> Machine<'a, L> {
    pub fn new(
        module: &'a Module,
        rules: Rules,
        inputs: &'a [u64],
        outputs: &'a mut [u64],
        listener: L,
    ) -> Self {
        let mut size = 0;
        let mut frame = |function: &Function| {
            let scalars =
                function.scalars.iter().map(|scalar| scalar.constant.unwrap_or(0)).collect();
            let mut addresses = Vec::new();
            for variable in &function.variables {
                addresses.push(size);
                size += variable.len.unwrap_or(1) as usize;
            }
            Frame { scalars, addresses }
        };
        let frames = module.functions.iter().map(&mut frame).collect();
        Self {
            listener,
            module,
            rules,
            frames,
            memory: vec![0; size],
            inputs,
            written: vec![false; outputs.len()],
            outputs,
            row: 0,
        }
    }

    /// Runs the invocation for one row.
    pub fn invoke(&mut self, row: usize) -> Result<(), Undefined> {
        self.row = row as u64;
        let entry = self.module.functions.len() - 1;
        self.block(entry, &self.module.entry().body)
    }

    fn block(&mut self, at: usize, block: &[Statement]) -> Result<(), Undefined> {
        let function = &self.module.functions[at];
        for statement in block {
            match statement {
                Statement::Note(..) => {}
                Statement::Let(id, expression) => {
                    let bits = self.evaluate(at, *id, *expression)?;
                    (self.listener)(at, *id, bits);
                    self.set(at, *id, bits);
                }
                Statement::Carry(op, lanes) => {
                    for lane in lanes {
                        let [a, b] = lane.operands.map(|id| self.get(at, id));
                        let [low, high] = op.apply(function.scalar(lane.operands[0]).ty, a, b);
                        self.set(at, lane.results[0], low);
                        self.set(at, lane.results[1], high);
                    }
                }
                Statement::Declare(variable, elements) => {
                    for (position, address) in self.extent(at, *variable).enumerate() {
                        self.memory[address] =
                            elements.get(position).map_or(0, |id| self.get(at, *id));
                    }
                }
                Statement::Store(place, value) => self.store(at, *place, self.get(at, *value))?,
                Statement::If(condition, body) if self.get(at, *condition) != 0 => {
                    self.block(at, body)?
                }
                Statement::If(..) => {}
                Statement::Loop(repeat) => self.repeat(at, repeat)?,
                Statement::Call(call) => self.call(at, call)?,
            }
        }
        Ok(())
    }

    fn repeat(&mut self, at: usize, repeat: &Loop) -> Result<(), Undefined> {
        let trips = self.get(at, repeat.end);
        if trips > repeat.max_trips.into() {
            return Err("a loop longer than its stated bound");
        }
        for trip in 0..trips {
            self.set(at, repeat.counter, if repeat.descending { trips - 1 - trip } else { trip });
            self.block(at, &repeat.body)?;
        }
        Ok(())
    }

    fn call(&mut self, caller: usize, call: &Call) -> Result<(), Undefined> {
        let callee = self.module.position(&call.callee);
        let function = &self.module.functions[callee];
        let (values, pointers) = function.parameters.split_at(call.arguments.len());
        for (argument, parameter) in call.arguments.iter().zip(values) {
            self.copy((caller, *argument), (callee, Item::Variable(*parameter)));
        }
        for (argument, parameter) in call.pointers.iter().zip(pointers) {
            let address = self.extent(caller, *argument).start;
            self.frames[callee].addresses[parameter.0 as usize] = address;
        }
        self.block(callee, &function.body)?;
        for (from, to) in function.results.iter().zip(&call.results) {
            self.copy((callee, *from), (caller, *to));
        }
        Ok(())
    }

    /// Copies a value from one function to another.
    fn copy(&mut self, (from, source): (usize, Item), (to, target): (usize, Item)) {
        match (source, target) {
            (Item::Scalar(a), Item::Scalar(b)) => self.set(to, b, self.get(from, a)),
            (Item::Variable(a), Item::Scalar(b)) => {
                self.set(to, b, self.memory[self.extent(from, a).start])
            }
            (Item::Scalar(a), Item::Variable(b)) => {
                let target = self.extent(to, b);
                self.memory[target.start] = self.get(from, a);
            }
            (Item::Variable(a), Item::Variable(b)) => {
                let (source, target) = (self.extent(from, a), self.extent(to, b));
                self.memory.copy_within(source, target.start);
            }
        }
    }

    #[inline]
    fn evaluate(&self, at: usize, result: Id, expression: Expression) -> Result<u64, Undefined> {
        let function = &self.module.functions[at];
        let (get, ty) = (|id| self.get(at, id), |id| function.scalar(id).ty);
        match expression {
            Expression::Row => Ok(self.row),
            Expression::Load(Place::Input(index)) => {
                self.inputs.get(get(index) as usize).copied().ok_or("an input index out of range")
            }
            Expression::Load(place) => Ok(self.memory[self.locate(at, place)?.1]),
            Expression::Unary(op, a) => op.apply(ty(a), get(a)),
            Expression::Binary(op, a, b) => op.apply(ty(a), get(a), get(b), self.rules),
            Expression::Select(condition, a, b) => Ok(get(if get(condition) != 0 { a } else { b })),
            Expression::Cast(a) => Ok(ty(a).cast(ty(result), get(a))),
            Expression::Extract(a, b, c) => scalar::extract(ty(a), get(a), get(b), get(c)),
            Expression::Insert(a, b, c, d) => scalar::insert(ty(a), get(a), get(b), get(c), get(d)),
        }
    }

    fn store(&mut self, at: usize, place: Place, bits: u64) -> Result<(), Undefined> {
        if let Place::Output(index) = place {
            let index = self.get(at, index) as usize;
            *self.outputs.get_mut(index).ok_or("an output index out of range")? = bits;
            self.written[index] = true;
            return Ok(());
        }
        let (variable, address) = self.locate(at, place)?;
        if self.module.functions[at].variable(variable).binding == Binding::Value {
            return Err("a write to a parameter passed by value");
        }
        self.memory[address] = bits;
        Ok(())
    }

    fn locate(&self, at: usize, place: Place) -> Result<(VariableId, usize), Undefined> {
        let variable = place.variable().ok_or("a buffer used in the wrong direction")?;
        let index = place.index().map_or(0, |index| self.get(at, index) as usize);
        let extent = self.extent(at, variable);
        if index >= extent.end - extent.start {
            return Err("an array index out of range");
        }
        Ok((variable, extent.start + index))
    }

    #[inline]
    fn extent(&self, at: usize, variable: VariableId) -> std::ops::Range<usize> {
        let start = self.frames[at].addresses[variable.0 as usize];
        start..start + self.module.functions[at].variable(variable).len.unwrap_or(1) as usize
    }

    fn get(&self, at: usize, id: Id) -> u64 {
        self.frames[at].scalars[id.0 as usize]
    }

    fn set(&mut self, at: usize, id: Id, bits: u64) {
        self.frames[at].scalars[id.0 as usize] = bits;
    }
}
