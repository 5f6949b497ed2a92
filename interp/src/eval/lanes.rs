//! One value of a program across every row of a batch, and how poison spreads through it.

use std::borrow::Cow;

use crate::batch::{Column, stride};
use crate::{Attributes, Op, Outcome, Value, Width};

/// How much is known about a value, from most to least. Most ops give their operands' maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    Defined,
    /// Some fixed value that is not poison.
    Frozen,
    /// It may be anything, `undef` and poison included.
    Unknown,
    Poison,
}

#[derive(Clone, Debug)]
pub(crate) struct Lanes<'a> {
    /// Borrowed for inputs. A row that is not defined holds some value of the type.
    pub column: Cow<'a, Column>,
    /// One per row, or empty if every row is defined, so that the usual case costs nothing.
    pub states: Vec<State>,
}

impl Lanes<'_> {
    #[inline(always)]
    pub fn state(&self, row: usize) -> State {
        self.states.get(row).copied().unwrap_or(State::Defined)
    }

    /// Lowers what is known about a row to `state`, unless less is known already.
    pub fn degrade(&mut self, row: usize, state: State) {
        if state > self.state(row) {
            if self.states.is_empty() {
                let rows = self.column.words.len() / stride(self.column.width);
                self.states.resize(rows, State::Defined);
            }
            self.states[row] = state;
        }
    }

    pub fn outcome(&self, row: usize) -> Outcome {
        match self.state(row) {
            State::Defined => Outcome::Value(self.value(row)),
            State::Frozen | State::Unknown => Outcome::Unspecified,
            State::Poison => Outcome::Poison,
        }
    }

    fn value(&self, row: usize) -> Value {
        Value::from_words(self.column.width, self.column.row(row))
    }

    /// Defines the rows that are in this state, with `fill` in every word, if there is one. It is
    /// rotated for the next choice.
    pub fn choose(&mut self, open: State, fill: &mut Option<u64>) {
        let Some(fill) = fill else { return };
        let chosen = Value::from_words(self.column.width, &[*fill; Width::MAX.words()]);
        *fill = fill.rotate_left(1);
        for (row, state) in self.states.iter_mut().enumerate().filter(|(_, state)| **state == open)
        {
            *state = State::Defined;
            let start = row * stride(chosen.width());
            self.column.to_mut().words[start..][..chosen.words().len()]
                .copy_from_slice(chosen.words());
        }
    }

    pub fn into_owned(self) -> Lanes<'static> {
        Lanes { column: Cow::Owned(self.column.into_owned()), states: self.states }
    }

    /// Takes over the poison and the uncertainty of the operands of `op`.
    pub fn inherit(&mut self, op: Op, operands: &[&Lanes]) {
        let rows = operands.iter().map(|operand| operand.states.len()).max().unwrap_or(0);
        for row in 0..rows {
            let state = |operand: usize| operands[operand].state(row);
            let inherited = match op {
                Op::Freeze => state(0).min(State::Frozen),
                Op::Select => match state(0) {
                    State::Defined if operands[0].column.row(row) == [1] => state(1),
                    State::Defined => state(2),
                    _ if state(1).min(state(2)) == State::Poison => State::Poison,
                    condition => condition.max(state(1).max(state(2)).min(State::Unknown)),
                },
                _ => (0..operands.len()).map(state).fold(State::Defined, State::max),
            };
            self.degrade(row, inherited);
        }
    }

    /// Defines the rows in which `other` alone decides the result of `op` on it and `undef`.
    pub fn absorb_undef(&mut self, op: Op, other: &Lanes) {
        let deciding = match op {
            Op::And | Op::Mul | Op::Umin => Value::zero(other.column.width),
            Op::Or | Op::Umax => Value::all_ones(other.column.width),
            _ => return,
        };
        for (row, state) in self.states.iter_mut().enumerate() {
            if other.outcome(row) == Outcome::Value(deciding) {
                *state = State::Defined;
            }
        }
    }

    /// Applies `range` and then `noundef`.
    pub fn honour(&mut self, attributes: &Attributes, ub: &mut [bool]) {
        if attributes.is_poison {
            self.states = vec![State::Poison; ub.len()];
        }
        if let Some((low, high)) = attributes.range.as_deref() {
            let holds =
                |x| if low <= high { *low <= x && x < *high } else { *low <= x || x < *high };
            for row in 0..ub.len() {
                match self.state(row) {
                    State::Defined if holds(self.value(row)) => {}
                    State::Defined => self.degrade(row, State::Poison),
                    _ => self.degrade(row, State::Unknown),
                }
            }
        }
        if attributes.noundef {
            for (ub, state) in ub.iter_mut().zip(&self.states) {
                *ub |= *state >= State::Unknown;
            }
        }
    }
}
