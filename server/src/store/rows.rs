//! Statements over many rows at once, since a round trip costs far more than a row.

use serde::{Deserialize, Serialize};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, FromRow};

/// The most that a count reaches: the largest integer that every JSON reader keeps exactly.
pub(super) const MAX_COUNT: i64 = (1 << 53) - 1;

const ROWS_PER_STATEMENT: usize = 32;

/// One value of a row. PostgreSQL needs the type even of a NULL.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Cell {
    Integer(Option<i64>),
    Text(Option<String>),
}

impl From<i64> for Cell {
    fn from(value: i64) -> Self {
        Self::Integer(Some(value))
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(Some(text))
    }
}

/// A row of [`Cell`]s from values of mixed types.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::store::rows::Cell::from($cell)),*] };
}
pub(super) use row;

/// Runs `sql` with its `{rows}` replaced by `($1, $2), ($3, $4)` and so on, as often as it takes.
/// `sql` must hold nothing from outside the program.
pub(super) async fn fetch<T: for<'r> FromRow<'r, AnyRow> + Send + Unpin>(
    connection: &mut AnyConnection,
    sql: &str,
    rows: Vec<Vec<Cell>>,
) -> sqlx::Result<Vec<T>> {
    let columns = rows.first().map_or(0, Vec::len);
    let (mut rows, mut fetched) = (rows.into_iter(), Vec::new());
    while rows.len() > 0 {
        // Powers of two give few enough texts for every one to stay prepared.
        let count = 1 << rows.len().min(ROWS_PER_STATEMENT).ilog2();
        let sql = sql.replace("{rows}", &placeholders(count, columns));
        let mut query = sqlx::query_as(AssertSqlSafe(sql));
        for cell in rows.by_ref().take(count).flatten() {
            query = match cell {
                Cell::Integer(value) => query.bind(value),
                Cell::Text(text) => query.bind(text),
            };
        }
        fetched.extend(query.fetch_all(&mut *connection).await?);
    }
    Ok(fetched)
}

/// Like [`fetch`], for a statement that returns nothing.
pub(super) async fn execute(
    connection: &mut AnyConnection,
    sql: &str,
    rows: Vec<Vec<Cell>>,
) -> sqlx::Result<()> {
    fetch::<()>(connection, sql, rows).await.map(drop)
}

fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row: usize| {
        let cells: Vec<_> = (1..=columns).map(|at| format!("${}", row * columns + at)).collect();
        format!("({})", cells.join(", "))
    };
    (0..rows).map(row).collect::<Vec<_>>().join(", ")
}

/// Adds to a count, up to [`MAX_COUNT`].
pub(super) fn add(count: i64, more: i64) -> i64 {
    count.saturating_add(more).min(MAX_COUNT)
}

/// The assignment that adds `excluded`'s count to the table's, up to [`MAX_COUNT`].
pub(super) fn add_up(table: &str, column: &str) -> String {
    let sum = format!("{table}.{column} + excluded.{column}");
    format!("{column} = CASE WHEN {sum} < {MAX_COUNT} THEN {sum} ELSE {MAX_COUNT} END")
}

pub(super) fn to_json(value: &impl Serialize) -> sqlx::Result<String> {
    serde_json::to_string(value).map_err(|error| sqlx::Error::Encode(error.into()))
}
