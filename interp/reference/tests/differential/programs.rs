//! Operands that are no values, and programs of many ops whose values are reused or dead.

use std::collections::BTreeSet;

use fastrand::Rng;
use limbwise_interp::{Batch, Builder, Definition, Op, Outcome, Program, Value, ValueId, Width};

use crate::{Tally, compare, flag_sets, operands};

const PROGRAMS: u64 = 4000;
const ROWS: usize = 12;

#[test]
fn every_op_agrees_on_every_mix_of_values_poison_and_undef() {
    let rng = &mut Rng::with_seed(0);
    let mut tally = Tally::default();
    let widths = [1, 3, 16, 80].map(|bits| Width::new(bits).unwrap());
    for &op in Op::ALL {
        for width in widths {
            let mut targets = widths.map(Some).into_iter().chain([None]);
            let Some(target) = targets.find(|target| op.accepts(width, *target)) else { continue };
            let mut inputs = Batch::new(op.operand_widths(width));
            (0..ROWS).for_each(|_| inputs.push(&operands::row(rng, op, width, target)).unwrap());
            for flags in flag_sets(op) {
                for mix in 0..4usize.pow(op.operand_widths(width).len() as u32) {
                    let mut builder = Builder::new("mix");
                    let operands = mixed_operands(&mut builder, op, width, mix);
                    let results = builder.instruction(op, flags, &operands, target).unwrap();
                    tally += compare(&builder.finish(&results).unwrap(), &inputs);
                }
            }
        }
    }
    assert_every_kind_came_up(tally);
}

/// Each digit of `mix`, in base 4, says what stands in for one parameter.
fn mixed_operands(builder: &mut Builder, op: Op, width: Width, mix: usize) -> Vec<ValueId> {
    let operand = |(position, width)| {
        let (parameter, poison) = (builder.parameter(width), builder.poison(width));
        match mix / 4usize.pow(position) % 4 {
            0 => parameter,
            1 => poison,
            2 => builder.undef(width),
            _ => builder.op(Op::Freeze, &[poison]).unwrap(),
        }
    };
    (0..).zip(op.operand_widths(width)).map(operand).collect()
}

#[test]
fn seeded_programs_agree() {
    let mut tally = Tally::default();
    let mut returned_a_value = BTreeSet::new();
    for seed in 0..PROGRAMS {
        let rng = &mut Rng::with_seed(seed);
        let program = Generator::program(rng);
        let mut inputs = Batch::new(program.parameter_widths());
        for _ in 0..ROWS {
            let row = program.parameter_widths().map(|width| operands::value(rng, width));
            inputs.push(&row.collect::<Vec<_>>()).unwrap();
        }
        tally += compare(&program, &inputs);
        returned_a_value.extend(compare_one_input(&program, &inputs.row(0)));
    }
    assert_every_kind_came_up(tally);
    assert!(tally.values > tally.total() / 3, "{tally:?}");
    assert_eq!(Vec::from_iter(returned_a_value), Op::ALL);
}

/// Checks the entry points for one input, and gives the ops whose result was a returned value.
fn compare_one_input(program: &Program, arguments: &[Value]) -> Vec<Op> {
    let expected = limbwise_reference::eval(program, arguments);
    assert_eq!(program.eval(arguments).unwrap(), expected, "{arguments:?}\n{program}");
    let trace = program.trace(arguments).unwrap();
    assert_eq!(trace.contains(&Outcome::Ub), expected[0] == Outcome::Ub, "{program}");
    let mut ops = Vec::new();
    for (result, expected) in program.results().iter().zip(expected) {
        assert!(expected == Outcome::Ub || trace[result.index()] == expected, "{program}");
        if let (Definition::Result { instruction, .. }, Outcome::Value(_)) =
            (program.definition(*result), expected)
        {
            ops.push(program.instructions()[*instruction].op());
        }
    }
    ops
}

fn assert_every_kind_came_up(tally: Tally) {
    let Tally { values, poison, unspecified, ub } = tally;
    assert!([values, poison, unspecified, ub].iter().all(|count| *count > 1000), "{tally:?}");
}

struct Generator<'a> {
    rng: &'a mut Rng,
    builder: Builder,
    /// Few, so that ops meet each other's results; mixed, so that buffers change type on reuse.
    widths: [Width; 4],
    values: Vec<ValueId>,
}

impl Generator<'_> {
    fn program(rng: &mut Rng) -> Program {
        let boundaries: Vec<_> = Width::boundaries().collect();
        let (small, any) = (rng.u32(2..=8), rng.u32(1..=1024));
        let [small, any] = [small, any].map(|bits| Width::new(bits).unwrap());
        let widths = [Width::BOOL, small, any, *rng.choice(&boundaries).unwrap()];
        let mut this = Generator { rng, builder: Builder::new("f"), widths, values: Vec::new() };
        let length = this.rng.usize(1..=24);
        while this.values.len() < length {
            this.try_instruction();
        }
        let mut results = vec![*this.values.last().unwrap()];
        for _ in 0..this.rng.usize(..6) {
            let width = this.width();
            results.push(this.operand(width));
        }
        this.builder.finish(&results).unwrap()
    }

    fn try_instruction(&mut self) {
        let op = match self.rng.u8(..10) {
            0 => Op::Select,
            1 => Op::Freeze,
            _ => *self.rng.choice(Op::ALL).unwrap(),
        };
        let (width, target) = (self.width(), op.signature().has_target().then(|| self.width()));
        if op.accepts(width, target) {
            let operands: Vec<_> = op.operand_widths(width).map(|it| self.operand(it)).collect();
            let flags = self.rng.choice(flag_sets(op)).unwrap();
            self.values.extend(self.builder.instruction(op, flags, &operands, target).unwrap());
        }
    }

    fn width(&mut self) -> Width {
        self.rng.choice(self.widths).unwrap()
    }

    fn operand(&mut self, width: Width) -> ValueId {
        let earlier = self.values.iter().filter(|value| self.builder.width(**value) == width);
        let earlier = self.rng.choice(earlier.copied().collect::<Vec<_>>());
        match (self.rng.u8(..24), earlier) {
            (0, _) => self.builder.poison(width),
            (1, _) => self.builder.undef(width),
            (2..=3, _) => self.builder.literal(operands::value(self.rng, width)),
            (4..=5, _) => {
                self.builder.literal(Value::from_u64(width, self.rng.u32(..width.bits()).into()))
            }
            (6..=20, Some(value)) => value,
            _ => *self.values.push_mut(self.builder.parameter(width)),
        }
    }
}
