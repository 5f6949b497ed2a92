//! The choices that a subject's variants make.

use arbitrary::Unstructured;

use crate::Variant;
use crate::tuning::weighted;

/// A key of a variant, and its values, each with how often it is picked. The first is the default.
pub type Axis = (&'static str, &'static [Weighted]);

type Weighted = (&'static str, u32);
type Choice = (&'static str, &'static str);

/// A subject's axes. An axis comes after those that limit its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Axes {
    axes: &'static [Axis],
    conflicts: &'static [[Choice; 2]],
}

impl Axes {
    /// Axes whose values go together in any way.
    pub const fn new(axes: &'static [Axis]) -> Self {
        Self { axes, conflicts: &[] }
    }

    /// Sets the pairs of `(key, value)` that exclude each other.
    #[must_use]
    pub const fn with_conflicts(self, conflicts: &'static [[Choice; 2]]) -> Self {
        Self { conflicts, ..self }
    }
}

#[doc(hidden)]
impl Axes {
    pub fn is_empty(self) -> bool {
        self.axes.is_empty()
    }

    pub fn has(self, key: &str) -> bool {
        self.axes.iter().any(|axis| axis.0 == key)
    }

    pub fn values(self, key: &'static str) -> impl Iterator<Item = &'static str> {
        self.axes
            .iter()
            .filter(move |axis| axis.0 == key)
            .flat_map(|axis| axis.1)
            .map(|value| value.0)
    }

    /// `variant` without the keys of other subjects.
    pub fn own(self, variant: &Variant) -> Variant {
        let mut own = variant.clone();
        own.retain(|key, _| self.has(key));
        own
    }

    /// Refuses a key that none of `all` has.
    pub fn check_keys(all: &[Self], pins: &Variant) -> Result<(), String> {
        let is_unknown = |(key, _): &(&str, _)| !all.iter().any(|axes| axes.has(key));
        let Some((key, _)) = pins.iter().find(is_unknown) else { return Ok(()) };
        let axes: Vec<_> = all.iter().flat_map(|axes| axes.axes).map(describe).collect();
        Err(format!("unknown axis `{key}`; the axes are:\n  {}", axes.join("\n  ")))
    }

    /// Refuses values of these axes that are unknown or cannot go together.
    pub fn check(self, pins: &Variant) -> Result<(), String> {
        for (key, value) in pins.iter() {
            let Some(axis) = self.axes.iter().find(|axis| axis.0 == key) else { continue };
            if axis.1.iter().all(|(known, _)| *known != value) {
                return Err(format!("unknown value `{value}`: {}", describe(axis)));
            }
            if let Some((other, its)) = self.conflict((key, value), pins) {
                return Err(format!("{key}={value} cannot go with {other}={its}"));
            }
        }
        match self.axes.iter().find(|axis| self.allowed(axis, pins).is_empty()) {
            Some((key, _)) => Err(format!("no value of `{key}` goes with {pins}")),
            None => Ok(()),
        }
    }

    /// `pins`, and the choices of `base` that can go with them.
    pub fn over(self, pins: &Variant, base: &Variant) -> Variant {
        if pins.is_empty() && self.conflicts.is_empty() && self.check(base).is_ok() {
            return base.clone();
        }
        let unpinned = base.iter().filter(|(key, _)| pins.get(key).is_none());
        unpinned.fold(self.own(pins), |chosen, (key, value)| {
            let mut more = chosen.clone();
            more.set(key, value);
            if self.check(&more).is_ok() { more } else { chosen }
        })
    }

    /// A value for each axis and no other key: that of `pins`, or else the default.
    pub fn complete(self, pins: &Variant) -> Variant {
        self.draw(pins, |_| true, &mut Unstructured::new(&[]))
    }

    /// As `complete`, but with the free axes drawn from `choices` among the values that `can_run`.
    pub fn draw(
        self,
        pins: &Variant,
        can_run: impl Fn((&str, &str)) -> bool,
        choices: &mut Unstructured<'_>,
    ) -> Variant {
        let mut variant = self.own(pins);
        for axis in self.axes.iter().filter(|axis| pins.get(axis.0).is_none()) {
            let mut values = self.allowed(axis, &variant);
            // If the pins need what the subject lacks, it will skip the job and say so.
            if values.iter().any(|(value, _)| can_run((axis.0, value))) {
                values.retain(|(value, _)| can_run((axis.0, value)));
            }
            let drawn =
                choices.choose_index(values.iter().map(|it| it.1 as usize).sum()).unwrap_or(0);
            let values = values.iter().map(|(value, weight)| (*value, u64::from(*weight)));
            variant.set(axis.0, weighted(values, drawn as u64).unwrap_or(axis.1[0].0));
        }
        variant
    }

    /// The fewest choices that complete as `variant` does: no default, and none that others imply.
    pub fn unusual(self, variant: &Variant) -> Variant {
        let complete = self.complete(variant);
        self.axes.iter().fold(complete.clone(), |choices, axis| {
            let mut others = choices.clone();
            others.retain(|key, _| key != axis.0);
            if self.complete(&others) == complete { others } else { choices }
        })
    }

    fn allowed(self, axis: &Axis, chosen: &Variant) -> Vec<Weighted> {
        let fits = |(value, _): &Weighted| self.conflict((axis.0, value), chosen).is_none();
        axis.1.iter().copied().filter(fits).collect()
    }

    /// The chosen value, if any, that excludes `choice`.
    fn conflict(self, choice: (&str, &str), chosen: &Variant) -> Option<Choice> {
        let pairs = self.conflicts.iter().flat_map(|[a, b]| [(*a, *b), (*b, *a)]);
        let mut excluded = pairs.filter(|(one, _)| *one == choice).map(|(_, other)| other);
        excluded.find(|(key, value)| chosen.get(key) == Some(value))
    }
}

fn describe((key, values): &Axis) -> String {
    format!("{key}={}", Vec::from_iter(values.iter().map(|(value, _)| *value)).join("|"))
}
