//! Schoolbook and carry-less multiplication.

use super::add::Direction;
use super::logic::Sign;
use super::{Context, Wide};
use crate::ir::build::Val;
use crate::layout::Format;

impl<'f> Context<'f> {
    /// The low `len` limbs of the product, where `len` is that of the operands or twice that.
    fn product(self, a: &Wide<'f>, b: &Wide<'f>, len: u32) -> Wide<'f> {
        let (limb, n) = (a.format.limb, a.len());
        let mut product = self.zeros("product", Format::whole(limb, len));
        self.each(self.up(n), |i| {
            let factor = a.get(i).named("factor");
            let columns = if len == n { self.up_to(i.like(n.into()) - i, n) } else { self.up(n) };
            let carry = self.fold(columns, "carry", factor.like(0), |j, carry| {
                let column = (i + j).hinted("column");
                let partial = self.mul_add_limbs(limb, [factor, b.get(j), product.get(column)]);
                let [low, high] = self.accumulate(limb, partial, carry);
                product.set(column, low);
                high.named("row_carry")
            });
            if len > n {
                product.set(i + n, carry);
            }
        });
        product
    }

    /// Neither reads nor clears spare bits.
    pub fn mul(self, a: &Wide<'f>, b: &Wide<'f>) -> Wide<'f> {
        self.product(a, b, a.len()).with_bits(a.format.bits)
    }

    /// The low and the high half of the double-width product.
    pub fn mul_halves(self, sign: Sign, a: &Wide<'f>, b: &Wide<'f>) -> [Wide<'f>; 2] {
        let product = self.product(a, b, 2 * a.len());
        let low = self.build("low_half", a.format, |i| product.get(i)).wrapped();
        let mut high = self.bits_from(&product, a.format.bits, a.format);
        if sign == Sign::Signed {
            // A negative operand read as unsigned is 2^N too large, which adds the other to the top.
            high = self.add_or_sub(Direction::Sub, &high, &self.only_if(a.is_negative(), b));
            high =
                self.add_or_sub(Direction::Sub, &high, &self.only_if(b.is_negative(), a)).wrapped();
        }
        [low, high.hinted("high_half")]
    }

    pub fn halves_of_product(self, signed: bool, a: &Wide<'f>, b: &Wide<'f>) -> [Wide<'f>; 2] {
        self.mul_halves(if signed { Sign::Signed } else { Sign::Unsigned }, a, b)
    }

    pub fn mul_overflow(self, sign: Sign, a: &Wide<'f>, b: &Wide<'f>) -> (Wide<'f>, Val<'f>) {
        let [low, high] = self.mul_halves(sign, a, b);
        let fits = match sign {
            Sign::Unsigned => self.is_zero(&high),
            Sign::Signed => self.equal(&high, &self.filled(a.format, low.is_negative())),
        };
        (low, (!fits).named("overflows"))
    }

    /// Horner's rule over the bits of a limb, taking that bit of all of `b`'s limbs in one pass.
    /// Neither reads nor clears spare bits.
    pub fn clmul(self, a: &Wide<'f>, b: &Wide<'f>) -> Wide<'f> {
        let (limb, n) = (a.format.limb, a.len());
        let positions = limb.bits().min(a.format.bits);
        let inner = self.nested(positions, (n + 1) * (n + 3));
        let mut product = Wide::declare(self.builder, "product", a.format);
        self.builder.repeat(self.builder.u32(positions), positions, true, |position| {
            inner.double(&mut product, self.builder.constant(limb.ty(), 0));
            inner.each(self.up(n), |i| {
                let mask = self.fill(limb, (b.get(i) >> position & 1).ne(0));
                inner.each(self.up_to(i.like(n.into()) - i, n), |j| {
                    let column = i + j;
                    product.set(column, product.get(column) ^ a.get(j) & mask);
                });
            });
        });
        product
    }
}
