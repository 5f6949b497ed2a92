//! One op at a time, with every combination of its flags.

use fastrand::Rng;
use limbwise_interp::{Batch, Edge, Flags, Op, Program, Value, Width};

use crate::{Tally, compare, flag_sets, operands};

#[test]
fn every_op_agrees_on_every_input_up_to_5_bits() {
    for &op in Op::ALL.iter().filter(|op| **op != Op::Bswap) {
        for flags in flag_sets(op) {
            let mut tally = Tally::default();
            for width in Width::all().take(5) {
                let inputs = every_input(op, width);
                for target in targets_among(op, width, Width::all().take(6)) {
                    tally += compare_op(op, flags, width, target, &inputs);
                }
            }
            assert_rules_were_met(op, flags, tally);
        }
    }
}

#[test]
fn bswap_agrees_on_every_input_at_its_narrowest_width() {
    let i16 = Width::new(16).unwrap();
    let tally = compare_op(Op::Bswap, Flags::NONE, i16, None, &every_input(Op::Bswap, i16));
    assert_eq!(tally.values, 1 << 16);
}

#[test]
fn every_op_agrees_at_every_width() {
    Op::ALL.iter().for_each(|op| compare_at_every_width(*op, 8));
}

#[test]
fn exhaustive_every_op_agrees_at_every_width_on_more_rows() {
    Op::ALL.iter().for_each(|op| compare_at_every_width(*op, 32));
}

fn compare_at_every_width(op: Op, rows: usize) {
    let rng = &mut Rng::with_seed(op as u64);
    let mut tallies: Vec<_> = flag_sets(op).into_iter().map(|it| (it, Tally::default())).collect();
    let mut widths_checked = 0;
    for width in Width::all() {
        let targets = targets_among(op, width, nearby_and_seeded(rng, width));
        widths_checked += usize::from(!targets.is_empty());
        for target in targets {
            let inputs = seeded_inputs(rng, op, width, target, rows);
            for (flags, tally) in &mut tallies {
                *tally += compare_op(op, *flags, width, target, &inputs);
            }
        }
    }
    let widths_with_op = match op {
        Op::Bswap => 1024 / 16,
        Op::Trunc | Op::Zext | Op::Sext => 1023,
        _ => 1024,
    };
    assert_eq!(widths_checked, widths_with_op, "{op}");
    for (flags, tally) in tallies {
        assert!(tally.values > tally.total() / 5, "few values for {op} {flags:?}: {tally:?}");
        assert_rules_were_met(op, flags, tally);
    }
}

fn compare_op(op: Op, flags: Flags, width: Width, target: Option<Width>, inputs: &Batch) -> Tally {
    let tally = compare(&Program::of_op(op, flags, width, target).unwrap(), inputs);
    assert!(tally.values > 0, "no value was compared for {op} {flags:?} {width}");
    tally
}

/// Poison and undefined behaviour came up exactly for the ops that the table says can have them.
fn assert_rules_were_met(op: Op, flags: Flags, tally: Tally) {
    let has_poison = matches!(op.edge(), Some(Edge::ShiftCount | Edge::BitField));
    let has_ub = matches!(op.edge(), Some(Edge::UnsignedDivision | Edge::SignedDivision));
    assert_eq!(
        (tally.values > 0, tally.poison > 0, tally.ub > 0, tally.unspecified),
        (true, has_poison || !flags.is_empty(), has_ub, 0),
        "{op} {flags:?}: {tally:?}"
    );
}

/// The target types that the op accepts: `None` alone if it has none.
fn targets_among(op: Op, own: Width, widths: impl Iterator<Item = Width>) -> Vec<Option<Width>> {
    widths.map(Some).chain([None]).filter(|target| op.accepts(own, *target)).collect()
}

/// The next widths and the next word boundaries on both sides, and seeded widths on both sides.
fn nearby_and_seeded(rng: &mut Rng, width: Width) -> impl Iterator<Item = Width> + use<> {
    let bits = width.bits();
    let (below, above) = ((bits - 1) / 64 * 64, bits.next_multiple_of(64) + 1);
    let candidates = [bits - 1, bits + 1, below, above, rng.u32(..bits), rng.u32(bits..=1024)];
    candidates.into_iter().filter_map(|bits| Width::new(bits).ok())
}

fn every_input(op: Op, width: Width) -> Batch {
    let mut inputs = Batch::new(op.operand_widths(width));
    for mut bits in 0..1 << op.operand_widths(width).map(Width::bits).sum::<u32>() {
        let next_operand = |width: Width| {
            let operand = Value::from_u64(width, bits);
            bits >>= width.bits();
            operand
        };
        inputs.push(&op.operand_widths(width).map(next_operand).collect::<Vec<_>>()).unwrap();
    }
    inputs
}

/// Every pair of corners as the first and the other operands, then seeded rows.
fn seeded_inputs(rng: &mut Rng, op: Op, width: Width, target: Option<Width>, rows: usize) -> Batch {
    const CORNERS: [fn(Width) -> Value; 3] = [Value::zero, Value::all_ones, Value::signed_min];
    let mut inputs = Batch::new(op.operand_widths(width));
    for first in CORNERS {
        for others in CORNERS {
            let corners = [first, others, others, others].into_iter();
            let row = corners.zip(op.operand_widths(width)).map(|(corner, width)| corner(width));
            inputs.push(&row.collect::<Vec<_>>()).unwrap();
        }
    }
    for _ in 0..rows {
        inputs.push(&operands::row(rng, op, width, target)).unwrap();
    }
    inputs
}
