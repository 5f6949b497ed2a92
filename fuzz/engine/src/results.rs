//! What a subject computed.

use std::collections::BTreeMap;
use std::sync::Arc;

use limbwise_interp::{Batch, Program, Value};

use crate::{Job, Observed, Undefined};

/// What a subject computed: one row per input and one column per result.
#[derive(Clone, Debug)]
pub struct Results {
    values: Batch,
    garbled: BTreeMap<(usize, usize), (Undefined, String)>,
    /// What a compiler made of the program, if that can be tried on further inputs.
    pub(crate) rewrite: Option<Arc<Program>>,
}

impl Results {
    /// Records output that is no value of the result's type, such as one with bits set above its
    /// width. It differs from every expected value.
    pub fn mark_garbled(&mut self, row: usize, column: usize, description: String) {
        self.garbled.insert((row, column), (Undefined::Arbitrary, description));
    }

    /// The values. A garbled one holds whatever could be read of it.
    pub fn values(&self) -> &Batch {
        &self.values
    }

    /// The description of a garbled output.
    pub fn garbled(&self, row: usize, column: usize) -> Option<&str> {
        self.garbled.get(&(row, column)).map(|(_, description)| description.as_str())
    }

    /// The results of a compiler's output that the interpreter ran, by row and column.
    #[doc(hidden)]
    pub fn read_back(
        job: Job<'_>,
        rewrite: Option<Program>,
        observe: impl Fn(usize, usize) -> Observed,
        describe: fn(Undefined) -> &'static str,
    ) -> Self {
        let mut results = Self::from(Batch::new(job.program.result_widths()));
        results.rewrite = rewrite.map(Arc::new);
        let mut fields = Vec::new();
        for row in 0..job.inputs.rows() {
            fields.clear();
            for (column, width) in job.program.result_widths().enumerate() {
                fields.push(observe(row, column).unwrap_or_else(|why| {
                    results.garbled.insert((row, column), (why, describe(why).to_owned()));
                    Value::zero(width)
                }));
            }
            results.values.push(&fields).expect("they are observed at the results' widths");
        }
        results
    }

    pub(crate) fn words(&self, row: usize, column: usize) -> Result<&[u64], Undefined> {
        match self.garbled.get(&(row, column)) {
            Some((why, _)) => Err(*why),
            None => Ok(self.values.words(row, column)),
        }
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self::from(self.values.select(rows.iter().copied()));
        for (to, from) in rows.iter().enumerate() {
            for ((_, column), garbled) in self.garbled.range((*from, 0)..=(*from, usize::MAX)) {
                selected.garbled.insert((to, *column), garbled.clone());
            }
        }
        selected
    }
}

impl From<Batch> for Results {
    fn from(values: Batch) -> Self {
        Self { values, garbled: BTreeMap::new(), rewrite: None }
    }
}
