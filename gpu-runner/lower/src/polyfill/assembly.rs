//! Collects the functions of a library, each after those that it calls.

use limbwise_interp::{Op, Value};

use super::{IntType, Lang, ValueType, bodies, limbs};
use crate::Lowering;
use crate::axes::{Bits, Limb, Native};
use crate::ir::build::{Builder, Val};
use crate::ir::{Binding, Expression, Item, Place, Statement, Ty};
use crate::layout::Format;
use crate::ops::{self, Context, SpareBits, Wide};
use crate::write::source::{Bundle, Constant, Library, Role, Routine};

pub struct Assembly {
    pub lang: Lang,
    pub limb: Limb,
    pub library: Library,
}

/// A value of a [`ValueType`], or a limb.
#[derive(Clone)]
pub enum Held<'f> {
    Wide(Wide<'f>, IntType),
    Scalar(Val<'f>),
}

/// A function that is being written.
#[derive(Clone, Copy)]
pub struct Draft<'f> {
    pub context: Context<'f>,
}

impl Assembly {
    pub fn new(lang: Lang, limb: Limb) -> Self {
        let library =
            Library { limb: limb.ty(), integers: vec![], constants: vec![], routines: vec![] };
        Self { lang, limb, library }
    }

    /// Declares a struct and its constants.
    pub fn declare(&mut self, ty: IntType) {
        let (record, bits) = (ty.struct_name(), ty.width.bits());
        let len = Format { limb: self.limb, bits }.len();
        let kind = if ty.signed { "A two's complement" } else { "An unsigned" };
        let comment = format!("{kind} integer of {bits} bit{}.", if bits == 1 { "" } else { "s" });
        for name in ["ZERO", "ONE", "MIN", "MAX"] {
            let (name, limbs) = (format!("{record}_{name}"), constant(ty, name, self.limb));
            self.library.constants.push(Constant { name, record: record.clone(), limbs });
        }
        self.library.integers.push((record, comment, len));
    }

    /// Signed machine arithmetic is left out: MSL does not define its overflow, nor GLSL its `%`.
    pub fn draft<'f>(&self, builder: &'f Builder) -> Draft<'f> {
        let lowering = Lowering { limb: self.limb, native: Native::Off, ..Lowering::default() };
        Draft { context: Context { builder, lowering, looped: true } }
    }

    /// Adds the function of this name and what it calls, unless it is there.
    pub fn require(&mut self, name: &str, catalogue: &[super::Function]) {
        if self.library.routine(name).is_some() {
            return;
        }
        let (owner, op) = name.split_once('_').expect("a name starts with a type");
        let owner = owner.parse().expect("a name starts with a type");
        let routine = match catalogue.iter().find(|it| it.owner == owner && it.op == op) {
            Some(function) => bodies::public(self, function),
            None if op.starts_with("limb_") => limbs::helper(self, owner, op),
            None => bodies::helper(self, owner, op),
        };
        self.add(routine, catalogue);
    }

    pub fn add(&mut self, routine: Routine, catalogue: &[super::Function]) {
        callees(&routine.function.body).into_iter().for_each(|name| self.require(name, catalogue));
        self.library.routines.push(routine);
    }
}

fn callees<'a>(block: &'a [Statement]) -> Vec<&'a str> {
    let of_statement = |statement: &'a Statement| match statement {
        Statement::Invoke { callee, .. } => vec![callee.as_str()],
        other => callees(other.body()),
    };
    block.iter().flat_map(of_statement).collect()
}

/// The limbs of `ZERO`, `ONE`, `MIN` or `MAX`.
pub fn constant(ty: IntType, name: &str, limb: Limb) -> Vec<u64> {
    let ones = Value::all_ones(ty.width);
    let min = if ty.signed { Value::signed_min(ty.width) } else { Value::zero(ty.width) };
    let of = |value: Value, index| limb.of(value.words(), index);
    let limb_at = |index| match name {
        "ZERO" => 0,
        "ONE" => u64::from(index == 0),
        "MIN" => of(min, index),
        _ => of(ones, index) ^ of(min, index),
    };
    (0..Format { limb, bits: ty.width.bits() }.len()).map(limb_at).collect()
}

/// The struct in which a function of `owner` returns these results, if they are several.
pub fn bundle(owner: IntType, fields: &[&str]) -> Option<Bundle> {
    let (suffix, hint) = match fields {
        [_] => return None,
        ["quotient", _] => ("Division", "division"),
        ["low", _] => ("Product", "product"),
        _ => ("Flagged", "flagged"),
    };
    let fields = fields.iter().map(|field| field.to_string()).collect();
    Some(Bundle { name: owner.struct_name() + suffix, hint, fields })
}

impl<'f> Held<'f> {
    /// As an operand of an op. A scalar is one limb.
    pub fn wide(&self, builder: &'f Builder) -> Wide<'f> {
        match self {
            Self::Wide(wide, _) => wide.clone(),
            Self::Scalar(value) => word(builder, value.cast(Ty::U32), value.ty().bits()),
        }
    }

    /// Gives it a name that stays in the code.
    pub fn called(self, name: &str) -> Self {
        match &self {
            Self::Wide(wide, _) => wide.name(name),
            Self::Scalar(value) => _ = value.renamed(name.to_owned()),
        }
        self
    }

    pub fn scalar(&self) -> Val<'f> {
        match self {
            Self::Scalar(value) => *value,
            Self::Wide(..) => unreachable!("a struct is no scalar"),
        }
    }
}

/// A u32 as the low limb of `bits` bits. It serves as a count, of which no other limb is read.
pub fn word<'f>(builder: &'f Builder, value: Val<'f>, bits: u32) -> Wide<'f> {
    Wide::in_registers(builder, Format { limb: Limb::U32, bits }, vec![value])
}

impl<'f> Draft<'f> {
    pub fn format(self, ty: ValueType) -> Format {
        let is_wide = matches!(ty, ValueType::Wide(_));
        Format {
            limb: if is_wide { self.context.lowering.limb } else { Limb::U32 },
            bits: ty.width().bits(),
        }
    }

    pub fn scalar_parameter(self, name: &str, ty: Ty) -> Val<'f> {
        let builder = self.context.builder;
        let variable = builder.variable(name.to_owned().into(), ty, None, Binding::Value);
        builder.define(ty, Expression::Load(Place::Whole(variable)))
    }

    pub fn parameter(self, name: &str, ty: ValueType) -> Held<'f> {
        match ty {
            ValueType::Wide(wide) => self.record(name, wide, Binding::Value),
            _ => Held::Scalar(self.scalar_parameter(name, scalar_type(ty))),
        }
    }

    fn record(self, name: &str, ty: IntType, binding: Binding) -> Held<'f> {
        let (builder, format) = (self.context.builder, self.format(ValueType::Wide(ty)));
        let id =
            builder.variable(name.to_owned().into(), format.limb.ty(), Some(format.len()), binding);
        builder.make_record(id, ty.struct_name());
        Held::Wide(Wide::in_variable(builder, format, id), ty)
    }

    /// The result of an op as a value of `ty`.
    pub fn held(self, wide: Wide<'f>, ty: ValueType) -> Held<'f> {
        match ty {
            ValueType::Wide(ty) => Held::Wide(wide, ty),
            ValueType::Bool => Held::Scalar(wide.get(0).ne(0)),
            ValueType::U32 | ValueType::I32 => Held::Scalar(wide.get(0).cast(scalar_type(ty))),
        }
    }

    pub fn literal(self, ty: IntType, limbs: impl IntoIterator<Item = u64>) -> Held<'f> {
        let (builder, format) = (self.context.builder, self.format(ValueType::Wide(ty)));
        let limbs = limbs.into_iter().map(|bits| builder.constant(format.limb.ty(), bits));
        Held::Wide(Wide::in_registers(builder, format, limbs.collect()), ty)
    }

    /// The fuzzer's code for an op, with the spare bits of its results clear.
    pub fn apply(mut self, op: Op, operands: &[Wide<'f>], formats: &[Format]) -> Vec<Wide<'f>> {
        if op == Op::Zext && operands[0].len() == 1 && formats[0].len() > 1 {
            return vec![self.context.number(formats[0], operands[0].get(0))];
        }
        // Not every language has bit fields, and no two agree on their edges.
        if matches!(op, Op::Ubfe | Op::Sbfe | Op::Bfi) {
            self.context.lowering.bits = Bits::Portable;
        }
        let results = self.context.apply(op, operands, formats).into_iter();
        let is_spoiled = ops::spare_bits(op) == SpareBits::Spoiled;
        results.map(|wide| if is_spoiled { wide.wrapped() } else { wide }).collect()
    }

    pub fn invoke(
        self,
        callee: String,
        arguments: &[Held<'f>],
        types: &[ValueType],
    ) -> Vec<Held<'f>> {
        let builder = self.context.builder;
        let result = |ty: &ValueType| match ty {
            ValueType::Wide(wide) => self.record("", *wide, Binding::Local),
            _ => Held::Scalar(builder.undefined(scalar_type(*ty))),
        };
        let (arguments, results) =
            (self.items(arguments, "literal"), Vec::from_iter(types.iter().map(result)));
        builder.push(Statement::Invoke { callee, arguments, results: self.items(&results, "") });
        results
    }

    fn items(self, values: &[Held<'f>], name: &'static str) -> Vec<Item> {
        let item = |value: &Held| match value {
            Held::Scalar(value) => Item::Scalar(value.id),
            Held::Wide(wide, ty) => {
                let id = wide.clone().variable(name);
                self.context.builder.make_record(id, ty.struct_name());
                Item::Variable(id)
            }
        };
        values.iter().map(item).collect()
    }

    pub fn finish(
        self,
        name: String,
        comment: &str,
        role: Role,
        bundle: Option<Bundle>,
        results: &[Held<'f>],
    ) -> Routine {
        let builder = self.context.builder;
        if role != Role::Entry {
            builder.push(Statement::Return(self.items(results, "result")));
        }
        Routine { function: builder.finish(name, None), comment: comment.to_owned(), role, bundle }
    }
}

fn scalar_type(ty: ValueType) -> Ty {
    match ty {
        ValueType::Bool => Ty::Bool,
        ValueType::I32 => Ty::I32,
        ValueType::U32 | ValueType::Wide(_) => Ty::U32,
    }
}
