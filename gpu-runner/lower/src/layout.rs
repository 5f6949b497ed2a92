//! How values are cut into limbs, and how rows of them lie in a buffer.

use limbwise_fuzz::Results;
use limbwise_interp::{Batch, Definition, Program, Value, ValueId, Width};

use crate::Lowering;
use crate::axes::{Limb, Native};
use crate::ir::Ty;

impl Limb {
    pub fn bits(self) -> u32 {
        match self {
            Self::U16 => 16,
            Self::U32 => 32,
            Self::U64 => 64,
        }
    }

    /// The machine type that holds one.
    pub fn ty(self) -> Ty {
        if self == Self::U64 { Ty::U64 } else { Ty::U32 }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Limb `index` of little-endian words.
    pub fn of(self, words: &[u64], index: u32) -> u64 {
        let bit = index * self.bits();
        words[bit as usize / 64] >> (bit % 64) & self.mask()
    }
}

/// An integer type as limbs, the lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub limb: Limb,
    pub bits: u32,
}

impl Format {
    pub fn new(width: Width, lowering: Lowering) -> Self {
        let fits_a_word = lowering.native == Native::On && width.bits() <= 32;
        Self { limb: if fits_a_word { Limb::U32 } else { lowering.limb }, bits: width.bits() }
    }

    /// The format of `len` limbs without spare bits.
    pub fn whole(limb: Limb, len: u32) -> Self {
        Self { limb, bits: len * limb.bits() }
    }

    pub fn len(self) -> u32 {
        self.bits.div_ceil(self.limb.bits())
    }

    /// The limbs of a program's constant. Zeros will do for `poison` and `undef`.
    pub fn constant_limbs(self, program: &Program, id: ValueId) -> impl Iterator<Item = u64> {
        (0..self.len()).map(move |index| match program.definition(id) {
            Definition::Literal(value) => self.limb.of(value.words(), index),
            _ => 0,
        })
    }

    /// The bits of the top limb that are not part of the value.
    pub fn spare_bits(self) -> u32 {
        self.len() * self.limb.bits() - self.bits
    }

    pub fn top_bits(self) -> u32 {
        self.limb.bits() - self.spare_bits()
    }

    pub fn top_mask(self) -> u64 {
        self.limb.mask() >> self.spare_bits()
    }
}

/// One row of a buffer: its values one after the other, with one limb per element.
#[derive(Clone, Debug)]
pub struct Layout(Vec<(Width, Format)>);

impl Layout {
    pub fn new(widths: impl Iterator<Item = Width>, lowering: Lowering) -> Self {
        Self(widths.map(|width| (width, Format::new(width, lowering))).collect())
    }

    /// Elements per row.
    pub fn stride(&self) -> u32 {
        self.0.iter().map(|(_, format)| format.len()).sum()
    }

    /// Where each value starts within a row.
    pub fn offsets(&self) -> impl Iterator<Item = u32> {
        self.0
            .iter()
            .scan(0, |next, (_, format)| Some(std::mem::replace(next, *next + format.len())))
    }

    pub fn pack(&self, batch: &Batch, rows: impl Iterator<Item = usize>) -> Vec<u64> {
        let mut elements = Vec::new();
        for row in rows {
            for (column, (_, format)) in self.0.iter().enumerate() {
                let words = batch.words(row, column);
                elements.extend((0..format.len()).map(|index| format.limb.of(words, index)));
            }
        }
        elements
    }

    pub fn unpack(&self, mut elements: &[u64], rows: usize) -> Results {
        let rows = rows.min(elements.len() / self.stride() as usize);
        Results::from_fn(self.0.iter().map(|(width, _)| *width), rows, |_, column, width| {
            let format = self.0[column].1;
            let limbs = elements.split_off(..format.len() as usize).expect("the row is whole");
            let too_large = |limb: &u64| *limb > format.limb.mask();
            let overflows =
                limbs.iter().any(too_large) || limbs[limbs.len() - 1] > format.top_mask();
            let flaw = || format!("the limbs {limbs:x?} (lowest first), which overflow an {width}");
            (join(width, format.limb, limbs), overflows.then(flaw))
        })
    }
}

fn join(width: Width, limb: Limb, limbs: &[u64]) -> Value {
    let mut words = [0; Width::MAX.words()];
    for (bit, bits) in (0..).step_by(limb.bits() as usize).zip(limbs) {
        words[bit / 64] |= (bits & limb.mask()) << (bit % 64);
    }
    Value::from_words(width, &words)
}
