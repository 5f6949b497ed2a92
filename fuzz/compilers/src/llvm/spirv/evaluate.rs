//! Evaluates a compiled function, giving the back end the benefit of every doubt.
//!
//! Without the extension an `i13` becomes an `i16`, and nothing says what a caller puts in the three
//! new bits. So a result is right if any way of extending each argument, by zeros or by its sign,
//! gives its low bits.

use limbwise_fuzz::{Answer, Job, Results};
use limbwise_interp::{Batch, Outcome, Outcomes, Program, Value, Width};

/// What undefined values are tried as. A result that is right for only some of them is wrong.
const FILLS: [u64; 3] = [0, u64::MAX, 0x9e37_79b9_7f4a_7c15];
/// The most arguments of one row whose two extensions differ, for which every mix is tried.
const MOST_DOUBTS: usize = 8;

/// A result's low bits, or why it has none.
type Seen = Result<Value, &'static str>;

pub(super) fn answer(job: Job<'_>, compiled: &Program) -> Answer {
    if !holds(compiled.parameter_widths(), job.program.parameter_widths())
        || !holds(compiled.result_widths(), job.program.result_widths())
    {
        return Answer::Skipped("llc has changed the function's type".to_owned());
    }
    let expected = job.program.eval_batch(job.inputs).expect("a job's inputs fit its program");
    let rows = (0..job.inputs.rows()).map(|row| extended(compiled, &job.inputs.row(row), &[]));
    let mut seen = evaluate(job.program, compiled, rows);
    for (row, results) in seen.iter_mut().enumerate() {
        let wanted = expected.row(row);
        let is_right = |at: usize, seen: &Seen| wanted[at].value().is_none_or(|v| *seen == Ok(v));
        if results.iter().enumerate().all(|(at, seen)| is_right(at, seen)) {
            continue;
        }
        let Some(readings) = other_readings(compiled, &job.inputs.row(row)) else {
            return Answer::Skipped("llc has widened too many arguments to judge it".to_owned());
        };
        for other in evaluate(job.program, compiled, readings) {
            for (at, seen) in other.into_iter().enumerate().filter(|(at, it)| is_right(*at, it)) {
                results[at] = seen;
            }
        }
    }
    Answer::Results(results(job.program, &seen))
}

fn holds(
    wide: impl ExactSizeIterator<Item = Width>,
    narrow: impl ExactSizeIterator<Item = Width>,
) -> bool {
    wide.len() == narrow.len() && wide.zip(narrow).all(|(wide, narrow)| wide >= narrow)
}

/// The row with some or all of its negative, widened arguments sign-extended, in every mix.
fn other_readings(compiled: &Program, row: &[Value]) -> Option<Vec<Vec<Value>>> {
    let widths: Vec<_> = compiled.parameter_widths().collect();
    let is_in_doubt = |at: &usize| row[*at].is_negative() && row[*at].width() < widths[*at];
    let doubts: Vec<_> = (0..row.len()).filter(is_in_doubt).collect();
    let reading = |mix: u32| {
        let chosen = doubts.iter().enumerate().filter(|(bit, _)| mix >> bit & 1 == 1);
        extended(compiled, row, &chosen.map(|(_, at)| *at).collect::<Vec<_>>())
    };
    (doubts.len() <= MOST_DOUBTS).then(|| (1..1 << doubts.len()).map(reading).collect())
}

/// The row in the compiled function's types, with ones above the arguments at these positions.
fn extended(compiled: &Program, row: &[Value], with_ones: &[usize]) -> Vec<Value> {
    let extend = |(at, (value, to)): (usize, (&Value, Width))| {
        let mut words = vec![if with_ones.contains(&at) { u64::MAX } else { 0 }; to.words()];
        let own = Value::all_ones(value.width());
        for ((word, own), bits) in words.iter_mut().zip(own.words()).zip(value.words()) {
            *word = *word & !own | bits;
        }
        Value::from_words(to, &words)
    };
    row.iter().zip(compiled.parameter_widths()).enumerate().map(extend).collect()
}

fn evaluate(
    source: &Program,
    compiled: &Program,
    rows: impl IntoIterator<Item = Vec<Value>>,
) -> Vec<Vec<Seen>> {
    let mut inputs = Batch::new(compiled.parameter_widths());
    rows.into_iter().for_each(|row| inputs.push(&row).expect("it was extended to these types"));
    let tries = FILLS.map(|fill| compiled.eval_batch_choosing(&inputs, fill).expect("they fit"));
    let row = |row| {
        let widths = source.result_widths().enumerate();
        widths.map(|(column, width)| low_bits(&tries, row, column, width)).collect()
    };
    (0..inputs.rows()).map(row).collect()
}

fn low_bits(tries: &[Outcomes; 3], row: usize, column: usize, width: Width) -> Seen {
    let [first, second, third] = tries.each_ref().map(|it| match it.get(row, column) {
        Outcome::Value(value) => Ok(Value::from_words(width, value.words())),
        _ => Err("undefined behaviour in SPIR-V"),
    });
    let first = first?;
    if first == second? && first == third? {
        Ok(first)
    } else {
        Err("an undefined value in SPIR-V")
    }
}

fn results(source: &Program, seen: &[Vec<Seen>]) -> Results {
    let mut values = Batch::new(source.result_widths());
    for row in seen {
        let row = row.iter().zip(source.result_widths());
        let row: Vec<_> = row.map(|(seen, width)| seen.unwrap_or(Value::zero(width))).collect();
        values.push(&row).expect("the types are the results'");
    }
    let mut results = Results::from(values);
    for (row, seen) in seen.iter().enumerate() {
        for (column, why) in seen.iter().enumerate().filter_map(|(at, it)| Some((at, it.err()?))) {
            results.mark_garbled(row, column, why.to_owned());
        }
    }
    results
}
