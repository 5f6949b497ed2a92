//! Works out a function's limb size, modulus and R from its results alone.

use fastrand::Rng;
use limbwise_fuzz::SubjectError;
use limbwise_interp::Width;
use num_bigint::BigUint;
use num_integer::Integer;

use super::binding::{Layout, Limbs, Piece};
use super::operands::uniform;
use super::probe::Probe;
use super::spec::modulus::{Modulus, to_number};
use crate::supervisor::Supervisor;

/// The rows that share one greatest common divisor. A wrong one spoils only its own group.
const GROUP: usize = 4;
/// Operands are this many 64ths short of full, since they must wrap a modulus of unknown size
/// without overflowing anything.
const SHORTFALLS: [u64; 8] = [0, 0, 1, 1, 2, 3, 8, 16];
const SMALL_FACTORS: u32 = 1000;

/// A magnitude, and whether it is negative.
type Signed = (BigUint, bool);

/// A function's numbers on some rows, under one reading of its limbs.
pub struct Samples {
    /// By parameter, and then by row.
    inputs: Vec<Vec<BigUint>>,
    /// By output, and then by row. What the function left as it was is not here.
    outputs: Vec<Vec<BigUint>>,
    /// The most bits in a limb of those.
    pub limb_bits: u32,
}

impl Samples {
    /// Every parameter is random, but a named modulus, which is `modulus` or else large and odd.
    pub fn take(
        probe: &mut Probe<'_>,
        supervisor: &mut Supervisor,
        limbs: Limbs,
        modulus: Option<&Modulus>,
    ) -> Result<Self, SubjectError> {
        let (rng, signature, named) =
            (&mut Rng::with_seed(2), probe.signature, probe.named_modulus());
        let layout = Layout::new(signature, limbs);
        let (pieces, written) = (&layout.inputs, &layout.outputs);
        let shortfalls = SHORTFALLS.iter().flat_map(|it| [*it; 2 * GROUP]);
        let column = |(at, piece): (usize, &Piece)| {
            let (bits, rows) = (u64::from(piece.capacity()), shortfalls.clone());
            let odd = || (BigUint::from(1_u8) << (bits - 1)) - 1_u8;
            let number = |shortfall: u64| match named {
                Some(named) if named == at => modulus.map_or_else(odd, |it| it.0.clone()),
                Some(_) => uniform(rng, modulus.map_or(bits - 1, |it| it.0.bits()) - 1),
                // It may be a count.
                None if piece.words.len() == 1 => uniform(rng, 3),
                None => uniform(rng, bits - (bits * shortfall).div_ceil(64)),
            };
            Vec::from_iter(rows.map(number))
        };
        let (inputs, rows) =
            (Vec::from_iter(pieces.iter().enumerate().map(column)), shortfalls.clone().count());
        let [stride, output_stride] = layout.strides();
        let mut words = vec![0; rows * stride];
        for (piece, numbers) in pieces.iter().zip(&inputs) {
            numbers.iter().enumerate().for_each(|(row, number)| {
                piece.store(&number.to_u64_digits(), &mut words[row * stride..])
            });
        }
        let words = probe.run(supervisor, &words, rows)?.unwrap_or_default();
        let mut samples = Self { inputs, outputs: Vec::new(), limb_bits: 0 };
        for piece in written.iter().filter(|it| it.words.len() > 1 && !words.is_empty()) {
            let limbs = |row: &[u32]| Vec::from_iter(piece.words.iter().map(|at| row[*at]));
            let number = |row| {
                limbs(row).iter().rfold(BigUint::ZERO, |high, limb| (high << piece.bits) + limb)
            };
            let numbers = Vec::from_iter(words.chunks(output_stride).map(number));
            if !samples.inputs.contains(&numbers) {
                let all =
                    words.chunks(output_stride).flat_map(limbs).fold(0, |all, limb| all | limb);
                samples.limb_bits = samples.limb_bits.max(32 - all.leading_zeros());
                samples.outputs.push(numbers);
            }
        }
        samples.inputs.retain(|numbers| numbers[0].bits() > 32);
        Ok(samples)
    }

    /// If a result f is k·m modulo p, for a constant k and m the sum, the difference or the product of
    /// the operands, then p divides f·m' − f'·m for any two rows.
    pub fn modulus(&self) -> Option<Modulus> {
        self.formulas()
            .iter()
            .flat_map(|terms| self.outputs.iter().map(move |results| (terms, results)))
            .find_map(|(terms, results)| {
                let cross = |one: usize, other: usize| {
                    let (left, right) =
                        (&results[one] * &terms[other].0, &results[other] * &terms[one].0);
                    if terms[one].1 != terms[other].1 {
                        left + right
                    } else {
                        (&left).max(&right) - (&left).min(&right)
                    }
                };
                let divisor = |start| {
                    let pairs = (start..start + GROUP)
                        .flat_map(|one| (start..one).map(move |it| (one, it)));
                    pairs.fold(BigUint::ZERO, |all, (one, other)| all.gcd(&cross(one, other)))
                };
                let divisors = Vec::from_iter(
                    (0..results.len()).step_by(GROUP).map(divisor).filter(|it| it.bits() > 32),
                );
                let large = Vec::from_iter(divisors.iter().cloned().map(without_small_factors));
                let shared = large.iter().find(|it| {
                    it.bits() > 24 && large.iter().filter(|other| other == it).count() > 2
                })?;
                // A mistyped modulus has small factors of its own, which every group shows.
                let whole = divisors
                    .iter()
                    .filter(|it| it.is_multiple_of(shared))
                    .fold(BigUint::ZERO, |all, it| all.gcd(it));
                Some(Modulus(&whole >> whole.trailing_zeros()?))
                    .filter(|it| it.0.bits() <= Width::MAX.bits().into())
            })
    }

    /// The least power of two by which the function divides a product modulo p.
    pub fn r_bits(&self, Modulus(p): &Modulus, most: u32) -> Option<u32> {
        let (formulas, last) = (self.formulas(), self.inputs.first()?.len() - 1);
        let products = formulas
            .iter()
            .step_by(3)
            .flat_map(|terms| self.outputs.iter().map(move |results| (terms, results)));
        products.into_iter().find_map(|(terms, results)| {
            let doublings =
                std::iter::successors(Some(&results[last] % p), |it| Some((it << 1_u8) % p));
            let product = &terms[last].0 % p;
            (0..=most)
                .zip(doublings)
                .find(|(_, it)| *it == product)
                .map(|(bits, _)| bits)
                .filter(|bits| *bits > 0)
        })
    }

    /// By formula, and then by row.
    fn formulas(&self) -> Vec<Vec<Signed>> {
        let formulas: [fn(&BigUint, &BigUint) -> Signed; 3] =
            [|a, b| (a * b, false), |a, b| (a + b, false), |a, b| (a.max(b) - a.min(b), a < b)];
        let pairs = self
            .inputs
            .windows(2)
            .map(|pair| (&pair[0], &pair[1]))
            .chain(self.inputs.iter().map(|only| (only, only)));
        pairs
            .flat_map(|(a, b)| {
                formulas.map(|formula| a.iter().zip(b).map(|(a, b)| formula(a, b)).collect())
            })
            .collect()
    }
}

fn without_small_factors(mut number: BigUint) -> BigUint {
    for factor in 2..SMALL_FACTORS {
        while &number % factor == BigUint::ZERO {
            number /= factor;
        }
    }
    number
}

/// The constant that a function without parameters gives.
pub fn constant(
    probe: &mut Probe<'_>,
    supervisor: &mut Supervisor,
    limbs: Limbs,
) -> Result<Option<Modulus>, SubjectError> {
    let piece = Layout::new(probe.signature, limbs).outputs.remove(0);
    let value = probe.run(supervisor, &[], 1)?.map(|words| piece.load(words, Width::MAX).0);
    Ok(value
        .map(|it| Modulus(to_number(it.words())))
        .filter(|it| it.0.bits() > 24 && it.is_prime()))
}
