use limbwise_interp::Value;

use crate::{Answer, Axes, Description, Identity, Job, Results, Subject, SubjectError};

/// The interpreter as a [`Subject`]. It gives zero for a result that has no value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interpreter;

impl Subject for Interpreter {
    fn identity(&self) -> Identity {
        Identity::new("interp", "Limbwise interpreter", env!("CARGO_PKG_VERSION"))
    }

    fn description(&self) -> Description {
        Description::new("interp", Axes::default())
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let misused = |error: limbwise_interp::Error| SubjectError::Unusable(error.to_string());
        let outcomes = job.program.eval_batch(job.inputs).map_err(misused)?;
        let read = |row, column, width| {
            (Value::from_words(width, outcomes.words(row, column).unwrap_or_default()), None)
        };
        Ok(Answer::Results(Results::from_fn(job.program.result_widths(), outcomes.rows(), read)))
    }

    fn is_interpreter(&self) -> bool {
        true
    }
}
