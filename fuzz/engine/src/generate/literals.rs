//! Literals that belong together. A peephole rule fires only when the literals of neighbouring
//! instructions fit, as a count and its mask do, and independent draws seldom give that.

use fastrand::Rng;
use limbwise_interp::{Value, Width};
use ruint::aliases::U1024;

use crate::operands;
use crate::tuning::TUNING;

/// The source of one program's literals.
#[derive(Clone)]
pub(super) struct Literals {
    rng: Rng,
    /// The bit position that the program's counts and masks are built around.
    position: Option<u32>,
    last: Option<Value>,
}

impl Literals {
    pub fn new(rng: Rng) -> Self {
        Self { rng, position: None, last: None }
    }

    pub fn value(&mut self, width: Width) -> Value {
        let value = if TUNING.related_literal.sample(&mut self.rng) {
            operands::to_value(width, self.related(width))
        } else {
            operands::value(&mut self.rng, width)
        };
        *self.last.insert(value)
    }

    pub fn nonzero(&mut self, width: Width) -> Value {
        let value = self.value(width);
        if value.is_zero() { operands::nonzero(&mut self.rng, width) } else { value }
    }

    /// A number from 0 to `most`, to count bits of a value of this width.
    pub fn count(&mut self, width: Width, most: u32) -> u32 {
        if !TUNING.related_literal.sample(&mut self.rng) {
            return operands::count(&mut self.rng, most);
        }
        let (n, k) = (width.bits(), self.position(width));
        self.one_of([k, k, k, n - k, n - k, k + 1, k - 1, n - 1, n / 2]).min(most)
    }

    /// The program's bit position, brought within this width. It is at least 1.
    pub fn position(&mut self, width: Width) -> u32 {
        let n = width.bits();
        let position = self.position.unwrap_or_else(|| {
            let any = operands::count(&mut self.rng, n - 1);
            let (small, byte) = (self.rng.u32(1..8), 8 * self.rng.u32(1..=n.div_ceil(8)));
            self.one_of([any, any, small, byte, n / 2, n - 1, n.ilog2()])
        });
        (*self.position.insert(position) % n).max(1)
    }

    fn related(&mut self, width: Width) -> U1024 {
        let (n, k) = (width.bits(), self.position(width));
        let last = self.last.as_ref().map(operands::to_bits);
        let base = match self.rng.u8(..10) {
            0..4 => power(k),
            4 => power(n - k),
            5 => power(n - 1),
            6 => U1024::from(self.one_of([k, n - k, n, n, n.ilog2()])),
            _ => last.unwrap_or(U1024::ONE),
        };
        let (below, above) = (base.wrapping_sub(U1024::ONE), base.wrapping_add(U1024::ONE));
        self.one_of([base, base, base, below, below, below, base.wrapping_neg(), !base, above])
    }

    fn one_of<T: Copy, const N: usize>(&mut self, options: [T; N]) -> T {
        options[self.rng.usize(..N)]
    }
}

/// Two to the power of `exponent`.
pub(super) fn power(exponent: u32) -> U1024 {
    U1024::ONE << exponent as usize
}

/// A mask of this many low bits.
pub(super) fn ones(count: u32) -> U1024 {
    !(U1024::MAX << count as usize)
}
