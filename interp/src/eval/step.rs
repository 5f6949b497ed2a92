//! The loops that apply an op's definition to every row of a batch.
//!
//! Each loop calls its closure in one place and knows every length, so that it compiles to what one
//! would write for a fixed type.

use std::array;

use super::int::{Int, Type};
use super::lanes::{Lanes, State};
use crate::batch::stride;

/// One instruction being run: its operands, and its results as they are filled in.
pub(super) struct Step<'a, 'r> {
    pub operands: &'a [&'a Lanes<'a>],
    /// The operands' words, each padded to the size of the instruction's machine type.
    pub words: [&'a [u64]; 4],
    pub results: &'a mut [Lanes<'r>],
    /// One entry per row of the batch.
    pub ub: &'a mut [bool],
}

impl<'a> Step<'a, '_> {
    /// Computes the results of each row from its operands.
    #[inline(never)] // In one function with the other ops' loops, each is optimised worse.
    pub fn give<'t, const B: usize, const L: usize, const N: usize, R: Results>(
        &mut self,
        ty: &'t Type<B, L>,
        definition: impl Fn([Int<'t, B, L>; N]) -> R,
    ) {
        let (rows, columns) = (self.ub.len(), self.columns::<L, N>(array::from_fn(|at| at)));
        R::write(self.results, rows, move |row| definition(read(ty, &columns, row)));
    }

    /// Makes the result poison where `broken` holds for the operands at `positions`. Where one of
    /// them is unspecified, the result may or may not be poison.
    #[inline(never)]
    pub fn poison_if<'t, const B: usize, const L: usize, const N: usize>(
        &mut self,
        ty: &'t Type<B, L>,
        positions: [usize; N],
        broken: impl Fn([Int<'t, B, L>; N]) -> bool,
    ) {
        let (rows, columns) = (self.ub.len(), self.columns::<L, N>(positions));
        let (operands, result) = (positions.map(|at| self.operands[at]), &mut self.results[0]);
        let is_defined = |row| operands.iter().all(|it| it.state(row) == State::Defined);
        // The search is a loop of its own, which has nothing to write and so stays in registers.
        let mut rest = 0..rows;
        while let Some(row) = rest.find(|row| broken(read(ty, &columns, *row))) {
            if is_defined(row) {
                result.degrade(row, State::Poison);
            }
        }
        if operands.iter().any(|operand| !operand.states.is_empty()) {
            (0..rows)
                .filter(|row| !is_defined(*row))
                .for_each(|it| result.degrade(it, State::Unknown));
        }
    }

    /// Marks the rows where `undefined` holds. It gets `None` for an operand that may be anything.
    #[inline(never)]
    pub fn ub_if<'t, const B: usize, const L: usize, const N: usize>(
        &mut self,
        ty: &'t Type<B, L>,
        positions: [usize; N],
        undefined: impl Fn([Option<Int<'t, B, L>>; N]) -> bool,
    ) {
        let columns = self.columns::<L, N>(positions);
        let operands = positions.map(|position| self.operands[position]);
        if operands.iter().all(|operand| operand.states.is_empty()) {
            for (row, ub) in self.ub.iter_mut().enumerate() {
                if undefined(read(ty, &columns, row).map(Some)) {
                    *ub = true;
                }
            }
            return;
        }
        for (row, ub) in self.ub.iter_mut().enumerate() {
            let is_known = |i: usize| operands[i].state(row) == State::Defined;
            *ub |= undefined(array::from_fn(|i| is_known(i).then(|| ty.row(&columns[i][row]))));
        }
    }

    #[inline(always)]
    fn columns<const L: usize, const N: usize>(&self, at: [usize; N]) -> [&'a [[u64; L]]; N] {
        array::from_fn(|i| &self.words[at[i]].as_chunks().0[..self.ub.len()])
    }
}

#[inline(always)]
fn read<'t, const B: usize, const L: usize, const N: usize>(
    ty: &'t Type<B, L>,
    columns: &[&[[u64; L]]; N],
    row: usize,
) -> [Int<'t, B, L>; N] {
    // `array::from_fn` is not always inlined.
    let mut values = [ty.row(&[0; L]); N];
    for i in 0..N {
        values[i] = ty.row(&columns[i][row]);
    }
    values
}

/// What a definition gives: an integer, a condition, or one of each.
pub(super) trait Results: Sized {
    fn write(results: &mut [Lanes], rows: usize, result: impl FnMut(usize) -> Self);
}

impl<const B: usize, const L: usize> Results for Int<'_, B, L> {
    #[inline(always)]
    fn write(results: &mut [Lanes], rows: usize, mut result: impl FnMut(usize) -> Self) {
        let column = results[0].column.to_mut();
        let (words, stride) = (&mut column.words, stride(column.width));
        words.clear();
        words.extend((0..rows).flat_map(move |row| result(row).bits.into_limbs()));
        if stride < L {
            (0..rows).for_each(|row| words.copy_within(row * L..row * L + stride, row * stride));
            words.truncate(rows * stride);
        }
    }
}

impl Results for bool {
    #[inline(always)]
    fn write(results: &mut [Lanes], rows: usize, mut result: impl FnMut(usize) -> Self) {
        let words = &mut results[0].column.to_mut().words;
        words.clear();
        words.extend((0..rows).map(move |row| u64::from(result(row))));
    }
}

impl<const B: usize, const L: usize> Results for (Int<'_, B, L>, bool) {
    #[inline(always)]
    fn write(results: &mut [Lanes], rows: usize, mut result: impl FnMut(usize) -> Self) {
        let (first, second) = results.split_at_mut(1);
        let flags = &mut second[0].column.to_mut().words;
        flags.clear();
        flags.reserve(rows);
        Int::write(first, rows, |row| {
            let (value, flag) = result(row);
            flags.push(flag.into());
            value
        });
    }
}
