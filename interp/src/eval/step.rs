//! The loops that apply an op's definition to every row of a batch.

use std::array;

use ruint::Uint;

use super::int::{Int, Type};
use super::lanes::{Lanes, State};
use crate::batch::stride;

/// One instruction being run: its operands, and its results as they are filled in.
pub(super) struct Step<'a, 'r> {
    pub operands: &'a [&'a Lanes<'a>],
    pub results: &'a mut [Lanes<'r>],
    /// One entry per row of the batch.
    pub ub: &'a mut [bool],
}

impl<'a> Step<'a, '_> {
    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    /// Computes the results of each row from its operands.
    pub fn give<'t, const B: usize, const L: usize, const N: usize, R: Results>(
        &mut self,
        ty: &'t Type<B, L>,
        definition: impl Fn([Int<'t, B, L>; N]) -> R,
    ) {
        let operands: [_; N] = array::from_fn(|position| self.reader(position));
        let mut results: [Writer; 2] = Default::default();
        for (writer, lanes) in results.iter_mut().zip(self.results.iter_mut()) {
            let column = lanes.column.to_mut();
            *writer = Writer { stride: stride(column.width), words: &mut column.words };
        }
        for row in 0..self.ub.len() {
            definition(array::from_fn(|i| operands[i].read(ty, row))).write(&mut results, row);
        }
    }

    /// Makes the result poison where `broken` holds for the operands at `positions`. Where one of
    /// them is unspecified, the result may or may not be poison.
    pub fn poison_if<'t, const B: usize, const L: usize, const N: usize>(
        &mut self,
        ty: &'t Type<B, L>,
        positions: [usize; N],
        broken: impl Fn([Int<'t, B, L>; N]) -> bool,
    ) {
        let operands = positions.map(|position| self.reader(position));
        for row in 0..self.ub.len() {
            if !operands.iter().all(|operand| operand.is_defined(row)) {
                self.results[0].degrade(row, State::Unknown);
            } else if broken(array::from_fn(|i| operands[i].read(ty, row))) {
                self.results[0].degrade(row, State::Poison);
            }
        }
    }

    /// Marks the rows where `undefined` holds. It gets `None` for an operand that may be anything.
    pub fn ub_if<'t, const B: usize, const L: usize, const N: usize>(
        &mut self,
        ty: &'t Type<B, L>,
        positions: [usize; N],
        undefined: impl Fn([Option<Int<'t, B, L>>; N]) -> bool,
    ) {
        let operands = positions.map(|position| self.reader(position));
        for (row, ub) in self.ub.iter_mut().enumerate() {
            let known = |i: usize| operands[i].is_defined(row).then(|| operands[i].read(ty, row));
            *ub |= undefined(array::from_fn(known));
        }
    }

    fn reader(&self, position: usize) -> Reader<'a> {
        let lanes = self.operands[position];
        let stride = stride(lanes.column.width);
        Reader { words: &lanes.column.words, stride, states: &lanes.states }
    }
}

struct Reader<'a> {
    words: &'a [u64],
    stride: usize,
    states: &'a [State],
}

impl Reader<'_> {
    #[inline(always)]
    fn is_defined(&self, row: usize) -> bool {
        self.states.get(row).is_none_or(|state| *state == State::Defined)
    }

    #[inline(always)]
    fn read<'t, const B: usize, const L: usize>(
        &self,
        ty: &'t Type<B, L>,
        row: usize,
    ) -> Int<'t, B, L> {
        let mut limbs = [0; L];
        // The first arm is the second with a constant length, which needs no call of `memcpy`.
        if L == 1 || self.stride == L {
            limbs.copy_from_slice(&self.words[row * L..][..L]);
        } else {
            limbs[..self.stride].copy_from_slice(&self.words[row * self.stride..][..self.stride]);
        }
        Int { bits: Uint::from_limbs(limbs), ty }
    }
}

#[derive(Default)]
pub(super) struct Writer<'a> {
    words: &'a mut [u64],
    stride: usize,
}

/// What a definition gives: an integer, a condition, or one of each.
pub(super) trait Results {
    fn write(self, writers: &mut [Writer], row: usize);
}

impl<const B: usize, const L: usize> Results for Int<'_, B, L> {
    #[inline(always)]
    fn write(self, writers: &mut [Writer], row: usize) {
        let Writer { words, stride } = &mut writers[0];
        if L == 1 || *stride == L {
            words[row * L..][..L].copy_from_slice(self.bits.as_limbs());
        } else {
            words[row * *stride..][..*stride].copy_from_slice(&self.bits.as_limbs()[..*stride]);
        }
    }
}

impl Results for bool {
    #[inline(always)]
    fn write(self, writers: &mut [Writer], row: usize) {
        writers[0].words[row] = self.into();
    }
}

impl<const B: usize, const L: usize> Results for (Int<'_, B, L>, bool) {
    #[inline(always)]
    fn write(self, writers: &mut [Writer], row: usize) {
        self.0.write(writers, row);
        self.1.write(&mut writers[1..], row);
    }
}
