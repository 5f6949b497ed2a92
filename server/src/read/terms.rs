//! The enums that are spelled alike in the database, in URLs and in JSON.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Error, Result};

macro_rules! terms {
    ($($(#[$doc:meta])* $type:ident { $($term:ident $name:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "kebab-case")]
        pub(crate) enum $type {
            $($term,)*
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$term,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$term => $name,)* }
            }
        }

        impl TryFrom<String> for $type {
            type Error = Error;

            fn try_from(stored: String) -> Result<Self> {
                let term = Self::ALL.iter().copied().find(|term| term.name() == stored);
                term.ok_or_else(|| Error::damaged(format!("`{stored}` is no {}", stringify!($type))))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    )*};
}

terms! {
    /// What a finding does on a driver.
    State {
        Regressed "regressed",
        Failing "failing",
        Flaky "flaky",
        Fixed "fixed",
        Passing "passing",
        NotApplicable "not-applicable",
        Untested "untested",
    }
    /// How a program failed.
    Kind {
        Mismatch "mismatch",
        Rejected "rejected",
        Malformed "malformed",
        Crash "crash",
        Hang "hang",
        Flaky "flaky",
    }
    /// The part of the stack that a finding is blamed on.
    Layer {
        Driver "driver",
        Browser "browser",
        Compiler "compiler",
        Polyfill "polyfill",
        Translator "translator",
        Lowering "lowering",
        Unknown "unknown",
    }
    /// How a maintainer classed a finding.
    Standing {
        Open "open",
        Duplicate "duplicate",
        Invalid "invalid",
    }
    /// How a finding differs between two drivers. `fixed` and `regressed` need two builds of one
    /// adapter, the earlier as `from`, that ran the same shader with the same naga. `undecided`
    /// fails on one driver, and is untested or not applicable on the other.
    Change {
        Regressed "regressed",
        OnlyTo "only-to",
        Fixed "fixed",
        OnlyFrom "only-from",
        Both "both",
        Undecided "undecided",
    }
    /// What the order of an adapter's builds rests on.
    Ordering {
        Admin "admin",
        Version "version",
        Sighting "sighting",
    }
    /// The findings that give a driver's cells this mark. `any` is all that fail there and are not invalid.
    Marked {
        Any "any",
        Failing "failing",
        Flaky "flaky",
        Tools "tools",
    }
    /// How a machine, or one of its drivers, is doing. It is `silent` after ten minutes.
    Health {
        Sick "sick",
        Well "well",
        Silent "silent",
        NeverSeen "never-seen",
        Revoked "revoked",
    }
}

impl State {
    pub const BAD: &[Self] = &[Self::Regressed, Self::Failing, Self::Flaky];

    pub fn is_bad(self) -> bool {
        Self::BAD.contains(&self)
    }

    pub fn is_good(self) -> bool {
        matches!(self, Self::Fixed | Self::Passing)
    }
}

impl Layer {
    /// Whether the fault is in the lowering or the translator, which ship with Limbwise.
    pub fn is_tool(self) -> bool {
        matches!(self, Self::Translator | Self::Lowering)
    }
}
