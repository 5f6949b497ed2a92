//! Bit fields at run-time offsets and sizes.

use super::logic::Sign;
use super::shift::Count;
use super::{Context, Wide};
use crate::axes::{Bits, Limb};
use crate::ir::build::Val;
use crate::ir::{Binary, Expression, Ty};
use crate::layout::Format;

impl<'f> Context<'f> {
    pub fn extract(self, sign: Sign, [a, offset, size]: [&Wide<'f>; 3]) -> Wide<'f> {
        if let Some([offset, size]) = self.builtin_field(offset, size) {
            let word = if sign == Sign::Signed { a.get(0).signed() } else { a.get(0) };
            let field =
                self.builder.define(word.ty(), Expression::Extract(word.id, offset.id, size.id));
            return self.number(a.format, field.unsigned()).wrapped();
        }
        // An offset of the whole width is in range too, but then the size is zero.
        let shifted = self.shift_right(a, Count::below_width(offset), None);
        let mask = self.low_bits(a.format, size.count());
        let field = self.bitwise(Binary::And, &shifted, &mask);
        if sign == Sign::Unsigned {
            return field;
        }
        // The field's top bit is set exactly if it exceeds a mask that is one bit shorter.
        let negative = self.less(Sign::Unsigned, &self.bits_from(&mask, 1, a.format), &field);
        let fill = self.fill(a.format.limb, negative.named("field_negative"));
        self.build("field", a.format, |i| field.get(i) | fill & !mask.get(i)).wrapped()
    }

    pub fn insert(self, [a, field, offset, size]: [&Wide<'f>; 4]) -> Wide<'f> {
        if let Some([offset, size]) = self.builtin_field(offset, size) {
            let insert = Expression::Insert(a.get(0).id, field.get(0).id, offset.id, size.id);
            return self.number(a.format, self.builder.define(Ty::U32, insert)).wrapped();
        }
        let shifted = self.shift_left(field, Count::below_width(offset), a.format);
        let below = self.low_bits(a.format, offset.count()).hinted("below");
        let through = self
            .low_bits(a.format, (offset.count() + size.count()).hinted("end"))
            .hinted("through");
        let merge = |i| {
            let mask = (through.get(i) & !below.get(i)).named("field_mask");
            a.get(i) & !mask | shifted.get(i) & mask
        };
        self.build("inserted", a.format, merge).wrapped()
    }

    /// The offset and size clamped to a word, if the language's built-ins apply.
    fn builtin_field(self, offset: &Wide<'f>, size: &Wide<'f>) -> Option<[Val<'f>; 2]> {
        let one_word = offset.format.limb == Limb::U32 && offset.len() == 1;
        (one_word && self.lowering.bits == Bits::Builtin).then(|| {
            let offset = offset.get(0).min(32);
            [offset, size.get(0).min(offset.like(32) - offset)]
        })
    }

    /// The low `count` bits set, spare bits included.
    fn low_bits(self, format: Format, count: Val<'f>) -> Wide<'f> {
        let limb = format.limb;
        let ones = self.builder.constant(limb.ty(), limb.mask());
        let full_limbs = (count >> limb.bits().ilog2()).hinted("full_limbs");
        let partial = ((ones.like(1) << (count & (limb.bits() - 1))) - 1).named("partial_mask");
        self.build("mask", format, |i| {
            full_limbs.gt(i).select(ones, full_limbs.eq(i).select(partial, 0))
        })
    }
}
