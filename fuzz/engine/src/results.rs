//! What a subject computed.

use std::collections::BTreeMap;
use std::sync::Arc;

use limbwise_interp::{Batch, Program, Value, Width};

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

    /// Reads each value by its row, column and type, row after row, with what is wrong if it is garbled.
    #[doc(hidden)]
    pub fn from_fn(
        widths: impl Iterator<Item = Width> + Clone,
        rows: usize,
        mut read: impl FnMut(usize, usize, Width) -> (Value, Option<String>),
    ) -> Self {
        let (mut results, mut fields) = (Self::from(Batch::new(widths.clone())), Vec::new());
        for row in 0..rows {
            fields.clear();
            for (column, width) in widths.clone().enumerate() {
                let (value, flaw) = read(row, column, width);
                fields.push(value);
                flaw.into_iter().for_each(|flaw| results.mark_garbled(row, column, flaw));
            }
            results.values.push(&fields).expect("they are read at these widths");
        }
        results
    }

    /// The results of a compiler's output that the interpreter ran, by row and column.
    #[doc(hidden)]
    pub fn read_back(
        job: Job<'_>,
        rewrite: Option<Program>,
        observe: impl Fn(usize, usize) -> Observed,
        describe: fn(Undefined) -> &'static str,
    ) -> Self {
        let mut garbled = BTreeMap::new();
        let mut undefined = |at, why| garbled.insert(at, (why, describe(why).to_owned()));
        let read = |row, column, width| {
            let seen = observe(row, column).inspect_err(|why| _ = undefined((row, column), *why));
            (seen.unwrap_or(Value::zero(width)), None)
        };
        let values = Self::from_fn(job.program.result_widths(), job.inputs.rows(), read).values;
        Self { values, garbled, rewrite: rewrite.map(Arc::new) }
    }

    #[doc(hidden)]
    pub fn words(&self, row: usize, column: usize) -> Result<&[u64], Undefined> {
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
