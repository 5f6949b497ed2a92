//! Bitwise ops, selection and comparison.

use super::{Context, Wide};
use crate::ir::Binary;
use crate::ir::build::Val;
use crate::layout::Format;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Unsigned,
    Signed,
}

impl<'f> Context<'f> {
    pub fn bitwise(self, op: Binary, a: &Wide<'f>, b: &Wide<'f>) -> Wide<'f> {
        self.build("bits", a.format, |i| a.get(i).binary(op, b.get(i)))
    }

    pub fn choose(self, condition: Val<'f>, yes: &Wide<'f>, no: &Wide<'f>) -> Wide<'f> {
        self.build("chosen", yes.format, |i| condition.select(yes.get(i), no.get(i)))
    }

    /// `a` if the condition holds, else zero.
    pub fn only_if(self, condition: Val<'f>, a: &Wide<'f>) -> Wide<'f> {
        let mask = self.fill(a.format.limb, condition);
        self.build("masked", a.format, |i| a.get(i) & mask)
    }

    /// All ones if the condition holds, else zero.
    pub fn filled(self, format: Format, condition: Val<'f>) -> Wide<'f> {
        let fill = self.fill(format.limb, condition);
        self.build("filled", format, |_| fill).wrapped()
    }

    pub fn is_zero(self, a: &Wide<'f>) -> Val<'f> {
        let zero = self.builder.constant(a.format.limb.ty(), 0);
        self.fold(self.up(a.len()), "any", zero, |i, any| any | a.get(i)).eq(0).named("zero")
    }

    pub fn equal(self, a: &Wide<'f>, b: &Wide<'f>) -> Val<'f> {
        let step = |i, equal| equal & a.get(i).eq(b.get(i)).named("same");
        self.fold(self.up(a.len()), "equal", self.builder.bool(true), step)
    }

    pub fn less(self, sign: Sign, a: &Wide<'f>, b: &Wide<'f>) -> Val<'f> {
        let below = self.fold(self.up(a.len()), "less", self.builder.bool(false), |i, less| {
            let (a, b) = (a.get(i), b.get(i));
            a.lt(b) | (a.eq(b) & less).named("decided_below")
        });
        match sign {
            Sign::Unsigned => below,
            Sign::Signed => {
                let negative = a.is_negative();
                negative.ne(b.is_negative()).named("signs_differ").select(negative, below)
            }
        }
    }

    /// -1 if `below`, 1 if `above`, else 0.
    pub fn ordering(self, format: Format, below: Val<'f>, above: Val<'f>) -> Wide<'f> {
        let mut result = self.filled(format, below);
        result.set(0, result.get(0) | above.cast(format.limb.ty()));
        result
    }
}
