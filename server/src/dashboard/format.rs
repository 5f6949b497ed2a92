//! Numbers, times and states as people read them.

use crate::read::coverage::Mark;
use crate::read::terms::{Change, Health, State};
use crate::read::time::Time;

pub(super) trait Short {
    fn short(&self) -> String;
}

/// At most three digits, rounded down, as in `12.3k`.
impl Short for u64 {
    fn short(&self) -> String {
        let groups = self.checked_ilog10().unwrap_or(0) / 3;
        let (unit, suffix) =
            (1000u64.pow(groups), ["", "k", "M", "G", "T", "P", "E"][groups as usize]);
        match self / unit {
            whole if whole >= 100 || groups == 0 => format!("{whole}{suffix}"),
            whole => format!("{whole}.{}{suffix}", self % unit / (unit / 10)),
        }
    }
}

impl Short for i64 {
    fn short(&self) -> String {
        self.unsigned_abs().short()
    }
}

impl Short for Time {
    fn short(&self) -> String {
        match self.age().as_secs() / 60 {
            0 => "just now".to_owned(),
            minutes @ ..120 => format!("{minutes} min ago"),
            minutes @ ..2880 => format!("{} h ago", minutes / 60),
            _ => self.date(),
        }
    }
}

/// Every colour comes with a symbol and words.
pub(super) struct Look {
    pub class: &'static str,
    pub symbol: char,
    pub words: &'static str,
}

pub(super) trait Looks {
    fn look(&self) -> Look;
}

const fn look(class: &'static str, symbol: char, words: &'static str) -> Look {
    Look { class, symbol, words }
}

impl Looks for Mark {
    fn look(&self) -> Look {
        match self {
            Self::Failing => look("bad", '✕', "failing"),
            Self::Flaky => look("shaky", '≈', "flaky"),
            Self::Tools => look("tools", '◆', "fault in the tools"),
            Self::Clean => look("good", '✓', "clean"),
            Self::Partial => look("partial", '◐', "partly tested"),
            Self::Untested => look("none", '–', "untested"),
        }
    }
}

impl Looks for State {
    fn look(&self) -> Look {
        match self {
            Self::Regressed => look("bad", '▼', "regressed"),
            Self::Failing => look("bad", '✕', "failing"),
            Self::Flaky => look("shaky", '≈', "flaky"),
            Self::Fixed => look("good", '▲', "fixed"),
            Self::Passing => look("good", '✓', "passing"),
            Self::NotApplicable => look("none", '∅', "not applicable"),
            Self::Untested => look("none", '–', "untested"),
        }
    }
}

impl Looks for Change {
    fn look(&self) -> Look {
        match self {
            Self::Regressed => look("bad", '▼', "regressed"),
            Self::OnlyTo => look("shaky", '→', "only on B"),
            Self::Fixed => look("good", '▲', "fixed"),
            Self::OnlyFrom => look("shaky", '←', "only on A"),
            Self::Both => look("bad", '✕', "on both"),
            Self::Undecided => look("none", '?', "undecided"),
        }
    }
}

impl Looks for Health {
    fn look(&self) -> Look {
        match self {
            Self::Sick => look("bad", '✕', "sick"),
            Self::Well => look("good", '✓', "well"),
            Self::Silent => look("shaky", '…', "silent"),
            Self::NeverSeen => look("none", '–', "never seen"),
            Self::Revoked => look("none", '∅', "revoked"),
        }
    }
}

pub(super) fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_short_and_never_overstated() {
        let counts = [0, 999, 1000, 12_399, 999_999, 1_000_000, u64::MAX].map(|n: u64| n.short());
        assert_eq!(counts, ["0", "999", "1.0k", "12.3k", "999k", "1.0M", "18.4E"]);
    }
}
