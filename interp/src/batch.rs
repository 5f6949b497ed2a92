use crate::{Error, Value, Width};

/// The values of one type in every row of a batch.
///
/// Each row takes [`stride`] words, and its bits above the width are zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Column {
    pub width: Width,
    pub words: Vec<u64>,
}

/// Words per row: a power of two, so that five sizes of machine code serve all 1024 widths.
#[inline]
pub(crate) fn stride(width: Width) -> usize {
    width.words().next_power_of_two()
}

impl Column {
    #[inline]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * stride(self.width)..][..self.width.words()]
    }

    /// The words with `size` of them to a row, in `room` if that takes a copy.
    pub fn padded<'a>(&'a self, size: usize, room: &'a mut Vec<u64>) -> &'a [u64] {
        let stride = stride(self.width);
        if stride == size {
            return &self.words;
        }
        room.clear();
        room.resize(self.words.len() / stride * size, 0);
        for (to, from) in room.chunks_exact_mut(size).zip(self.words.chunks_exact(stride)) {
            to[..stride].copy_from_slice(from);
        }
        room
    }

    #[inline]
    pub fn push(&mut self, words: &[u64]) {
        if let [word] = words {
            return self.words.push(*word);
        }
        let end = self.words.len() + stride(self.width);
        self.words.extend_from_slice(words);
        self.words.resize(end, 0);
    }
}

/// A table of values: one row per evaluation, and one column per parameter or result.
///
/// Methods that take a row or a column panic if it is out of range.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Batch {
    pub(crate) columns: Vec<Column>,
    rows: usize,
}

impl Batch {
    /// A batch with columns of these types and no rows.
    pub fn new(widths: impl IntoIterator<Item = Width>) -> Self {
        let columns = widths.into_iter().map(|width| Column { width, words: Vec::new() });
        Self { columns: columns.collect(), rows: 0 }
    }

    /// A batch of one row.
    pub fn of_row(row: &[Value]) -> Self {
        let mut batch = Self::new(row.iter().map(Value::width));
        batch.push_unchecked(row.iter().map(Value::words));
        batch
    }

    /// A batch of these rows. Panics unless they have these types.
    #[doc(hidden)]
    pub fn of_rows<R: AsRef<[Value]>>(
        widths: impl IntoIterator<Item = Width>,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let mut batch = Self::new(widths);
        rows.into_iter().for_each(|row| batch.push(row.as_ref()).expect("the rows are well typed"));
        batch
    }

    /// Adds a row, which must have the batch's types.
    pub fn push(&mut self, row: &[Value]) -> Result<(), Error> {
        check_widths(row.iter().map(Value::width), self.widths())?;
        self.push_unchecked(row.iter().map(Value::words));
        Ok(())
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The types of the columns.
    pub fn widths(&self) -> impl ExactSizeIterator<Item = Width> + Clone {
        self.columns.iter().map(|column| column.width)
    }

    /// One value.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> Value {
        Value::from_words(self.columns[column].width, self.words(row, column))
    }

    /// One value as [`Value::words`] gives it, without copying.
    #[inline]
    pub fn words(&self, row: usize, column: usize) -> &[u64] {
        self.columns[column].row(row)
    }

    /// One row.
    pub fn row(&self, row: usize) -> Vec<Value> {
        (0..self.columns.len()).map(|column| self.get(row, column)).collect()
    }

    /// A batch of these rows, in this order.
    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let rows = Vec::from_iter(rows);
        let select = |column: &Column| {
            let (width, stride) = (column.width, stride(column.width));
            let mut words = Vec::with_capacity(rows.len() * stride);
            match stride {
                1 => words.extend(rows.iter().map(|row| column.words[*row])),
                _ => rows
                    .iter()
                    .for_each(|row| words.extend(&column.words[row * stride..][..stride])),
            }
            Column { width, words }
        };
        Self { columns: self.columns.iter().map(select).collect(), rows: rows.len() }
    }

    fn push_unchecked<'a>(&mut self, row: impl Iterator<Item = &'a [u64]>) {
        self.columns.iter_mut().zip(row).for_each(|(column, words)| column.push(words));
        self.rows += 1;
    }
}

pub(crate) fn check_widths(
    given: impl Iterator<Item = Width> + Clone,
    wanted: impl Iterator<Item = Width> + Clone,
) -> Result<(), Error> {
    fn list(widths: impl Iterator<Item = Width>) -> String {
        widths.map(|width| width.to_string()).collect::<Vec<_>>().join(", ")
    }
    if given.clone().eq(wanted.clone()) {
        return Ok(());
    }
    Err(Error::Type(format!("expected values ({}), got ({})", list(wanted), list(given))))
}
