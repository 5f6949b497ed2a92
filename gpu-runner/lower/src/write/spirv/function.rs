//! One function as SPIR-V blocks.

use std::collections::HashMap;

use rspirv::dr::{Error, InsertPoint, Instruction, Operand};
use rspirv::spirv::{
    FunctionControl, GlslStd450Op as Glsl, LoopControl, Op, SelectionControl, StorageClass, Word,
};

use super::Writer;
use super::opcodes::{self, Opcode};
use crate::axes::Style;
use crate::ir::{
    self, Binding, Call, CarryLane, CarryOp, Expression, Function, Id, Item, Loop, Module, Place,
    Statement, Ty, Unary, VariableId,
};

type Result<T> = std::result::Result<T, Error>;

pub(super) fn write(
    writer: &mut Writer,
    module: &Module,
    function: &Function,
    style: Style,
) -> Result<Word> {
    let scalars = vec![0; function.scalars.len()];
    let mut body = Body {
        writer,
        module,
        function,
        style,
        scalars,
        variables: Vec::new(),
        counters: HashMap::new(),
    };
    let id = body.begin()?;
    body.block(&function.body)?;
    let values: Vec<_> = function.results.iter().map(|it| body.load(*it)).collect::<Result<_>>()?;
    if values.is_empty() {
        body.writer.builder.ret()?;
    } else {
        let ty = body.writer.return_type(function);
        let value = body.composite(ty, &values)?;
        body.writer.builder.ret_value(value)?;
    }
    writer.builder.end_function()?;
    writer.builder.name(id, &function.name);
    Ok(id)
}

struct Body<'a> {
    writer: &'a mut Writer,
    module: &'a Module,
    function: &'a Function,
    style: Style,
    scalars: Vec<Word>,
    /// A pointer to each variable.
    variables: Vec<Word>,
    /// A pointer to each loop's counter.
    counters: HashMap<Id, Word>,
}

impl Body<'_> {
    /// Opens the function and declares all of its variables, as the first block must.
    fn begin(&mut self) -> Result<Word> {
        let (writer, function) = (&mut *self.writer, self.function);
        let values: Vec<_> = function.variables.iter().map(|v| writer.variable_type(v)).collect();
        let pointers: Vec<_> =
            values.iter().map(|ty| writer.pointer(StorageClass::Function, *ty)).collect();
        let passed_as = |id: &VariableId| match function.variable(*id).binding {
            Binding::Pointer => pointers[id.0 as usize],
            Binding::Value | Binding::Local => values[id.0 as usize],
        };
        let (returns, builder) = (writer.return_type(function), &mut writer.builder);
        let signature = builder.type_function(returns, function.parameters.iter().map(passed_as));
        let id = builder.begin_function(returns, None, FunctionControl::NONE, signature)?;
        let mut passed = HashMap::new();
        for parameter in &function.parameters {
            passed.insert(*parameter, builder.function_parameter(passed_as(parameter))?);
        }
        builder.begin_block(None)?;
        for (index, variable) in (0..).zip(&function.variables) {
            self.variables.push(match variable.binding {
                Binding::Pointer => passed[&VariableId(index)],
                _ => builder.variable(pointers[index as usize], None, StorageClass::Function, None),
            });
        }
        for statement in ir::statements(&function.body) {
            if let Statement::Loop(repeat) = statement {
                let word = writer.ty(Ty::U32);
                let pointer = writer.pointer(StorageClass::Function, word);
                let counter = writer.builder.variable(pointer, None, StorageClass::Function, None);
                self.counters.insert(repeat.counter, counter);
            }
        }
        // Only a variable can take a run-time index.
        for parameter in &function.parameters {
            if function.variable(*parameter).binding == Binding::Value {
                self.store(self.variables[parameter.0 as usize], passed[parameter])?;
            }
        }
        Ok(id)
    }

    fn block(&mut self, mut block: &[Statement]) -> Result<()> {
        while let Some(statement) = block.first() {
            let lanes = if self.style == Style::Vectors {
                ir::restyle::lanes(self.function, block)
            } else {
                1
            };
            let run = block.split_off(..lanes).unwrap_or_default();
            match statement {
                Statement::Let(id, Expression::Binary(op, a, _)) if lanes > 1 => {
                    self.on_vectors(opcodes::binary(*op, self.ty_of(*a)), self.ty_of(*id), run)?;
                }
                Statement::Note(..) => {}
                Statement::Let(id, expression) => {
                    self.scalars[id.0 as usize] = self.expression(self.ty_of(*id), *expression)?;
                }
                Statement::Carry(op, lanes) => self.carry(*op, lanes)?,
                Statement::Declare(variable, elements) => self.declare(*variable, elements)?,
                Statement::Store(place, value) => {
                    let (pointer, value) = (self.place(*place)?, self.scalar(*value));
                    self.store(pointer, value)?;
                }
                Statement::If(condition, body) => self.when(*condition, body)?,
                Statement::Loop(repeat) => self.repeat(repeat)?,
                Statement::Call(call) => self.call(call)?,
            }
        }
        Ok(())
    }

    fn on_vectors(&mut self, opcode: Opcode, ty: Ty, run: &[Statement]) -> Result<()> {
        let vector = |body: &mut Self, ty| {
            let lane = body.writer.ty(ty);
            body.writer.builder.type_vector(lane, run.len() as u32)
        };
        let mut operands = Vec::new();
        for side in 0..2 {
            let lanes = Vec::from_iter(run.iter().map(|statement| statement.operands()[side]));
            let (of, lanes) = (vector(self, self.ty_of(lanes[0])), self.scalars(&lanes));
            operands.push(self.composite(of, &lanes)?);
        }
        let (of, lane) = (vector(self, ty), self.writer.ty(ty));
        let result = self.typed_op(opcode, of, &operands)?;
        for (position, id) in (0..).zip(run.iter().flat_map(Statement::defined)) {
            self.scalars[id.0 as usize] =
                self.writer.builder.composite_extract(lane, None, result, [position])?;
        }
        Ok(())
    }

    fn declare(&mut self, id: VariableId, elements: &[Id]) -> Result<()> {
        let variable = self.function.variable(id);
        let (ty, elements) = (self.writer.variable_type(variable), self.scalars(elements));
        let value = match variable.len {
            _ if elements.is_empty() => self.writer.builder.constant_null(ty),
            Some(_) => self.emit(Op::CompositeConstruct, ty, &elements)?,
            None => elements[0],
        };
        self.store(self.variables[id.0 as usize], value)
    }

    fn when(&mut self, condition: Id, body: &[Statement]) -> Result<()> {
        let condition = self.scalar(condition);
        let [inside, after] = self.labels();
        self.writer.builder.selection_merge(after, SelectionControl::NONE)?;
        self.writer.builder.branch_conditional(condition, inside, after, [])?;
        self.writer.builder.begin_block(Some(inside))?;
        self.block(body)?;
        self.jump(after, after)
    }

    fn repeat(&mut self, repeat: &Loop) -> Result<()> {
        let (counter, end) = (self.counters[&repeat.counter], self.scalar(repeat.end));
        let [zero, one] = [0, 1].map(|number| self.writer.constant(Ty::U32, number));
        let [header, test, inside, next, after] = self.labels();
        self.store(counter, if repeat.descending { end } else { zero })?;
        self.jump(header, header)?;
        self.writer.builder.loop_merge(after, next, LoopControl::NONE, [])?;
        self.jump(test, test)?;
        let current = self.op(Opcode::Core(Op::Load), Ty::U32, &[counter])?;
        let bounds = if repeat.descending { [zero, current] } else { [current, end] };
        let step = if repeat.descending { Op::ISub } else { Op::IAdd };
        let more = self.op(Opcode::Core(Op::ULessThan), Ty::Bool, &bounds)?;
        self.writer.builder.branch_conditional(more, inside, after, [])?;
        self.writer.builder.begin_block(Some(inside))?;
        let stepped = self.op(Opcode::Core(step), Ty::U32, &[current, one])?;
        self.scalars[repeat.counter.0 as usize] = if repeat.descending { stepped } else { current };
        self.block(&repeat.body)?;
        self.jump(next, next)?;
        self.store(counter, stepped)?;
        self.jump(header, after)
    }

    fn call(&mut self, call: &Call) -> Result<()> {
        let callee = self.module.position(&call.callee);
        let mut operands = vec![self.writer.functions[callee]];
        for argument in &call.arguments {
            operands.push(self.load(*argument)?);
        }
        operands.extend(call.pointers.iter().map(|id| self.variables[id.0 as usize]));
        let ty = self.writer.return_type(&self.module.functions[callee]);
        let returned = self.emit(Op::FunctionCall, ty, &operands)?;
        for (member, result) in (0..).zip(&call.results) {
            let (ty, mut value) = (self.writer.item_type(self.function, *result), returned);
            if call.results.len() > 1 {
                value = self.writer.builder.composite_extract(ty, None, returned, [member])?;
            }
            match *result {
                Item::Scalar(id) => self.scalars[id.0 as usize] = value,
                Item::Variable(id) => self.store(self.variables[id.0 as usize], value)?,
            }
        }
        Ok(())
    }

    fn carry(&mut self, op: CarryOp, lanes: &[CarryLane]) -> Result<()> {
        let scalar = self.writer.ty(self.ty_of(lanes[0].operands[0]));
        let is_vector = lanes.len() > 1;
        let len = lanes.len() as u32;
        let ty = if is_vector { self.writer.builder.type_vector(scalar, len) } else { scalar };
        let mut operands = Vec::new();
        for side in 0..2 {
            let parts: Vec<_> = lanes.iter().map(|lane| self.scalar(lane.operands[side])).collect();
            operands.push(self.composite(ty, &parts)?);
        }
        let pair = self.writer.builder.type_struct([ty, ty]);
        let pair = self.emit(opcodes::carry(op), pair, &operands)?;
        for (position, lane) in (0..).zip(lanes) {
            for (member, id) in (0..).zip(lane.results) {
                let path = [member].into_iter().chain(is_vector.then_some(position));
                self.scalars[id.0 as usize] =
                    self.writer.builder.composite_extract(scalar, None, pair, path)?;
            }
        }
        Ok(())
    }

    fn expression(&mut self, ty: Ty, expression: Expression) -> Result<Word> {
        let mut operands = self.scalars(&expression.operands().collect::<Vec<_>>());
        let opcode = match expression {
            Expression::Row => {
                let (word, x) = (self.writer.ty(Ty::U32), self.writer.constant(Ty::U32, 0));
                let pointer = self.writer.pointer(StorageClass::Input, word);
                operands =
                    vec![self.emit(Op::AccessChain, pointer, &[self.writer.invocation, x])?];
                Op::Load
            }
            Expression::Load(place) => {
                operands = vec![self.place(place)?];
                Op::Load
            }
            Expression::Unary(op, _) => return self.unary(op, ty, operands[0]),
            Expression::Binary(op, a, _) => {
                return self.op(opcodes::binary(op, self.ty_of(a)), ty, &operands);
            }
            Expression::Select(..) => Op::Select,
            Expression::Cast(a) if self.ty_of(a) == Ty::Bool => {
                operands.extend([1, 0].map(|number| self.writer.constant(ty, number)));
                Op::Select
            }
            Expression::Cast(a) => opcodes::cast(self.ty_of(a), ty),
            Expression::Extract(..) if ty.is_signed() => Op::BitFieldSExtract,
            Expression::Extract(..) => Op::BitFieldUExtract,
            Expression::Insert(..) => Op::BitFieldInsert,
        };
        self.op(Opcode::Core(opcode), ty, &operands)
    }

    fn unary(&mut self, op: Unary, ty: Ty, a: Word) -> Result<Word> {
        let opcode = match op {
            Unary::Not if ty == Ty::Bool => Opcode::Core(Op::LogicalNot),
            Unary::Not => Opcode::Core(Op::Not),
            Unary::Negate => Opcode::Core(Op::SNegate),
            Unary::Abs => Opcode::Glsl(Glsl::SAbs),
            Unary::HighestBit => Opcode::Glsl(Glsl::FindUMsb),
            Unary::LowestBit => Opcode::Glsl(Glsl::FindILsb),
            Unary::CountOnes => Opcode::Core(Op::BitCount),
            Unary::ReverseBits => Opcode::Core(Op::BitReverse),
            // Both searches give all ones for zero, which these turn into 32.
            Unary::LeadingZeros => {
                let operands =
                    [self.writer.constant(ty, 31), self.unary(Unary::HighestBit, ty, a)?];
                return self.op(Opcode::Core(Op::ISub), ty, &operands);
            }
            Unary::TrailingZeros => {
                let operands = [self.writer.constant(ty, 32), self.unary(Unary::LowestBit, ty, a)?];
                return self.op(Opcode::Glsl(Glsl::UMin), ty, &operands);
            }
        };
        self.op(opcode, ty, &[a])
    }

    fn place(&mut self, place: Place) -> Result<Word> {
        let [inputs, outputs] = self.writer.buffers;
        let (member, element) = (self.writer.constant(Ty::U32, 0), self.writer.element);
        let (class, ty, path) = match place {
            Place::Whole(id) => return Ok(self.variables[id.0 as usize]),
            Place::Element(id, index) => {
                let path = vec![self.variables[id.0 as usize], self.scalar(index)];
                (StorageClass::Function, self.function.variable(id).ty, path)
            }
            Place::Input(index) => {
                (StorageClass::StorageBuffer, element, vec![inputs, member, self.scalar(index)])
            }
            Place::Output(index) => {
                (StorageClass::StorageBuffer, element, vec![outputs, member, self.scalar(index)])
            }
        };
        let pointee = self.writer.ty(ty);
        let pointer = self.writer.pointer(class, pointee);
        self.emit(Op::AccessChain, pointer, &path)
    }

    fn load(&mut self, item: Item) -> Result<Word> {
        let ty = self.writer.item_type(self.function, item);
        match item {
            Item::Scalar(id) => Ok(self.scalar(id)),
            Item::Variable(id) => self.emit(Op::Load, ty, &[self.variables[id.0 as usize]]),
        }
    }

    /// A vector or a struct of the parts, or the only part itself.
    fn composite(&mut self, ty: Word, parts: &[Word]) -> Result<Word> {
        if let [only] = parts { Ok(*only) } else { self.emit(Op::CompositeConstruct, ty, parts) }
    }

    fn store(&mut self, pointer: Word, value: Word) -> Result<()> {
        self.writer.builder.store(pointer, value, None, [])
    }

    /// Ends the block with a branch to `target`, and opens the block `next`.
    fn jump(&mut self, target: Word, next: Word) -> Result<()> {
        self.writer.builder.branch(target)?;
        self.writer.builder.begin_block(Some(next)).map(drop)
    }

    fn labels<const N: usize>(&mut self) -> [Word; N] {
        std::array::from_fn(|_| self.writer.builder.id())
    }

    fn op(&mut self, opcode: Opcode, ty: Ty, operands: &[Word]) -> Result<Word> {
        let ty = self.writer.ty(ty);
        self.typed_op(opcode, ty, operands)
    }

    fn typed_op(&mut self, opcode: Opcode, ty: Word, operands: &[Word]) -> Result<Word> {
        match opcode {
            Opcode::Core(op) => self.emit(op, ty, operands),
            Opcode::Glsl(op) => {
                let operands = operands.iter().copied().map(Operand::IdRef);
                self.writer.builder.ext_inst(ty, None, self.writer.glsl, op as Word, operands)
            }
        }
    }

    fn emit(&mut self, op: Op, ty: Word, operands: &[Word]) -> Result<Word> {
        let id = self.writer.builder.id();
        let operands = operands.iter().copied().map(Operand::IdRef).collect();
        let instruction = Instruction::new(op, Some(ty), Some(id), operands);
        self.writer.builder.insert_into_block(InsertPoint::End, instruction)?;
        Ok(id)
    }

    fn scalar(&mut self, id: Id) -> Word {
        let scalar = self.function.scalar(id);
        scalar
            .constant
            .map_or(self.scalars[id.0 as usize], |bits| self.writer.constant(scalar.ty, bits))
    }

    fn scalars(&mut self, ids: &[Id]) -> Vec<Word> {
        ids.iter().map(|id| self.scalar(*id)).collect()
    }

    fn ty_of(&self, id: Id) -> Ty {
        self.function.scalar(id).ty
    }
}
