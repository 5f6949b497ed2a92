//! The small functions on single limbs that the others share.

use super::IntType;
use super::routine::{AnyVal, RoutineBuilder};
use crate::axes::{Carry, Limb};
use crate::ir::build::Builder;
use crate::ops::halves;
use crate::write::source::{Bundle, Lang, Role, Routine};

/// Each with its comment and its parameters.
#[rustfmt::skip]
const HELPERS: [(&str, &str, &[&str]); 7] = [
    ("limb_add", "a + b + carry_in, and the carry out. A carry is 0 or 1.", &["a", "b", "carry_in"]),
    ("limb_sub", "a - b - borrow_in, and the borrow out. A borrow is 0 or 1.", &["a", "b", "borrow_in"]),
    ("limb_mul", "a * b as two limbs.", &["a", "b"]),
    ("limb_mul_add", "a * b + c as two limbs, which it always fits.", &["a", "b", "c"]),
    ("limb_div", "Divides two limbs by one that is above `high` and has its top bit set.", &["high", "low", "divisor"]),
    ("limb_div_half", "Divides rest, with the half limb `next` below it, by a limb that is above rest and has its top bit set. The quotient is half a limb.", &["rest", "next", "divisor"]),
    ("limb_estimate", "The next digit of a quotient, or one more, from the top three limbs of what is left and the top two of the scaled divisor.", &["u2", "u1", "u0", "v1", "v0"]),
];

pub fn helper(lang: Lang, limb: Limb, owner: IntType, op: &str) -> Routine {
    let name = format!("{owner}_{op}");
    let (_, comment, parameters) = HELPERS.iter().find(|it| it.0 == op).expect("a known helper");
    let builder = &Builder::in_library(Some(owner.to_string()), op);
    let mut routine = RoutineBuilder::new(builder, limb);
    let has_instruction = match lang {
        Lang::Glsl => limb == Limb::U32,
        Lang::Msl => op == "limb_mul",
        Lang::Rust => op != "limb_mul",
        Lang::Hlsl => op == "limb_add" && limb == Limb::U32,
        Lang::Wgsl => false,
    };
    if has_instruction {
        routine.context.lowering.carry = Carry::Native;
    }
    let context = routine.context;
    let x = Vec::from_iter(parameters.iter().map(|name| routine.scalar_parameter(name, limb.ty())));
    let product = ("Product", "partial", ["low", "high"]);
    let division = ("Division", "division", ["quotient", "remainder"]);
    let (results, (suffix, hint, fields)) = match op {
        "limb_add" => {
            (context.add_limbs(limb, [x[0], x[1], x[2]]), ("Sum", "added", ["sum", "carry"]))
        }
        "limb_sub" => (
            context.sub_limbs(limb, [x[0], x[1], x[2]]),
            ("Difference", "subtracted", ["difference", "borrow"]),
        ),
        "limb_mul" => (context.mul_limbs(limb, x[0], x[1]), product),
        "limb_mul_add" => (context.mul_add_limbs(limb, [x[0], x[1], x[2]]), product),
        "limb_div" => (context.divide_two_limbs(limb, x[0], x[1], x[2]), division),
        "limb_div_half" => (context.divide_half_limb(x[0], x[1], x[2], halves(x[2])), division),
        _ => {
            let digit = context.estimate_digit(limb, [x[0], x[1], x[2]], [x[3], x[4]]);
            return routine.finish(name, comment, Role::Helper, None, &[AnyVal::Scalar(digit)]);
        }
    };
    let fields = fields.map(str::to_owned).into();
    let bundle = Bundle { name: format!("{}Limb{suffix}", owner.struct_name()), hint, fields };
    routine.finish(name, comment, Role::Helper, Some(bundle), &results.map(AnyVal::Scalar))
}
