//! Evaluates a compiled function.
//!
//! Without the extension an `i13` becomes an `i16`, and nothing says what a caller puts in the three
//! new bits. So a result is right if any way of extending each argument, by zeros or by its sign,
//! gives its low bits.

use limbwise_fuzz::{Answer, Executions, Job, Observed, Results, Undefined, allows};
use limbwise_interp::{Batch, Program, Value, Width};

/// The most arguments of one row whose two extensions differ, for which every mix is tried.
const MOST_AMBIGUOUS: usize = 8;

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
        let is_right = |at: usize, seen: &Observed| {
            allows(&expected, row, at, seen.as_ref().map(Value::words).map_err(|why| *why))
        };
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
    // SPIR-V has no poison: a broken `NoSignedWrap` is undefined behaviour, and `llc` writes it for `nsw`.
    for (row, results) in seen.iter_mut().enumerate() {
        if (0..results.len()).any(|at| expected.may_be_poison(row, at))
            && results.contains(&Err(Undefined::Ub))
        {
            let right = job.program.result_widths().enumerate();
            *results = right
                .map(|(at, to)| Ok(Value::from_words(to, expected.words(row, at).unwrap_or(&[]))))
                .collect();
        }
    }
    let describe = |why| match why {
        Undefined::Arbitrary => "an undefined value in SPIR-V",
        _ => "undefined behaviour in SPIR-V",
    };
    Answer::Results(Results::read_back(job, None, |row, at| seen[row][at], describe))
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
    let is_ambiguous = |at: &usize| row[*at].is_negative() && row[*at].width() < widths[*at];
    let ambiguous: Vec<_> = (0..row.len()).filter(is_ambiguous).collect();
    let reading = |mix: u32| {
        let chosen = ambiguous.iter().enumerate().filter(|(bit, _)| mix >> bit & 1 == 1);
        extended(compiled, row, &chosen.map(|(_, at)| *at).collect::<Vec<_>>())
    };
    (ambiguous.len() <= MOST_AMBIGUOUS).then(|| (1..1 << ambiguous.len()).map(reading).collect())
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
) -> Vec<Vec<Observed>> {
    let inputs = Batch::of_rows(compiled.parameter_widths(), rows);
    let executions = Executions::new(compiled, &inputs);
    let row = |row| {
        let widths = source.result_widths().enumerate();
        widths.map(|(column, width)| executions.observe(row, column, width)).collect()
    };
    (0..inputs.rows()).map(row).collect()
}
