//! Builds one function of a library from typed values.

use limbwise_interp::Op;

use super::{IntType, ValueType};
use crate::Lowering;
use crate::axes::{Bits, Limb, Native};
use crate::ir::build::{Builder, Val};
use crate::ir::{Binding, Call, Expression, Item, Place, Statement, Ty};
use crate::layout::Format;
use crate::ops::{self, Context, SpareBits, Wide};
use crate::write::source::{Bundle, Role, Routine};

/// A value of a [`ValueType`], or a limb.
#[derive(Clone)]
pub enum AnyVal<'f> {
    Wide(Wide<'f>, IntType),
    Scalar(Val<'f>),
}

/// A function that is being written.
#[derive(Clone, Copy)]
pub struct RoutineBuilder<'f> {
    pub context: Context<'f>,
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

impl<'f> AnyVal<'f> {
    /// As an operand of an op. A scalar is one limb.
    pub fn wide(&self, builder: &'f Builder) -> Wide<'f> {
        match self {
            Self::Wide(wide, _) => wide.clone(),
            Self::Scalar(value) => word(builder, value.cast(Ty::U32), value.ty().bits()),
        }
    }

    /// Gives it a name that stays in the code.
    pub fn named(self, name: &str) -> Self {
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

impl<'f> RoutineBuilder<'f> {
    /// Signed machine arithmetic is left out: MSL does not define its overflow, nor GLSL its `%`.
    pub fn new(builder: &'f Builder, limb: Limb) -> Self {
        let lowering = Lowering { limb, native: Native::Off, ..Lowering::default() };
        Self { context: Context { builder, lowering, looped: true } }
    }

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

    pub fn parameter(self, name: &str, ty: ValueType) -> AnyVal<'f> {
        match ty {
            ValueType::Wide(wide) => self.record(name, wide, Binding::Value),
            _ => AnyVal::Scalar(self.scalar_parameter(name, scalar_type(ty))),
        }
    }

    fn record(self, name: &str, ty: IntType, binding: Binding) -> AnyVal<'f> {
        let (builder, format) = (self.context.builder, self.format(ValueType::Wide(ty)));
        let id =
            builder.variable(name.to_owned().into(), format.limb.ty(), Some(format.len()), binding);
        builder.make_record(id, ty.struct_name());
        AnyVal::Wide(Wide::in_variable(builder, format, id), ty)
    }

    /// The result of an op as a value of `ty`.
    pub fn typed(self, wide: Wide<'f>, ty: ValueType) -> AnyVal<'f> {
        match ty {
            ValueType::Wide(ty) => AnyVal::Wide(wide, ty),
            ValueType::Bool => AnyVal::Scalar(wide.get(0).ne(0)),
            ValueType::U32 | ValueType::I32 => AnyVal::Scalar(wide.get(0).cast(scalar_type(ty))),
        }
    }

    pub fn literal(self, ty: IntType, limbs: impl IntoIterator<Item = u64>) -> AnyVal<'f> {
        let (builder, format) = (self.context.builder, self.format(ValueType::Wide(ty)));
        let limbs = limbs.into_iter().map(|bits| builder.constant(format.limb.ty(), bits));
        AnyVal::Wide(Wide::in_registers(builder, format, limbs.collect()), ty)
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
        let is_dirty = ops::spare_bits(op) == SpareBits::Dirty;
        results.map(|wide| if is_dirty { wide.wrapped() } else { wide }).collect()
    }

    pub fn call(
        self,
        callee: String,
        arguments: &[AnyVal<'f>],
        types: &[ValueType],
    ) -> Vec<AnyVal<'f>> {
        let builder = self.context.builder;
        let result = |ty: &ValueType| match ty {
            ValueType::Wide(wide) => self.record("", *wide, Binding::Local),
            _ => AnyVal::Scalar(builder.undefined(scalar_type(*ty))),
        };
        let arguments = self.items(arguments, "literal");
        let results = Vec::from_iter(types.iter().map(result));
        let call = Call { callee, arguments, pointers: vec![], results: self.items(&results, "") };
        builder.push(Statement::Call(call));
        results
    }

    fn items(self, values: &[AnyVal<'f>], name: &'static str) -> Vec<Item> {
        let item = |value: &AnyVal| match value {
            AnyVal::Scalar(value) => Item::Scalar(value.id),
            AnyVal::Wide(wide, ty) => {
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
        results: &[AnyVal<'f>],
    ) -> Routine {
        let function = self.context.builder.finish(name, self.items(results, "result"));
        Routine { function, comment: comment.to_owned(), role, bundle }
    }
}

fn scalar_type(ty: ValueType) -> Ty {
    match ty {
        ValueType::Bool => Ty::Bool,
        ValueType::I32 => Ty::I32,
        ValueType::U32 | ValueType::Wide(_) => Ty::U32,
    }
}
