//! Changes a row's inputs so that chosen operands reach an instruction inside a program.
//!
//! It works backwards, one instruction at a time, and may fail. The row is then used anyway.

use fastrand::Rng;
use limbwise_interp::{
    Batch, Definition, Family, Instruction, Op, Outcomes, Program, Value, ValueId,
};
use ruint::aliases::U1024;

use super::conditions::{self, Goal};
use super::patterns::{from_words, to_bits, to_value, value};
use super::recipes::{Recipe, subtracts};
use super::tuning::TUNING;

/// How many rows are traced together, and at how many instructions of a long program they aim. A
/// trace of every value in every row would fill the memory.
const CHUNK: usize = 256;

pub(super) struct Steering<'a> {
    program: &'a Program,
    /// For each value, through how many instructions a parameter sets it, if one does.
    distances: Vec<Option<u32>>,
    /// The instructions that have an operand to set, each as often as it should be chosen.
    targets: Vec<&'a Instruction>,
    /// The ways through the function as it was written.
    paths: Vec<Vec<Goal<'a>>>,
}

impl<'a> Steering<'a> {
    /// `None` if no operand can be set.
    pub fn new(program: &'a Program) -> Option<Self> {
        let paths = conditions::paths(program);
        let mut steering = Self { program, distances: Vec::new(), targets: Vec::new(), paths };
        for value in program.values() {
            let distance = steering.distance(value);
            steering.distances.push(distance.filter(|steps| *steps <= TUNING.steering_depth));
        }
        for instruction in program.instructions() {
            if instruction.operands().iter().any(|operand| steering.is_free(*operand)) {
                let weight = (TUNING.aim)(instruction.op().family());
                steering.targets.extend(std::iter::repeat_n(instruction, weight));
            }
        }
        (!steering.targets.is_empty()).then_some(steering)
    }

    /// Aims each row at one instruction, and hands it to `emit`.
    pub fn aim(&self, rng: &mut Rng, rows: &Batch, mut emit: impl FnMut(&mut Rng, &mut [Value])) {
        for first in (0..rows.rows()).step_by(CHUNK) {
            let rows = rows.select(first..rows.rows().min(first + CHUNK));
            let targets = self.some_targets(rng);
            let goals = self.paths.iter().flatten().map(|goal| goal.0);
            let trace = &self.trace(&Vec::from_iter(goals.chain(targets.clone())), &rows);
            for row in 0..rows.rows() {
                let target = targets[rng.usize(..targets.len())];
                let mut attempt =
                    Attempt { steering: self, rng, trace, row, inputs: rows.row(row) };
                attempt.aim_at(target);
                if let Some(path) = attempt.rng.choice(&self.paths) {
                    path.iter().for_each(|goal| attempt.meet(*goal));
                }
                emit(attempt.rng, &mut attempt.inputs);
            }
        }
    }

    /// All of them, or a sample if the program is long.
    fn some_targets(&self, rng: &mut Rng) -> Vec<&'a Instruction> {
        if self.program.instructions().len() <= CHUNK {
            return self.targets.clone();
        }
        (0..CHUNK).map(|_| self.targets[rng.usize(..self.targets.len())]).collect()
    }

    /// Evaluates the values that an attempt on one of `targets` can read.
    fn trace(&self, targets: &[&Instruction], rows: &Batch) -> Trace {
        let (mut values, mut columns) = (Vec::new(), vec![None; self.distances.len()]);
        let mut reached = targets.to_vec();
        for _ in 0..=TUNING.steering_depth {
            for value in std::mem::take(&mut reached).into_iter().flat_map(Instruction::operands) {
                if columns[value.index()].is_some() {
                    continue;
                }
                columns[value.index()] = Some(values.len());
                values.push(*value);
                if let Definition::Result { instruction, .. } = *self.program.definition(*value) {
                    reached.push(&self.program.instructions()[instruction]);
                }
            }
        }
        let outcomes = self.program.eval_values(rows, &values);
        Trace { columns, outcomes: outcomes.expect("rows have the program's types") }
    }

    fn distance(&self, value: ValueId) -> Option<u32> {
        match *self.program.definition(value) {
            Definition::Parameter(_) => Some(0),
            Definition::Result { instruction, field: 0 } => {
                let settable = settable_operands(&self.program.instructions()[instruction]);
                settable.iter().filter_map(|id| self.distances[id.index()]).min().map(|d| d + 1)
            }
            _ => None,
        }
    }

    fn is_free(&self, value: ValueId) -> bool {
        self.distances[value.index()].is_some()
    }
}

/// The operands through which an instruction's first result can be set.
fn settable_operands(instruction: &Instruction) -> &[ValueId] {
    use Op::*;
    let (op, operands) = (instruction.op(), instruction.operands());
    match op {
        Select => &operands[1..],
        // Setting one side would change the other.
        _ if matches!(operands, [a, b] if a == b) => &[],
        And | Or | Xor | Umin | Umax | Smin | Smax | Mul => operands,
        Freeze | Abs | Shl | Lshr | Ashr | Udiv | Sdiv | Urem | Srem | Smod => &operands[..1],
        _ if op.family() == Family::Add => &operands[..2],
        _ if op.family() == Family::Cast => operands,
        _ => &[],
    }
}

/// Some values of the program, before any input was changed.
struct Trace {
    /// By [`ValueId::index`].
    columns: Vec<Option<usize>>,
    outcomes: Outcomes,
}

/// The work on one row.
struct Attempt<'a> {
    steering: &'a Steering<'a>,
    rng: &'a mut Rng,
    trace: &'a Trace,
    row: usize,
    inputs: Vec<Value>,
}

impl Attempt<'_> {
    fn aim_at(&mut self, target: &Instruction) {
        let ids = target.operands();
        let mut operands: Vec<_> = ids.iter().map(|id| self.current(*id)).collect();
        let free: Vec<_> = ids.iter().map(|id| self.steering.is_free(*id)).collect();
        let recipe =
            Recipe { rng: self.rng, width: target.width(), operands: &mut operands, free: &free };
        recipe.apply(target.op());
        for (id, wanted) in ids.iter().zip(operands) {
            self.set(*id, wanted, TUNING.steering_depth);
        }
    }

    /// Sets one side of a comparison that has the wrong result: at random, or else next to the other.
    fn meet(&mut self, (comparison, wanted): Goal<'_>) {
        let (ids, width) = (comparison.operands(), comparison.width());
        let now = [0, 1].map(|side| self.current(ids[side]));
        let side = usize::from(!self.steering.is_free(ids[0]));
        let (any, other) = (to_bits(&value(self.rng, width)), now[1 - side]);
        let near = [other, other.wrapping_add(U1024::ONE), other.wrapping_sub(U1024::ONE)];
        let is_met = |own: &U1024| {
            let mut operands = now;
            operands[side] = to_bits(&to_value(width, *own));
            conditions::holds(comparison, operands) == wanted
        };
        if let Some(own) =
            [now[side], any].into_iter().chain(near).find(is_met).filter(|it| *it != now[side])
        {
            self.set(ids[side], own, TUNING.steering_depth);
        }
    }

    fn set(&mut self, value: ValueId, wanted: U1024, depth: u32) {
        let program = self.steering.program;
        let wanted = to_value(program.width(value), wanted);
        match *program.definition(value) {
            Definition::Parameter(position) => self.inputs[position] = wanted,
            Definition::Result { instruction, .. } if depth > 0 && self.steering.is_free(value) => {
                self.set_result(&program.instructions()[instruction], to_bits(&wanted), depth - 1);
            }
            _ => {}
        }
    }

    fn set_result(&mut self, instruction: &Instruction, wanted: U1024, depth: u32) {
        let (op, settable) = (instruction.op(), settable_operands(instruction));
        let distance = |place: &usize| self.steering.distances[settable[*place].index()];
        let nearest = (0..settable.len()).min_by_key(|place| distance(place).unwrap_or(u32::MAX));
        let place = nearest.expect("a free result has a settable operand");
        let operand = match instruction.operands() {
            [condition, ..] if op == Op::Select => {
                self.set(*condition, U1024::from(place == 0), depth);
                wanted
            }
            [_] => wanted,
            operands => {
                let other = self.neutralise(instruction, operands[1 - place], depth);
                invert(op, place, wanted, other)
            }
        };
        self.set(settable[place], operand, depth);
    }

    /// Sets `other` to the op's identity element where that helps, and gives its value.
    fn neutralise(&mut self, instruction: &Instruction, other: ValueId, depth: u32) -> U1024 {
        let sign_bit = to_bits(&Value::signed_min(instruction.width()));
        let neutral = match instruction.op() {
            _ if !self.steering.is_free(other) => return self.current(other),
            Op::Or | Op::Umax | Op::Shl | Op::Lshr | Op::Ashr => U1024::ZERO,
            Op::Mul | Op::Udiv | Op::Sdiv => U1024::ONE,
            Op::And | Op::Umin | Op::Urem => U1024::MAX,
            Op::Smax | Op::Srem => sign_bit,
            Op::Smin | Op::Smod => !sign_bit,
            _ => return self.current(other),
        };
        self.set(other, neutral, depth);
        neutral
    }

    /// What a value is now, as far as is known. Zero stands in for an undefined one.
    fn current(&self, value: ValueId) -> U1024 {
        match self.steering.program.definition(value) {
            Definition::Parameter(position) => to_bits(&self.inputs[*position]),
            Definition::Literal(literal) => to_bits(literal),
            _ => {
                let column = self.trace.columns[value.index()].expect("it is near the target");
                from_words(self.trace.outcomes.words(self.row, column).unwrap_or(&[]))
            }
        }
    }
}

/// The operand at `place` for which `op` gives `result` or a near value, if the other is `other`.
fn invert(op: Op, place: usize, result: U1024, other: U1024) -> U1024 {
    match op {
        Op::Xor => result ^ other,
        Op::Shl => result >> other.saturating_to::<usize>(),
        Op::Lshr | Op::Ashr => result << other.saturating_to::<usize>(),
        Op::Mul => result.checked_div(other).unwrap_or(result),
        Op::Udiv | Op::Sdiv => result.wrapping_mul(other),
        _ if subtracts(op) && place == 0 => result.wrapping_add(other),
        _ if subtracts(op) => other.wrapping_sub(result),
        _ if op.family() == Family::Add => result.wrapping_sub(other),
        _ => result,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_program_is_aimed_at_without_holding_all_of_its_values() {
        let step = |n| format!("%v{} = xor i64 %v{n}, %a\n", n + 1);
        let steps: String = (0..20_000).map(step).collect();
        let last = "%key = xor i64 %v0, 1234567\n%hit = icmp eq i64 %key, 987654321";
        let text = format!("define i1 @f(i64 %v0, i64 %a) {{\n{steps}{last}\nret i1 %hit\n}}");
        let program: Program = text.parse().unwrap();
        let zeros = Batch::of_row(&Vec::from_iter(program.parameter_widths().map(Value::zero)));
        let (mut steering, rng) = (Steering::new(&program).unwrap(), &mut Rng::with_seed(1));
        let held = steering.trace(&steering.some_targets(rng), &zeros).outcomes.columns();
        assert!((CHUNK..2000).contains(&held), "{held}");

        // A quarter of the rows now aim at the comparison, which no input meets by chance.
        steering.targets = Vec::from_iter(program.instructions().iter().rev().take(4));
        let mut aimed = Batch::new(program.parameter_widths());
        steering.aim(rng, &zeros.select([0; 600]), |_, row| aimed.push(row).unwrap());
        let outcomes = program.eval_batch(&aimed).unwrap();
        let hits = (0..aimed.rows()).filter(|row| outcomes.words(*row, 0) == Some(&[1])).count();
        assert!(aimed.rows() == 600 && hits > 5, "{hits}");
    }
}
