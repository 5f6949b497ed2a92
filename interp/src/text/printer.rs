//! Writes programs as a module that `llvm-as` accepts.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Formatter};

use super::intrinsic::{argument_flag, intrinsic_name};
use super::literal;
use super::names::{self, Namer};
use super::types::Type;
use crate::{Attributes, Definition, Instruction, Op, Program, ValueId};

/// Writes a whole module: the function, and a `declare` for each intrinsic that it calls.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        module(f, std::slice::from_ref(self))
    }
}

pub(super) fn module(f: &mut Formatter, programs: &[Program]) -> fmt::Result {
    let mut declarations = BTreeMap::new();
    for (position, program) in programs.iter().enumerate() {
        if position > 0 {
            writeln!(f)?;
        }
        Printer::new(program).function(f)?;
        for instruction in program.instructions() {
            if let Some(name) = callee(instruction) {
                declarations.insert(name, (program, instruction));
            }
        }
    }
    if !declarations.is_empty() {
        writeln!(f)?;
    }
    for (name, (program, Instruction { op, width, results, .. })) in declarations {
        let mut types: Vec<_> = op.operand_widths(*width).map(|width| width.to_string()).collect();
        types.extend(argument_flag(*op).map(|_| "i1".to_owned()));
        writeln!(f, "declare {} @{name}({})", type_of(program, results), types.join(", "))?;
    }
    Ok(())
}

fn callee(instruction: &Instruction) -> Option<String> {
    intrinsic_name(instruction.op, instruction.width, instruction.target)
}

fn type_of(program: &Program, values: &[ValueId]) -> Type {
    Type::of(values.iter().map(|value| program.width(*value)).collect())
}

/// Each attribute, followed by a space.
fn spell(attributes: &Attributes) -> String {
    let mut text = if attributes.noundef { "noundef ".to_owned() } else { String::new() };
    if let Some((low, high)) = attributes.range.as_deref() {
        let (width, low, high) = (low.width(), literal::number(low), literal::number(high));
        text += &format!("range({width} {low}, {high}) ");
    }
    text
}

struct Printer<'a> {
    program: &'a Program,
    namer: Namer,
    /// Parameters and results. A field that nothing needs alone has no name, and is not extracted.
    names: HashMap<ValueId, String>,
    /// Whether the function returns the struct of one instruction as it is.
    forwards_struct: bool,
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program) -> Self {
        let forwards_struct = program.results.len() > 1
            && program
                .instructions
                .iter()
                .any(|instruction| instruction.results == program.results);
        let mut used = vec![false; program.values.len()];
        let operands = program.instructions.iter().flat_map(|instruction| &instruction.operands);
        let returned = program.results.iter().filter(|_| !forwards_struct);
        operands.chain(returned).for_each(|value| used[value.index()] = true);

        let results = program.instructions.iter().flat_map(|Instruction { results, .. }| {
            results.iter().filter(|value| results.len() == 1 || used[value.index()])
        });
        let mut values: Vec<_> = program.parameters.iter().chain(results).copied().collect();
        // A made-up name gives way to one that was chosen.
        values.sort_by_key(|value| program.value_name(*value).is_none());
        let mut namer = Namer::default();
        let name = |value| (value, namer.claim(&names::preferred(program, value)));
        let names = values.into_iter().map(name).collect();
        Self { program, namer, names, forwards_struct }
    }

    fn operand(&self, value: ValueId) -> String {
        self.names
            .get(&value)
            .map_or_else(|| self.program.display_value(value), |name| names::local(name))
    }

    /// Values with their types and attributes. Missing attributes are empty.
    fn typed(&self, values: &[ValueId], attributes: &[Attributes]) -> String {
        let typed = |(position, value): (usize, &ValueId)| {
            let attributes = attributes.get(position).map(spell).unwrap_or_default();
            format!("{} {attributes}{}", self.program.width(*value), self.operand(*value))
        };
        values.iter().enumerate().map(typed).collect::<Vec<_>>().join(", ")
    }

    fn function(mut self, f: &mut Formatter) -> fmt::Result {
        let program = self.program;
        let widths = program.result_widths().collect();
        let returns = if program.returns_struct { Type::Struct(widths) } else { Type::of(widths) };
        let (attributes, name) = (spell(&program.result_attributes), names::global(&program.name));
        let parameters = self.typed(&program.parameters, &program.parameter_attributes);
        writeln!(f, "define {attributes}{returns} {name}({parameters}) {{")?;
        let mut forwarded = None;
        for instruction in &program.instructions {
            let name = self.instruction(f, instruction)?;
            if self.forwards_struct && instruction.results == program.results {
                forwarded = Some(name);
            }
        }
        let value = match forwarded {
            Some(name) => name,
            None if program.returns_struct => self.returned_struct(f, &returns)?,
            None => self.operand(program.results[0]),
        };
        writeln!(f, "  ret {returns} {value}\n}}")
    }

    /// Writes an instruction and its `extractvalue`s, and gives the name of its whole result.
    fn instruction(
        &mut self,
        f: &mut Formatter,
        instruction: &Instruction,
    ) -> Result<String, fmt::Error> {
        let results = &instruction.results[..];
        let name = if let [result] = results {
            self.operand(*result)
        } else {
            self.name_struct(results[0])
        };
        let text = match callee(instruction) {
            Some(callee) => self.call(instruction, &callee),
            None => self.keyword(instruction),
        };
        writeln!(f, "  {name} = {text}")?;
        for (position, field) in results.iter().enumerate() {
            if results.len() > 1 && self.names.contains_key(field) {
                let (field, of) = (self.operand(*field), type_of(self.program, results));
                writeln!(f, "  {field} = extractvalue {of} {name}, {position}")?;
            }
        }
        Ok(name)
    }

    /// Names a struct after its first field, undoing the parser's `.0`.
    fn name_struct(&mut self, first: ValueId) -> String {
        let field = self
            .names
            .get(&first)
            .cloned()
            .unwrap_or_else(|| names::preferred(self.program, first));
        let name = field.strip_suffix(".0").map_or_else(|| format!("{field}.pair"), str::to_owned);
        names::local(&self.namer.claim(&name))
    }

    fn call(&self, instruction: &Instruction, callee: &str) -> String {
        let mut arguments = self.typed(&instruction.operands, &instruction.operand_attributes);
        if let Some(flag) = argument_flag(instruction.op) {
            arguments += &format!(", i1 {}", instruction.flags.contains(flag));
        }
        let returns = type_of(self.program, &instruction.results);
        format!("call {}{returns} @{callee}({arguments})", spell(&instruction.result_attributes))
    }

    fn keyword(
        &self,
        Instruction { op, flags, width, target, operands, .. }: &Instruction,
    ) -> String {
        // Flags go between `icmp` and its predicate.
        let mut words: Vec<_> = op.name().split('.').collect();
        words.splice(1..1, flags.iter().map(|flag| flag.name()));
        let head = words.join(" ");
        if *op == Op::Select {
            return format!("{head} {}", self.typed(operands, &[]));
        }
        let operands: Vec<_> = operands.iter().map(|value| self.operand(*value)).collect();
        let target = target.map(|target| format!(" to {target}")).unwrap_or_default();
        format!("{head} {width} {}{target}", operands.join(", "))
    }

    /// Builds the returned struct, and gives it as an operand.
    fn returned_struct(&mut self, f: &mut Formatter, of: &Type) -> Result<String, fmt::Error> {
        let program = self.program;
        let is_constant = |value: &ValueId| {
            !matches!(
                program.definition(*value),
                Definition::Parameter(_) | Definition::Result { .. }
            )
        };
        if program.results.iter().all(is_constant) {
            return Ok(format!("{{ {} }}", self.typed(&program.results, &[])));
        }
        let mut whole = "poison".to_owned();
        for (position, value) in program.results.iter().enumerate() {
            let name = names::local(&self.namer.claim(&format!("ret{position}")));
            let field = self.typed(&[*value], &[]);
            writeln!(f, "  {name} = insertvalue {of} {whole}, {field}, {position}")?;
            whole = name;
        }
        Ok(whole)
    }
}
