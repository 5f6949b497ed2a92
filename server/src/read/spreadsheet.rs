//! Findings as CSV.

use super::findings::FindingSummary;

type Column = (&'static str, fn(&FindingSummary) -> Option<String>);

const COLUMNS: &[Column] = &[
    ("id", |row| Some(row.id.clone())),
    ("kind", |row| Some(row.kind.to_string())),
    ("layer", |row| Some(row.layer.to_string())),
    ("ops", |row| {
        Some(Vec::from_iter(row.ops.iter().map(|it| format!("{} i{}", it.op, it.width))).join(", "))
    }),
    ("state", |row| Some(row.state?.to_string())),
    ("failing", |row| Some(row.drivers.failing.to_string())),
    ("regressed", |row| Some(row.drivers.regressed.to_string())),
    ("flaky", |row| Some(row.drivers.flaky.to_string())),
    ("fixed", |row| Some(row.drivers.fixed.to_string())),
    ("hits", |row| Some(row.hits.to_string())),
    ("first_seen", |row| Some(row.first_seen.to_string())),
    ("last_seen", |row| Some(row.last_seen.to_string())),
    ("backend", |row| Some(row.found_on.as_ref()?.backend.clone())),
    ("adapter", |row| Some(row.found_on.as_ref()?.adapter.clone())),
    ("driver", |row| Some(row.found_on.as_ref()?.driver.clone())),
    ("triage", |row| Some(row.triage.to_string())),
    ("duplicate_of", |row| row.duplicate_of.clone()),
    ("tracker", |row| row.tracker.clone()),
    ("group", |row| Some(row.group.clone())),
];

pub(super) fn write(findings: &[FindingSummary]) -> csv::Result<Vec<u8>> {
    let mut csv =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    csv.write_record(COLUMNS.iter().map(|(name, _)| name))?;
    for row in findings {
        csv.write_record(
            COLUMNS.iter().map(|(_, cell)| escape_formula(&cell(row).unwrap_or_default())),
        )?;
    }
    Ok(csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// Puts an apostrophe before what a spreadsheet would take for a formula. That is at the start, and
/// after each separator too, since one that splits at semicolons ignores our quotes.
fn escape_formula(text: &str) -> String {
    let (mut escaped, mut starts_cell) = (String::new(), true);
    for c in text.chars() {
        if starts_cell && "=+-@＝＋－＠".contains(c) {
            escaped.push('\'');
        }
        escaped.push(if c.is_control() && !"\r\n\t".contains(c) { '\u{fffd}' } else { c });
        starts_cell =
            ";,".contains(c) || c.is_control() || starts_cell && (c.is_whitespace() || c == '"');
    }
    escaped
}
