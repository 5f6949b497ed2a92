//! The machine ops, and where the shader languages leave them undefined.
//!
//! A scalar is held in a `u64` with zeros above its size, whatever its sign.

/// What was undefined.
pub type Undefined = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Bool,
    U32,
    I32,
    U64,
    I64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Not,
    /// The most negative number stays as it is.
    Negate,
    /// Of a signed integer.
    Abs,
    LeadingZeros,
    TrailingZeros,
    /// The position of the highest set bit; all ones for zero.
    HighestBit,
    /// The position of the lowest set bit; all ones for zero.
    LowestBit,
    CountOnes,
    ReverseBits,
}

/// The operands' type gives the signedness. A shift count is always a u32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// SPIR-V's unsigned ops with two results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CarryOp {
    Add,
    Sub,
    Mul,
}

/// What a target defines beyond what every target does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// The remainder of negative operands, which Vulkan's SPIR-V leaves undefined.
    pub negative_remainder: bool,
    /// WGSL's rule that a zero divisor, or -1 under the most negative number, acts as 1.
    pub total_division: bool,
}

impl Ty {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U32 | Self::I32 => 32,
            Self::U64 | Self::I64 => 64,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    pub fn signed(self) -> Self {
        if self.bits() == 64 { Self::I64 } else { Self::I32 }
    }

    pub fn unsigned(self) -> Self {
        if self.bits() == 64 { Self::U64 } else { Self::U32 }
    }

    /// The number that these bits stand for.
    pub fn number(self, bits: u64) -> i128 {
        match self {
            Self::I32 => (bits as i32).into(),
            Self::I64 => (bits as i64).into(),
            Self::Bool | Self::U32 | Self::U64 => bits.into(),
        }
    }

    pub fn cast(self, to: Self, bits: u64) -> u64 {
        self.number(bits) as u64 & to.mask()
    }
}

impl Unary {
    pub fn apply(self, ty: Ty, a: u64) -> Result<u64, Undefined> {
        let word = a as u32;
        let result = match self {
            Self::Not => !a,
            Self::Negate => a.wrapping_neg(),
            Self::Abs => ty.number(a).unsigned_abs() as u64,
            _ if ty != Ty::U32 => return Err("a bit operation on another type than u32"),
            Self::LeadingZeros => word.leading_zeros().into(),
            Self::TrailingZeros => word.trailing_zeros().into(),
            Self::HighestBit => word.checked_ilog2().map_or(u64::MAX, u64::from),
            Self::LowestBit if word == 0 => u64::MAX,
            Self::LowestBit => word.trailing_zeros().into(),
            Self::CountOnes => word.count_ones().into(),
            Self::ReverseBits => word.reverse_bits().into(),
        };
        Ok(result & ty.mask())
    }
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    #[inline]
    pub fn apply(self, ty: Ty, a: u64, b: u64, rules: Rules) -> Result<u64, Undefined> {
        let result = match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => (ty.number(a) / divisor(ty, a, b, rules)?) as u64,
            Self::Rem if ty.number(a | b) < 0 && !rules.negative_remainder => {
                return Err("a negative operand of a remainder");
            }
            Self::Rem => (ty.number(a) % divisor(ty, a, b, rules)?) as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl | Self::Shr if b >= ty.bits().into() => {
                return Err("a shift by the size of its type or more");
            }
            Self::Shl => a << b,
            Self::Shr => (ty.number(a) >> b) as u64,
            Self::Min => ty.number(a).min(ty.number(b)) as u64,
            Self::Max => ty.number(a).max(ty.number(b)) as u64,
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            Self::Lt => (ty.number(a) < ty.number(b)).into(),
            Self::Le => (ty.number(a) <= ty.number(b)).into(),
            Self::Gt => (ty.number(a) > ty.number(b)).into(),
            Self::Ge => (ty.number(a) >= ty.number(b)).into(),
        };
        Ok(result & ty.mask())
    }
}

fn divisor(ty: Ty, a: u64, b: u64, rules: Rules) -> Result<i128, Undefined> {
    let overflows = ty.number(b) == -1 && a == 1 << (ty.bits() - 1);
    match b {
        _ if (b == 0 || overflows) && rules.total_division => Ok(1),
        0 => Err("a zero divisor"),
        _ if overflows => Err("the most negative number divided by -1"),
        _ => Ok(ty.number(b)),
    }
}

impl CarryOp {
    pub fn apply(self, ty: Ty, a: u64, b: u64) -> [u64; 2] {
        let (a, b) = (u128::from(a), u128::from(b));
        let (exact, high) = match self {
            Self::Add => (a + b, (a + b) >> ty.bits()),
            Self::Sub => (a.wrapping_sub(b), (a < b).into()),
            Self::Mul => (a * b, (a * b) >> ty.bits()),
        };
        [exact as u64 & ty.mask(), high as u64]
    }
}

pub fn extract(ty: Ty, value: u64, offset: u64, count: u64) -> Result<u64, Undefined> {
    let field = (value & field_mask(ty, offset, count)?) >> offset;
    let negative = ty.is_signed() && count > 0 && field >> (count - 1) == 1;
    Ok(if negative { field | u64::MAX << count & ty.mask() } else { field })
}

pub fn insert(ty: Ty, base: u64, field: u64, offset: u64, count: u64) -> Result<u64, Undefined> {
    let mask = field_mask(ty, offset, count)?;
    Ok(base & !mask | field << offset & mask)
}

fn field_mask(ty: Ty, offset: u64, count: u64) -> Result<u64, Undefined> {
    match ty.bits() {
        32 if offset + count <= 32 => Ok(((1 << count) - 1) << offset),
        32 => Err("a bit field out of range"),
        _ => Err("a bit field of another size than 32"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIN: u64 = 0x8000_0000;
    const MINUS_ONE: u64 = 0xffff_ffff;

    #[test]
    fn what_shader_languages_leave_undefined_is_refused() {
        let binary = |op: Binary, ty, a, b| op.apply(ty, a, b, Rules::default());
        let refusals = [
            (binary(Binary::Shl, Ty::U32, 1, 32), "shift"),
            (binary(Binary::Shr, Ty::I64, 1, 64), "shift"),
            (binary(Binary::Div, Ty::U32, 1, 0), "zero divisor"),
            (binary(Binary::Rem, Ty::U64, 1, 0), "zero divisor"),
            (binary(Binary::Div, Ty::I32, MIN, MINUS_ONE), "most negative"),
            (binary(Binary::Rem, Ty::I32, MINUS_ONE, 768), "negative operand"),
            (Unary::CountOnes.apply(Ty::U64, 1), "bit operation"),
            (extract(Ty::U32, 1, 16, 17), "out of range"),
            (insert(Ty::U64, 1, 1, 0, 1), "another size"),
        ];
        for (result, cause) in refusals {
            assert!(result.is_err_and(|refusal| refusal.contains(cause)), "{cause}: {result:?}");
        }
    }

    #[test]
    fn wgsl_defines_the_edges_of_division() {
        let wgsl = Rules { negative_remainder: true, total_division: true };
        assert_eq!(Binary::Div.apply(Ty::I32, 22, 0, wgsl), Ok(22));
        assert_eq!(Binary::Rem.apply(Ty::U32, 6, 0, wgsl), Ok(0));
        assert_eq!(Binary::Div.apply(Ty::I32, MIN, MINUS_ONE, wgsl), Ok(MIN));
        assert_eq!(Binary::Rem.apply(Ty::I32, MINUS_ONE, 768, wgsl), Ok(MINUS_ONE));
    }
}
