//! Which numbers are easier to read than others.

use limbwise_interp::Value;
use ruint::aliases::U1024;

/// Lower is simpler: few runs of equal bits, and then a small magnitude.
pub(crate) fn weight(value: &Value) -> usize {
    let (bits, mask) = (wide(value), wide(&Value::all_ones(value.width())));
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
    let (width, bits) = (value.width(), wide(value));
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
    let candidates = candidates.into_iter().map(|bits| Value::from_words(width, bits.as_limbs()));
    let mut simpler: Vec<_> = candidates.filter(|other| weight(other) < weight(value)).collect();
    simpler.sort_by_key(|value| (weight(value), *value));
    simpler.dedup();
    simpler
}

fn wide(value: &Value) -> U1024 {
    U1024::from_limbs_slice(value.words())
}
