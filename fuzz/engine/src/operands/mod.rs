//! Inputs for any program, generated or not.

mod patterns;
mod roles;

use fastrand::Rng;
use limbwise_interp::{Batch, Definition, Outcomes, Program, Value, Width};

pub(crate) use patterns::{count, nonzero, value};
use roles::Role;

use crate::tuning::TUNING;

/// Makes up to `rows` rows of inputs that suit a program. The same seed gives the same rows.
///
/// No row has undefined behaviour, and rows with defined results are preferred. There are fewer
/// rows, or none, if such rows are hard to find. A program without parameters has one at most.
pub fn generate_inputs(program: &Program, rows: usize, seed: u64) -> Batch {
    let rows = if program.parameters().is_empty() { rows.min(1) } else { rows };
    let mut search = Search::new(program, seed);
    for round in 0..TUNING.rounds {
        let missing = rows.saturating_sub(search.kept.rows());
        if missing == 0 {
            break;
        }
        // Each round draws more for a missing row, since the rounds before it fell short.
        search.sift((missing << round).min(2 * rows), rows);
    }
    if search.kept.rows() > 0 { search.kept } else { search.spare }
}

struct Search<'a> {
    program: &'a Program,
    parameters: Vec<(Width, Role)>,
    literals: Vec<Value>,
    rng: Rng,
    kept: Batch,
    /// Rows without undefined behaviour, in case none has a defined result.
    spare: Batch,
}

impl<'a> Search<'a> {
    fn new(program: &'a Program, seed: u64) -> Self {
        let literal = |value| match program.definition(value) {
            Definition::Literal(literal) => Some(*literal),
            _ => None,
        };
        Self {
            program,
            parameters: program.parameter_widths().zip(roles::of_parameters(program)).collect(),
            literals: program.values().filter_map(literal).collect(),
            rng: Rng::with_seed(seed),
            kept: Batch::new(program.parameter_widths()),
            spare: Batch::new(program.parameter_widths()),
        }
    }

    /// Draws `candidates` rows and keeps those that define the most results, up to `rows` in all.
    fn sift(&mut self, candidates: usize, rows: usize) {
        let drawn = self.draw(candidates);
        let outcomes = self.program.eval_batch(&drawn).expect("rows have the program's types");
        let scores: Vec<_> = (0..candidates).map(|row| defined(&outcomes, row)).collect();
        let best = scores.iter().copied().fold(1, usize::max);
        let good = scores.iter().filter(|score| **score == best).count();
        let mut allowance = TUNING.undefined_rows.of(good);
        for row in (0..candidates).filter(|row| !outcomes.is_ub(*row)) {
            let is_good = scores[row] == best;
            if (is_good || allowance > 0) && self.kept.rows() < rows {
                allowance -= usize::from(!is_good);
                push(&mut self.kept, &drawn.row(row));
            } else if self.kept.rows() == 0 && self.spare.rows() < rows {
                push(&mut self.spare, &drawn.row(row));
            }
        }
    }

    fn draw(&mut self, rows: usize) -> Batch {
        let mut batch = Batch::new(self.program.parameter_widths());
        let mut row = Vec::new();
        for _ in 0..rows {
            row.clear();
            // Rows near one that gave defined results are likely to give some too.
            let parent = self.rng.choice(0..self.kept.rows());
            for column in 0..self.parameters.len() {
                let inherited = parent.filter(|_| TUNING.inherit_input.strikes(&mut self.rng));
                row.push(match inherited {
                    Some(parent) => self.kept.get(parent, column),
                    None => self.next_input(&row),
                });
            }
            push(&mut batch, &row);
        }
        batch
    }

    /// The input that follows `earlier` in a row.
    fn next_input(&mut self, earlier: &[Value]) -> Value {
        let (rng, (width, role)) = (&mut self.rng, &self.parameters[earlier.len()]);
        let number = |number: u32| Value::from_u64(*width, number.into());
        match if TUNING.ignore_role.strikes(rng) { &Role::Any } else { role } {
            Role::Count(most) => number(count(rng, *most)),
            Role::RestOfField { other, bits } => {
                let taken = earlier[*other].to_u64().and_then(|taken| u32::try_from(taken).ok());
                number(count(rng, bits.saturating_sub(taken.unwrap_or(*bits))))
            }
            Role::Range(ends) => patterns::within(rng, &ends.0, &ends.1),
            role @ (Role::Any | Role::Divisor) => {
                let others = earlier.len() + self.literals.len();
                if others > 0 && TUNING.related_input.strikes(rng) {
                    let other = earlier.iter().chain(&self.literals).nth(rng.usize(..others));
                    patterns::related(rng, *width, other.expect("the index is in range"))
                } else if matches!(role, Role::Divisor) {
                    nonzero(rng, *width)
                } else {
                    value(rng, *width)
                }
            }
        }
    }
}

/// How many of a row's results are values.
pub(crate) fn defined(outcomes: &Outcomes, row: usize) -> usize {
    (0..outcomes.columns()).filter(|column| outcomes.words(row, *column).is_some()).count()
}

fn push(batch: &mut Batch, row: &[Value]) {
    batch.push(row).expect("rows have the program's types");
}
