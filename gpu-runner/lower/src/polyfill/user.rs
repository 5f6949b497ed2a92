//! A user's own function as a readable shader: calls of a polyfill's functions, and an entry point.

use limbwise_interp::{Definition, Instruction, Op, Program, ValueId, Width};

use super::assembly::{Assembly, Draft, Held, word};
use super::{Function, IntType, ValueType};
use crate::axes::Native;
use crate::ir::build::Builder;
use crate::ir::{Binary, Expression, Place, Ty};
use crate::layout::Format;
use crate::ops::Wide;
use crate::write::source::{Bundle, Role};

/// Adds the function, and gives its name.
pub fn add_function(assembly: &mut Assembly, program: &Program) -> String {
    let mut types = Vec::from_iter(program.values().filter_map(|id| wide_type(program.width(id))));
    types.sort();
    types.dedup();
    types.iter().for_each(|ty| assembly.declare(*ty));
    let catalogue = Vec::from_iter(types.iter().flat_map(|ty| Function::all(&[*ty])));

    let builder = &Builder::in_library(None, "");
    let draft = assembly.draft(builder);
    let values = vec![None; program.values().len()];
    let mut caller = Caller { assembly, catalogue: &catalogue, program, draft, values };
    for (id, (name, ty)) in program.parameters().iter().zip(parameters(program)) {
        caller.values[id.index()] = Some(draft.parameter(&name, ty));
    }
    program.instructions().iter().for_each(|instruction| caller.instruction(instruction));
    let results = Vec::from_iter(program.results().iter().map(|id| caller.value(*id)));

    // The prefix keeps it apart from every language's keywords and built-ins.
    let name = format!("wide_{}", identifier(program.name()).unwrap_or("function".to_owned()));
    let fields = Vec::from_iter((0..results.len()).map(|position| format!("result_{position}")));
    let bundle = Bundle { name: "WideResults".to_owned(), hint: "returned", fields };
    let comment = format!("The function {}.", signature(program));
    let bundle = (results.len() > 1).then_some(bundle);
    assembly.add(draft.finish(name.clone(), &comment, Role::Public, bundle, &results), &catalogue);
    name
}

/// Adds an entry point that calls `callee` on one row of a kernel's buffers.
pub fn add_entry(
    assembly: &mut Assembly,
    callee: String,
    parameters: &[(String, ValueType)],
    results: &[ValueType],
) {
    let builder = &Builder::in_library(None, "");
    let (draft, element) = (assembly.draft(builder), assembly.limb.ty());
    let (context, len) = (draft.context, |ty: &ValueType| draft.format(*ty).len());
    let row = builder.define(Ty::U32, Expression::Row).named("row");

    let stride: u32 = parameters.iter().map(|(_, ty)| len(ty)).sum();
    let (first, mut offset, mut arguments) = ((row * stride).named("first_input"), 0, Vec::new());
    for (name, ty) in parameters {
        let format = draft.format(*ty);
        let wide = context.build("input", format, |i| {
            let place = Place::Input((first + (i + offset)).id);
            builder.define(element, Expression::Load(place)).cast(format.limb.ty())
        });
        arguments.push(draft.held(wide, *ty).called(name));
        offset += format.len();
    }

    let values = draft.invoke(callee, &arguments, results);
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
    assembly.add(draft.finish("main".to_owned(), comment, Role::Entry, None, &[]), &[]);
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
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Some(Vec::from_iter(words).join("_")).filter(|name| (1..=64).contains(&name.len()))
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
    assembly: &'a mut Assembly,
    catalogue: &'a [Function],
    program: &'a Program,
    draft: Draft<'f>,
    values: Vec<Option<Held<'f>>>,
}

impl<'f> Caller<'f, '_> {
    fn instruction(&mut self, instruction: &Instruction) {
        let (op, builder) = (instruction.op(), self.draft.context.builder);
        let mut operands = Vec::from_iter(instruction.operands().iter().map(|id| self.value(*id)));
        let widths = Vec::from_iter(instruction.results().iter().map(|id| self.program.width(*id)));
        let types = Vec::from_iter(widths.iter().map(|width| value_type(*width)));
        let widest = instruction.width().max(widths[0]);
        let results = match wide_type(widest) {
            _ if op == Op::Freeze => operands,
            Some(owner) if op != Op::Trunc || widths[0].bits() > 32 => {
                for operand in operands.iter_mut().skip(first_count(op)) {
                    *operand = Held::Scalar(operand.wide(builder).count());
                }
                let callee = match in_catalogue(op) {
                    Some(name) => format!("{owner}_{name}"),
                    None => self.add_op(owner, instruction),
                };
                self.assembly.require(&callee, self.catalogue);
                self.draft.invoke(callee, &operands, &types)
            }
            _ => self.in_place(instruction, &operands),
        };
        for (id, result) in instruction.results().iter().zip(results) {
            let name = value_name(self.program, *id);
            self.values[id.index()] =
                Some(if op == Op::Freeze { result } else { result.called(&name) });
        }
    }

    /// An op on the language's own types needs no function.
    fn in_place(&self, instruction: &Instruction, operands: &[Held<'f>]) -> Vec<Held<'f>> {
        let (op, mut draft) = (instruction.op(), self.draft);
        let logic = [(Op::And, Binary::And), (Op::Or, Binary::Or), (Op::Xor, Binary::Xor)];
        if let (Some((_, binary)), [a, b]) = (logic.iter().find(|it| it.0 == op), operands) {
            return vec![Held::Scalar(a.scalar().binary(*binary, b.scalar()))];
        }
        let is_zero = |value: &Held| matches!(value, Held::Scalar(value) if value.is(0));
        let is_signed_arithmetic = matches!(op, Op::Sdiv | Op::Srem | Op::Smod | Op::Abs)
            || op == Op::Sub && is_zero(&operands[0]);
        if !is_signed_arithmetic {
            draft.context.lowering.native = Native::On;
        }
        draft.context.looped = false;
        apply(draft, self.program, instruction, operands)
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
        if self.assembly.library.routine(&name).is_some() {
            return name;
        }
        let builder = &Builder::in_library(Some(owner.to_string()), "");
        let draft = self.assembly.draft(builder);
        let parameter = |(position, (id, name)): (usize, (&ValueId, &str))| match position {
            _ if position >= first_count(op) => draft.parameter(name, ValueType::U32),
            _ => draft.parameter(name, value_type(self.program.width(*id))),
        };
        let named = instruction.operands().iter().zip(["a", "b", "c", "d"]);
        let operands = Vec::from_iter(named.enumerate().map(parameter));
        let results = apply(draft, self.program, instruction, &operands);
        let fields = &["value", "overflow"][..results.len()];
        let (bundle, comment) =
            (super::assembly::bundle(owner, fields), op.summary().replace('`', ""));
        let routine = draft.finish(name.clone(), &comment, Role::Public, bundle, &results);
        self.assembly.add(routine, self.catalogue);
        name
    }

    /// Any value will do for `poison` and `undef`.
    fn value(&self, id: ValueId) -> Held<'f> {
        self.values[id.index()].clone().unwrap_or_else(|| {
            let ty = value_type(self.program.width(id));
            let (builder, format) = (self.draft.context.builder, self.draft.format(ty));
            let limb = |index| match self.program.definition(id) {
                Definition::Literal(value) => format.limb.of(value.words(), index),
                _ => 0,
            };
            match ty {
                ValueType::Wide(ty) => self.draft.literal(ty, (0..format.len()).map(limb)),
                _ => self.draft.held(word(builder, builder.constant(Ty::U32, limb(0)), 32), ty),
            }
        })
    }
}

/// The code of an instruction.
fn apply<'f>(
    draft: Draft<'f>,
    program: &Program,
    instruction: &Instruction,
    operands: &[Held<'f>],
) -> Vec<Held<'f>> {
    let bits = |id: &ValueId| program.width(*id).bits();
    let ty = |id: &ValueId| value_type(program.width(*id));
    let operand = |(held, id): (&Held<'f>, _)| held.wide(draft.context.builder).with_bits(bits(id));
    let operands: Vec<Wide> = operands.iter().zip(instruction.operands()).map(operand).collect();
    let format = |id| Format { bits: bits(id), ..draft.format(ty(id)) };
    let formats = Vec::from_iter(instruction.results().iter().map(format));
    let results = draft.apply(instruction.op(), &operands, &formats).into_iter();
    results.zip(instruction.results()).map(|(wide, id)| draft.held(wide, ty(id))).collect()
}

/// The position from which operands are counts of bits, which are passed as u32s.
fn first_count(op: Op) -> usize {
    if matches!(op, Op::Shl | Op::Lshr | Op::Ashr | Op::UshlSat | Op::SshlSat | Op::Ubfe | Op::Sbfe)
    {
        1
    } else if op == Op::Bfi {
        2
    } else {
        usize::MAX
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
