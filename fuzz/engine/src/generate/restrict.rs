//! The widths and ops that generated programs may use.

use std::collections::BTreeSet;
use std::str::FromStr;

use limbwise_interp::{Op, Width};

/// A set of widths, parsed from a list such as `1-64,256`. The default holds them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Widths(pub(super) BTreeSet<Width>);

/// A set of ops, parsed from a list such as `add,mul,icmp`. The default holds them all.
///
/// A name also stands for the ops that continue it after a dot: `icmp` is every predicate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ops(pub(crate) BTreeSet<Op>);

/// Widths or ops from which no program can be generated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestrictionError {
    /// The list has no item.
    #[error("the list is empty")]
    Empty,
    /// An item is no width and no range of widths.
    #[error("`{0}` is not a width from 1 to 1024, or a rising range of them such as 1-64")]
    NotWidths(String),
    /// An item names no op.
    #[error("unknown op `{0}`; the ops are {names}", names = names(Op::ALL))]
    UnknownOp(String),
    /// None of these ops exists at the chosen widths.
    #[error(
        "there is nothing to generate: the chosen widths do not suit {}. A cast needs two \
         widths, a three-way comparison one above 1, and bswap a multiple of 16",
        names(.0)
    )]
    NothingToGenerate(Vec<Op>),
}

fn names(ops: &[Op]) -> String {
    ops.iter().map(|op| op.name()).collect::<Vec<_>>().join(", ")
}

impl Widths {
    /// The widths, narrowest first.
    pub fn iter(&self) -> impl Iterator<Item = Width> {
        self.0.iter().copied()
    }
}

impl Default for Widths {
    fn default() -> Self {
        Width::all().collect()
    }
}

impl Default for Ops {
    fn default() -> Self {
        Op::ALL.iter().copied().collect()
    }
}

impl FromIterator<Width> for Widths {
    fn from_iter<I: IntoIterator<Item = Width>>(widths: I) -> Self {
        Self(widths.into_iter().collect())
    }
}

impl FromIterator<Op> for Ops {
    fn from_iter<I: IntoIterator<Item = Op>>(ops: I) -> Self {
        Self(ops.into_iter().collect())
    }
}

impl FromStr for Widths {
    type Err = RestrictionError;

    fn from_str(text: &str) -> Result<Self, RestrictionError> {
        let width = |text: &str| {
            let text = text.trim();
            Width::new(text.strip_prefix('i').unwrap_or(text).parse().ok()?).ok()
        };
        let expand = |item: &str| {
            let (low, high) = item.split_once('-').unwrap_or((item, item));
            let ends = width(low).zip(width(high));
            let within = |width: &Width| ends.is_some_and(|(l, h)| (l..=h).contains(width));
            Width::all().filter(within).collect()
        };
        parse_list(text, expand, RestrictionError::NotWidths).map(Self)
    }
}

impl FromStr for Ops {
    type Err = RestrictionError;

    fn from_str(text: &str) -> Result<Self, RestrictionError> {
        let expand = |item: &str| {
            let named = |op: &Op| {
                let rest = op.name().strip_prefix(item);
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            Op::ALL.iter().copied().filter(named).collect()
        };
        parse_list(text, expand, RestrictionError::UnknownOp).map(Self)
    }
}

/// Joins what the items of a comma list stand for. Each must stand for something.
fn parse_list<T: Ord>(
    text: &str,
    expand: impl Fn(&str) -> Vec<T>,
    refuse: fn(String) -> RestrictionError,
) -> Result<BTreeSet<T>, RestrictionError> {
    let mut set = BTreeSet::new();
    for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        let members = expand(item);
        if members.is_empty() {
            return Err(refuse(item.to_owned()));
        }
        set.extend(members);
    }
    if set.is_empty() { Err(RestrictionError::Empty) } else { Ok(set) }
}
