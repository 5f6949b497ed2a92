//! Compares the polyfill's methods and traits with those of Rust's own integers. `surface.rs`
//! compiles this beside the polyfill, and it prints the number of comparisons.

mod polyfill;

use polyfill::*;

/// Turns the polyfill's results into std's.
trait Native {
    type Std;
    fn native(self) -> Self::Std;
}

macro_rules! native {
    ($($ours:ty, $std:ty: $value:ident => $native:expr;)*) => {$(
        impl Native for $ours {
            type Std = $std;
            fn native(self) -> $std { let $value = self; $native }
        }
    )*};
}

native! { bool, bool: it => it; u32, u32: it => it; }

impl<T: Native> Native for Option<T> {
    type Std = Option<T::Std>;
    fn native(self) -> Self::Std { self.map(T::native) }
}

impl<A: Native, B: Native> Native for (A, B) {
    type Std = (A::Std, B::Std);
    fn native(self) -> Self::Std { (self.0.native(), self.1.native()) }
}

static COMPARED: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

fn same<T: PartialEq + std::fmt::Debug>(ours: T, std: T, what: &str, on: &dyn std::fmt::Debug) {
    assert_eq!(ours, std, "{what} of {on:?}");
    COMPARED.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
}

/// Methods with the same name on both sides, given our operands and then std's.
macro_rules! methods {
    ($x:ident $ours:tt, $a:ident $std:tt: $($name:ident)*) => {$(
        same($x.$name $ours.native(), $a.$name $std, stringify!($name), &($a, $std));
    )*};
}

/// An operator and its assigning form, and the std method that each equals.
macro_rules! operators {
    ($x:ident $y:ident, $a:ident $b:ident: $($op:tt $assign:tt $std:ident),*) => {$(
        let mut assigned = $x;
        assigned $assign $y;
        same(($x $op $y, assigned).native(), ($a.$std($b), $a.$std($b)), stringify!($op), &($a, $b));
    )*};
}

macro_rules! formats {
    ($x:ident $a:ident: $($format:literal)*) => {$(
        same(format!($format, $x), format!($format, $a), $format, &$a);
    )*};
}

/// `$one` and `$two` hold what only this sign has, for one operand and for two.
macro_rules! compare {
    ($ours:ident $std:ident, |$x:ident $y:ident $a:ident $b:ident| $one:block $two:block) => {{
        use std::ops::{BitAnd, BitOr, BitXor};
        let ours = |value: $std| $ours::from_le_bytes(value.to_le_bytes());
        let constants = [$ours::MIN, $ours::MAX, $ours::ZERO, $ours::ONE].map(Native::native);
        same((constants, $ours::BITS), ([$std::MIN, $std::MAX, 0, 1], $std::BITS), "constants", &());
        let values = VALUES.map(|it| it as $std).into_iter().chain([$std::MIN, $std::MAX]);
        let values = Vec::from_iter(values.flat_map(|it| [it, it.wrapping_neg(), it >> ($std::BITS / 2)]));
        for &$a in &values {
            let $x = ours($a);
            methods!($x(), $a(): wrapping_neg overflowing_neg checked_neg count_ones count_zeros
                leading_zeros leading_ones trailing_zeros trailing_ones reverse_bits swap_bytes checked_ilog2);
            same(((!$x).native(), $x.ilog2()), (!$a, $a.checked_ilog2().unwrap_or(0)), "not, ilog2", &$a);
            same(($x.as_u32(), $x.as_i32()), ($a as u32, $a as i32), "as", &$a);
            same(($x.to_be_bytes(), $ours::from_be_bytes($a.to_be_bytes())), ($a.to_be_bytes(), $x), "bytes", &$a);
            formats!($x $a: "{}" "{:?}" "{:+045}" "{:<9}" "{:x}" "{:#036X}" "{:#o}" "{:#b}");
            $one
            for n in [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, 65, 127, 128, 129, u32::MAX] {
                methods!($x(n), $a(n): wrapping_shl wrapping_shr overflowing_shl overflowing_shr
                    checked_shl checked_shr unbounded_shl unbounded_shr rotate_left rotate_right
                    wrapping_pow overflowing_pow checked_pow saturating_pow);
                same($x.pow(n).native(), $a.wrapping_pow(n), "pow", &($a, n));
                operators!($x n, $a n: << <<= wrapping_shl, >> >>= wrapping_shr);
            }
            for &$b in &values {
                let $y = ours($b);
                methods!($x($y), $a($b): wrapping_add wrapping_sub wrapping_mul overflowing_add
                    overflowing_sub overflowing_mul checked_add checked_sub checked_mul checked_div
                    checked_rem saturating_add saturating_sub saturating_mul abs_diff min max);
                same(($x.cmp(&$y), $x < $y, $x == $y), ($a.cmp(&$b), $a < $b, $a == $b), "cmp", &($a, $b));
                operators!($x $y, $a $b: + += wrapping_add, - -= wrapping_sub, * *= wrapping_mul,
                    & &= bitand, | |= bitor, ^ ^= bitxor);
                let folds: [$ours; 4] = [[$x, $y].iter().sum(), [$x, $y].into_iter().sum(),
                    [$x, $y].iter().product(), [$x, $y].into_iter().product()];
                same(folds, [$x + $y, $x + $y, $x * $y, $x * $y], "sum, product", &($a, $b));
                let euclid = ($x.div_euclid($y), $x.rem_euclid($y));
                if $b == 0 {
                    same([($x / $y, $x % $y), euclid], [($x, $ours::ZERO); 2], "division by 0", &$a);
                } else {
                    methods!($x($y), $a($b): wrapping_div wrapping_rem);
                    operators!($x $y, $a $b: / /= wrapping_div, % %= wrapping_rem);
                    same(euclid.native(), ($a.wrapping_div_euclid($b), $a.wrapping_rem_euclid($b)), "euclid", &($a, $b));
                }
                $two
            }
        }
    }};
}

macro_rules! types {
    ($($unsigned:ident $u:ident $signed:ident $i:ident),*) => {
        $(native! {
            $unsigned, $u: it => $u::from_le_bytes(it.to_le_bytes());
            $signed, $i: it => $i::from_le_bytes(it.to_le_bytes());
        })*

        fn compare_types() {$(
            compare!($unsigned $u, |x y a b| {
                methods!(x(), a(): is_power_of_two checked_next_power_of_two cast_signed);
                same(x.next_power_of_two().native(), a.checked_next_power_of_two().unwrap_or(0), "next_power_of_two", &a);
            } {
                methods!(x(y), a(b): is_multiple_of);
                methods!(x(y, true), a(b, true): carrying_add borrowing_sub);
                methods!(x(y, x), a(b, a): carrying_mul);
                same(x.widening_mul(y).native(), a.carrying_mul(b, 0), "widening_mul", &(a, b));
                same(x.div_ceil(y).native(), a.div_ceil(b.max(1)), "div_ceil", &(a, b));
            });
            compare!($signed $i, |x y a b| {
                methods!(x(), a(): is_negative is_positive signum wrapping_abs overflowing_abs
                    checked_abs saturating_abs saturating_neg unsigned_abs cast_unsigned);
                same((-x, x.abs()).native(), (a.wrapping_neg(), a.wrapping_abs()), "neg, abs", &a);
            } {});
        )*}
    };
}

types!(U16 u16 I16 i16, U128 u128 I128 i128);

const VALUES: [u128; 14] = [
    0, 1, 2, 3, 10, 11, 0x40, 0xffff_ffff, 1 << 32, 1 << 63, 1 << 64, (1 << 96) + 5,
    0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c834, 0x0123_4567_89ab_cdef_0000_0000_ffff_fffb,
];

macro_rules! conversions {
    ($ours:ident: $($value:expr),*) => {$(
        same($ours::from($value).native(), $value.into(), stringify!($value), &stringify!($ours));
    )*};
}

fn main() {
    compare_types();
    conversions!(U128: true, u8::MAX, u16::MAX, u32::MAX);
    conversions!(I128: true, u8::MAX, u16::MAX, u32::MAX, i8::MIN, i16::MIN, i32::MIN);
    same([I128::from(I16::MIN), U16::MAX.into()].map(Native::native), [-32768, 65535], "from", &());
    same((u32::from(U16::MAX), i32::from(I16::MIN)), (65535, -32768), "into", &());
    println!("{COMPARED:?}");
}
