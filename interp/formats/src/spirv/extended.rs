//! The integer instructions of `OpenCL.std` and `GLSL.std.450`, and others that take several ops.

use limbwise_interp::{Op, Value, ValueId};
use spirv::{GlslStd450Op as Glsl, OpenclStd100Op as OpenCl};

use super::ops::{Lane, Recipe};
use super::{Result, unsupported};

/// An instruction whose operands and result are integers of one width.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Formula {
    Same,
    Negate,
    Not,
    Sign,
    LowestBit,
    HighestBit,
    HighestBitUnlikeSign,
    Rotate,
    BitSelect,
    /// By this minimum and this maximum.
    Clamp(Op, Op),
    /// By this minimum and this maximum.
    Distance(Op, Op),
    /// This high half of a product, and an addend.
    MultiplyAdd(Op),
}

pub(super) fn recipe(set: &str, number: u32) -> Result<Recipe> {
    let (recipe, name) = match (set, OpenCl::from_u32(number), Glsl::from_u32(number)) {
        ("OpenCL.std", Some(op), _) => (of_opencl(op), format!("{op:?}")),
        ("GLSL.std.450", _, Some(op)) => (of_glsl(op), format!("{op:?}")),
        _ => (None, format!("instruction {number}")),
    };
    recipe.map_or_else(|| unsupported(format!("{name} of {}", set.escape_debug())), Ok)
}

fn of_opencl(op: OpenCl) -> Option<Recipe> {
    use Recipe::Integer;
    Some(match op {
        OpenCl::s_abs => Integer(Op::Abs),
        OpenCl::s_add_sat => Integer(Op::SaddSat),
        OpenCl::u_add_sat => Integer(Op::UaddSat),
        OpenCl::s_sub_sat => Integer(Op::SsubSat),
        OpenCl::u_sub_sat => Integer(Op::UsubSat),
        OpenCl::s_min => Integer(Op::Smin),
        OpenCl::u_min => Integer(Op::Umin),
        OpenCl::s_max => Integer(Op::Smax),
        OpenCl::u_max => Integer(Op::Umax),
        OpenCl::s_mul_hi => Integer(Op::Smulh),
        OpenCl::u_mul_hi => Integer(Op::Umulh),
        OpenCl::clz => Integer(Op::Ctlz),
        OpenCl::ctz => Integer(Op::Cttz),
        OpenCl::popcount => Integer(Op::Ctpop),
        OpenCl::u_abs => Recipe::Formula(Formula::Same),
        OpenCl::rotate => Recipe::Formula(Formula::Rotate),
        OpenCl::bitselect => Recipe::Formula(Formula::BitSelect),
        OpenCl::s_clamp => Recipe::Formula(Formula::Clamp(Op::Smin, Op::Smax)),
        OpenCl::u_clamp => Recipe::Formula(Formula::Clamp(Op::Umin, Op::Umax)),
        OpenCl::s_abs_diff => Recipe::Formula(Formula::Distance(Op::Smin, Op::Smax)),
        OpenCl::u_abs_diff => Recipe::Formula(Formula::Distance(Op::Umin, Op::Umax)),
        OpenCl::s_mad_hi => Recipe::Formula(Formula::MultiplyAdd(Op::Smulh)),
        OpenCl::u_mad_hi => Recipe::Formula(Formula::MultiplyAdd(Op::Umulh)),
        _ => return None,
    })
}

fn of_glsl(op: Glsl) -> Option<Recipe> {
    use Recipe::Integer;
    Some(match op {
        Glsl::SAbs => Integer(Op::Abs),
        Glsl::SMin => Integer(Op::Smin),
        Glsl::UMin => Integer(Op::Umin),
        Glsl::SMax => Integer(Op::Smax),
        Glsl::UMax => Integer(Op::Umax),
        Glsl::SSign => Recipe::Formula(Formula::Sign),
        Glsl::SClamp => Recipe::Formula(Formula::Clamp(Op::Smin, Op::Smax)),
        Glsl::UClamp => Recipe::Formula(Formula::Clamp(Op::Umin, Op::Umax)),
        Glsl::FindILsb => Recipe::Formula(Formula::LowestBit),
        Glsl::FindUMsb => Recipe::Formula(Formula::HighestBit),
        Glsl::FindSMsb => Recipe::Formula(Formula::HighestBitUnlikeSign),
        _ => return None,
    })
}

impl Formula {
    pub fn arity(self) -> usize {
        match self {
            Self::Same | Self::Negate | Self::Not | Self::Sign => 1,
            Self::LowestBit | Self::HighestBit | Self::HighestBitUnlikeSign => 1,
            Self::Rotate | Self::Distance(..) => 2,
            Self::BitSelect | Self::Clamp(..) | Self::MultiplyAdd(_) => 3,
        }
    }
}

impl Lane<'_> {
    /// There are as many operands as the formula takes.
    pub fn formula(&mut self, formula: Formula, operands: &[ValueId]) -> Result<ValueId> {
        let (a, ones) = (operands[0], Value::all_ones(self.result.width()));
        match formula {
            Formula::Same => Ok(a),
            Formula::Negate => {
                let zero = self.number(0);
                self.flagged(Op::Sub, &[zero, a])
            }
            Formula::Not => self.with(Op::Xor, a, ones),
            Formula::Sign => {
                let at_least_minus_one = self.with(Op::Smax, a, ones)?;
                let one = self.number(1);
                self.op(Op::Smin, &[at_least_minus_one, one])
            }
            Formula::LowestBit => {
                let is_zero = self.with(Op::IcmpEq, a, Value::zero(ones.width()))?;
                let (none, position) = (self.builder.literal(ones), self.op(Op::Cttz, &[a])?);
                self.op(Op::Select, &[is_zero, none, position])
            }
            Formula::HighestBit => {
                let (top, zeros) = (self.number(ones.width().bits() - 1), self.op(Op::Ctlz, &[a])?);
                self.op(Op::Sub, &[top, zeros])
            }
            Formula::HighestBitUnlikeSign => {
                let inverse = self.with(Op::Xor, a, ones)?;
                let non_negative = self.op(Op::Smax, &[a, inverse])?;
                self.formula(Formula::HighestBit, &[non_negative])
            }
            Formula::Rotate => self.op(Op::Fshl, &[a, a, operands[1]]),
            Formula::BitSelect => {
                let different = self.op(Op::Xor, &operands[..2])?;
                let changed = self.op(Op::And, &[different, operands[2]])?;
                self.op(Op::Xor, &[a, changed])
            }
            Formula::Clamp(min, max) => {
                let (low, high) = (operands[1], operands[2]);
                let (raised, least) = (self.op(max, &[a, low])?, self.op(min, &[low, high])?);
                let clamped = self.op(min, &[raised, high])?;
                let in_order = self.op(Op::IcmpEq, &[least, low])?;
                let undefined = self.builder.undef(ones.width());
                self.op(Op::Select, &[in_order, clamped, undefined])
            }
            Formula::Distance(min, max) => {
                let ends = [self.op(max, operands)?, self.op(min, operands)?];
                self.op(Op::Sub, &ends)
            }
            Formula::MultiplyAdd(high) => {
                let product = self.op(high, &operands[..2])?;
                self.op(Op::Add, &[product, operands[2]])
            }
        }
    }

    fn with(&mut self, op: Op, a: ValueId, b: Value) -> Result<ValueId> {
        let b = self.builder.literal(b);
        self.op(op, &[a, b])
    }

    fn number(&mut self, number: u32) -> ValueId {
        self.builder.literal(Value::from_u64(self.result.width(), number.into()))
    }
}
