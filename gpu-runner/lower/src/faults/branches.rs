//! Counts how often the simulator takes the lowering's rare branches.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use limbwise_interp::{Batch, Flags, Op, Program, Value, Width};

use super::detect::{assert_agrees, blind_campaign, watch};
use crate::ir::execute::Machine;
use crate::ir::scalar::Rules;
use crate::ir::{Id, Ty};
use crate::{Kernel, Pins, Simulator, lower};

const RARE: &[&str] = &[
    "ripples",
    "borrow_ripples",
    "decided_below",
    "clamped",
    "first_correction",
    "second_correction",
    "add_back",
    "wrong_side",
    "field_negative",
];
/// Two 16-bit limbs fit one machine word, so they are not divided by halves.
const RARE_IN_WHOLE_WORDS: &[&str] = &["half_correction", "second_half_correction"];

/// How often each named condition was true.
type Counts = BTreeMap<String, u64>;

fn count_branches(kernel: &Kernel, inputs: &Batch, counts: &mut Counts) {
    let module = &kernel.module;
    let elements = |bytes: Vec<u8>| -> Vec<u64> {
        let element = |bytes: &[u8]| bytes.iter().rfold(0, |high, low| high << 8 | u64::from(*low));
        bytes.chunks(module.element.bits() as usize / 8).map(element).collect()
    };
    let packed = elements(kernel.pack(inputs));
    let mut outputs = elements(kernel.prefill(inputs.rows()));
    let mut hits: Vec<_> = module.functions.iter().map(|f| vec![0; f.scalars.len()]).collect();
    let rules = Rules { negative_remainder: true, total_division: true };
    let count = |at: usize, id: Id, bits| hits[at][id.0 as usize] += u64::from(bits != 0);
    let mut machine = Machine::new(module, rules, &packed, &mut outputs, count);
    (0..inputs.rows()).try_for_each(|row| machine.invoke(row)).unwrap();
    let scalars = module.functions.iter().flat_map(|function| &function.scalars);
    for (scalar, hits) in scalars.zip(hits.concat()) {
        if let (Some(name), Ty::Bool, 1..) = (&scalar.name, scalar.ty, hits) {
            *counts.entry(name.to_string()).or_default() += hits;
        }
    }
}

#[test]
fn exhaustive_a_short_campaign_takes_every_rare_branch_at_every_limb_size() {
    for limb in ["u16", "u32", "u64"] {
        let more = if limb == "u16" { &[] } else { RARE_IN_WHOLE_WORDS };
        let untaken = Arc::new(Mutex::new([RARE, more].concat()));
        // Without `native`, narrow values too are cut into limbs of this size.
        let simulator = Simulator::new(format!("limb={limb},native=off").parse().unwrap());
        let shared = untaken.clone();
        let done = Arc::new(AtomicBool::new(false));
        watch(blind_campaign(2000, 0).stop(done.clone()), simulator, move |job, kernel| {
            let mut untaken = shared.lock().unwrap();
            let mut scalars = kernel.module.functions.iter().flat_map(|function| &function.scalars);
            if scalars.any(|s| s.name.as_deref().is_some_and(|name| untaken.contains(&name))) {
                let mut counts = Counts::new();
                count_branches(kernel, job.inputs, &mut counts);
                untaken.retain(|name| !counts.contains_key(*name));
                done.store(untaken.is_empty(), Ordering::Relaxed);
            }
        });
        assert_eq!(*untaken.lock().unwrap(), [""; 0], "never taken with limb={limb}");
    }
}

/// A limb of any size.
type Digit = fn(u64) -> u64;

const ZERO: Digit = |_| 0;
const ONE: Digit = |_| 1;
const ONES: Digit = |top| top - 1 + top;
const TOP: Digit = |top| top;

/// Checks, at each limb size and shape, that dividing these limbs (the highest first) takes
/// `branch` exactly this many times, and gives the right quotient and remainder.
fn assert_takes(branch: &str, times: u64, sizes: &[u32], operands: [[Digit; 4]; 2]) {
    for size in sizes {
        let width = Width::new(4 * size).unwrap();
        let value = |digits: [Digit; 4]| {
            let limb =
                |digit: Digit| format!("{:01$x}", digit(1 << (size - 1)), *size as usize / 4);
            Value::parse(width, &format!("0x{}", digits.map(limb).concat())).unwrap()
        };
        let inputs = Batch::of_row(&operands.map(value));
        for (op, shape) in [Op::Udiv, Op::Urem].into_iter().flat_map(|op| SHAPES.map(|s| (op, s))) {
            let program = Program::of_op(op, Flags::NONE, width, None).unwrap();
            let pins: Pins = format!("limb=u{size},shape={shape}").parse().unwrap();
            let (kernel, mut counts) = (lower(&program, pins.or_default()).unwrap(), Counts::new());
            count_branches(&kernel, &inputs, &mut counts);
            let taken = counts.get(branch).copied().unwrap_or(0);
            assert_eq!(taken, times, "{op} with {pins:?}: {counts:?}");
            assert_agrees(&program, &kernel, &inputs);
        }
    }
}

const SHAPES: [&str; 2] = ["unrolled", "looped"];
const ALL_SIZES: &[u32] = &[16, 32, 64];

#[test]
fn a_dividend_just_below_the_divisor_is_added_back() {
    assert_takes("add_back", 1, ALL_SIZES, [[ZERO, TOP, ZERO, ZERO], [ZERO, TOP, ZERO, ONE]]);
}

#[test]
fn an_exact_division_is_not_added_back() {
    assert_takes("add_back", 0, ALL_SIZES, [[ZERO, TOP, ZERO, ONE], [ZERO, TOP, ZERO, ONE]]);
}

#[test]
fn equal_top_limbs_clamp_the_estimate() {
    assert_takes("clamped", 1, ALL_SIZES, [[ZERO, TOP, ZERO, ZERO], [ZERO, ZERO, TOP, ONE]]);
}

#[test]
fn the_divisors_second_limb_corrects_the_estimate_once() {
    let operands = [[ZERO, ZERO, TOP, ZERO], [ZERO, ZERO, TOP, ONE]];
    assert_takes("first_correction", 1, ALL_SIZES, operands);
    assert_takes("second_correction", 0, ALL_SIZES, operands);
}

#[test]
fn a_small_top_limb_over_a_large_one_corrects_the_estimate_twice() {
    let operands = [[ZERO, |top| top - 1, ZERO, ZERO], [ZERO, ZERO, TOP, ONES]];
    assert_takes("second_correction", 1, ALL_SIZES, operands);
}

#[test]
fn a_small_top_half_over_a_large_one_corrects_a_half_digit_twice() {
    let small_top_half: Digit = |top| top | ((1 << top.ilog2().div_ceil(2)) - 1);
    let below_top: Digit = |top| top - (1 << top.ilog2().div_ceil(2));
    let operands = [[ZERO, ZERO, below_top, ZERO], [ZERO, ZERO, ZERO, small_top_half]];
    assert_takes("second_half_correction", 1, &[32, 64], operands);
}
