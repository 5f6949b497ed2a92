//! Choosing a lowering, given the axes that the user fixed.

use std::str::FromStr;

use arbitrary::Unstructured;
use limbwise_fuzz::{Axes, Variant};
use limbwise_interp::Program;

use crate::{Capabilities, Error, Lowering, lower};

/// Compile time grows faster than a shader's size, so a larger one is picked only for lack of choice.
const PREFERRED_MAX_SIZE: usize = 2500;
const ATTEMPTS: usize = 6;

/// Values for some axes, such as `limb=u64,emit=wgsl`. The others are free to vary.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pins(Variant);

impl Pins {
    #[doc(hidden)]
    pub fn new(pinned: Variant) -> Result<Self, Error> {
        Axes::check_keys(&[Lowering::AXES], &pinned).map_err(Error::Axis)?;
        Lowering::AXES.check(&pinned).map_err(Error::Axis)?;
        Ok(Self(pinned))
    }

    /// These pins, and those of `base` that can go with them.
    #[must_use]
    pub fn over(&self, base: &Self) -> Self {
        Self(Lowering::AXES.over(&self.0, &base.0))
    }

    /// The pinned values, with defaults for the other axes.
    pub fn or_default(&self) -> Lowering {
        Lowering::from_complete(&Lowering::AXES.complete(&self.0))
    }

    /// The pinned values, with the other axes drawn from `choices` among what an adapter can run.
    /// Shapes that would make this program's shader needlessly large are avoided.
    pub fn pick(
        &self,
        program: &Program,
        capabilities: Capabilities,
        choices: &mut Unstructured<'_>,
    ) -> Lowering {
        let size = |lowering| lower(program, lowering).map_or(usize::MAX, |kernel| kernel.size());
        let can_run = |choice: (&str, &str)| capabilities.lack(choice).is_none();
        let mut smallest = None;
        for attempt in 0..4 * ATTEMPTS {
            // The further attempts are for a program that few lowerings can hold.
            if attempt >= ATTEMPTS && smallest.is_some_and(|(least, _)| least < usize::MAX) {
                break;
            }
            let lowering = Lowering::from_complete(&Lowering::AXES.draw(&self.0, can_run, choices));
            match size(lowering) {
                size if size <= PREFERRED_MAX_SIZE => return lowering,
                size if smallest.is_none_or(|(least, _)| size < least) => {
                    smallest = Some((size, lowering))
                }
                _ => {}
            }
        }
        smallest.map_or_else(|| self.or_default(), |(_, lowering)| lowering)
    }
}

impl FromStr for Pins {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::new(text.parse()?)
    }
}
