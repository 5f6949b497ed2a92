//! The buffers of a foreign shader, which hold every value as 32-bit words.

use limbwise_fuzz::{Results, SubjectError};
use limbwise_interp::{Batch, Program, Value, Width};

use crate::reproducer::Buffers;

const UNWRITTEN: u64 = 0xdead_beef;

pub(crate) fn buffers(program: &Program, inputs: &Batch) -> Result<Buffers, SubjectError> {
    let outcomes = program.eval_batch(inputs);
    let outcomes = outcomes.map_err(|error| SubjectError::Unusable(error.to_string()))?;
    let mut buffers = Buffers { element_size: 4, inputs: Vec::new(), expected: Vec::new() };
    for row in 0..inputs.rows() {
        let argument = |(column, width)| {
            (0..count(width)).map(move |index| word(inputs.words(row, column), index))
        };
        let result = |(column, width)| {
            let value = outcomes.words(row, column);
            (0..count(width)).map(move |index| value.map(|value| word(value, index)))
        };
        buffers.inputs.push(inputs.widths().enumerate().flat_map(argument).collect());
        buffers.expected.push(program.result_widths().enumerate().flat_map(result).collect());
    }
    Ok(buffers)
}

/// No word is the right one, so a word that is never written cannot pass.
pub(super) fn prefill(buffers: &Buffers) -> Vec<u8> {
    let wrong = |right| if right == Some(UNWRITTEN) { !UNWRITTEN } else { UNWRITTEN };
    buffers.bytes(&buffers.expected, wrong)
}

pub(super) fn read(program: &Program, rows: usize, output: &[u8], prefill: &[u8]) -> Results {
    let words = |bytes: &[u8]| -> Vec<u32> {
        bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
    };
    let (output, prefill, mut end) = (words(output), words(prefill), 0);
    Results::from_fn(program.result_widths(), rows, |_, _, width| {
        let span = end..end + count(width);
        end = span.end;
        let (after, before) = (&output[span.clone()], &prefill[span]);
        (join(width, after), flaw(width, after, before))
    })
}

fn flaw(width: Width, after: &[u32], before: &[u32]) -> Option<String> {
    let spare_bits = width.bits().next_multiple_of(32) - width.bits();
    let flaw = match after.iter().zip(before).position(|(after, before)| after == before) {
        Some(index) => format!("of which word {index} is as it was before the run"),
        None if after.last()?.leading_zeros() < spare_bits => format!("which overflow an {width}"),
        None => return None,
    };
    Some(format!("the words {after:x?} (lowest first), {flaw}"))
}

fn count(width: Width) -> usize {
    width.bits().div_ceil(32) as usize
}

fn word(value: &[u64], index: usize) -> u64 {
    value[index / 2] >> (index % 2 * 32) & 0xffff_ffff
}

fn join(width: Width, words: &[u32]) -> Value {
    let double = |pair: &[u32]| pair.iter().rfold(0, |high, low| high << 32 | u64::from(*low));
    Value::from_words(width, &Vec::from_iter(words.chunks(2).map(double)))
}
