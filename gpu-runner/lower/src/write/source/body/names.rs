//! Names for people who read a library. A kernel keeps the lowering's own, which findings hold.

/// The end of a function's name, a name from the lowering, and what its values there are called, in
/// order. The first line that fits counts.
#[rustfmt::skip]
const NAMES: &[(&str, &str, &[&str])] = &[
    // Some language has taken these.
    ("", "any", &["any_bit"]),
    ("", "equal", &["all_equal"]),

    ("div_rem", "moved", &["divisor_by_limbs", "dividend_by_limbs", "remainder_by_limbs"]),
    ("div_rem", "limb_shift", &["divisor_limb_shift", "dividend_limb_shift", "remainder_limb_shift"]),
    ("div_rem", "bit_shift", &["divisor_bit_shift", "dividend_bit_shift", "remainder_bit_shift"]),
    ("div_rem", "crossing", &["divisor_spill", "dividend_spill", "remainder_spill"]),
    ("div_rem", "negative", &["a_is_negative", "b_is_negative"]),
    ("", "moved", &["shifted_by_limbs"]),
    ("", "crossing", &["spilled_bits"]),
    ("limb_div", "division", &["upper_half", "lower_half"]),
    ("limb_estimate", "estimate", &["estimate", "corrected"]),
    ("limb_estimate", "added", &["added", "corrected_rest"]),
    ("limb_estimate", "partial", &["product", "corrected_product"]),
    ("limb_estimate", "exceeds", &["exceeds", "still_exceeds"]),
    ("carrying_add", "carry", &["carry", "limb_carry"]),
    ("insert_bits", "full_limbs", &["limbs_below_start", "limbs_below_end"]),
    ("insert_bits", "partial_mask", &["mask_below_start", "mask_below_end"]),
];

/// The names to try, before any with a number.
pub(super) fn for_readers<'a>(function: &str, name: &'a str) -> Vec<&'a str> {
    let fitting = NAMES.iter().find(|(end, own, _)| function.ends_with(end) && *own == name);
    fitting.map_or(vec![name], |(.., names)| names.to_vec())
}
