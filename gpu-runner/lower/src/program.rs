//! Lowers a whole program: loads, spare bits, helper functions, stores.

use limbwise_interp::{Instruction, Program, ValueId};

use crate::axes::{Shape, Spare};
use crate::ir::build::{Builder, Val};
use crate::ir::{Binding, Call, Expression, Function, Item, Module, Place, Statement, Ty};
use crate::layout::{Format, Layout};
use crate::ops::{self, Context, SpareBits, Wide};
use crate::{Error, Lowering};

/// Far above what any driver compiles in reasonable time; it only bounds our own memory.
const MAX_STATEMENTS: usize = 4_000_000;

/// A helper function on more limbs than this uses loops.
const UNROLLED_HELPER_LIMBS: u32 = 4;

pub fn lower(
    program: &Program,
    lowering: Lowering,
    inputs: &Layout,
    outputs: &Layout,
) -> Result<Module, Error> {
    let builder = &Builder::default();
    let row = builder.define(Ty::U32, Expression::Row).named("row");
    let mut entry = Entry {
        context: Context { builder, lowering, looped: lowering.shape == Shape::Looped },
        program,
        values: vec![None; program.values().len()],
        helpers: Vec::new(),
    };
    entry.load((row * inputs.stride()).named("first_input"), inputs);
    for instruction in program.instructions() {
        entry.instruction(instruction);
        if builder.scalars() > MAX_STATEMENTS {
            return Err(Error::TooLarge(MAX_STATEMENTS));
        }
    }
    entry.store((row * outputs.stride()).named("first_output"), outputs);
    let mut functions = entry.helpers;
    functions.push(builder.finish("main".to_owned(), Vec::new()));
    Ok(Module { element: lowering.limb.ty(), functions })
}

#[derive(Clone)]
struct Lowered<'f> {
    wide: Wide<'f>,
    /// Whether its spare bits may be set.
    dirty: bool,
}

/// The entry point as it is being written.
struct Entry<'f> {
    context: Context<'f>,
    program: &'f Program,
    values: Vec<Option<Lowered<'f>>>,
    helpers: Vec<Function>,
}

impl<'f> Entry<'f> {
    fn load(&mut self, first: Val<'f>, layout: &Layout) {
        for (parameter, offset) in self.program.parameters().iter().zip(layout.offsets()) {
            let wide = self.context.load_input(first, offset, self.format(*parameter));
            self.define(*parameter, wide, false);
        }
    }

    fn store(&mut self, first: Val<'f>, layout: &Layout) {
        let context = self.context;
        for (result, offset) in self.program.results().iter().zip(layout.offsets()) {
            let wide = self.operand(*result, true).clone();
            context.each(context.up(wide.len()), |i| {
                let element = wide.get(i).cast(context.lowering.limb.ty());
                context.builder.store(Place::Output((first + (i + offset)).id), element);
            });
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let (op, lowering) = (instruction.op(), self.context.lowering);
        let note =
            format!("{} = {op} {}", self.name(instruction.results()[0]), instruction.width());
        self.context.builder.push(Statement::Note(note));

        let mut operands = Vec::new();
        for (position, operand) in instruction.operands().iter().enumerate() {
            operands.push(self.operand(*operand, ops::reads_spare_bits(op, position)).clone());
        }
        let formats: Vec<_> = instruction.results().iter().map(|id| self.format(*id)).collect();
        let limbs = operands.iter().map(Wide::len).chain([formats[0].len()]).max().unwrap_or(1);
        let results = match lowering.shape {
            Shape::ByValue | Shape::ByPointer if limbs > 1 => {
                self.call(instruction, &formats, limbs)
            }
            _ => {
                let looped = self.context.looped && limbs > 1;
                Context { looped, ..self.context }.apply(op, &operands, &formats)
            }
        };

        let is_dirty =
            |id: &ValueId| self.values[id.index()].as_ref().is_some_and(|value| value.dirty);
        let dirty = match ops::spare_bits(op) {
            SpareBits::Clear => false,
            SpareBits::Passed => instruction.operands().iter().any(is_dirty),
            SpareBits::Dirty => true,
        };
        for (id, wide) in instruction.results().iter().zip(results) {
            self.define(*id, wide, dirty);
            self.operand(*id, lowering.spare == Spare::Eager);
        }
    }

    /// Calls the instruction's helper function. With `by-value`, it returns its first result; all
    /// other results go through pointers.
    fn call(&mut self, instruction: &Instruction, formats: &[Format], limbs: u32) -> Vec<Wide<'f>> {
        let Context { builder, lowering, .. } = self.context;
        let callee = self.helper(instruction, formats, limbs);
        let by_value = lowering.shape == Shape::ByValue;
        let mut call = Call { callee, arguments: vec![], pointers: vec![], results: vec![] };
        for operand in instruction.operands() {
            let name = self.name(*operand);
            // The program's value stays in registers, where later ops can see that it is a constant.
            match self.operand(*operand, false).clone().variable(name) {
                variable if by_value => call.arguments.push(Item::Variable(variable)),
                variable => call.pointers.push(variable),
            }
        }
        let mut results = Vec::new();
        for format in formats {
            let (ty, len) = (format.limb.ty(), Some(format.len()));
            let variable = builder.variable("result".into(), ty, len, Binding::Local);
            if by_value && results.is_empty() {
                call.results.push(Item::Variable(variable));
            } else {
                builder.push(Statement::Declare(variable, Vec::new()));
                call.pointers.push(variable);
            }
            results.push(Wide::in_variable(builder, *format, variable));
        }
        builder.push(Statement::Call(call));
        results
    }

    /// The name of the instruction's helper function, which is written at its first use.
    fn helper(&mut self, instruction: &Instruction, formats: &[Format], limbs: u32) -> String {
        let (op, lowering) = (instruction.op(), self.context.lowering);
        let target = instruction.target().map(|width| format!("_{width}")).unwrap_or_default();
        let name = format!("{}_{}{target}", op.name().replace('.', "_"), instruction.width());
        if self.helpers.iter().any(|helper| helper.name == name) {
            return name;
        }
        let builder = &Builder::default();
        let context = Context { builder, lowering, looped: limbs > UNROLLED_HELPER_LIMBS };
        let parameter = |name: &'static str, format: Format, binding| {
            let variable =
                builder.variable(name.into(), format.limb.ty(), Some(format.len()), binding);
            Wide::in_variable(builder, format, variable)
        };
        let by_value = lowering.shape == Shape::ByValue;
        let binding = if by_value { Binding::Value } else { Binding::Pointer };
        let named = ["a", "b", "c", "d"].into_iter().zip(instruction.operands());
        let operands: Vec<_> =
            named.map(|(name, id)| parameter(name, self.format(*id), binding)).collect();

        builder.push(Statement::Note(op.summary().replace('`', "")));
        let mut results = context.apply(op, &operands, formats).into_iter();
        let returned = results.by_ref().take(by_value.into());
        let returned = returned.map(|mut it| Item::Variable(it.variable("result"))).collect();
        for result in results {
            let mut out = parameter("out", result.format, Binding::Pointer);
            context.each(context.up(result.len()), |i| out.set(i, result.get(i)));
        }
        self.helpers.push(builder.finish(name.clone(), returned));
        name
    }

    fn define(&mut self, id: ValueId, wide: Wide<'f>, dirty: bool) {
        wide.name(&self.name(id));
        self.values[id.index()] = Some(Lowered { wide, dirty });
    }

    /// A value's limbs, with the spare bits cleared if `clean`. Constants are made at first use.
    fn operand(&mut self, id: ValueId, clean: bool) -> &Wide<'f> {
        let value = self.values[id.index()].take();
        let mut value = value.unwrap_or_else(|| Lowered { wide: self.constant(id), dirty: false });
        if clean && value.dirty {
            value = Lowered { wide: value.wide.wrapped(), dirty: false };
        }
        &self.values[id.index()].insert(value).wide
    }

    fn constant(&self, id: ValueId) -> Wide<'f> {
        let (builder, format) = (self.context.builder, self.format(id));
        let limbs = format.constant_limbs(self.program, id);
        let limbs = limbs.map(|bits| builder.literal(format.limb.ty(), bits));
        let wide = Wide::in_registers(builder, format, limbs.collect());
        if self.context.looped { wide.addressable("literal") } else { wide }
    }

    fn format(&self, id: ValueId) -> Format {
        Format::new(self.program.width(id), self.context.lowering)
    }

    /// An identifier that is safe in every shader language, whatever the user called the value.
    fn name(&self, id: ValueId) -> String {
        match identifier(self.program.value_name(id).unwrap_or_default()) {
            name if name.is_empty() || name.len() > 40 => format!("v{}", id.index()),
            name => format!("v_{name}"),
        }
    }
}

/// The runs of letters and digits in a user's name, joined by underscores.
pub fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_")
}
