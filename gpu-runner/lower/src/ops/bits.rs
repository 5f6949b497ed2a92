//! Bit counts and reversals. Vulkan has the built-ins for 32 bits only, so limbs go by words.

use super::{Context, Wide};
use crate::axes::{Bits, Limb};
use crate::ir::build::Val;
use crate::ir::{Ty, Unary};

impl<'f> Context<'f> {
    /// Zero gives the width.
    pub fn leading_zeros(self, a: &Wide<'f>) -> Val<'f> {
        let size = word_size(a.format.limb);
        let zeros = self.fold(self.up(a.len()), "zeros", self.builder.u32(0), |i, below| {
            words(a.get(i)).into_iter().fold(below, |below, word| {
                let own = self.word_leading_zeros(word, a.len()) - (32 - size);
                if below.is(0) { own } else { word.eq(0).named("empty").select(below + size, own) }
            })
        });
        (zeros - a.format.spare_bits()).named("leading")
    }

    /// Zero gives the width.
    pub fn trailing_zeros(self, a: &Wide<'f>) -> Val<'f> {
        let size = word_size(a.format.limb);
        let zeros = self.fold(self.down(a.len()), "zeros", self.builder.u32(0), |i, above| {
            words(a.get(i)).into_iter().rfold(above, |above, word| {
                let own = self.word_trailing_zeros(word, a.len());
                if above.is(0) { own } else { word.eq(0).named("empty").select(above + size, own) }
            })
        });
        zeros.min(a.format.bits).named("trailing")
    }

    pub fn count_ones(self, a: &Wide<'f>) -> Val<'f> {
        self.fold(self.up(a.len()), "ones", self.builder.u32(0), |i, ones| {
            words(a.get(i))
                .into_iter()
                .fold(ones, |ones, word| ones + self.word_ones(word).named("word_ones"))
        })
    }

    /// Reverses the order of groups of `group` bits: 1 for bits, 8 for bytes.
    pub fn reverse(self, a: &Wide<'f>, group: u32) -> Wide<'f> {
        let limb = a.format.limb;
        let last = self.builder.u32(a.len() - 1);
        let reversed = self.build("reversed", a.format, |i| {
            let reversed =
                words(a.get(last - i)).into_iter().map(|word| self.reverse_word(word, group));
            let joined =
                reversed.map(|word| word.cast(limb.ty())).reduce(|high, low| high << 32 | low);
            joined.expect("a limb has a word") >> (32 - word_size(limb))
        });
        match a.format.spare_bits() {
            0 => reversed,
            spare => self.bits_from(&reversed, spare, a.format),
        }
    }

    /// WGSL has two built-ins for each count. One serves single limbs and one the rest, so that
    /// both are tested.
    fn word_leading_zeros(self, word: Val<'f>, limbs: u32) -> Val<'f> {
        match self.lowering.bits {
            Bits::Builtin if limbs == 1 || self.builder.is_in_library() => {
                word.unary(Unary::LeadingZeros)
            }
            Bits::Builtin => word.like(31) - word.unary(Unary::HighestBit),
            Bits::Portable => {
                let smeared = [1, 2, 4, 8, 16].into_iter().fold(word, |word, by| word | word >> by);
                self.word_ones(!smeared)
            }
        }
    }

    fn word_trailing_zeros(self, word: Val<'f>, limbs: u32) -> Val<'f> {
        match self.lowering.bits {
            Bits::Builtin if limbs == 1 || self.builder.is_in_library() => {
                word.unary(Unary::TrailingZeros)
            }
            Bits::Builtin => word.unary(Unary::LowestBit).min(32),
            Bits::Portable => self.word_ones(!word & (word - 1)),
        }
    }

    fn word_ones(self, word: Val<'f>) -> Val<'f> {
        if self.lowering.bits == Bits::Builtin {
            return word.unary(Unary::CountOnes);
        }
        let pairs = word - (word >> 1 & 0x5555_5555);
        let nibbles = (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333);
        (((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f) * 0x0101_0101) >> 24
    }

    fn reverse_word(self, word: Val<'f>, group: u32) -> Val<'f> {
        if group == 1 && self.lowering.bits == Bits::Builtin {
            return word.unary(Unary::ReverseBits);
        }
        let swaps = [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff)];
        let swaps = swaps.into_iter().filter(|(size, _)| *size >= group);
        let word =
            swaps.fold(word, |word, (size, mask)| (word & mask) << size | word >> size & mask);
        word.hinted("swapped") << 16 | word >> 16
    }
}

/// A limb as u32s, the lowest first.
fn words(limb: Val<'_>) -> Vec<Val<'_>> {
    match limb.ty() {
        Ty::U64 => {
            vec![limb.cast(Ty::U32).hinted("low"), (limb >> 32).cast(Ty::U32).hinted("high")]
        }
        _ => vec![limb],
    }
}

fn word_size(limb: Limb) -> u32 {
    limb.bits().min(32)
}
