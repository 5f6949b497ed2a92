//! Inputs for any program, generated or not.

mod conditions;
mod domain;
mod patterns;
mod recipes;
mod roles;
mod steer;
mod tuning;

use fastrand::Rng;
use limbwise_interp::{Batch, Definition, Outcomes, Program, Value, Width};

use domain::Domain;
pub(crate) use patterns::{count, nonzero, to_bits, to_value, value};
use roles::Role;
use steer::Steering;
use tuning::TUNING;

/// Makes up to `rows` rows of inputs that suit a program. The same seed gives the same rows.
///
/// No row has undefined behaviour, and rows with defined results are preferred. There are fewer
/// rows, or none, if such rows are hard to find. A program with at most `rows` possible inputs
/// gets each of them once.
pub fn generate_inputs(program: &Program, rows: usize, seed: u64) -> Batch {
    let domains = Domain::of_parameters(program);
    if let Some(all) = domain::every_row(&domains, rows) {
        let outcomes = program.eval_batch(&all).expect("rows have the program's types");
        return all.select((0..all.rows()).filter(|row| outcomes.can_run(*row)));
    }
    let mut search = Search::new(program, domains, seed);
    for round in 0..TUNING.rounds {
        let missing = rows.saturating_sub(search.kept.rows());
        if missing == 0 {
            break;
        }
        // Each round draws twice as many per missing row, since the last found too few.
        let drawn = search.draw((missing << round).min(2 * rows), round > 0);
        search.keep_defined(&drawn, rows);
    }
    if search.kept.rows() > 0 { search.kept } else { search.fallback }
}

/// Rows as they are drawn, even with poison or undefined behaviour. Half of them ignore every
/// `range`, and values just outside one are likely.
pub(crate) fn unsifted_inputs(program: &Program, rows: usize, seed: u64) -> Batch {
    let mut search = Search::new(program, Domain::of_parameters(program), seed);
    search.literals.extend(search.ranges.iter().flat_map(|(_, range)| range.neighbours()));
    let mut batch = search.draw(rows / 2, false);
    search.ranges.clear();
    let unrestricted = search.draw(rows - rows / 2, false);
    (0..unrestricted.rows()).for_each(|row| push(&mut batch, &unrestricted.row(row)));
    batch
}

/// Every row of the parameters' types, unless there are more than `most`.
pub(crate) fn every_input(program: &Program, most: usize) -> Option<Batch> {
    domain::every_row(&Vec::from_iter(program.parameter_widths().map(Domain::whole)), most)
}

/// Every row that the parameters' `range`s allow, unless there are more than `most`.
pub(crate) fn every_input_in_range(program: &Program, most: usize) -> Option<Batch> {
    domain::every_row(&Domain::of_parameters(program), most)
}

struct Search<'a> {
    program: &'a Program,
    parameters: Vec<(Width, Role)>,
    literals: Vec<Value>,
    /// The parameters that have a `range`, by position.
    ranges: Vec<(usize, Domain)>,
    steering: Option<Steering<'a>>,
    rng: Rng,
    kept: Batch,
    /// Rows without undefined behaviour, in case none has a defined result.
    fallback: Batch,
}

impl<'a> Search<'a> {
    fn new(program: &'a Program, domains: Vec<Domain>, seed: u64) -> Self {
        let literal = |value| match program.definition(value) {
            Definition::Literal(literal) => Some(*literal),
            _ => None,
        };
        Self {
            program,
            parameters: program.parameter_widths().zip(roles::of_parameters(program)).collect(),
            literals: program.values().filter_map(literal).collect(),
            ranges: domains.into_iter().enumerate().filter(|(_, d)| !d.is_whole()).collect(),
            steering: Steering::new(program),
            rng: Rng::with_seed(seed),
            kept: Batch::new(program.parameter_widths()),
            fallback: Batch::new(program.parameter_widths()),
        }
    }

    /// Keeps the rows that define the most results and a few others, up to `rows` in all.
    fn keep_defined(&mut self, drawn: &Batch, rows: usize) {
        let outcomes = self.program.eval_batch(drawn).expect("rows have the program's types");
        let scores: Vec<_> = (0..drawn.rows()).map(|row| defined(&outcomes, row)).collect();
        let best = scores.iter().copied().fold(1, usize::max);
        let (mut chosen, others): (Vec<_>, Vec<_>) = (0..drawn.rows())
            .filter(|row| outcomes.can_run(*row))
            .partition(|r| scores[*r] == best);
        if chosen.is_empty() && others.len() > self.fallback.rows() {
            self.fallback = drawn.select(others.into_iter().take(rows));
            return;
        }
        chosen.extend(others.into_iter().take(TUNING.undefined_rows.of(chosen.len())));
        chosen.sort_unstable();
        chosen.truncate(rows - self.kept.rows());
        if self.kept.rows() == 0 {
            self.kept = drawn.select(chosen);
        } else {
            chosen.into_iter().for_each(|row| push(&mut self.kept, &drawn.row(row)));
        }
    }

    /// Random rows and rows aimed at one instruction, shuffled so that any prefix has both.
    fn draw(&mut self, rows: usize, is_retry: bool) -> Batch {
        let aimed = if self.steering.is_some() { TUNING.aimed_rows.of(rows) } else { 0 };
        let mut batch = self.draw_plain(rows - aimed, is_retry);
        let unaimed = self.draw_plain(aimed, is_retry);
        if let Some(steering) = &self.steering {
            steering.aim(&mut self.rng, &unaimed, |rng, row| {
                move_inside(&self.ranges, rng, row);
                push(&mut batch, row);
            });
        }
        let mut order: Vec<_> = (0..rows).collect();
        self.rng.shuffle(&mut order);
        batch.select(order)
    }

    fn draw_plain(&mut self, rows: usize, is_retry: bool) -> Batch {
        let mut batch = Batch::new(self.program.parameter_widths());
        let mut row = Vec::new();
        for _ in 0..rows {
            row.clear();
            if is_retry && TUNING.short_row.sample(&mut self.rng) {
                self.fill_short(&mut row);
            } else if let Some(parent) = self.rng.choice(0..self.kept.rows()) {
                self.fill_near(parent, &mut row);
            }
            while row.len() < self.parameters.len() {
                row.push(self.next_input(&row));
            }
            move_inside(&self.ranges, &mut self.rng, &mut row);
            push(&mut batch, &row);
        }
        batch
    }

    /// Inputs that are all small break few flags, and lie in most `range`s.
    fn fill_short(&mut self, row: &mut Vec<Value>) {
        let bits = self.rng.usize(TUNING.short_row_bits.clone());
        let widths = self.program.parameter_widths();
        row.extend(widths.map(|width| patterns::short(&mut self.rng, width, bits)));
    }

    /// A row near one that gave defined results is likely to give some too.
    fn fill_near(&mut self, parent: usize, row: &mut Vec<Value>) {
        let changed = self.rng.choice(0..self.parameters.len());
        for column in 0..self.parameters.len() {
            let inherits = changed != Some(column) && TUNING.inherit_input.sample(&mut self.rng);
            row.push(if inherits { self.kept.get(parent, column) } else { self.next_input(row) });
        }
    }

    /// The input that follows `earlier` in a row.
    fn next_input(&mut self, earlier: &[Value]) -> Value {
        let (rng, (width, role)) = (&mut self.rng, &self.parameters[earlier.len()]);
        let number = |number: u32| Value::from_u64(*width, number.into());
        match if TUNING.ignore_role.sample(rng) { &Role::Any } else { role } {
            Role::Count(most) => number(count(rng, *most)),
            Role::RestOfField { other, bits } => {
                let taken = earlier[*other].to_u64().and_then(|taken| u32::try_from(taken).ok());
                number(count(rng, bits.saturating_sub(taken.unwrap_or(*bits))))
            }
            role @ (Role::Any | Role::Divisor) => {
                let others = earlier.len() + self.literals.len();
                if others > 0 && TUNING.related_input.sample(rng) {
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

fn move_inside(ranges: &[(usize, Domain)], rng: &mut Rng, row: &mut [Value]) {
    for (position, range) in ranges {
        row[*position] = range.move_inside(rng, row[*position]);
    }
}

pub(crate) fn push(batch: &mut Batch, row: &[Value]) {
    batch.push(row).expect("rows have the program's types");
}
