//! Which numbers are easier to read than others.

use limbwise_interp::{Value, Width};
use ruint::aliases::U1024;

use crate::operands::{to_bits, to_value};

/// Lower is simpler: few runs of equal bits, and then a small magnitude.
pub(crate) fn weight(value: &Value) -> usize {
    let (bits, mask) = (to_bits(value), to_bits(&Value::all_ones(value.width())));
    let edges = ((bits ^ (bits << 1usize)) & mask).count_ones();
    let magnitude = if value.is_negative() { bits ^ mask } else { bits }.bit_len();
    // Ranks 0, then 1, then -1.
    match value.to_u64() {
        Some(small @ (0 | 1)) => small as usize,
        _ => 8 * edges + magnitude,
    }
}

/// Simpler values of the same type, the simplest first.
pub(super) fn simpler(value: &Value) -> Vec<Value> {
    let (width, bits) = (value.width(), to_bits(value));
    let mut candidates = vec![U1024::ZERO, U1024::ONE, U1024::MAX, bits >> 1usize];
    let mut size = width.bits().next_power_of_two() as usize;
    // Finer than this, a wide value would give more rows than a round is worth.
    let finest = (size / 32).max(1);
    while size > finest {
        size /= 2;
        for start in (0..width.bits() as usize).step_by(size) {
            let chunk = ((U1024::ONE << size) - U1024::ONE) << start;
            candidates.extend([bits & !chunk, bits | chunk]);
        }
    }
    let candidates = candidates.into_iter().map(|bits| to_value(width, bits));
    let mut simpler: Vec<_> = candidates.filter(|other| weight(other) < weight(value)).collect();
    simpler.sort_by_key(|value| (weight(value), *value));
    simpler.dedup();
    simpler
}

/// Orders rows by their bits in use, and then by those that are set.
pub(super) fn size(row: &[Value]) -> (usize, usize) {
    let sum = |count: fn(&U1024) -> usize| row.iter().map(|value| count(&to_bits(value))).sum();
    (sum(U1024::bit_len), sum(U1024::count_ones))
}

/// Rows of a smaller [`size`], in which one value or all of them have lost bits.
pub(super) fn smaller_rows(row: &[Value]) -> Vec<Vec<Value>> {
    let cuts: [fn(U1024, usize) -> U1024; 5] = [
        |bits, at| bits & !(U1024::MAX << at),
        |bits, at| bits & (U1024::MAX << at),
        |bits, at| bits & !(U1024::ONE << at),
        |bits, at| bits >> at,
        |_, at| U1024::ONE << at,
    ];
    let longest = row.iter().map(|value| to_bits(value).bit_len()).max().unwrap_or(0);
    let columns = (0..row.len()).map(|column| column..column + 1).chain(Some(0..row.len()));
    let mut rows = Vec::new();
    for columns in columns {
        for (cut, at) in cuts.iter().flat_map(|cut| (0..longest).map(move |at| (cut, at))) {
            let mut smaller = row.to_vec();
            for value in &mut smaller[columns.clone()] {
                *value = to_value(value.width(), cut(to_bits(value), at));
            }
            rows.push(smaller);
        }
    }
    rows.retain(|smaller| size(smaller) < size(row));
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// The nearest value of another type. The signed minimum and the top bit's position stay those.
pub(super) fn resized(value: &Value, to: Width) -> Value {
    let from = value.width();
    if *value == Value::signed_min(from) {
        Value::signed_min(to)
    } else if value.to_u64() == Some(u64::from(from.bits()) - 1) {
        Value::from_u64(to, u64::from(to.bits()) - 1)
    } else {
        let sign = if value.is_negative() { !to_bits(&Value::all_ones(from)) } else { U1024::ZERO };
        to_value(to, to_bits(value) | sign)
    }
}
