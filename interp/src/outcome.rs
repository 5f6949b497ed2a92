use std::fmt;

use crate::Value;
use crate::eval::{Lanes, State};

/// What one result of one evaluation is. Only values can be compared with an implementation.
///
/// No release will add a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// The one right answer.
    Value(Value),
    /// A flag or an edge rule was broken; any answer is right.
    Poison,
    /// It depends on `undef` or on a frozen poison, so there is no single right answer.
    Unspecified,
    /// The evaluation has undefined behaviour, or an unspecified value could give it some.
    /// Every result of that evaluation is `Ub`.
    Ub,
}

impl Outcome {
    /// The value, if there is one.
    pub fn value(self) -> Option<Value> {
        match self {
            Self::Value(value) => Some(value),
            Self::Poison | Self::Unspecified | Self::Ub => None,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(f),
            Self::Poison => f.pad("poison"),
            Self::Unspecified => f.pad("unspecified"),
            Self::Ub => f.pad("ub"),
        }
    }
}

/// The [`Outcome`]s of a batch: one row per input, and one column per result.
///
/// Methods that take a row or a column panic if it is out of range.
#[derive(Clone, Debug)]
pub struct Outcomes {
    pub(crate) columns: Vec<Lanes<'static>>,
    pub(crate) ub: Vec<bool>,
    /// One entry per row, or none.
    pub(crate) unfinished: Vec<bool>,
}

impl Outcomes {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.ub.len()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    /// Whether the whole row is [`Outcome::Ub`].
    #[inline]
    pub fn is_ub(&self, row: usize) -> bool {
        self.ub[row]
    }

    /// Whether the row was not evaluated, since it needs a loop to repeat more often than the function
    /// was [read](crate::Case::parse_exact) for. Its outcomes then say nothing about the function.
    #[inline]
    pub fn is_unfinished(&self, row: usize) -> bool {
        self.unfinished.get(row) == Some(&true) && !self.ub[row]
    }

    /// Whether the row may be given to an implementation: it is neither `ub` nor unfinished.
    #[doc(hidden)]
    pub fn can_run(&self, row: usize) -> bool {
        !self.ub[row] && !self.is_unfinished(row)
    }

    /// Whether some execution may give poison or undefined behaviour here. A value never does, and
    /// neither does a frozen poison, though it is unspecified.
    pub fn may_be_poison(&self, row: usize, column: usize) -> bool {
        self.ub[row] || self.columns[column].state(row) >= State::Unknown
    }

    /// One outcome.
    pub fn get(&self, row: usize, column: usize) -> Outcome {
        if self.ub[row] { Outcome::Ub } else { self.columns[column].outcome(row) }
    }

    /// The outcome's [`Value::words`] if it is a value, without copying.
    #[inline]
    pub fn words(&self, row: usize, column: usize) -> Option<&[u64]> {
        let lanes = &self.columns[column];
        (!self.ub[row] && lanes.state(row) == State::Defined).then(|| lanes.column.row(row))
    }

    /// One row.
    pub fn row(&self, row: usize) -> Vec<Outcome> {
        (0..self.columns()).map(|column| self.get(row, column)).collect()
    }
}
