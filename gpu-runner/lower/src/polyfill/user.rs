//! A user's own function as a readable shader: calls of a polyfill's functions, and an entry point.

use limbwise_interp::{Instruction, Op, Program, ValueId, Width};

use super::linker::Linker;
use super::routine::{AnyVal, RoutineBuilder, bundle, word};
use super::{Function, IntType, ValueType};
use crate::axes::Native;
use crate::ir::build::{Builder, Val};
use crate::ir::{Binary, Expression, Place, Ty};
use crate::layout::Format;
use crate::ops::Wide;
use crate::write::source::{Bundle, Lang, Role};

/// Adds the function, and gives its name.
pub fn add_function(linker: &mut Linker, program: &Program) -> String {
    let mut types = Vec::from_iter(program.values().filter_map(|id| wide_type(program.width(id))));
    types.sort();
    types.dedup();
    types.iter().for_each(|ty| linker.declare(*ty));
    let catalogue = Vec::from_iter(types.iter().flat_map(|ty| Function::all(&[*ty])));

    let builder = &Builder::in_library(None, "");
    let routine = RoutineBuilder::new(builder, linker.limb);
    let values = vec![None; program.values().len()];
    let mut caller = Caller { linker, catalogue: &catalogue, program, routine, values };
    let parameters = parameters(program);
    let arguments = match loads_its_arguments(caller.linker, &parameters) {
        true => load(routine, routine.scalar_parameter("first_input", Ty::U32), &parameters),
        false => parameters.iter().map(|(name, ty)| routine.parameter(name, *ty)).collect(),
    };
    for (id, argument) in program.parameters().iter().zip(arguments) {
        caller.values[id.index()] = Some(argument);
    }
    program.instructions().iter().for_each(|instruction| caller.instruction(instruction));
    let results = Vec::from_iter(program.results().iter().map(|id| caller.value(*id)));

    // The prefix keeps it apart from every language's keywords and built-ins.
    let name = format!("wide_{}", identifier(program.name()).unwrap_or("function".to_owned()));
    let fields = Vec::from_iter((0..results.len()).map(|position| format!("result_{position}")));
    let bundle = Bundle { name: "WideResults".to_owned(), hint: "returned", fields };
    let comment = format!("The function {}.", signature(program));
    let bundle = (results.len() > 1).then_some(bundle);
    linker.add(routine.finish(name.clone(), &comment, Role::Public, bundle, &results), &catalogue);
    name
}

/// Adds an entry point that calls `callee` on one row of a kernel's buffers.
pub fn add_entry(
    linker: &mut Linker,
    callee: String,
    parameters: &[(String, ValueType)],
    results: &[ValueType],
) {
    let builder = &Builder::in_library(None, "");
    let (routine, element) = (RoutineBuilder::new(builder, linker.limb), linker.limb.ty());
    let (context, len) = (routine.context, |ty: &ValueType| routine.format(*ty).len());
    let row = builder.define(Ty::U32, Expression::Row).named("row");

    let stride: u32 = parameters.iter().map(|(_, ty)| len(ty)).sum();
    let first = (row * stride).named("first_input");
    let arguments = match loads_its_arguments(linker, parameters) {
        true => vec![AnyVal::Scalar(first)],
        false => load(routine, first, parameters),
    };

    let values = routine.call(callee, &arguments, results);
    let (first, mut offset) =
        ((row * results.iter().map(len).sum::<u32>()).named("first_output"), 0);
    for wide in values.iter().map(|value| value.wide(builder)) {
        context.each(context.up(wide.len()), |i| {
            builder.store(Place::Output((first + (i + offset)).id), wide.get(i).cast(element));
        });
        offset += wide.len();
    }
    let comment = "One invocation for each row. A row holds the parameters, or the results, one \
                   after the other, with one element for each limb.";
    linker.add(routine.finish("main".to_owned(), comment, Role::Entry, None, &[]), &[]);
}

/// A function of WGSL has at most 255 parameters, so one that needs more reads the buffer itself.
fn loads_its_arguments(linker: &Linker, parameters: &[(String, ValueType)]) -> bool {
    linker.lang == Lang::Wgsl && parameters.len() > 255
}

/// One row of the input buffer, which starts at the element `first`.
fn load<'f>(
    routine: RoutineBuilder<'f>,
    first: Val<'f>,
    parameters: &[(String, ValueType)],
) -> Vec<AnyVal<'f>> {
    let mut offset = 0;
    let load = |(name, ty): &(String, ValueType)| {
        let format = routine.format(*ty);
        let wide = routine.context.load_input(first, offset, format);
        offset += format.len();
        routine.typed(wide, *ty).named(name)
    };
    parameters.iter().map(load).collect()
}

pub fn parameters(program: &Program) -> Vec<(String, ValueType)> {
    let parameter = |id: &ValueId| (value_name(program, *id), value_type(program.width(*id)));
    program.parameters().iter().map(parameter).collect()
}

/// Up to 32 bits are held in the language's own types.
pub fn value_type(width: Width) -> ValueType {
    let scalar = if width == Width::BOOL { ValueType::Bool } else { ValueType::U32 };
    wide_type(width).map_or(scalar, ValueType::Wide)
}

fn wide_type(width: Width) -> Option<IntType> {
    (width.bits() > 32).then_some(IntType { width, signed: false })
}

fn signature(program: &Program) -> String {
    let list = |widths: Vec<Width>| Vec::from_iter(widths.iter().map(Width::to_string)).join(", ");
    let (from, to) = (program.parameter_widths().collect(), program.result_widths().collect());
    format!("@{}({}) -> {}", identifier(program.name()).unwrap_or_default(), list(from), list(to))
}

/// The letters and digits of a user's name, unless there are none or too many.
fn identifier(name: &str) -> Option<String> {
    Some(crate::program::identifier(name)).filter(|name| (1..=64).contains(&name.len()))
}

/// No language reserves a single letter.
fn value_name(program: &Program, id: ValueId) -> String {
    match program.value_name(id).and_then(identifier) {
        Some(name) if matches!(name.as_bytes(), [b'a'..=b'z']) => name,
        Some(name) => format!("v_{name}"),
        None => format!("v{}", id.index()),
    }
}

/// The user's function as it is being written.
struct Caller<'f, 'a> {
    linker: &'a mut Linker,
    catalogue: &'a [Function],
    program: &'a Program,
    routine: RoutineBuilder<'f>,
    values: Vec<Option<AnyVal<'f>>>,
}

impl<'f> Caller<'f, '_> {
    fn instruction(&mut self, instruction: &Instruction) {
        let (op, builder) = (instruction.op(), self.routine.context.builder);
        let mut operands = Vec::from_iter(instruction.operands().iter().map(|id| self.value(*id)));
        let widths = Vec::from_iter(instruction.results().iter().map(|id| self.program.width(*id)));
        let types = Vec::from_iter(widths.iter().map(|width| value_type(*width)));
        let widest = instruction.width().max(widths[0]);
        let results = match wide_type(widest) {
            _ if op == Op::Freeze => operands,
            Some(owner) if op != Op::Trunc || widths[0].bits() > 32 => {
                for operand in operands.iter_mut().skip(first_count(op)) {
                    *operand = AnyVal::Scalar(operand.wide(builder).count());
                }
                let callee = match in_catalogue(op) {
                    Some(name) => format!("{owner}_{name}"),
                    None => self.add_op(owner, instruction),
                };
                self.linker.require(&callee, self.catalogue);
                self.routine.call(callee, &operands, &types)
            }
            _ => self.in_place(instruction, &operands),
        };
        for (id, result) in instruction.results().iter().zip(results) {
            let name = value_name(self.program, *id);
            self.values[id.index()] =
                Some(if op == Op::Freeze { result } else { result.named(&name) });
        }
    }

    /// An op on the language's own types needs no function.
    fn in_place(&self, instruction: &Instruction, operands: &[AnyVal<'f>]) -> Vec<AnyVal<'f>> {
        let (op, mut routine) = (instruction.op(), self.routine);
        let logic = [(Op::And, Binary::And), (Op::Or, Binary::Or), (Op::Xor, Binary::Xor)];
        if let (Some((_, binary)), [a, b]) = (logic.iter().find(|it| it.0 == op), operands) {
            return vec![AnyVal::Scalar(a.scalar().binary(*binary, b.scalar()))];
        }
        let is_zero = |value: &AnyVal| matches!(value, AnyVal::Scalar(value) if value.is(0));
        let is_signed_arithmetic = matches!(op, Op::Sdiv | Op::Srem | Op::Smod | Op::Abs)
            || op == Op::Sub && is_zero(&operands[0]);
        if !is_signed_arithmetic {
            routine.context.lowering.native = Native::On;
        }
        routine.context.looped = false;
        apply(routine, self.program, instruction, operands)
    }

    /// Adds a function for an op that the catalogue lacks, and gives its name.
    fn add_op(&mut self, owner: IntType, instruction: &Instruction) -> String {
        let (op, width) = (instruction.op(), instruction.width());
        let other = match instruction.target() {
            Some(target) if width == owner.width => format!("_to_u{}", target.bits()),
            Some(_) => format!("_from_u{}", width.bits()),
            None => String::new(),
        };
        let name = format!("{owner}_{}{other}", op.name().replace('.', "_"));
        if self.linker.library.routine(&name).is_some() {
            return name;
        }
        let builder = &Builder::in_library(Some(owner.to_string()), "");
        let routine = RoutineBuilder::new(builder, self.linker.limb);
        let parameter = |(position, (id, name)): (usize, (&ValueId, &str))| match position {
            _ if position >= first_count(op) => routine.parameter(name, ValueType::U32),
            _ => routine.parameter(name, value_type(self.program.width(*id))),
        };
        let named = instruction.operands().iter().zip(["a", "b", "c", "d"]);
        let operands = Vec::from_iter(named.enumerate().map(parameter));
        let results = apply(routine, self.program, instruction, &operands);
        let fields = &["value", "overflow"][..results.len()];
        let (bundle, comment) = (bundle(owner, fields), op.summary().replace('`', ""));
        let routine = routine.finish(name.clone(), &comment, Role::Public, bundle, &results);
        self.linker.add(routine, self.catalogue);
        name
    }

    fn value(&self, id: ValueId) -> AnyVal<'f> {
        self.values[id.index()].clone().unwrap_or_else(|| {
            let ty = value_type(self.program.width(id));
            let (builder, format) = (self.routine.context.builder, self.routine.format(ty));
            let mut limbs = format.constant_limbs(self.program, id);
            match ty {
                ValueType::Wide(ty) => self.routine.literal(ty, limbs),
                _ => {
                    let limb = builder.constant(Ty::U32, limbs.next().unwrap_or(0));
                    self.routine.typed(word(builder, limb, 32), ty)
                }
            }
        })
    }
}

/// The code of an instruction.
fn apply<'f>(
    routine: RoutineBuilder<'f>,
    program: &Program,
    instruction: &Instruction,
    operands: &[AnyVal<'f>],
) -> Vec<AnyVal<'f>> {
    let bits = |id: &ValueId| program.width(*id).bits();
    let ty = |id: &ValueId| value_type(program.width(*id));
    let operand =
        |(value, id): (&AnyVal<'f>, _)| value.wide(routine.context.builder).with_bits(bits(id));
    let operands: Vec<Wide> = operands.iter().zip(instruction.operands()).map(operand).collect();
    let format = |id| Format { bits: bits(id), ..routine.format(ty(id)) };
    let formats = Vec::from_iter(instruction.results().iter().map(format));
    let results = routine.apply(instruction.op(), &operands, &formats).into_iter();
    results.zip(instruction.results()).map(|(wide, id)| routine.typed(wide, ty(id))).collect()
}

/// The position from which operands are counts of bits, which are passed as u32s.
fn first_count(op: Op) -> usize {
    match op {
        Op::Shl | Op::Lshr | Op::Ashr | Op::UshlSat | Op::SshlSat | Op::Ubfe | Op::Sbfe => 1,
        Op::Bfi => 2,
        _ => usize::MAX,
    }
}

/// The function of an unsigned type that gives the op's value wherever the op has one.
#[rustfmt::skip]
fn in_catalogue(op: Op) -> Option<&'static str> {
    use Op::*;
    let names = [
        (Add, "add"), (Sub, "sub"), (Mul, "mul"), (Udiv, "div"), (Urem, "rem"), (Umulh, "mul_high"),
        (And, "and"), (Or, "or"), (Xor, "xor"), (Shl, "shl"), (Lshr, "shr"), (Select, "select"),
        (IcmpEq, "eq"), (IcmpNe, "ne"), (IcmpUlt, "lt"), (IcmpUle, "le"), (IcmpUgt, "gt"), (IcmpUge, "ge"),
        (Umin, "min"), (Umax, "max"), (Bitreverse, "reverse_bits"), (Bswap, "swap_bytes"),
        (UaddOverflow, "overflowing_add"), (UsubOverflow, "overflowing_sub"), (UmulOverflow, "overflowing_mul"),
        (UaddSat, "saturating_add"), (UsubSat, "saturating_sub"), (Addc, "carrying_add"), (Subb, "borrowing_sub"),
        (Ubfe, "extract_bits"), (Bfi, "insert_bits"),
    ];
    names.into_iter().find_map(|(known, name)| (known == op).then_some(name))
}
