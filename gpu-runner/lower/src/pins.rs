//! Choosing a lowering, given the axes that the user fixed.

use std::str::FromStr;

use arbitrary::Unstructured;
use limbwise_fuzz::Variant;
use limbwise_interp::Program;

use crate::axes::{AXES, Axis, CONFLICTS};
use crate::{Capabilities, Error, Lowering, lower};

/// Compile time grows faster than a shader's size, so a larger one is picked only for lack of choice.
const COMFORTABLE_SIZE: usize = 2500;
const ATTEMPTS: usize = 6;

/// Values for some axes, such as `limb=u64,emit=wgsl`. The others are free to vary.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pins(Variant);

impl Pins {
    pub(crate) fn new(pinned: Variant) -> Result<Self, Error> {
        for (name, value) in pinned.iter() {
            let Some(axis) = AXES.iter().find(|axis| axis.name == name) else {
                let axes = AXES.iter().map(describe).collect::<Vec<_>>().join("\n  ");
                return Err(Error::Axis(format!("unknown axis `{name}`; the axes are:\n  {axes}")));
            };
            if axis.values.iter().all(|(known, _)| *known != value) {
                return Err(Error::Axis(format!("unknown value `{value}`: {}", describe(axis))));
            }
            if let Some((other, its)) = conflict((name, value), &pinned) {
                return Err(Error::Axis(format!("{name}={value} cannot go with {other}={its}")));
            }
        }
        match AXES.iter().find(|axis| allowed(axis, &pinned).is_empty()) {
            Some(axis) => {
                Err(Error::Axis(format!("no value of `{}` goes with {pinned}", axis.name)))
            }
            None => Ok(Self(pinned)),
        }
    }

    /// These pins, and those of `base` that can go with them.
    #[must_use]
    pub fn over(&self, base: &Self) -> Self {
        let unpinned = base.0.iter().filter(|(axis, _)| self.0.get(axis).is_none());
        unpinned.fold(self.clone(), |pins, (axis, value)| {
            let mut more = pins.0.clone();
            more.set(axis, value);
            Self::new(more).unwrap_or(pins)
        })
    }

    /// The pinned values, with defaults for the other axes.
    pub fn or_default(&self) -> Lowering {
        self.complete(|values| values[0].0)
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
        let mut smallest = None;
        for _ in 0..ATTEMPTS {
            let lowering = self.draw(capabilities, choices);
            match size(lowering) {
                size if size <= COMFORTABLE_SIZE => return lowering,
                size if smallest.is_none_or(|(least, _)| size < least) => {
                    smallest = Some((size, lowering))
                }
                _ => {}
            }
        }
        smallest.map_or_else(|| self.or_default(), |(_, lowering)| lowering)
    }

    fn draw(&self, capabilities: Capabilities, choices: &mut Unstructured<'_>) -> Lowering {
        self.complete_within(capabilities, |values| {
            let tickets =
                values.iter().flat_map(|(value, weight)| (0..*weight).map(move |_| *value));
            *choices.choose(&tickets.collect::<Vec<_>>()).unwrap_or(&values[0].0)
        })
    }

    fn complete(&self, choose: impl FnMut(&[Weighted]) -> &'static str) -> Lowering {
        self.complete_within(Capabilities::ALL, choose)
    }

    fn complete_within(
        &self,
        capabilities: Capabilities,
        mut choose: impl FnMut(&[Weighted]) -> &'static str,
    ) -> Lowering {
        let mut variant = self.0.clone();
        for axis in AXES.iter().filter(|axis| self.0.get(axis.name).is_none()) {
            let allowed = allowed(axis, &variant);
            let mut runnable = allowed.clone();
            runnable.retain(|(value, _)| capabilities.lack((axis.name, value)).is_none());
            // If the pins need what the adapter lacks, it will skip the job and say so.
            variant.set(axis.name, choose(if runnable.is_empty() { &allowed } else { &runnable }));
        }
        Lowering::from_complete(&variant)
    }
}

impl FromStr for Pins {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::new(text.parse()?)
    }
}

type Weighted = (&'static str, u32);

fn allowed(axis: &Axis, chosen: &Variant) -> Vec<Weighted> {
    let fits = |(value, _): &Weighted| conflict((axis.name, value), chosen).is_none();
    axis.values.iter().copied().filter(fits).collect()
}

/// The chosen value, if any, that excludes `choice`.
fn conflict(choice: (&str, &str), chosen: &Variant) -> Option<(&'static str, &'static str)> {
    let pairs = CONFLICTS.iter().flat_map(|[a, b]| [(*a, *b), (*b, *a)]);
    let mut excluded = pairs.filter(|(one, _)| *one == choice).map(|(_, other)| other);
    excluded.find(|(axis, value)| chosen.get(axis) == Some(value))
}

fn describe(axis: &Axis) -> String {
    let values: Vec<_> = axis.values.iter().map(|(value, _)| *value).collect();
    format!("{}={}", axis.name, values.join("|"))
}
