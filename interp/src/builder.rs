use std::cmp::Ordering;
use std::collections::HashMap;

use crate::program::ValueInfo;
use crate::{
    Attributes, Definition, Error, Flags, Instruction, Op, Program, Slot, Value, ValueId, Width,
};

/// Makes a [`Program`] one instruction at a time, checking types as it goes.
#[derive(Clone, Debug)]
pub struct Builder {
    pub(crate) program: Program,
    pub(crate) constants: HashMap<(Width, Definition), ValueId>,
}

impl Builder {
    /// Starts a function with this name.
    pub fn new(name: impl Into<String>) -> Self {
        let program = Program {
            name: name.into(),
            values: Vec::new(),
            parameters: Vec::new(),
            parameter_attributes: Vec::new(),
            instructions: Vec::new(),
            results: Vec::new(),
            result_attributes: Attributes::default(),
            returns_struct: false,
            written: None,
        };
        Self { program, constants: HashMap::new() }
    }

    /// Adds a parameter after the others. It may come after instructions.
    pub fn parameter(&mut self, width: Width) -> ValueId {
        let value = self.define(width, Definition::Parameter(self.program.parameters.len()));
        self.program.parameters.push(value);
        self.program.parameter_attributes.push(Attributes::default());
        value
    }

    /// A literal. Equal literals are one value.
    pub fn literal(&mut self, value: Value) -> ValueId {
        self.constant(value.width(), Definition::Literal(value))
    }

    /// The constant `poison`.
    pub fn poison(&mut self, width: Width) -> ValueId {
        self.constant(width, Definition::Poison)
    }

    /// The constant `undef`.
    pub fn undef(&mut self, width: Width) -> ValueId {
        self.constant(width, Definition::Undef)
    }

    /// Adds an instruction without flags or a target type, and gives its first result.
    pub fn op(&mut self, op: Op, operands: &[ValueId]) -> Result<ValueId, Error> {
        Ok(self.instruction(op, Flags::NONE, operands, None)?[0])
    }

    /// Adds `trunc`, `zext` or `sext`, without flags.
    pub fn cast(&mut self, op: Op, operand: ValueId, to: Width) -> Result<ValueId, Error> {
        Ok(self.instruction(op, Flags::NONE, &[operand], Some(to))?[0])
    }

    /// Gives `operand` the width `to`: by `extend` (`zext` or `sext`), by `trunc`, or as it is.
    pub fn resize(&mut self, extend: Op, operand: ValueId, to: Width) -> Result<ValueId, Error> {
        match self.widths(&[operand])?[0].cmp(&to) {
            Ordering::Less => self.cast(extend, operand, to),
            Ordering::Equal => Ok(operand),
            Ordering::Greater => self.cast(Op::Trunc, operand, to),
        }
    }

    /// Adds any instruction, and gives its results. `target` is the result type of a cast or a
    /// three-way comparison, and `None` for other ops.
    pub fn instruction(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[ValueId],
        target: Option<Width>,
    ) -> Result<Vec<ValueId>, Error> {
        if let Some(flag) = flags.iter().find(|flag| !op.flags().contains(*flag)) {
            return Err(Error::UnsupportedFlag(op, flag));
        }
        let width = op.check(&self.widths(operands)?, target)?;
        let instruction = self.program.instructions.len();
        let mut results = Vec::new();
        for (field, slot) in op.signature().results().iter().enumerate() {
            let result_width = match slot {
                Slot::Bool => Width::BOOL,
                Slot::Own | Slot::Target => target.unwrap_or(width),
            };
            results.push(self.define(result_width, Definition::Result { instruction, field }));
        }
        self.program.instructions.push(Instruction {
            op,
            flags,
            width,
            target,
            operands: operands.to_vec(),
            results: results.clone(),
            operand_attributes: Vec::new(),
            result_attributes: Attributes::default(),
        });
        Ok(results)
    }

    /// Names a parameter or a result, for traces, printed text and shaders. Names need not be unique.
    pub fn name(&mut self, value: ValueId, name: impl Into<String>) {
        self.program.values[value.index()].name = Some(name.into());
    }

    /// The type of a value.
    pub fn width(&self, value: ValueId) -> Width {
        self.program.width(value)
    }

    /// Ends the function by returning these values, as a struct if there are several.
    pub fn finish(mut self, results: &[ValueId]) -> Result<Program, Error> {
        if self.widths(results)?.is_empty() {
            return Err(Error::Type("a program must return at least one integer".to_owned()));
        }
        self.program.results = results.to_vec();
        self.program.returns_struct |= results.len() > 1;
        Ok(self.program)
    }

    /// Sets the attributes of the result, and whether it is a struct even if it has one field.
    /// Here and below, the caller has checked that each `range` has its value's type.
    pub(crate) fn set_return(&mut self, attributes: Attributes, is_struct: bool) {
        self.program.result_attributes = attributes;
        self.program.returns_struct = is_struct;
    }

    pub(crate) fn set_last_parameter_attributes(&mut self, attributes: Attributes) {
        if let Some(last) = self.program.parameter_attributes.last_mut() {
            *last = attributes;
        }
    }

    pub(crate) fn set_last_call_attributes(
        &mut self,
        operands: Vec<Attributes>,
        result: Attributes,
    ) {
        if let Some(last) = self.program.instructions.last_mut() {
            last.result_attributes = result;
            if !operands.iter().all(Attributes::is_empty) {
                last.operand_attributes = operands;
            }
        }
    }

    pub(crate) fn ops(&self) -> usize {
        self.program.instructions.len()
    }

    pub(crate) fn widths(&self, values: &[ValueId]) -> Result<Vec<Width>, Error> {
        let width = |value: &ValueId| Some(self.program.values.get(value.index())?.width);
        let widths: Option<_> = values.iter().map(width).collect();
        widths.ok_or_else(|| Error::Type("a value comes from another builder".to_owned()))
    }

    pub(crate) fn constant(&mut self, width: Width, definition: Definition) -> ValueId {
        if let Some(value) = self.constants.get(&(width, definition)) {
            return *value;
        }
        let value = self.define(width, definition);
        self.constants.insert((width, definition), value);
        value
    }

    fn define(&mut self, width: Width, definition: Definition) -> ValueId {
        self.program.values.push(ValueInfo { width, definition, name: None });
        ValueId(self.program.values.len() as u32 - 1)
    }
}

impl Program {
    /// The program that applies one op at type `width` to its parameters and returns the results.
    pub fn of_op(op: Op, flags: Flags, width: Width, target: Option<Width>) -> Result<Self, Error> {
        let mut builder = Builder::new(format!("{}_{width}", op.name().replace('.', "_")));
        let operands: Vec<_> = op.operand_widths(width).map(|w| builder.parameter(w)).collect();
        let results = builder.instruction(op, flags, &operands, target)?;
        builder.finish(&results)
    }
}
