//! Reads a snapshot, in one transaction.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use limbwise_protocol::{Driver, Finding};
use serde_json::{Map, Value, from_str, from_value};
use sqlx::{AnyConnection, AssertSqlSafe};

use super::{Header, Line, SINCE_VERSION_2, TABLES, Table, VERSION};
use crate::Error;
use crate::store::rows::{self, Cell, MAX_COUNT};
use crate::store::{Store, order};

const ROWS_PER_WRITE: usize = 1024;
/// Room for the largest report, escaped twice. Rows are not kept, so their number needs no limit.
const MAX_LINE_MIB: u64 = 32;

/// Gives the number of rows.
pub(crate) async fn import(store: &Store, mut input: impl BufRead) -> Result<u64, Error> {
    let mut lines = (1..)
        .zip(std::iter::from_fn(|| read_line(&mut input).transpose()))
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    let version =
        check_header(&lines.next().map(|(_, line)| line).transpose()?.unwrap_or_default())?;
    let mut transaction = store.write().await?;
    check_empty(&mut transaction).await?;

    let (mut table, mut pending, mut count, mut bytes) = (&TABLES[0], Vec::new(), 0, 0);
    while let Some((number, line)) = lines.next() {
        let invalid = |why: String| Error::Invalid(format!("line {number}: {why}"));
        let line = line.map_err(|error| invalid(error.to_string()))?;
        bytes += line.len() as u64;
        match from_str(&line)
            .map_err(|error| invalid(format!("it is damaged or cut short ({error})")))?
        {
            Line::Row { table: name, row } => {
                if name != table.name
                    || pending.len() == ROWS_PER_WRITE
                    || bytes > MAX_LINE_MIB << 20
                {
                    bytes = 0;
                    insert(&mut transaction, table, std::mem::take(&mut pending)).await?;
                    let named = TABLES.iter().find(|table| table.name == name);
                    table = named.ok_or_else(|| invalid(format!("there is no table {name:?}")))?;
                }
                pending.push(cells(table, row, version).map_err(invalid)?);
                count += 1;
            }
            Line::End { rows } if rows != count => {
                return Err(invalid(format!(
                    "the export should have {rows} rows, and has {count}"
                )));
            }
            Line::End { .. } if lines.next().is_some() => {
                return Err(invalid("the export ends here, and more follows".into()));
            }
            Line::End { .. } => {
                insert(&mut transaction, table, pending).await?;
                order::adopt(&mut transaction).await?;
                transaction.commit().await?;
                return Ok(count);
            }
        }
    }
    Err(Error::Invalid(format!("the export is cut short after {count} rows")))
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = String::new();
    if input.take((MAX_LINE_MIB << 20) + 1).read_line(&mut line)? as u64 > MAX_LINE_MIB << 20 {
        return Err(io::Error::other(format!(
            "a line of an export has at most {MAX_LINE_MIB} MiB"
        )));
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}

fn check_header(line: &str) -> Result<u32, Error> {
    match from_str(line.trim_start_matches('\u{feff}')) {
        Ok(Header { limbwise_export: version @ 1..=VERSION }) => Ok(version),
        Ok(Header { limbwise_export: version }) => Err(Error::Invalid(format!(
            "the export has format {version}, and this version of Limbwise reads up to {VERSION}"
        ))),
        Err(_) => Err(Error::Invalid("this is not a Limbwise export".into())),
    }
}

async fn check_empty(connection: &mut AnyConnection) -> Result<(), Error> {
    for Table { name, .. } in &TABLES {
        let select = sqlx::query(AssertSqlSafe(format!("SELECT 1 FROM {name} LIMIT 1")));
        if select.fetch_optional(&mut *connection).await?.is_some() {
            return Err(Error::Invalid(format!("the database must be empty, and it has {name}")));
        }
    }
    Ok(())
}

async fn insert(
    connection: &mut AnyConnection,
    table: &Table,
    rows: Vec<Vec<Cell>>,
) -> Result<(), Error> {
    let insert = format!("INSERT INTO {} ({}) VALUES {{rows}}", table.name, table.columns());
    Ok(rows::execute(connection, &insert, rows).await?)
}

fn cells(table: &Table, mut row: Map<String, Value>, version: u32) -> Result<Vec<Cell>, String> {
    let mut cells = Vec::new();
    for column in table.texts.iter().chain(table.integers) {
        let later = (version < 2 && SINCE_VERSION_2.contains(column)).then_some(Value::Null);
        let value =
            row.remove(*column).or(later).ok_or_else(|| format!("`{column}` is missing"))?;
        let cell = if table.texts.contains(column) { text(column, value) } else { integer(value) };
        cells.push(cell.map_err(|why| format!("`{column}`: {why}"))?);
    }
    row.keys().next().map_or(Ok(cells), |extra| Err(format!("there is no column {extra:?}")))
}

type Checked = Result<Cell, Box<dyn std::error::Error>>;

fn integer(value: Value) -> Checked {
    match from_value(value)? {
        Some(..0) => Err("it is negative".into()),
        Some(large) if large > MAX_COUNT => Err("it is too large".into()),
        value => Ok(Cell::Integer(value)),
    }
}

fn text(column: &str, value: Value) -> Checked {
    let text: Option<String> = from_value(value)?;
    match (column, text.as_deref()) {
        (_, Some(text)) if text.contains('\0') => return Err("it has a NUL".into()),
        ("description", Some(json)) => _ = from_str::<Driver>(json)?,
        ("finding", Some(json)) => _ = from_str::<Finding>(json)?,
        ("ops", Some(json)) => _ = from_str::<Vec<(&str, u32)>>(json)?,
        ("cells", Some(json)) => _ = from_str::<BTreeMap<&str, BTreeMap<&str, i64>>>(json)?,
        ("tracker", Some(link)) => limbwise_verify::link(link).map_err(|refusal| refusal.detail)?,
        _ => {}
    }
    Ok(Cell::Text(text))
}
