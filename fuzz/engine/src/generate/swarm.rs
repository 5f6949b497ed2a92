//! Gives each program a few ops and widths of its own. An even mix would almost never put two or
//! three particular ops next to each other.

use std::collections::BTreeMap;

use fastrand::Rng;
use limbwise_interp::{Family, Op, Syntax, Width};

use super::choices::Choices;
use super::menu::Menu;
use crate::tuning::TUNING;

impl Menu {
    /// This menu with only some families of ops, and perhaps only their keywords. Casts stay.
    pub(super) fn with_some_ops(&self, rng: &mut Rng) -> Self {
        let keywords_only = TUNING.keywords_only.sample(rng);
        let mut families = BTreeMap::from([(Family::Cast, true)]);
        let mut menu = self.clone();
        menu.ops.retain(|op| {
            let kept = families.entry(op.family());
            *kept.or_insert_with(|| TUNING.keep_family.sample(rng))
                && (!keywords_only || op.syntax() == Syntax::Keyword)
        });
        let computes = |op: &Op| op.family() != Family::Cast;
        if menu.ops.iter().any(computes) { menu } else { self.clone() }
    }

    /// Keeps the `used` widths, their halves and doubles, `i1`, and one more.
    pub(super) fn keep_widths_near(&mut self, used: &[Width], choices: &mut Choices) {
        let extra = choices.weighted(self.widths.iter().copied());
        self.widths.retain(|(width, _)| {
            let bits = width.bits();
            let is_near =
                |used: &Width| [bits, 2 * bits].contains(&used.bits()) || bits == 2 * used.bits();
            used.iter().any(is_near) || *width == Width::BOOL || Some(*width) == extra
        });
    }
}
