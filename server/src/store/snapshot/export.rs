//! Writes a snapshot. The same data gives the same bytes on either database.

use std::collections::BTreeMap;
use std::io;

use futures_util::TryStreamExt;
use serde::Serialize;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::{Header, Line, TABLES, Table, VERSION};
use crate::Error;
use crate::store::Store;
use crate::store::rows::Cell;
use crate::store::tokens::WITHHELD;

const CHUNK_BYTES: usize = 64 << 10;

/// Whether the tokens will work where the export is imported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hashes {
    Included,
    Withheld,
}

/// Gives the number of rows.
pub(crate) async fn export<F: Future<Output = io::Result<()>>>(
    store: &Store,
    hashes: Hashes,
    mut write: impl FnMut(Vec<u8>) -> F,
) -> Result<u64, Error> {
    let mut transaction = store.snapshot().await?;
    let (mut chunk, mut rows) = (Vec::new(), 0);
    push_line(&mut chunk, &Header { limbwise_export: VERSION })?;
    for table in &TABLES {
        let mut stream = sqlx::query(AssertSqlSafe(select(store, table))).fetch(&mut *transaction);
        while let Some(row) = stream.try_next().await? {
            let mut cells = cells(table, &row)?;
            if table.name == "tokens" && hashes == Hashes::Withheld {
                cells.insert(
                    "hash",
                    format!("{WITHHELD}{}", row.try_get::<String, _>("name")?).into(),
                );
            }
            push_line(&mut chunk, &Line::Row { table: table.name.into(), row: cells })?;
            rows += 1;
            if chunk.len() >= CHUNK_BYTES {
                write(std::mem::take(&mut chunk)).await?;
            }
        }
    }
    transaction.commit().await?;
    push_line(&mut chunk, &Line::<()>::End { rows })?;
    write(chunk).await?;
    Ok(rows)
}

fn select(store: &Store, table: &Table) -> String {
    let order = table.key.iter().map(|column| match table.integers.contains(column) {
        true => column.to_string(),
        false => format!("{column} COLLATE {}", store.bytewise()),
    });
    let order = order.collect::<Vec<_>>().join(", ");
    format!("SELECT {} FROM {} ORDER BY {order}", table.columns(), table.name)
}

fn cells(table: &Table, row: &AnyRow) -> sqlx::Result<BTreeMap<&'static str, Cell>> {
    let texts = table.texts.iter().map(|name| Ok((*name, Cell::Text(row.try_get(*name)?))));
    let integers =
        table.integers.iter().map(|name| Ok((*name, Cell::Integer(row.try_get(*name)?))));
    texts.chain(integers).collect()
}

fn push_line(chunk: &mut Vec<u8>, line: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *chunk, line)?;
    chunk.push(b'\n');
    Ok(())
}
