//! Every probability and budget that shapes programs. Inputs have their own, in `operands`.

use std::ops::RangeInclusive;

/// A probability, in thousandths.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chance(pub u32);

impl Chance {
    pub const CERTAIN: Self = Self(1000);

    /// This part of a number, rounded down.
    pub fn of(self, number: usize) -> usize {
        number * self.0 as usize / Self::CERTAIN.0 as usize
    }

    /// True with this probability.
    pub fn sample(self, rng: &mut fastrand::Rng) -> bool {
        rng.u32(..Self::CERTAIN.0) < self.0
    }
}

/// The option in whose share `drawn` falls, if the weights are laid end to end from 0.
pub(crate) fn weighted<T>(
    options: impl IntoIterator<Item = (T, u64)>,
    mut drawn: u64,
) -> Option<T> {
    for (option, weight) in options {
        let Some(rest) = drawn.checked_sub(weight) else { return Some(option) };
        drawn = rest;
    }
    None
}

/// Each `Chance` is the probability of what its comment says. Weights are relative to each other.
pub(crate) struct Tuning {
    /// Programs on machine-sized widths, which are cheap enough to share one compilation.
    pub tiny: Class,
    /// Programs of a few limbs and many ops.
    pub medium: Class,
    /// Programs of many limbs and few ops.
    pub wide: Class,
    /// How many tiny programs make a pack.
    pub pack: RangeInclusive<usize>,
    /// That one of those is written as for an optimiser, since a driver has one too.
    pub short_member: Chance,
    /// That a short program is run although one of its instructions simplifies at once.
    pub trivial_kept: Chance,

    /// That a program may use a given family of ops.
    pub keep_family: Chance,
    /// That a program uses no intrinsics, outside its idioms.
    pub keywords_only: Chance,
    /// That a computed value is the result of an idiom, while the class allows another.
    pub idiom: Chance,
    /// That an idiom is a few random ops on one value with related literals, not one of `IDIOMS`.
    pub peephole: Chance,
    /// That a computed value is a cast from another width, whatever the weights below.
    pub change_width: Chance,

    /// The weight of an op that LLVM has a keyword for. Optimisers know the most about these.
    pub keyword_op: u32,
    /// The weight of a cast, which is the only way to mix widths.
    pub cast_op: u32,
    /// The weight of an intrinsic, and of each of `icmp`'s ten predicates.
    pub other_op: u32,
    /// That a widening cast starts from `i1`, which lets comparisons feed arithmetic.
    pub widen_condition: Chance,
    /// That an instruction carries a given flag of its op.
    pub flag: Chance,
    /// That a value in the middle of a program is returned too, so that later ops cannot hide it.
    pub extra_result: Chance,

    /// That an operand is a literal, where one is allowed.
    pub literal: Chance,
    /// That a literal or a count is made from the program's others, or from its width.
    pub related_literal: Chance,
    /// That an operand is an earlier value, where there is one, and not a new parameter.
    pub reuse: Chance,
    /// That an earlier value may be two operands of one instruction, which often gives a constant.
    pub repeat: Chance,
    /// That a literal is `poison` or `undef` instead.
    pub undefined_literal: Chance,
    /// The same for an arm of `select`, where the result can still be defined.
    pub undefined_arm: Chance,
    /// That an unguarded count or divisor is a literal and not a parameter of its own.
    pub literal_count_or_divisor: Chance,

    /// The rows of a job: as many as `row_budget` divided by its cost, within this range.
    pub rows: RangeInclusive<usize>,
    pub row_budget: u64,
    /// What compiling any shader costs, in the units of [`crate::cost`].
    pub job_overhead: u64,
}

/// A size of program.
#[derive(Debug)]
pub(crate) struct Class {
    /// The weight of the class in a campaign's estimated cost.
    pub share: u32,
    /// The number of instructions, guards included. An idiom counts as two.
    pub ops: RangeInclusive<u32>,
    /// The most idioms.
    pub idioms: u32,
    /// The estimated cost after which a program gets no further instruction.
    pub budget: u64,
    /// The widths of which a program has at least one. Casts may reach any narrower one.
    pub bits: RangeInclusive<u32>,
    pub widths: WidthWeights,
}

/// The weight of each width in a group.
#[derive(Debug)]
pub(crate) struct WidthWeights {
    /// 1.
    pub bool: u32,
    /// 8 and 16.
    pub byte: u32,
    /// The others below 16.
    pub odd_tiny: u32,
    /// 32 and 64.
    pub machine: u32,
    /// 128, 256, 512 and 1024.
    pub power_of_two: u32,
    /// The other multiples of 32.
    pub limb_multiple: u32,
    /// A multiple of 32, plus or minus 1.
    pub limb_neighbour: u32,
    pub other: u32,
}

pub(crate) static TUNING: Tuning = Tuning {
    tiny: Class {
        share: 58,
        ops: 1..=5,
        idioms: 1,
        budget: 160,
        bits: 1..=64,
        widths: WidthWeights {
            bool: 30,
            byte: 60,
            odd_tiny: 6,
            machine: 350,
            power_of_two: 0,
            limb_multiple: 0,
            limb_neighbour: 15,
            other: 1,
        },
    },
    medium: Class {
        share: 24,
        ops: 2..=12,
        idioms: 2,
        budget: 800,
        bits: 1..=257,
        widths: WidthWeights {
            bool: 10,
            byte: 15,
            odd_tiny: 4,
            machine: 60,
            power_of_two: 100,
            limb_multiple: 40,
            limb_neighbour: 25,
            other: 1,
        },
    },
    wide: Class {
        share: 18,
        ops: 1..=4,
        idioms: 1,
        budget: 2000,
        bits: 258..=1024,
        widths: WidthWeights {
            bool: 40,
            byte: 30,
            odd_tiny: 5,
            machine: 150,
            power_of_two: 200,
            limb_multiple: 25,
            limb_neighbour: 15,
            other: 1,
        },
    },
    pack: 6..=10,
    short_member: Chance(700),
    trivial_kept: Chance(150),

    keep_family: Chance(500),
    keywords_only: Chance(400),
    idiom: Chance(260),
    peephole: Chance(400),
    change_width: Chance(260),

    keyword_op: 3,
    cast_op: 4,
    other_op: 1,
    widen_condition: Chance(250),
    flag: Chance(60),
    extra_result: Chance(120),

    literal: Chance(450),
    related_literal: Chance(700),
    reuse: Chance(600),
    repeat: Chance(40),
    undefined_literal: Chance(6),
    undefined_arm: Chance(100),
    literal_count_or_divisor: Chance(500),

    rows: 256..=2048,
    row_budget: 1 << 20,
    job_overhead: 60,
};
