//! Changes of width.

use super::logic::Sign;
use super::{Context, Wide};
use crate::axes::{Limb, Shift};
use crate::ir::Ty;
use crate::ir::build::Val;
use crate::layout::Format;

impl<'f> Context<'f> {
    /// A copy of `a` with its sign in the spare bits, and a limb of copies of that sign.
    pub fn sign_extended(self, a: &Wide<'f>) -> (Wide<'f>, Val<'f>) {
        let Format { limb, .. } = a.format;
        let fill = if self.lowering.shift == Shift::Casts {
            let size = limb.ty().bits();
            let sign_on_top = (a.top() << (size - a.format.top_bits())).signed();
            limb.wrap((sign_on_top >> (size - 1)).unsigned()).named("fill")
        } else {
            self.fill(limb, a.is_negative())
        };
        let mut extended = self.build("extended", a.format, |i| a.get(i));
        if a.format.spare_bits() > 0 {
            let spare = fill & fill.like(!a.format.top_mask());
            extended.set(a.len() - 1, a.top() | spare.named("sign_bits"));
        }
        (extended, fill)
    }

    /// Truncates or extends. Only a zero extension leaves the spare bits clear.
    pub fn resize(self, sign: Sign, a: &Wide<'f>, to: Format) -> Wide<'f> {
        if a.format.limb != to.limb {
            // The narrower side is a single u32, so the limbs are changed there.
            return if a.format.bits < to.bits {
                self.resize(sign, &self.split_word(a, to.limb), to)
            } else {
                self.number(to, low_word(a))
            };
        }
        if to.bits < a.format.bits {
            return self.build("truncated", to, |i| a.get(i));
        }
        let (source, fill) = match sign {
            Sign::Unsigned => (a.clone(), self.builder.constant(to.limb.ty(), 0)),
            Sign::Signed => self.sign_extended(a),
        };
        self.build("widened", to, |i| source.get_or(i, fill))
    }

    fn split_word(self, a: &Wide<'f>, limb: Limb) -> Wide<'f> {
        let word = a.get(0).cast(limb.ty());
        self.build("split", Format { limb, ..a.format }, |i| limb.wrap(word >> (i * limb.bits())))
    }
}

/// The low 32 bits of a value of more than 32.
fn low_word<'f>(a: &Wide<'f>) -> Val<'f> {
    match a.format.limb {
        Limb::U16 => a.get(0) | a.get(1) << 16,
        Limb::U32 | Limb::U64 => a.get(0).cast(Ty::U32),
    }
}
