//! Copies a program into a builder, as it is or with some instructions replaced.

use crate::{Builder, Definition, Error, Instruction, Program, ValueId};

impl Builder {
    /// Applies a whole program to these arguments, as if it were inlined, and gives its results.
    /// What the program promises of its parameters and results is dropped.
    pub fn append(
        &mut self,
        program: &Program,
        arguments: &[ValueId],
    ) -> Result<Vec<ValueId>, Error> {
        if !self.widths(arguments)?.into_iter().eq(program.parameter_widths()) {
            let message = format!("the arguments do not fit the parameters of @{}", program.name);
            return Err(Error::Type(message));
        }
        let copies = self.copy(program, |_, position| arguments[position], Self::repeat)?;
        Ok(program.results.iter().map(|result| copies[result.index()]).collect())
    }

    /// The same instruction on other operands.
    pub(crate) fn repeat(
        &mut self,
        original: &Instruction,
        operands: &[ValueId],
    ) -> Result<Vec<ValueId>, Error> {
        let results = self.instruction(original.op, original.flags, operands, original.target)?;
        let (operands, result) = (&original.operand_attributes, &original.result_attributes);
        self.set_last_call_attributes(operands.clone(), result.clone());
        Ok(results)
    }

    /// Gives the copy of each of the program's values.
    fn copy(
        &mut self,
        program: &Program,
        argument: impl Fn(&mut Self, usize) -> ValueId,
        mut apply: impl FnMut(&mut Self, &Instruction, &[ValueId]) -> Result<Vec<ValueId>, Error>,
    ) -> Result<Vec<ValueId>, Error> {
        let (mut copies, mut fields) = (Vec::<ValueId>::new(), Vec::new());
        for value in &program.values {
            copies.push(match value.definition {
                Definition::Parameter(position) => argument(self, position),
                Definition::Literal(literal) => self.literal(literal),
                Definition::Poison => self.poison(value.width),
                Definition::Undef => self.undef(value.width),
                Definition::Result { instruction, field: 0 } => {
                    let instruction = &program.instructions[instruction];
                    let operands = instruction.operands.iter().map(|id| copies[id.index()]);
                    fields = apply(self, instruction, &operands.collect::<Vec<_>>())?;
                    fields[0]
                }
                Definition::Result { field, .. } => fields[field],
            });
        }
        Ok(copies)
    }
}

impl Program {
    /// The same program under another name.
    pub fn renamed(&self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    /// The same function, with each instruction replaced by what `apply` builds from its operands.
    pub(crate) fn map_instructions(
        &self,
        apply: impl FnMut(&mut Builder, &Instruction, &[ValueId]) -> Result<Vec<ValueId>, Error>,
    ) -> Result<Self, Error> {
        let mut builder = Builder::new(&self.name);
        let parameter = |builder: &mut Builder, position: usize| {
            let parameter = builder.parameter(self.width(self.parameters[position]));
            builder.set_last_parameter_attributes(self.parameter_attributes[position].clone());
            parameter
        };
        let copies = builder.copy(self, parameter, apply)?;
        // Backwards, so that a value which an instruction merely passes on keeps its own name.
        for (value, copy) in self.values.iter().zip(&copies).rev() {
            if let Some(name) = &value.name {
                builder.name(*copy, name);
            }
        }
        builder.set_return(self.result_attributes.clone(), self.returns_struct);
        builder.finish(&Vec::from_iter(self.results.iter().map(|result| copies[result.index()])))
    }
}
