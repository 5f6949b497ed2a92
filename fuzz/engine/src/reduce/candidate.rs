//! A failing program and its inputs, edited together.

use limbwise_interp::{Batch, Editor, Program, Value, ValueId, Width};

use crate::trial::Trial;

#[derive(Clone)]
pub(super) struct Candidate {
    pub editor: Editor,
    /// For each parameter, its value in each row.
    columns: Vec<Vec<Value>>,
}

impl Candidate {
    pub fn new(Trial { program, inputs, .. }: &Trial) -> Self {
        let mut editor = Editor::new(program.renamed("reduced"));
        editor.clear_names();
        let column = |column| (0..inputs.rows()).map(|row| inputs.get(row, column)).collect();
        Self { editor, columns: (0..inputs.widths().len()).map(column).collect() }
    }

    /// New parameters that hold what these values are in each row, or zero where that is undefined.
    pub fn add_inputs(&mut self, trial: &Trial, values: &[ValueId]) -> Vec<ValueId> {
        let outcomes = trial.program.eval_values(&trial.inputs, values).expect("the inputs fit");
        let add = |(column, id): (usize, &ValueId)| {
            let zero = Value::zero(trial.program.width(*id));
            let value = |row| outcomes.get(row, column).value().unwrap_or(zero);
            self.columns.push((0..outcomes.rows()).map(value).collect());
            self.editor.builder.parameter(zero.width())
        };
        values.iter().enumerate().map(add).collect()
    }

    /// Gives every value of one type another, keeping the sign of literals and inputs.
    pub fn retype(&mut self, from: Width, to: Width) {
        self.editor.retype(from, to, |value| super::values::resized(value, to));
        let inputs = self.columns.iter_mut().flatten().filter(|value| value.width() == from);
        inputs.for_each(|value| *value = super::values::resized(value, to));
    }

    /// The program without dead code, and its inputs. `None` if an edit broke its types.
    pub fn build(self) -> Option<(Program, Batch)> {
        let (program, kept) = self.editor.finish(&[]).ok()?;
        let mut inputs = Batch::new(program.parameter_widths());
        for row in 0..kept.first().map_or(1, |column| self.columns[*column].len()) {
            inputs.push(&Vec::from_iter(kept.iter().map(|at| self.columns[*at][row]))).ok()?;
        }
        Some((program, inputs))
    }
}
