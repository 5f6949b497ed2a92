//! Shifts by run-time counts: whole limbs first, then bits.

use super::logic::Sign;
use super::{Context, Wide};
use crate::axes::{Limb, Shift};
use crate::ir::Ty;
use crate::ir::build::Val;
use crate::layout::Format;

/// A u32 shift count. Above `max` the result is garbage, though nothing undefined happens.
#[derive(Clone, Copy)]
pub struct Count<'f> {
    pub value: Val<'f>,
    pub max: u32,
}

impl<'f> Count<'f> {
    /// The count of a shift that is poison from the width up.
    pub fn below_width(count: &Wide<'f>) -> Self {
        Self { value: count.count(), max: count.format.bits - 1 }
    }

    fn within(self, limb: Limb) -> Val<'f> {
        (self.value & (limb.bits() - 1)).named("bit_shift")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Towards {
    High,
    Low,
}

impl<'f> Context<'f> {
    /// Shifts into a result at least as long as `a`. Neither reads nor clears spare bits.
    pub fn shift_left(self, a: &Wide<'f>, count: Count<'f>, format: Format) -> Wide<'f> {
        let limb = format.limb;
        let zero = self.builder.constant(limb.ty(), 0);
        let moved = self.move_limbs(a, Towards::High, count, zero, format);
        let bits = count.within(limb);
        let mut result = self.zeros("shifted", format);
        self.fold(self.up(format.len()), "crossing", zero, |i, crossing| {
            let current = moved.get(i);
            result.set(i, limb.wrap(current << bits) | crossing);
            self.shifted_out(limb, current, Towards::High, bits)
        });
        result
    }

    /// Shifts in `fill`, or zeros. With a fill, the spare bits of `a` must hold it too.
    pub fn shift_right(self, a: &Wide<'f>, count: Count<'f>, fill: Option<Val<'f>>) -> Wide<'f> {
        let limb = a.format.limb;
        let fill = fill.unwrap_or(self.builder.constant(limb.ty(), 0));
        let moved = self.move_limbs(a, Towards::Low, count, fill, a.format);
        let bits = count.within(limb);
        let mut result = self.zeros("shifted", a.format);
        let from_above = self.shifted_out(limb, fill, Towards::Low, bits);
        self.fold(self.down(a.len()), "crossing", from_above, |i, crossing| {
            let current = moved.get(i);
            result.set(i, self.lshr_limb(current, bits) | crossing);
            self.shifted_out(limb, current, Towards::Low, bits)
        });
        result
    }

    pub fn ashr(self, a: &Wide<'f>, count: Count<'f>) -> Wide<'f> {
        let (extended, fill) = self.sign_extended(a);
        self.shift_right(&extended, count, Some(fill)).wrapped()
    }

    /// The bits that a shift by `bits` pushes out of a limb, placed for its neighbour.
    fn shifted_out(self, limb: Limb, current: Val<'f>, towards: Towards, bits: Val<'f>) -> Val<'f> {
        let back = |value: Val<'f>, count: Val<'f>| match towards {
            Towards::High => self.lshr_limb(value, count),
            Towards::Low => limb.wrap(value << count),
        };
        let size = bits.like(limb.bits().into());
        let crossing = match bits.known() {
            Some(0) => current.like(0),
            Some(_) => back(current, size - bits),
            // Two steps, as one would be by the whole limb when `bits` is 0.
            None => back(back(current, bits.like(1)), size - 1 - bits),
        };
        crossing.named("crossing")
    }

    fn move_limbs(
        self,
        a: &Wide<'f>,
        towards: Towards,
        count: Count<'f>,
        fill: Val<'f>,
        format: Format,
    ) -> Wide<'f> {
        let moved_by = |from: &Wide<'f>, i: Val<'f>, limbs: Val<'f>| {
            from.get_or(if towards == Towards::High { i - limbs } else { i + limbs }, fill)
        };
        let most = count.max / format.limb.bits();
        if most == 0 {
            return a.clone();
        }
        let limbs = (count.value >> format.limb.bits().ilog2()).named("limb_shift");
        if limbs.known().is_some() {
            return self.build("moved", format, |i| moved_by(a, i, limbs));
        }
        if self.lowering.shift != Shift::Ladder {
            let source = a.addressable("source");
            return self.build("moved", format, |i| moved_by(&source, i, limbs));
        }
        (0..=most.ilog2()).fold(a.clone(), |from, rung| {
            let (step, taken) = (limbs.like(1 << rung), (limbs & 1 << rung).ne(0).named("rung"));
            self.build("moved", format, |i| {
                let kept =
                    if from.len() < format.len() { from.get_or(i, fill) } else { from.get(i) };
                taken.select(moved_by(&from, i, step), kept)
            })
        })
    }

    /// The bits of `a` from the constant position `from` up.
    pub fn bits_from(self, a: &Wide<'f>, from: u32, format: Format) -> Wide<'f> {
        let limb = format.limb;
        let (limbs, bits) = (from / limb.bits(), from % limb.bits());
        self.build("upper", format, |i| match bits {
            0 => a.get(i + limbs),
            _ => {
                let above = a.get_or(i + (limbs + 1), 0) << (limb.bits() - bits);
                self.lshr_limb(a.get(i + limbs), bits) | limb.wrap(above)
            }
        })
    }

    /// Shifts left by one in place, with `low_bit` entering.
    pub fn double(self, a: &mut Wide<'f>, low_bit: Val<'f>) {
        let limb = a.format.limb;
        self.fold(self.up(a.len()), "crossing", low_bit, |i, crossing| {
            let current = a.get(i).named("current");
            a.set(i, limb.wrap(current << 1) | crossing);
            current >> (limb.bits() - 1)
        });
    }

    /// Shifts `high:low` by `count` modulo the width, and keeps the half that it moves towards.
    pub fn funnel(self, towards: Towards, [high, low, count]: [&Wide<'f>; 3]) -> Wide<'f> {
        let bits = high.format.bits;
        let near = Count { value: self.modulo_width(count).named("amount"), max: bits - 1 };
        let far = Count { value: self.builder.u32(bits) - near.value, max: bits };
        let (left, right) = if towards == Towards::High { (near, far) } else { (far, near) };
        let (upper, lower) =
            (self.shift_left(high, left, high.format), self.shift_right(low, right, None));
        self.build("funnel", high.format, |i| upper.get(i) | lower.get(i)).wrapped()
    }

    fn modulo_width(self, count: &Wide<'f>) -> Val<'f> {
        let Format { limb, bits } = count.format;
        if bits.is_power_of_two() {
            return count.count() & (bits - 1);
        }
        // Horner's rule. Both factors are below 1024, so nothing wraps.
        let base = ((1u128 << limb.bits()) % u128::from(bits)) as u32;
        let digit = |i| (count.get(i) % bits).cast(Ty::U32);
        let top = digit(self.builder.u32(count.len() - 1));
        self.fold(self.down(count.len() - 1), "residue", top, |i, residue| {
            (residue * base + digit(i)) % bits
        })
    }

    pub fn shl_saturating(self, sign: Sign, a: &Wide<'f>, count: Count<'f>) -> Wide<'f> {
        let shifted = self.shift_left(a, count, a.format).wrapped();
        let (restored, limit) = match sign {
            Sign::Unsigned => (
                self.shift_right(&shifted, count, None),
                self.filled(a.format, self.builder.bool(true)),
            ),
            Sign::Signed => (self.ashr(&shifted, count), self.signed_limit(a)),
        };
        self.choose(self.equal(&restored, a).named("lossless"), &shifted, &limit)
    }
}
