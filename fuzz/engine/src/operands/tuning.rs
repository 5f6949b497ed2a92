//! The weights and probabilities of inputs and literals, in the form of [`crate::tuning`].

use std::ops::RangeInclusive;

use limbwise_interp::Family;

use crate::tuning::Chance;

pub(super) struct Tuning {
    /// The weights of the patterns of input values and literals.
    pub patterns: [(Pattern, u32); 7],
    /// That a limb equals the one below it, as in a carry that ripples.
    pub equal_limb: Chance,
    /// That an input is made from another input of its row or from a literal of the program.
    pub related_input: Chance,
    /// That a count sits at a limb edge or at an end of its range.
    pub edge_count: Chance,
    /// That an input ignores the role of its parameter, such as a count's range.
    pub ignore_role: Chance,
    /// That an input which missed its parameter's `range` is moved to an end of it.
    pub end_of_range: Chance,

    /// The share of rows that are built for one instruction of the program.
    pub aimed_rows: Chance,
    /// The weight of an instruction as such a row's target, higher if it has more rare paths.
    pub aim: fn(Family) -> usize,
    /// Through how many instructions an input may be traced to set an operand.
    pub steering_depth: u32,
    /// That a sum or difference lands on or next to zero or a power of two.
    pub result_at_limit: Chance,
    /// That both factors are nearly all ones, instead of having a product that just fits or not.
    pub full_columns: Chance,
    /// That a divisor has a small leading digit and large ones after it.
    pub worst_case_divisor: Chance,
    /// That a shifted value is just about to lose a bit or its sign.
    pub shifted_to_limit: Chance,

    /// The most rows with an undefined result per row without. A subject must not crash on them.
    pub undefined_rows: Chance,
    /// That an input of a further round is copied from a row that gave defined results.
    pub inherit_input: Chance,
    /// That a row of a further round holds only small numbers, of about this many bits.
    pub short_row: Chance,
    pub short_row_bits: RangeInclusive<usize>,
    /// How many batches are drawn at most in search of rows with defined results.
    pub rounds: usize,
}

/// A kind of value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pattern {
    /// Limbs of 16, 32 or 64 bits, each at or near 0, the top bit or all ones, or random.
    Limbs,
    Uniform,
    /// Uniform in some low bits, and sometimes negated.
    Short,
    /// Near zero, on either side.
    Small,
    /// A power of two or a neighbour, and sometimes negated.
    PowerOfTwo,
    /// At or near an end of the signed or the unsigned range.
    Limit,
    /// One run of ones, or of zeros.
    Run,
}

pub(super) static TUNING: Tuning = Tuning {
    patterns: [
        (Pattern::Limbs, 34),
        (Pattern::Uniform, 14),
        (Pattern::Short, 14),
        (Pattern::Small, 12),
        (Pattern::PowerOfTwo, 12),
        (Pattern::Limit, 8),
        (Pattern::Run, 6),
    ],
    equal_limb: Chance(350),
    related_input: Chance(150),
    edge_count: Chance(400),
    ignore_role: Chance(20),
    end_of_range: Chance(100),

    aimed_rows: Chance(500),
    aim: |family| match family {
        Family::Divide => 8,
        Family::Add | Family::Multiply | Family::Shift | Family::Compare | Family::Bits => 3,
        _ => 1,
    },
    steering_depth: 4,
    result_at_limit: Chance(600),
    full_columns: Chance(300),
    worst_case_divisor: Chance(350),
    shifted_to_limit: Chance(250),

    undefined_rows: Chance(30),
    inherit_input: Chance(850),
    short_row: Chance(250),
    short_row_bits: 1..=20,
    rounds: 6,
};
