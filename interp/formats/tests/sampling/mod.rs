//! Seeded instances of one op, and a record of what they covered.

use std::collections::{BTreeSet, HashSet};

use limbwise_fuzz::generate_inputs;
use limbwise_interp::{Batch, Flag, Flags, Op, Program, Value, Width};

/// One op at one width, with inputs.
pub struct Sample {
    pub plain: Program,
    pub flagged: Program,
    pub inputs: Batch,
}

impl Sample {
    /// The op with seeded flags, target and `rows` of inputs, and `corners` more rows at its edges.
    /// There is none if the op does not exist at this width.
    pub fn new(op: Op, width: Width, rows: usize, corners: usize) -> Option<Self> {
        let mut random = fastrand::Rng::with_seed((op as u64) << 16 | u64::from(width.bits()));
        let targets = Width::all().map(Some).chain([None]).filter(|to| op.accepts(width, *to));
        let target = random.choice(targets.collect::<Vec<_>>())?;
        let flags = op.flags().iter().filter(|_| random.bool()).collect();
        let [flagged, plain] =
            [flags, Flags::NONE].map(|flags| Program::of_op(op, flags, width, target).unwrap());
        // Inputs that are made for the flags come close to breaking them.
        let suited = if random.bool() { &flagged } else { &plain };
        let mut inputs = generate_inputs(suited, rows, random.u64(..));
        for _ in 0..corners {
            let corner = |width| {
                random.choice([Value::zero, Value::all_ones, Value::signed_min]).unwrap()(width)
            };
            inputs.push(&plain.parameter_widths().map(corner).collect::<Vec<_>>()).unwrap();
        }
        Some(Self { plain, flagged, inputs })
    }
}

/// What was compared.
#[derive(Default)]
pub struct Coverage {
    pub evaluations: usize,
    /// The evaluations that gave a value.
    pub values: usize,
    /// Where they were.
    cells: BTreeSet<(Op, Width)>,
    /// The ops that met one of their edges.
    edges: BTreeSet<Op>,
    kept: HashSet<(Op, Flag)>,
    broken: HashSet<(Op, Flag)>,
}

impl Coverage {
    pub fn add(&mut self, sample: &Sample) {
        let instruction = &sample.flagged.instructions()[0];
        let (op, flags) = (instruction.op(), instruction.flags());
        let [flagged, plain] =
            [&sample.flagged, &sample.plain].map(|it| it.eval_batch(&sample.inputs).unwrap());
        for row in 0..sample.inputs.rows() {
            self.evaluations += 1;
            if flagged.words(row, 0).is_some() {
                self.values += 1;
                self.cells.insert((op, instruction.width()));
                self.kept.extend(flags.iter().map(|flag| (op, flag)));
            } else if plain.words(row, 0).is_none() {
                self.edges.insert(op);
            } else if let [flag] = flags.iter().collect::<Vec<_>>()[..] {
                self.broken.insert((op, flag));
            }
        }
    }

    /// Every width and each of `ops` gave a value, each edge was met, and each flag was both kept
    /// and, with no other beside it, broken.
    pub fn assert_complete(&self, ops: &[Op]) {
        let widths: BTreeSet<_> = self.cells.iter().map(|(_, width)| *width).collect();
        assert!(widths.into_iter().eq(Width::all()));
        for &op in ops {
            assert!(self.cells.iter().any(|(seen, _)| *seen == op), "{op}");
            assert_eq!(self.edges.contains(&op), op.edge().is_some(), "{op}");
            for flag in op.flags().iter() {
                assert!(self.kept.contains(&(op, flag)), "{op} never kept {flag}");
                assert!(self.broken.contains(&(op, flag)), "{op} never broke {flag}");
            }
        }
    }
}
