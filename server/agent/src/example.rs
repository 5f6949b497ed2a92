//! Checks the cases that go to or come from a server, and runs them for a verdict.

use limbwise_fuzz::{Failure, Job, Kind, Subject, SubjectError, Variant, Verdict as Line, replay};
use limbwise_interp::{Batch, Case, Run};
use limbwise_protocol::{Example, MAX_CASE_BYTES, MAX_CASE_OPS, MAX_CASE_STEPS, Retest, Verdict};

use crate::Device;
use crate::report::message;

const RUNS: usize = 3;

/// One function, whose run lines the interpreter agrees with.
pub(crate) struct CheckedCase {
    case: Case,
    inputs: Batch,
    variant: Variant,
}

impl CheckedCase {
    pub fn parse(text: &str) -> Result<Self, String> {
        at_most(text.len(), MAX_CASE_BYTES, "bytes")?;
        let case = Case::parse(text).map_err(|error| format!("it cannot be parsed: {error}"))?;
        let ([program], [_, ..]) = (case.programs(), case.runs()) else {
            return Err("it is not one function with run lines".into());
        };
        within_limits(text, &case)?;
        let variant = case.lowering().unwrap_or_default().parse();
        let variant = variant.map_err(|error| format!("its lowering is wrong: {error}"))?;
        if Variant::get(&variant, "optimise").is_some_and(|it| it != "none") {
            return Err("a farm tests drivers, and this passes through another tool".into());
        }
        for run in case.runs() {
            if program.eval(run.arguments()).ok().as_deref() != Some(run.expected()) {
                return Err(format!("its line {} contradicts the interpreter", run.line()));
            }
        }
        let inputs =
            Batch::of_rows(program.parameter_widths(), case.runs().iter().map(Run::arguments));
        Ok(Self { case, inputs, variant })
    }

    pub fn job(&self) -> Job<'_> {
        Job::new(&self.case.programs()[0], &self.inputs, &self.variant)
    }

    pub fn shader_hash(&self, device: &dyn Device) -> String {
        device.shader_hash(self.job().program, &self.variant)
    }

    /// A failure of another `kind`, such as a timeout, says nothing about this bug.
    fn run(
        &self,
        subject: &mut dyn Subject,
        kind: &str,
    ) -> Result<(Verdict, String), SubjectError> {
        let mut outcome = (Verdict::NotApplicable, String::new());
        for line in replay(&self.case, subject, &self.variant)? {
            match line {
                Line::Failed(failure) => {
                    let seen = if let Failure::NoResults(seen, _) = failure {
                        seen
                    } else {
                        Kind::Mismatch
                    };
                    let is_same = [seen, Kind::Flaky].iter().any(|same| same.to_string() == kind);
                    let verdict = if is_same { Verdict::Failing } else { Verdict::NotApplicable };
                    return Ok((verdict, failure.to_string()));
                }
                Line::Passed => outcome = (Verdict::Passing, String::new()),
                Line::Skipped(reason) if outcome.0 != Verdict::Passing => outcome.1 = reason,
                Line::Skipped(_) => {}
            }
        }
        Ok(outcome)
    }
}

/// Checks a case of one function, and its text, against the protocol's limits.
fn within_limits(text: &str, case: &Case) -> Result<(), String> {
    let ops = case.programs()[0].instructions().len();
    at_most(text.len(), MAX_CASE_BYTES, "bytes")?;
    at_most(ops, MAX_CASE_OPS, "instructions")?;
    at_most(ops * case.runs().len(), MAX_CASE_STEPS, "steps (instructions times run lines)")
}

fn at_most(count: usize, limit: usize, what: &str) -> Result<(), String> {
    match count <= limit {
        true => Ok(()),
        false => Err(format!("it has {count} {what}, and the limit is {limit}")),
    }
}

/// An example that fails these checks never reaches the subject.
pub(crate) fn retest(
    example: &Example,
    device: &dyn Device,
    subject: &mut dyn Subject,
) -> Result<Retest, SubjectError> {
    let retest = |verdict, reason: &str, shader_hash| Retest {
        example: example.id.clone(),
        verdict,
        reason: message(reason),
        shader_hash,
    };
    let checked = match CheckedCase::parse(&example.case) {
        Ok(checked) => checked,
        Err(reason) => {
            let reason = format!("the agent refused the example: {reason}");
            tracing::warn!("{:?}: {:?}", example.id, message(&reason));
            return Ok(retest(Verdict::NotApplicable, &reason, String::new()));
        }
    };
    let runs =
        (0..RUNS).map(|_| checked.run(subject, &example.kind)).collect::<Result<Vec<_>, _>>()?;
    let first = |verdict| runs.iter().find(|run| run.0 == verdict);
    let (verdict, reason) = match (first(Verdict::Failing), first(Verdict::NotApplicable)) {
        (Some((_, how)), _) if runs.iter().any(|run| run.0 != Verdict::Failing) => {
            (Verdict::Flaky, how.as_str())
        }
        (Some((verdict, why)), _) | (None, Some((verdict, why))) => (*verdict, why.as_str()),
        (None, None) => (Verdict::Passing, ""),
    };
    Ok(retest(verdict, reason, checked.shader_hash(device)))
}
