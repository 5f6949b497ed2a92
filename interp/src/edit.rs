//! Copies and edits programs: splices one into another, replaces values and drops dead code.

use std::collections::HashMap;

use crate::{
    Attributes, Builder, Definition, Error, Flags, Instruction, Op, Program, Value, ValueId, Width,
};

type Values = Result<Vec<ValueId>, Error>;

/// Changes a copy of a program, whose [`ValueId`]s stay valid until [`finish`](Self::finish) checks
/// the types. Names and attributes are kept. For Limbwise's own crates: any release may change it.
#[derive(Clone, Debug)]
pub struct Editor {
    /// Adds values, or splices in a program. What it adds is placed before its first use.
    pub builder: Builder,
    original_ops: usize,
    replacements: HashMap<ValueId, ValueId>,
}

impl Editor {
    /// Starts from this program.
    pub fn new(program: Program) -> Self {
        let builder = Builder { program, constants: HashMap::new() };
        Self { original_ops: builder.ops(), builder, replacements: HashMap::new() }
    }

    /// Makes the results and the original instructions use `new` for `old`. `new` may use `old`.
    pub fn replace(&mut self, old: ValueId, new: ValueId) {
        self.replacements.insert(old, new);
    }

    /// Changes one operand of the instruction at this position.
    pub fn set_operand(&mut self, instruction: usize, position: usize, value: ValueId) {
        self.builder.program.instructions[instruction].operands[position] = value;
    }

    /// Changes the flags of the instruction at this position.
    pub fn set_flags(&mut self, instruction: usize, flags: Flags) {
        self.builder.program.instructions[instruction].flags = flags;
    }

    /// Returns these values. The return's attributes stay if each value was returned before.
    pub fn set_results(&mut self, results: &[ValueId]) {
        let program = &mut self.builder.program;
        if !results.iter().all(|result| program.results.contains(result)) {
            program.result_attributes = Attributes::default();
        }
        (program.results, program.returns_struct) = (results.to_vec(), false);
    }

    /// Removes the names of all values.
    pub fn clear_names(&mut self) {
        self.builder.program.values.iter_mut().for_each(|value| value.name = None);
    }

    /// The attributes of the parameters, of the calls and of the return, empty ones included.
    pub fn attributes(&mut self) -> impl Iterator<Item = &mut Attributes> {
        let program = &mut self.builder.program;
        let calls = (program.instructions.iter_mut())
            .flat_map(|it| it.operand_attributes.iter_mut().chain([&mut it.result_attributes]));
        program.parameter_attributes.iter_mut().chain(calls).chain([&mut program.result_attributes])
    }

    /// Changes a type everywhere. `convert` gives the new literals and the new ends of each `range`.
    pub fn retype(&mut self, from: Width, to: Width, convert: impl Fn(&Value) -> Value) {
        let Program { values, instructions, .. } = &mut self.builder.program;
        for value in values.iter_mut().filter(|value| value.width == from) {
            value.width = to;
            if let Definition::Literal(literal) = &mut value.definition {
                *literal = convert(literal);
            }
        }
        let casts = instructions.iter_mut().filter(|it| it.target == Some(from));
        casts.for_each(|it| it.target = Some(to));
        self.builder.constants.clear();
        for attributes in self.attributes() {
            if let Some(old) = attributes.range.take_if(|range| range.0.width() == from) {
                let (low, high) = (convert(&old.0), convert(&old.1));
                attributes.range = (low != high).then(|| Box::new((low, high)));
            }
        }
    }

    /// The program with only what its results and `keep` depend on, and for each of its parameters
    /// the position that it had. It is an error if an edit broke a type or made a cycle.
    pub fn finish(self, keep: &[ValueId]) -> Result<(Program, Vec<usize>), Error> {
        let mut edited = self.builder.program;
        let replaced = |value| self.replacements.get(&value).copied().unwrap_or(value);
        let original = edited.instructions[..self.original_ops].iter_mut();
        for value in original.flat_map(|it| &mut it.operands).chain(&mut edited.results) {
            *value = replaced(*value);
        }
        let live = edited.live_values(&[&edited.results, keep].concat());
        // A replacement takes the place of the old value, which decides the order of parameters.
        let order = edited.values().flat_map(|value| [value, replaced(value)]);
        let (program, copies) =
            edited.rebuild(order.filter(|it| live[it.index()]), Builder::repeat)?;
        let mut kept = Vec::from_iter(0..edited.parameters.len());
        kept.retain(|at| copies[edited.parameters[*at].index()].is_some());
        kept.sort_by_key(|at| copies[edited.parameters[*at].index()]);
        Ok((program, kept))
    }
}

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
        let copies = self.copy(program, program.values(), |_, at| arguments[at], Self::repeat)?;
        Ok(program.results.iter().filter_map(|result| copies[result.index()]).collect())
    }

    /// Appends a program on new parameters, with all its attributes, and gives its results. Those of
    /// its return go on a call of `umax(result, 0)`, since a struct's field cannot have any.
    #[doc(hidden)]
    pub fn splice(&mut self, program: &Program) -> Values {
        let positions = 0..program.parameters.len();
        let arguments: Vec<_> = positions.map(|at| self.copy_parameter(program, at)).collect();
        let mut results = self.append(program, &arguments)?;
        for result in results.iter_mut().filter(|_| !program.result_attributes.is_empty()) {
            let zero = self.literal(Value::zero(self.width(*result)));
            *result = self.op(Op::Umax, &[*result, zero])?;
            self.set_last_call_attributes(Vec::new(), program.result_attributes.clone());
        }
        Ok(results)
    }

    /// The same instruction on other operands.
    pub(crate) fn repeat(&mut self, original: &Instruction, operands: &[ValueId]) -> Values {
        let results = self.instruction(original.op, original.flags, operands, original.target)?;
        let (of_operands, of_result) = (&original.operand_attributes, &original.result_attributes);
        of_operands.iter().zip(operands).try_for_each(|(it, id)| self.check_range(it, &[*id]))?;
        self.check_range(of_result, &results)?;
        self.set_last_call_attributes(of_operands.clone(), of_result.clone());
        Ok(results)
    }

    fn check_range(&self, attributes: &Attributes, values: &[ValueId]) -> Result<(), Error> {
        match &attributes.range {
            Some(range) if self.widths(values)? != [range.0.width()] => {
                Err(Error::Type("a `range` has another type than its value".to_owned()))
            }
            _ => Ok(()),
        }
    }

    fn copy_parameter(&mut self, program: &Program, position: usize) -> ValueId {
        let parameter = self.parameter(program.width(program.parameters[position]));
        self.set_last_parameter_attributes(program.parameter_attributes[position].clone());
        parameter
    }

    /// Copies the values in `order`, each after its operands. Gives the copies by original index.
    fn copy(
        &mut self,
        program: &Program,
        order: impl DoubleEndedIterator<Item = ValueId>,
        mut argument: impl FnMut(&mut Self, usize) -> ValueId,
        mut apply: impl FnMut(&mut Self, &Instruction, &[ValueId]) -> Values,
    ) -> Result<Vec<Option<ValueId>>, Error> {
        let mut copies = vec![None; program.values.len()];
        let mut pending: Vec<_> = order.rev().collect();
        let most_pending = pending.len() + copies.len();
        while let Some(value) = pending.pop() {
            copies[value.index()] = Some(match *program.definition(value) {
                _ if copies[value.index()].is_some() => continue,
                _ if pending.len() > most_pending => {
                    return Err(Error::Type("a value depends on itself".to_owned()));
                }
                Definition::Parameter(position) => argument(self, position),
                Definition::Result { instruction, .. } => {
                    let old = &program.instructions[instruction];
                    let operands = old.operands.iter().map(|id| copies[id.index()].ok_or(*id));
                    match operands.collect::<Result<Vec<_>, _>>() {
                        Ok(operands) => (old.results.iter().zip(apply(self, old, &operands)?))
                            .for_each(|(result, copy)| copies[result.index()] = Some(copy)),
                        Err(missing) => pending.extend([value, missing]),
                    }
                    continue;
                }
                constant => self.constant(program.width(value), constant),
            });
        }
        Ok(copies)
    }
}

impl Program {
    /// The same program under another name.
    pub fn renamed(&self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self.clone().without_text() }
    }

    /// The program alone, without the text that it was read from.
    #[doc(hidden)]
    pub fn without_text(self) -> Self {
        Self { written: None, ..self }
    }

    /// A copy with all the parameters, and what the results and `keep` depend on. It also gives each
    /// value's copy, by index.
    pub(crate) fn without_dead_values(&self, keep: &[ValueId]) -> (Self, Vec<Option<ValueId>>) {
        let live = self.live_values(&[&self.results, &self.parameters, keep].concat());
        let order = self.values().filter(|value| live[value.index()]);
        self.rebuild(order, Builder::repeat).expect("nothing has changed")
    }

    /// The instructions that `roots` depend on, in order of execution.
    #[doc(hidden)]
    pub fn live_instructions(&self, roots: &[ValueId]) -> impl Iterator<Item = &Instruction> {
        let live = self.live_values(roots);
        self.instructions.iter().filter(move |it| it.results.iter().any(|id| live[id.index()]))
    }

    /// For each value, by index, whether it is one of `roots` or one of them depends on it.
    #[doc(hidden)]
    pub fn live_values(&self, roots: &[ValueId]) -> Vec<bool> {
        let (mut live, mut pending) = (vec![false; self.values.len()], roots.to_vec());
        while let Some(value) = pending.pop() {
            let was_live = std::mem::replace(&mut live[value.index()], true);
            if !was_live && let Definition::Result { instruction, .. } = *self.definition(value) {
                pending.extend(&self.instructions[instruction].operands);
            }
        }
        live
    }

    /// The same function, with each instruction replaced by what `apply` builds from its operands.
    pub(crate) fn map_instructions(
        &self,
        apply: impl FnMut(&mut Builder, &Instruction, &[ValueId]) -> Values,
    ) -> Result<Self, Error> {
        Ok(self.rebuild(self.values(), apply)?.0)
    }

    /// A copy of the values in `order`, and each one's copy by index.
    fn rebuild(
        &self,
        order: impl DoubleEndedIterator<Item = ValueId>,
        apply: impl FnMut(&mut Builder, &Instruction, &[ValueId]) -> Values,
    ) -> Result<(Self, Vec<Option<ValueId>>), Error> {
        let mut builder = Builder::new(&self.name);
        let parameter = |builder: &mut Builder, position| builder.copy_parameter(self, position);
        let copies = builder.copy(self, order, parameter, apply)?;
        // Backwards, so that a value which an instruction merely passes on keeps its own name.
        for (value, copy) in self.values.iter().zip(&copies).rev() {
            if let (Some(name), Some(copy)) = (&value.name, copy) {
                builder.name(*copy, name);
            }
        }
        let results: Vec<_> = self.results.iter().filter_map(|id| copies[id.index()]).collect();
        builder.check_range(&self.result_attributes, &results)?;
        builder.set_return(self.result_attributes.clone(), self.returns_struct);
        Ok((builder.finish(&results)?, copies))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An editor, and the values `%a`, `%b`, `%q` and `%r`.
    fn start() -> (Editor, [ValueId; 4]) {
        let text = "define range(i8 0, 9) i8 @f(i8 noundef %a, i8 %b) {
          %q = udiv i8 %a, %b
          %r = call noundef i8 @llvm.ctpop.i8(i8 %a)
          ret i8 %r
        }";
        (Editor::new(text.parse().unwrap()), [0, 1, 2, 3].map(ValueId))
    }

    #[test]
    fn dead_code_goes_unless_it_is_kept_and_attributes_stay() {
        let (editor, [_, _, quotient, _]) = start();
        let (pruned, positions) = editor.clone().finish(&[]).unwrap();
        let expected = "define range(i8 0, 9) i8 @f(i8 noundef %a) {\n  %r = call noundef i8";
        assert!(pruned.to_string().contains(expected) && positions == [0], "{pruned}");
        let whole = editor.builder.program.to_string();
        assert_eq!(editor.finish(&[quotient]).unwrap().0.to_string(), whole);
    }

    #[test]
    fn a_replacement_may_use_the_old_value_but_not_its_users() {
        let (mut editor, [a, _, _, result]) = start();
        let frozen = editor.builder.op(Op::Freeze, &[a]).unwrap();
        editor.replace(a, frozen);
        let (program, _) = editor.clone().finish(&[]).unwrap();
        assert!(program.instructions().iter().map(Instruction::op).eq([Op::Freeze, Op::Ctpop]));
        editor.replace(a, result);
        assert!(editor.finish(&[]).unwrap_err().to_string().contains("depends on itself"));
    }

    #[test]
    fn a_range_of_another_type_is_refused() {
        let (mut editor, [.., result]) = start();
        let condition = editor.builder.parameter(Width::BOOL);
        editor.replace(result, condition);
        assert!(editor.finish(&[]).unwrap_err().to_string().contains("`range` has another type"));
    }
}
