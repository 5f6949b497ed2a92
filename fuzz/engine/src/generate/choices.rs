use std::ops::RangeInclusive;

use arbitrary::Unstructured;

use crate::tuning::{Chance, weighted};

/// Decisions read from bytes. Once these run out, each takes its first and simplest option.
pub(super) struct Choices<'a, 'b>(pub &'a mut Unstructured<'b>);

impl Choices<'_, '_> {
    pub fn number(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.int_in_range(range.clone()).unwrap_or(*range.start())
    }

    pub fn chance(&mut self, chance: Chance) -> bool {
        self.number(1..=Chance::CERTAIN.0) + chance.0 > Chance::CERTAIN.0
    }

    pub fn coin(&mut self) -> bool {
        self.number(0..=1) == 1
    }

    pub fn one_of<T>(&mut self, options: impl Iterator<Item = T>) -> Option<T> {
        self.weighted(options.map(|option| (option, 1)))
    }

    pub fn weighted<T>(&mut self, options: impl Iterator<Item = (T, u32)>) -> Option<T> {
        let options: Vec<_> = options.collect();
        let last = options.iter().map(|(_, weight)| weight).sum::<u32>().checked_sub(1)?;
        // Four bytes whatever the total: with fewer, the remainder would favour early options.
        let drawn = self.number(0..=u32::MAX) % (last + 1);
        weighted(options.into_iter().map(|(option, weight)| (option, weight.into())), drawn.into())
    }

    /// A source for the many small decisions within one literal.
    pub fn rng(&mut self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.number(0..=u32::MAX).into())
    }
}
