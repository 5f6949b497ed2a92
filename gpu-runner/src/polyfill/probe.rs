//! Runs one of a user's functions on ordinary operands, to see which spec it follows.

use std::cmp::Reverse;
use std::collections::HashMap;

use limbwise_fuzz::{Answer, SubjectError};
use limbwise_lower::Shader;

use super::binding::{Binding, Layout, Limbs, Piece, Role};
use super::library::shape::Signature;
use super::library::{Callable, Library, Loops};
use super::spec::Spec;
use super::spec::modular::Modular;
use super::spec::modulus::to_number;
use super::{call, operands};
use crate::supervisor::Supervisor;

const ROWS: usize = 128;
/// A reading that is wrong on all of these gets no more.
const FIRST_ROWS: usize = 8;
const MODULUS_NAMES: [&str; 7] = ["p", "m", "n", "q", "mod", "modulus", "prime"];
/// More have too many readings, and no spec.
const MAX_PARAMETERS: usize = 8;

pub struct Probe<'a> {
    pub callable: &'a Callable,
    pub signature: &'a Signature,
    shader: Shader,
    outputs: HashMap<Vec<u32>, Vec<u32>>,
    /// Why it is not run any more.
    pub failure: Option<String>,
}

/// A reading of a function, and the share of ordinary operands on which that holds.
pub struct Match {
    pub spec: Spec,
    pub binding: Binding,
    pub score: f64,
    pub is_convincing: bool,
}

/// Another function can agree with a sum on half the operands, and with a choice on most.
fn is_convincing(spec: &Spec, score: f64) -> bool {
    match (chooses(spec), spec.is_product()) {
        (true, _) => score >= 0.95,
        (false, true) => score > 0.5,
        (false, false) => score >= 0.66,
    }
}

/// Whether a spec's result is often that of a simpler function.
fn chooses(spec: &Spec) -> bool {
    let is_small = spec.program.result_widths().all(|it| it.bits() <= 32)
        && spec.program.parameter_widths().any(|it| it.bits() > 32);
    is_small
        || ["min", "max", "select", "saturating", "div", "rem"]
            .iter()
            .any(|word| spec.name.contains(word))
}

impl<'a> Probe<'a> {
    pub fn new(library: &Library, callable: &'a Callable, is_named: bool) -> Result<Self, String> {
        let signature = callable.signature.as_ref().map_err(String::clone)?;
        let read = signature.parameters.iter().filter(|it| !it.is_written && it.shape.words() > 1);
        if signature.outputs().is_empty() {
            return Err("it gives nothing".into());
        } else if signature.parameters.len() > MAX_PARAMETERS || (!is_named && read.count() > 3) {
            return Err("it has more parameters than a spec".into());
        }
        let shader = library.shader(callable, signature, Loops::Trusted);
        Ok(Self { callable, signature, shader, outputs: HashMap::new(), failure: None })
    }

    /// The limbs of the smallest number that it takes or gives.
    pub fn number(&self, limbs: Limbs) -> Piece {
        let Layout { inputs, outputs } = Layout::new(self.signature, limbs);
        (inputs.into_iter().chain(outputs))
            .min_by_key(|it| (it.words.len() == 1, it.words.len()))
            .expect("it gives something")
    }

    /// The last parameter, if it is a number after another and is named as a modulus.
    pub fn named_modulus(&self) -> Option<usize> {
        let (parameters, limbs) =
            (&self.signature.parameters, self.number(Limbs::default()).words.len());
        let is_named = |at: &usize| {
            MODULUS_NAMES.contains(&&*parameters[*at].name.to_lowercase())
                && parameters[*at].shape.words() == limbs
        };
        (1..parameters.len()).rev().find(is_named)
    }

    /// `None` once it has failed.
    pub fn run(
        &mut self,
        supervisor: &mut Supervisor,
        inputs: &[u32],
        rows: usize,
    ) -> Result<Option<&[u32]>, SubjectError> {
        if self.failure.is_none() && !self.outputs.contains_key(inputs) {
            let words = self.signature.outputs().iter().map(|it| it.words()).sum();
            match call::run(supervisor, &self.shader, inputs, rows, words)? {
                Ok(outputs) => _ = self.outputs.insert(inputs.to_vec(), outputs),
                Err(Answer::Failed(kind, why)) => {
                    self.failure =
                        Some(format!("{kind}: {}", why.lines().next().unwrap_or_default()))
                }
                Err(skipped) => self.failure = Some(format!("{skipped:?}")),
            }
        }
        Ok(self.outputs.get(inputs).map(Vec::as_slice))
    }

    /// The best reading among those with the most operands that have a convincing one, or else of all.
    /// Of equals it is the one that checks the most, and then the earlier spec.
    pub fn best(
        &mut self,
        supervisor: &mut Supervisor,
        specs: &[&Spec],
        limbs: Limbs,
    ) -> Result<Option<Match>, SubjectError> {
        let (mut best, layout) =
            (None::<((bool, u32, usize), _, _, _)>, Layout::new(self.signature, limbs));
        for roles in self.readings() {
            // With the modulus for its first operand, any subtraction would pass as a negation.
            let is_unary = roles.iter().filter(|it| **it == Role::Operand).count() == 1;
            let modulus = roles.iter().position(|it| *it == Role::Modulus);
            if specs.len() > 1 && is_unary && modulus.is_some() && modulus != self.named_modulus() {
                continue;
            }
            for outputs in self.selections(&roles) {
                for &spec in specs {
                    let Some(binding) = Binding::new(&layout, &roles, &outputs, spec) else {
                        continue;
                    };
                    let score = self.score(supervisor, spec, &binding)?;
                    let rank = (
                        is_convincing(spec, score),
                        (score * 20.0).round() as u32,
                        binding.results.len(),
                    );
                    if best.as_ref().is_none_or(|(best, ..)| rank > *best) {
                        best = Some((rank, spec, binding, score));
                    }
                }
            }
            if best.as_ref().is_some_and(|(rank, ..)| rank.0) {
                break;
            }
        }
        Ok(best.map(|(rank, spec, binding, score)| Match {
            spec: spec.clone(),
            binding,
            score,
            is_convincing: rank.0,
        }))
    }

    fn score(
        &mut self,
        supervisor: &mut Supervisor,
        spec: &Spec,
        binding: &Binding,
    ) -> Result<f64, SubjectError> {
        // A long program is slow to evaluate, and cannot be met by chance.
        let rows = if spec.program.instructions().len() > 200 { FIRST_ROWS } else { ROWS };
        let (inputs, expected) =
            spec.ordinary.get_or_init(|| operands::ordinary(spec, chooses(spec), rows));
        // A copy or a shift is right modulo p for these.
        let field = spec
            .field
            .as_ref()
            .filter(|it| it.is_double || !matches!(it.op, Modular::Reduce | Modular::Double));
        let mut right = 0;
        for rows in
            [FIRST_ROWS.min(inputs.rows()), inputs.rows()].into_iter().filter(|rows| *rows > 0)
        {
            let Some(words) =
                self.run(supervisor, &binding.pack_all(&inputs.select(0..rows)), rows)?
            else {
                break;
            };
            let actual = binding.unpack(words, |_, value| value);
            let is_right =
                |row, column| match (expected.words(row, column), actual.words(row, column), field)
                {
                    (Some(right), Ok(given), Some(field)) => {
                        to_number(given) % &field.modulus.0 == to_number(right)
                    }
                    (right, given, _) => right.is_none_or(|right| given == Ok(right)),
                };
            right = (0..rows)
                .filter(|row| (0..expected.columns()).all(|column| is_right(*row, column)))
                .count();
            if right == 0 {
                break;
            }
        }
        Ok(right as f64 / inputs.rows().max(1) as f64)
    }

    /// The roles that the parameters may have, the likeliest first. A function may never end on a
    /// wrong one, such as zero for its modulus.
    fn readings(&self) -> Vec<Vec<Role>> {
        let (mut readings, named) = (vec![Vec::new()], self.named_modulus());
        for (at, parameter) in self.signature.parameters.iter().enumerate() {
            let can_be_result = parameter.is_written && named != Some(at);
            let roles = [Role::Operand, Role::Modulus]
                .into_iter()
                .chain(can_be_result.then_some(Role::Result));
            readings = roles
                .flat_map(|role| {
                    readings.iter().map(move |earlier| [&earlier[..], &[role]].concat())
                })
                .collect();
        }
        let count = |roles: &[Role], role| roles.iter().filter(|it| **it == role).count();
        readings
            .retain(|roles| count(roles, Role::Modulus) <= 1 && count(roles, Role::Operand) > 0);
        readings.sort_by_key(|roles| {
            let ignores_name = named.is_some_and(|at| roles[at] != Role::Modulus);
            (
                ignores_name,
                usize::MAX - count(roles, Role::Operand),
                roles.iter().position(|it| *it == Role::Modulus).map(Reverse),
            )
        });
        readings
    }

    /// One or two outputs in order, with each parameter among them that is only for a result.
    fn selections(&self, roles: &[Role]) -> Vec<Vec<usize>> {
        let all = 0..self.signature.outputs().len();
        let pairs = all.clone().flat_map(|first| {
            all.clone().filter(move |it| *it != first).map(move |second| vec![first, second])
        });
        let has_results = |outputs: &Vec<usize>| {
            (0..roles.len()).all(|at| {
                roles[at] != Role::Result || outputs.contains(&self.signature.output_of(at))
            })
        };
        all.clone().map(|only| vec![only]).chain(pairs).filter(has_results).collect()
    }
}
