//! Operands for a user's function: ordinary ones to recognise it by, and ones aimed at rare carries.

use fastrand::Rng;
use limbwise_fuzz::generate_inputs;
use limbwise_interp::{Batch, Outcomes, Program, Value, Width};
use num_bigint::BigUint;

use super::spec::Spec;
use super::spec::modular::{Field, Modular};
use super::spec::modulus::to_value;

/// The rows of one job, by what the spec costs.
const PRODUCT_ROWS: usize = 1 << 15;
const OTHER_ROWS: usize = 1 << 13;
const LONG_PROGRAM_ROWS: usize = 1 << 7;
const LONG_PROGRAM_OPS: usize = 200;
/// Of those, this many come from the general generator, which aims at each instruction.
const STEERED_ROWS: usize = 1 << 10;
/// Inverting is slow, so a job aims its products with this many factors.
const INVERTED_FACTORS: usize = 64;

pub fn uniform(rng: &mut Rng, bits: u64) -> BigUint {
    BigUint::new((0..bits.div_ceil(32)).map(|_| rng.u32(..)).collect())
        >> (bits.wrapping_neg() % 32)
}

fn power(exponent: u64) -> BigUint {
    BigUint::from(1_u8) << exponent
}

/// The spec's parameters for these operands, of which a double-width one makes two.
fn to_row(program: &Program, mut operands: Vec<BigUint>) -> Vec<Value> {
    let widths = program.parameter_widths();
    if let (Some(width), true) = (widths.clone().next(), operands.len() < widths.len()) {
        operands.push(&operands[0] >> width.bits());
    }
    widths.zip(&operands).map(|(width, number)| to_value(width, number)).collect()
}

/// Uniform in the contract. If it `chooses` between cases, some operands are equal or short too.
pub fn ordinary(spec: &Spec, chooses: bool, rows: usize) -> (Batch, Outcomes) {
    let (rng, program) = (&mut Rng::with_seed(1), &spec.program);
    let widest = program.parameter_widths().map(Width::bits).max().unwrap_or(1);
    let row = |row: usize| {
        let mut operands = match &spec.field {
            Some(field) => (0..1 + usize::from(field.op.is_binary()))
                .map(|at| field.limit(at))
                .map(|it| uniform(rng, it.bits() + 32) % it)
                .collect(),
            None => Vec::from_iter(program.parameter_widths().map(|width| match width.bits() {
                // A count.
                32 if widest > 32 && program.parameters().len() > 1 && !spec.name.contains('.') => {
                    rng.u32(..widest).into()
                }
                bits => uniform(rng, bits.into()),
            })),
        };
        match (&mut operands[..], row % 4) {
            // Next to a power of two, hardly any uniform operand needs reducing.
            ([a], 0 | 2)
                if let Some(field) =
                    spec.field.as_ref().filter(|it| it.limit(0) > it.modulus.0) =>
            {
                *a = &*a % (field.limit(0) - &field.modulus.0) + &field.modulus.0;
            }
            ([a, b], 0) if chooses => b.clone_from(a),
            ([.., last], 1) if chooses => *last >>= rng.u32(..widest),
            _ => {}
        }
        to_row(program, operands)
    };
    let all = Batch::of_rows(program.parameter_widths(), (0..rows).map(row));
    let evaluate =
        |rows: &Batch| program.eval_batch(rows).expect("the rows have the program's types");
    let outcomes = evaluate(&all);
    let defined = all.select((0..rows).filter(|row| outcomes.words(*row, 0).is_some()));
    let outcomes = evaluate(&defined);
    (defined, outcomes)
}

/// One job's rows. `program` is the spec's, with or without edge rules.
pub fn aimed(spec: &Spec, program: &Program, limb_bits: u32, seed: u64) -> Batch {
    let rows = match spec.is_product() {
        _ if program.instructions().len() > LONG_PROGRAM_OPS => LONG_PROGRAM_ROWS,
        true => PRODUCT_ROWS,
        false => OTHER_ROWS,
    };
    let aim = &mut Aim { rng: Rng::with_seed(seed), limb_bits: limb_bits.into() };
    let widths = program.parameter_widths();
    if let Some(field) = &spec.field {
        let mut modular = ModularAim::new(aim, field);
        return Batch::of_rows(widths, (0..rows).map(|_| to_row(program, modular.operands())));
    }
    // Counts and flags stay as the general generator chose them.
    let mut batch = generate_inputs(program, rows.min(STEERED_ROWS), seed);
    let (steered, wide) =
        (batch.rows(), Vec::from_iter(widths.enumerate().filter(|(_, width)| width.bits() > 32)));
    for at in (steered..rows).filter(|_| steered > 0 && !wide.is_empty()) {
        let (mut row, mut last) = (batch.row(at % steered), None);
        for (column, width) in &wide {
            let (bits, limit) = (u64::from(width.bits()), power(width.bits().into()));
            let number = match (last.take(), aim.rng.u8(..6)) {
                (Some(last), 0) => aim.edge(&limit) + &limit - last % &limit,
                (Some(last), 1) => aim.near(&last, &limit),
                (Some(last), 2) if last != BigUint::ZERO => {
                    aim.limbs(2 * bits) / last + aim.rng.u8(..2)
                }
                _ => aim.edge(&limit),
            };
            row[*column] = to_value(*width, last.insert(number % &limit));
        }
        batch.push(&row).expect("the types are kept");
    }
    batch
}

struct Aim {
    rng: Rng,
    limb_bits: u64,
}

impl Aim {
    /// A number below `limit`, of a kind that often breaks limb arithmetic.
    fn edge(&mut self, limit: &BigUint) -> BigUint {
        let bits = (limit - 1_u8).bits().max(1);
        let number = match self.rng.u8(..12) {
            0..4 => self.limbs(bits),
            4 => (0..self.rng.u8(1..5))
                .fold(BigUint::ZERO, |runs, _| runs ^ (power(self.rng.u64(1..=bits)) - 1_u8)),
            5 | 6 => self.short(bits),
            7 | 8 => return self.near(limit, limit),
            9 => return self.near(&(limit >> 1_u8), limit),
            10 => {
                let power = power(self.rng.u64(..bits));
                return self.near(&power, limit);
            }
            _ => uniform(&mut self.rng, bits),
        };
        if number < *limit { number } else { number - limit }
    }

    /// Most are tiny, or fill a few limbs.
    fn short(&mut self, bits: u64) -> BigUint {
        let most = [2, 8, 3 * self.limb_bits, bits][self.rng.usize(..4)].min(bits);
        let bits = self.rng.u64(..=most);
        uniform(&mut self.rng, bits)
    }

    /// Below `limit`, and differing from `centre` in its low limbs or in one limb.
    fn near(&mut self, centre: &BigUint, limit: &BigUint) -> BigUint {
        if self.rng.u8(..3) == 0 {
            let low = self.rng.u64(1..=limit.bits().div_ceil(self.limb_bits)) * self.limb_bits;
            return ((centre >> low << low) + self.limbs(low)) % limit;
        }
        let mut step = self.short(limit.bits());
        if self.rng.u8(..4) == 0 {
            step = self.short(self.limb_bits)
                << (self.rng.u64(..limit.bits().div_ceil(self.limb_bits)) * self.limb_bits);
        }
        let above = centre + &step;
        match above < *limit && (step > *centre || self.rng.bool()) {
            true => above,
            false => (centre + limit - step % limit) % limit,
        }
    }

    /// Runs of limbs that are zero, all ones, next to those or random.
    fn limbs(&mut self, bits: u64) -> BigUint {
        let (ones, mut limb) = (u64::MAX >> (64 - self.limb_bits), 0);
        let (mut words, random_share) = (vec![0; bits as usize / 32 + 3], self.rng.u8(..4));
        for start in (0..bits as usize).step_by(self.limb_bits as usize) {
            if self.rng.u8(..6) < random_share {
                limb = self.rng.u64(..=ones);
            } else if start == 0 || self.rng.bool() {
                limb = [0, 0, 0, ones, ones, ones, 1, ones - 1, ones / 2, ones / 2 + 1]
                    [self.rng.usize(..10)];
            }
            words[start / 32] |= (limb << (start % 32)) as u32;
            words[start / 32 + 1] |= (limb << (start % 32) >> 32) as u32;
        }
        words.truncate(bits as usize / 32 + 1);
        words[bits as usize / 32] &= (1 << (bits % 32)) - 1;
        BigUint::new(words)
    }
}

/// Works backwards from the result, or from the product before it is reduced.
struct ModularAim<'a> {
    aim: &'a mut Aim,
    field: &'a Field,
    limits: [BigUint; 2],
    /// What undoes the field's factor.
    undo: BigUint,
    /// Factors, each with what gives the other one from a result, and from a product's low half.
    factors: Vec<[BigUint; 3]>,
    whole: BigUint,
}

impl<'a> ModularAim<'a> {
    fn new(aim: &'a mut Aim, field: &'a Field) -> Self {
        let (p, limits, whole) =
            (&field.modulus.0, [field.limit(0), field.limit(1)], power(field.width.bits().into()));
        let undo = field.factor().and_then(|factor| factor.modinv(p)).unwrap_or_default();
        let factor = |_| {
            let a = aim.edge(&limits[0]);
            let inverse = |modulus| a.modinv(modulus).unwrap_or_default();
            [a.clone(), inverse(p) * &undo % p, inverse(&whole)]
        };
        let factors = (0..INVERTED_FACTORS).map(factor).collect();
        Self { aim, field, limits, undo, factors, whole }
    }

    fn operands(&mut self) -> Vec<BigUint> {
        let (aim, p, op) = (&mut *self.aim, &self.field.modulus.0, self.field.op);
        let (a, result) = (aim.edge(&self.limits[0]), aim.edge(p));
        let [factor, to_result, to_low] = &self.factors[aim.rng.usize(..INVERTED_FACTORS)];
        let product = |aim: &mut Aim| aim.limbs(2 * self.limits[0].bits() - 1);
        let mut operands = match (op, aim.rng.u8(..8)) {
            (_, 0..=3) if self.field.is_double => {
                vec![aim.edge(&(&self.limits[0] / p)) * p + result * &self.undo % p]
            }
            (Modular::Add, 0..3) => vec![a.clone(), (result + p - a % p) % p],
            (Modular::Add, 3) => vec![a.clone(), aim.edge(&self.whole) + &self.whole - a],
            (Modular::Sub, 0..=3) => vec![a.clone(), (a + p - result) % p],
            (Modular::Mul | Modular::MontMul, 0..3) => vec![factor.clone(), result * to_result % p],
            (Modular::Mul | Modular::MontMul, 3) => {
                vec![(product(aim) / (&a + 1_u8)) + aim.rng.u8(..2), a + 1_u8]
            }
            // Times p, the pattern is in the multiple that Montgomery's reduction adds.
            (Modular::Mul | Modular::MontMul, 4) => {
                let low = aim.edge(&self.whole)
                    * if aim.rng.bool() { &self.whole - p } else { 1_u8.into() };
                vec![factor.clone(), low * to_low % &self.whole]
            }
            (Modular::Square | Modular::MontSquare, 0) => {
                vec![product(aim).sqrt() + aim.rng.u8(..2)]
            }
            (Modular::Inverse, 0..2) => vec![to_result.clone()],
            (Modular::Pow | Modular::Inverse | Modular::Square | Modular::MontSquare, _)
            | (_, 5..) => vec![a, aim.edge(&self.limits[1])],
            _ if op.is_binary() => vec![aim.near(&a, &self.limits[0]), a],
            _ => vec![result * &self.undo % p],
        };
        operands.truncate(1 + usize::from(op.is_binary()));
        for (operand, limit) in operands.iter_mut().zip(&self.limits) {
            if *operand >= *limit {
                *operand %= limit;
            } else if limit > p && aim.rng.bool() && &*operand + p < *limit && !self.field.is_double
            {
                *operand += p;
            }
        }
        if op.is_binary() && !matches!(op, Modular::Sub | Modular::Pow) && aim.rng.bool() {
            operands.reverse();
        }
        operands
    }
}
