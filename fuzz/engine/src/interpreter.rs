use limbwise_interp::{Batch, Value};

use crate::{Answer, Axes, Description, Identity, Job, Subject, SubjectError};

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
        let mut values = Batch::new(job.program.result_widths());
        for row in 0..outcomes.rows() {
            let value = |(column, width)| {
                Value::from_words(width, outcomes.words(row, column).unwrap_or_default())
            };
            let row: Vec<_> = job.program.result_widths().enumerate().map(value).collect();
            values.push(&row).map_err(misused)?;
        }
        Ok(Answer::Results(values.into()))
    }

    fn is_interpreter(&self) -> bool {
        true
    }
}
