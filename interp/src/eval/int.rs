//! The arithmetic that the op definitions are written in.

use std::cmp::Ordering;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use ruint::Uint;

use crate::Width;

/// A run-time width of at most `B` bits, with its mask worked out once for a whole batch.
pub(super) struct Type<const B: usize, const L: usize> {
    width: usize,
    mask: Uint<B, L>,
}

impl<const B: usize, const L: usize> Type<B, L> {
    pub fn new(width: Width) -> Self {
        let width = width.bits() as usize;
        Self { width, mask: Uint::MAX >> (B - width) }
    }

    /// The one way to restore the invariant of [`Int`].
    #[inline(always)]
    pub fn wrap(&self, bits: Uint<B, L>) -> Int<'_, B, L> {
        // The mask of a wide type is slow to apply, and the usual widths need none.
        Int { bits: if L > 1 && self.width == B { bits } else { bits & self.mask }, ty: self }
    }

    /// A row of a column, which keeps the invariant too.
    #[inline(always)]
    pub fn row(&self, words: &[u64; L]) -> Int<'_, B, L> {
        Int { bits: Uint::from_limbs(*words), ty: self }
    }

    #[inline(always)]
    pub fn number(&self, number: usize) -> Int<'_, B, L> {
        self.wrap(Uint::from(number))
    }

    #[inline(always)]
    pub fn all_ones(&self) -> Int<'_, B, L> {
        self.wrap(Uint::MAX)
    }

    /// The low `count` bits set.
    pub fn low_bits(&self, count: usize) -> Int<'_, B, L> {
        !(self.all_ones() << count)
    }

    pub fn signed_max(&self) -> Int<'_, B, L> {
        self.all_ones() >> 1
    }

    pub fn signed_min(&self) -> Int<'_, B, L> {
        !self.signed_max()
    }

    /// The end of the signed range on the side of `sign`.
    pub fn signed_limit(&self, sign: Int<'_, B, L>) -> Int<'_, B, L> {
        if sign.is_negative() { self.signed_min() } else { self.signed_max() }
    }

    pub fn ordering(&self, ordering: Ordering) -> Int<'_, B, L> {
        match ordering {
            Ordering::Less => self.all_ones(),
            Ordering::Equal => self.number(0),
            Ordering::Greater => self.number(1),
        }
    }
}

/// An integer of a run-time width, whose bits above that width are zero.
///
/// Operators wrap, comparisons are unsigned, and a shift by the width or more gives zero.
#[derive(Clone, Copy)]
pub(super) struct Int<'t, const B: usize, const L: usize> {
    pub bits: Uint<B, L>,
    pub ty: &'t Type<B, L>,
}

impl<const B: usize, const L: usize> Int<'_, B, L> {
    #[inline(always)]
    fn with(self, bits: Uint<B, L>) -> Self {
        Self { bits, ..self }
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.bits.as_limbs().iter().all(|limb| *limb == 0)
    }

    #[inline(always)]
    pub fn is_negative(self) -> bool {
        self.bits.bit(self.ty.width - 1)
    }

    /// As a shift count or a field size: saturates, far above any width.
    #[inline(always)]
    pub fn count(self) -> usize {
        let limbs = self.bits.as_limbs();
        let is_huge = limbs[1..].iter().fold(0, |bits, limb| bits | limb) != 0;
        if is_huge { usize::MAX } else { limbs[0].try_into().unwrap_or(usize::MAX) }
    }

    /// As the count of a funnel shift.
    pub fn modulo_width(self) -> usize {
        (self.bits % Uint::from(self.ty.width)).to()
    }

    pub fn signed_cmp(self, other: Self) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then(self.bits.cmp(&other.bits))
    }

    pub fn negate_if(self, negate: bool) -> Self {
        if negate { -self } else { self }
    }

    /// The absolute value as an unsigned number, which always fits.
    pub fn magnitude(self) -> Self {
        self.negate_if(self.is_negative())
    }

    /// Zero for a zero divisor, which the edge rule then overrides.
    #[inline(always)]
    pub fn udiv(self, divisor: Self) -> Self {
        // Rust's own division is quicker than ruint's at this size.
        if L == 2 {
            let [a, b] = [self, divisor].map(|it| it.bits.wrapping_to::<u128>());
            return self.with(Uint::wrapping_from(a.checked_div(b).unwrap_or(0)));
        }
        self.with(self.bits.checked_div(divisor.bits).unwrap_or_default())
    }

    /// Zero for a zero divisor, which the edge rule then overrides.
    #[inline(always)]
    pub fn urem(self, divisor: Self) -> Self {
        self.with(self.bits.checked_rem(divisor.bits).unwrap_or_default())
    }

    pub fn ashr(self, count: usize) -> Self {
        if self.is_negative() { !(!self >> count) } else { self >> count }
    }

    /// The sign bit in every position.
    pub fn sign_fill(self) -> Self {
        self.ashr(self.ty.width)
    }

    /// Sign-extends or truncates.
    pub fn signed_cast(self, to: &Type<B, L>) -> Int<'_, B, L> {
        to.wrap(if self.is_negative() { self.bits | !self.ty.mask } else { self.bits })
    }

    /// The high half of the unsigned double-width product.
    pub fn mul_high(self, other: Self) -> Self {
        match L {
            1 => self.mul_high_within::<128, 2>(other),
            2 => self.mul_high_within::<256, 4>(other),
            4 => self.mul_high_within::<512, 8>(other),
            8 => self.mul_high_within::<1024, 16>(other),
            _ => self.mul_high_within::<2048, 32>(other),
        }
    }

    fn mul_high_within<const DOUBLE: usize, const LIMBS: usize>(self, other: Self) -> Self {
        let [a, b] =
            [self, other].map(|it| Uint::<DOUBLE, LIMBS>::from_limbs_slice(it.bits.as_limbs()));
        let high = a.wrapping_mul(b) >> self.ty.width;
        self.with(Uint::from_limbs_slice(&high.as_limbs()[..L]))
    }

    pub fn reverse_bits(self) -> Self {
        self.with(self.bits.reverse_bits() >> (B - self.ty.width))
    }

    pub fn reverse_bytes(self) -> Self {
        let mut limbs = self.bits.into_limbs().map(u64::swap_bytes);
        limbs.reverse();
        self.with(Uint::from_limbs(limbs) >> (B - self.ty.width))
    }
}

/// Past four limbs, a window on a padded copy is quicker than ruint's shift.
#[inline(always)]
fn shifted_left<const B: usize, const L: usize>(a: Uint<B, L>, count: usize) -> Uint<B, L> {
    if L <= 4 {
        return a.wrapping_shl(count);
    }
    let (limbs, bits) = ((count / 64).min(L), count % 64);
    let padded = [[0; L], [0; L], a.into_limbs()];
    let window = &padded.as_flattened()[2 * L - 1 - limbs..][..L + 1];
    let mut shifted = [0; L];
    for i in 0..L {
        // In two steps, since `bits` may be zero.
        shifted[i] = window[i + 1] << bits | window[i] >> 1 >> (63 - bits);
    }
    Uint::from_limbs(shifted)
}

macro_rules! operators {
    ($($trait:ident $method:ident($rhs:ty) = |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<const B: usize, const L: usize> $trait<$rhs> for Int<'_, B, L> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: $rhs) -> Self {
                let $a = self;
                $body
            }
        }
    )*};
}

operators! {
    Add add(Self) = |a, b| a.ty.wrap(a.bits.wrapping_add(b.bits));
    Sub sub(Self) = |a, b| a.ty.wrap(a.bits.wrapping_sub(b.bits));
    Mul mul(Self) = |a, b| a.ty.wrap(a.bits.wrapping_mul(b.bits));
    BitAnd bitand(Self) = |a, b| a.with(a.bits & b.bits);
    BitOr bitor(Self) = |a, b| a.with(a.bits | b.bits);
    BitXor bitxor(Self) = |a, b| a.with(a.bits ^ b.bits);
    Shl shl(usize) = |a, count| a.ty.wrap(shifted_left(a.bits, count));
    Shr shr(usize) = |a, count| a.with(a.bits.wrapping_shr(count));
}

impl<const B: usize, const L: usize> Neg for Int<'_, B, L> {
    type Output = Self;

    fn neg(self) -> Self {
        self.ty.wrap(self.bits.wrapping_neg())
    }
}

impl<const B: usize, const L: usize> Not for Int<'_, B, L> {
    type Output = Self;

    fn not(self) -> Self {
        self.ty.wrap(!self.bits)
    }
}

impl<const B: usize, const L: usize> PartialEq for Int<'_, B, L> {
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits
    }
}

impl<const B: usize, const L: usize> PartialOrd for Int<'_, B, L> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.bits.cmp(&other.bits))
    }
}
