//! `--lowering`, and the `; lowering:` of a case.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use limbwise_formats::case_file::CaseFile;
use limbwise_fuzz::{Axes, Variant};
use limbwise_lower::{Lowering, Pins};

use super::kinds::Kind;

/// Values for some axes, of the lowering or of any other subject.
#[derive(Clone, Default)]
pub struct Pinned(pub Variant);

impl FromStr for Pinned {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let others = Kind::all().into_iter().map(|kind| (kind.axes)());
        let all = Vec::from_iter([Lowering::AXES].into_iter().chain(others));
        let pins = text.parse()?;
        Axes::check_keys(&all, &pins).map_err(Error::msg)?;
        Lowering::AXES.check(&pins).map_err(Error::msg)?;
        // Two subjects may give one key different values.
        for (key, _) in pins.iter() {
            let checks = all.iter().filter(|axes| axes.has(key)).map(|axes| axes.check(&pins));
            checks.reduce(Result::or).transpose().map_err(Error::msg)?;
        }
        Ok(Self(pins))
    }
}

impl Pinned {
    pub fn of_case(file: &CaseFile) -> Result<Self> {
        let pinned = file.case.lowering().unwrap_or_default().parse::<Self>();
        pinned.with_context(|| format!("{}: bad `; lowering:`", file.path.display()))
    }

    /// The part that is for adapters and the simulator.
    pub fn lowering(&self) -> Pins {
        Pins::new(Lowering::AXES.own(&self.0)).expect("they were checked when they were parsed")
    }

    /// The case's own choices on these axes, with those that the user pinned changed.
    pub fn over_case(&self, file: &CaseFile, axes: Axes) -> Result<Variant> {
        Ok(axes.complete(&axes.over(&self.0, &Self::of_case(file)?.0)))
    }

    /// Refuses a key that none of these has, or a value that one lacks. The lowering's are always taken.
    pub(super) fn ensure_used(&self, named: &[Axes]) -> Result<()> {
        for (key, _) in self.0.iter().filter(|(key, _)| !Lowering::AXES.has(key)) {
            let is_used = named.iter().any(|axes| axes.has(key));
            ensure!(is_used, "--lowering: no subject that --on names has the axis `{key}`");
        }
        named.iter().try_for_each(|axes| axes.check(&self.0)).map_err(Error::msg)
    }
}
