//! Runs a case's `; run:` lines on a subject.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use limbwise_interp::{Batch, Case, Outcome, Program, Run};

use crate::compare::{compare, fields, outputs};
use crate::trial::{NO_POISON, can_take};
use crate::{Answer, Job, Kind, Output, Subject, SubjectError, Undefined, Variant};

const NO_VALUE: &str = "only the interpreter can check poison, unspecified and ub";
/// Why a row has no outcome.
pub const UNFINISHED: &str =
    "not evaluated: a loop repeats more often than --loop-bound allows, or a call does not return";

/// What became of one `; run:` line.
///
/// No release will add a variant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The subject gave every expected value.
    Passed,
    /// The case or the subject is wrong.
    Failed(Failure),
    /// Nothing was checked on the subject, for this reason.
    Skipped(String),
}

/// Why a `; run:` line failed. It prints as a message for people.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// The line contradicts the interpreter. That is the case's fault, so the subject was not asked.
    Expectation {
        /// What the line expects.
        expected: Vec<Outcome>,
        /// What the interpreter gives.
        interpreter: Vec<Outcome>,
    },
    /// The subject contradicts both the line and the interpreter.
    Mismatch {
        /// What the line expects.
        expected: Vec<Outcome>,
        /// What the subject gave.
        actual: Vec<Output>,
    },
    /// The subject failed to run the function, in this way and with this message.
    NoResults(Kind, String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expectation { expected, interpreter } => write!(
                f,
                "the case expects {}, but the interpreter gives {}",
                fields(expected),
                fields(interpreter)
            ),
            Self::Mismatch { expected, actual } => {
                write!(f, "expected {}, got {}", fields(expected), fields(actual))
            }
            Self::NoResults(kind, message) => write!(f, "{kind}: {message}"),
        }
    }
}

/// Checks a case on a subject, with one job per function. It gives one verdict for each of
/// [`Case::runs`], in their order.
pub fn replay(
    case: &Case,
    subject: &mut dyn Subject,
    variant: &Variant,
) -> Result<Vec<Verdict>, SubjectError> {
    let mut verdicts = Vec::new();
    let mut jobs = BTreeMap::<_, Vec<_>>::new();
    let positions: HashMap<_, _> = case.programs().iter().map(Program::name).zip(0..).collect();
    for (index, run) in case.runs().iter().enumerate() {
        jobs.entry((positions[run.function()], run.poisoned())).or_default().push((index, run));
    }
    for runs in jobs.into_values() {
        let (program, mut sent) = (&*case.program_of(runs[0].1), Vec::new());
        for (index, run) in runs {
            let settled = settle_with_interpreter(program, run, subject);
            // A poison row cannot be checked, but a saved crash or a neighbour's error may need it.
            let is_sent_anyway = matches!(&settled, Some(Verdict::Skipped(why)) if why == NO_VALUE)
                && !run.expected().contains(&Outcome::Ub);
            if settled.is_none() || is_sent_anyway {
                sent.push((settled.is_none().then_some(index), run));
            }
            verdicts.extend(settled.map(|verdict| (index, verdict)));
        }
        let (indices, runs): (Vec<_>, Vec<_>) = sent.into_iter().unzip();
        if indices.iter().any(Option::is_some) {
            let answers = indices.into_iter().zip(ask(subject, program, &runs, variant)?);
            verdicts.extend(answers.filter_map(|(index, verdict)| Some((index?, verdict))));
        }
    }
    verdicts.sort_by_key(|(index, _)| *index);
    Ok(verdicts.into_iter().map(|(_, verdict)| verdict).collect())
}

/// The verdict on a line that the subject has no say in.
fn settle_with_interpreter(program: &Program, run: &Run, subject: &dyn Subject) -> Option<Verdict> {
    let outcomes = program.eval_batch(&Batch::of_row(run.arguments()));
    let outcomes = outcomes.expect("a case's runs are well typed");
    let interpreter = outcomes.row(0);
    if outcomes.is_unfinished(0) {
        Some(Verdict::Skipped(UNFINISHED.into()))
    } else if interpreter != run.expected() {
        let expected = run.expected().to_vec();
        Some(Verdict::Failed(Failure::Expectation { expected, interpreter }))
    } else if !can_take(subject, program) {
        Some(Verdict::Skipped(NO_POISON.into()))
    } else if interpreter.iter().any(|outcome| outcome.value().is_some()) {
        None
    } else if subject.is_interpreter() {
        Some(Verdict::Passed)
    } else if subject.description().is_read_back && !interpreter.contains(&Outcome::Ub) {
        None
    } else {
        Some(Verdict::Skipped(NO_VALUE.into()))
    }
}

fn ask(
    subject: &mut dyn Subject,
    program: &Program,
    runs: &[&Run],
    variant: &Variant,
) -> Result<Vec<Verdict>, SubjectError> {
    let inputs = Batch::of_rows(program.parameter_widths(), runs.iter().map(|run| run.arguments()));
    let job = Job { program, inputs: &inputs, variant };
    let results = match subject.run(job)? {
        Answer::Results(results) => results,
        Answer::Skipped(reason) => return Ok(vec![Verdict::Skipped(reason); runs.len()]),
        Answer::Failed(kind, message) => {
            return Ok(vec![Verdict::Failed(Failure::NoResults(kind, message)); runs.len()]);
        }
    };
    let expected = program.eval_batch(&inputs).expect("the batch has the program's types");
    let mut verdicts = vec![Verdict::Passed; runs.len()];
    for row in (0..runs.len()).filter(|row| results.words(*row, 0) == Err(Undefined::Unfinished)) {
        verdicts[row] = Verdict::Skipped(format!("in the compiler's output, {UNFINISHED}"));
    }
    for (row, _) in compare(job, &expected, &results)?.wrong {
        let (expected, actual) = (expected.row(row), outputs(&results, row));
        verdicts[row] = Verdict::Failed(Failure::Mismatch { expected, actual });
    }
    Ok(verdicts)
}
