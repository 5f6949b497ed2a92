//! The body of each function of the catalogue: an op's code from the lowering, or calls of others.

use std::cmp::Ordering;

use limbwise_interp::Op;

use super::catalogue::Fields;
use super::routine::{AnyVal, RoutineBuilder, bundle, word};
use super::{Function, IntType, ValueType};
use crate::axes::Limb;
use crate::ir::Ty;
use crate::ir::build::{Builder, Val};
use crate::ops::Context;
use crate::ops::Wide;
use crate::write::source::{Role, Routine};

/// A product of up to this many limbs has no loops.
const MOST_UNROLLED_LIMBS: u32 = 8;

pub fn public(limb: Limb, function: &Function) -> Routine {
    let Function { owner, op, comment, parameters, results, .. } = function;
    build(limb, *owner, op, comment, Role::Public, [parameters, results])
}

/// A function that signed types need and the catalogue does not have.
pub fn helper(limb: Limb, owner: IntType, op: &str) -> Routine {
    let wide = ValueType::Wide(owner);
    let value = [("value", wide)];
    let (comment, second, results): (_, _, Fields) = match op {
        "negate_if" => {
            ("-a if the condition holds, else a.", ("condition", ValueType::Bool), &value)
        }
        "logical_shr" => ("a >> count, filled with zeros.", ("count", ValueType::U32), &value),
        _ => (
            "Divides a by b, both taken as unsigned; a and 0 if b is 0.",
            ("b", wide),
            &[("quotient", wide), ("remainder", wide)],
        ),
    };
    build(limb, owner, op, comment, Role::Helper, [&[("a", wide), second], results])
}

fn build(
    limb: Limb,
    owner: IntType,
    op: &str,
    comment: &str,
    role: Role,
    [parameters, results]: [Fields; 2],
) -> Routine {
    let builder = &Builder::in_library(Some(owner.to_string()), op);
    let routine = RoutineBuilder::new(builder, limb);
    let x = Vec::from_iter(parameters.iter().map(|(name, ty)| routine.parameter(name, *ty)));
    let (fields, types): (Vec<_>, Vec<_>) = results.iter().copied().unzip();
    let body = Body { routine, builder, owner, x: &x, types: &types };
    let values = match op.split_once('_') {
        Some(("from" | "to", _)) => vec![body.convert(parameters[0].1)],
        _ => body.composed(op).unwrap_or_else(|| body.lowered(op)),
    };
    routine.finish(format!("{owner}_{op}"), comment, role, bundle(owner, &fields), &values)
}

#[derive(Clone, Copy)]
struct Body<'f, 'a> {
    routine: RoutineBuilder<'f>,
    builder: &'f Builder,
    owner: IntType,
    /// The parameters.
    x: &'a [AnyVal<'f>],
    /// The types of the results.
    types: &'a [ValueType],
}

impl<'f> Body<'f, '_> {
    /// The functions that are the code of one op.
    fn lowered(self, name: &str) -> Vec<AnyVal<'f>> {
        let (context, bits) = (self.routine.context, self.owner.width.bits());
        let by_sign = |unsigned, signed| if self.owner.signed { signed } else { unsigned };
        let mut operands = Vec::from_iter(self.x.iter().map(|it| it.wide(self.builder)));
        let a = &operands[0].clone();
        let op = match name {
            "div_rem" | "unsigned_div_rem" => {
                return self.results(context.udivrem(a, &operands[1]));
            }
            "widening_mul" => {
                // Loops that index an array keep it out of registers, which is several times slower.
                let context = Context { looped: a.len() > MOST_UNROLLED_LIMBS, ..context };
                return self.results(context.halves_of_product(self.owner.signed, a, &operands[1]));
            }
            "negate_if" => return self.results([context.negate_if(a, self.x[1].scalar())]),
            "not" => {
                return self.results([context.build("flipped", a.format, |i| !a.get(i)).wrapped()]);
            }
            "add" => Op::Add,
            "sub" => Op::Sub,
            "mul" => Op::Mul,
            "overflowing_add" => Op::SaddOverflow,
            "overflowing_sub" => Op::SsubOverflow,
            "carrying_add" => Op::Addc,
            "borrowing_sub" => Op::Subb,
            "eq" => Op::IcmpEq,
            "lt" => by_sign(Op::IcmpUlt, Op::IcmpSlt),
            "select" => Op::Select,
            "and" => Op::And,
            "or" => Op::Or,
            "xor" => Op::Xor,
            "shl" => Op::Shl,
            "shr" => by_sign(Op::Lshr, Op::Ashr),
            "logical_shr" => Op::Lshr,
            "count_ones" => Op::Ctpop,
            "leading_zeros" => Op::Ctlz,
            "trailing_zeros" => Op::Cttz,
            "reverse_bits" => Op::Bitreverse,
            "swap_bytes" => Op::Bswap,
            "extract_bits" => by_sign(Op::Ubfe, Op::Sbfe),
            "insert_bits" => Op::Bfi,
            _ => unreachable!("`{name}` is in the catalogue and has no body"),
        };
        match (op, &mut operands[..]) {
            (Op::Shl | Op::Lshr | Op::Ashr, [_, count]) => {
                *count = word(self.builder, self.reduced(count.get(0)).named("distance"), bits);
            }
            (Op::Ubfe | Op::Sbfe | Op::Bfi, [.., offset, count]) => {
                let start = offset.get(0).min(bits).named("start");
                let size = count.get(0).min(self.builder.u32(bits) - start).named("size");
                [*offset, *count] = [start, size].map(|number| word(self.builder, number, bits));
            }
            _ => {}
        }
        let formats = Vec::from_iter(self.types.iter().map(|ty| self.routine.format(*ty)));
        self.results(self.routine.apply(op, &operands, &formats))
    }

    /// The functions that call others.
    fn composed(self, name: &str) -> Option<Vec<AnyVal<'f>>> {
        let (context, signed) = (self.routine.context, self.owner.signed);
        let (a, b) = (&self.x[0], self.x.get(1).unwrap_or(&self.x[0]));
        let wide = |value: &AnyVal<'f>| value.wide(self.builder);
        let is_negative = |value: &AnyVal<'f>| wide(value).is_negative();
        let less = |a, b| self.holds("lt", [a, b]);
        let select =
            |condition, yes, no| self.value("select", [&AnyVal::Scalar(condition), yes, no]);
        let negate_if =
            |value, condition| self.value("negate_if", [value, &AnyVal::Scalar(condition)]);
        let (own, no) = (ValueType::Wide(self.owner), &AnyVal::Scalar(self.builder.bool(false)));
        let pair = |name| self.call(name, [a, b], [own; 2]);
        let flagged = [own, ValueType::Bool];
        let value = match name {
            "div" => pair("div_rem")[0].clone(),
            "rem" => pair("div_rem")[1].clone(),
            "div_rem" if signed => {
                let magnitudes = [a, b].map(|operand| self.value("abs", [operand]));
                let [quotient, remainder] =
                    self.call("unsigned_div_rem", magnitudes.each_ref(), [own; 2]);
                let [a_sign, b_sign] = [(a, "a_negative"), (b, "b_negative")]
                    .map(|(operand, name)| is_negative(operand).renamed(name));
                return Some(vec![
                    negate_if(&quotient, a_sign.ne(b_sign)),
                    negate_if(&remainder, a_sign),
                ]);
            }
            "mod" => {
                let remainder = wide(&self.value("rem", [a, b]));
                remainder.name("remainder");
                AnyVal::Wide(context.to_modulus(&remainder, &wide(b)), self.owner)
            }
            "neg" => self.value("sub", [&self.constant("ZERO"), a]),
            "abs" => negate_if(a, is_negative(a)),
            "mul_high" => pair("widening_mul")[1].clone(),
            "overflowing_add" if !signed => {
                return Some(self.call("carrying_add", [a, b, no], flagged).into());
            }
            "overflowing_sub" if !signed => {
                return Some(self.call("borrowing_sub", [a, b, no], flagged).into());
            }
            "overflowing_mul" => {
                let [low, high] = pair("widening_mul");
                let extension = match signed {
                    true => {
                        AnyVal::Wide(context.filled(wide(a).format, is_negative(&low)), self.owner)
                    }
                    false => self.constant("ZERO"),
                };
                return Some(vec![low, AnyVal::Scalar(!self.holds("eq", [&high, &extension]))]);
            }
            "saturating_add" | "saturating_sub" => {
                let [value, overflow] =
                    self.call(&name.replace("saturating", "overflowing"), [a, b], flagged);
                let [min, max] = ["MIN", "MAX"].map(|name| self.constant(name));
                let limit = match name {
                    _ if signed => {
                        self.value("select", [&AnyVal::Scalar(is_negative(a)), &min, &max])
                    }
                    "saturating_add" => max,
                    _ => min,
                };
                wide(&limit).name("limit");
                self.value("select", [&overflow, &limit, &value])
            }
            "ne" => AnyVal::Scalar(!self.holds("eq", [a, b])),
            "le" => AnyVal::Scalar(!less(b, a)),
            "gt" => AnyVal::Scalar(less(b, a)),
            "ge" => AnyVal::Scalar(!less(a, b)),
            "cmp" => AnyVal::Scalar(less(b, a).cast(Ty::I32) - less(a, b).cast(Ty::I32)),
            "min" => select(less(a, b), a, b),
            "max" => select(less(a, b), b, a),
            "rotate_left" => {
                let shr = if signed { "logical_shr" } else { "shr" };
                let halves = [self.value("shl", [a, b]), self.value(shr, [a, &self.complement(b)])];
                self.value("or", halves.each_ref())
            }
            "rotate_right" => self.value("rotate_left", [a, &self.complement(b)]),
            _ => return None,
        };
        Some(vec![value])
    }

    fn convert(self, from: ValueType) -> AnyVal<'f> {
        let (context, to) = (self.routine.context, self.routine.format(self.types[0]));
        let a = self.x[0].wide(self.builder);
        if from == ValueType::I32 {
            a.name("bits");
        }
        let signed = matches!(from, ValueType::I32 | ValueType::Wide(IntType { signed: true, .. }));
        let apply = |op| self.routine.apply(op, std::slice::from_ref(&a), &[to]).remove(0);
        let converted = match a.format.bits.cmp(&to.bits) {
            Ordering::Greater => apply(Op::Trunc),
            Ordering::Less if signed => apply(Op::Sext),
            Ordering::Equal if a.len() == 1 => context.number(to, a.get(0)),
            Ordering::Less => apply(Op::Zext),
            Ordering::Equal => context.build("same", to, |i| a.get(i)),
        };
        self.routine.typed(converted, self.types[0])
    }

    /// A count modulo the width.
    fn reduced(self, count: Val<'f>) -> Val<'f> {
        let bits = self.owner.width.bits();
        if bits.is_power_of_two() { count & (bits - 1) } else { count % bits }
    }

    /// The count that rotates by as much in the other direction.
    fn complement(self, count: &AnyVal<'f>) -> AnyVal<'f> {
        AnyVal::Scalar(self.builder.u32(self.owner.width.bits()) - self.reduced(count.scalar()))
    }

    fn constant(self, name: &str) -> AnyVal<'f> {
        let limb = self.routine.context.lowering.limb;
        self.routine.literal(self.owner, self.owner.constant(name, limb))
    }

    fn results(self, results: impl IntoIterator<Item = Wide<'f>>) -> Vec<AnyVal<'f>> {
        let typed = |(wide, ty): (_, &_)| self.routine.typed(wide, *ty);
        results.into_iter().zip(self.types).map(typed).collect()
    }

    fn call<const N: usize, const M: usize>(
        self,
        name: &str,
        arguments: [&AnyVal<'f>; N],
        types: [ValueType; M],
    ) -> [AnyVal<'f>; M] {
        let callee = format!("{}_{name}", self.owner);
        let results = self.routine.call(callee, &arguments.map(AnyVal::clone), &types);
        std::array::from_fn(|position| results[position].clone())
    }

    fn value<const N: usize>(self, name: &str, arguments: [&AnyVal<'f>; N]) -> AnyVal<'f> {
        let [value] = self.call(name, arguments, [ValueType::Wide(self.owner)]);
        value
    }

    fn holds(self, name: &str, arguments: [&AnyVal<'f>; 2]) -> Val<'f> {
        self.call(name, arguments, [ValueType::Bool])[0].scalar()
    }
}
