//! Checks what a machine sent, before any of it is stored. It can take seconds of CPU.
//!
//! It is apart from the server so that `cargo fuzz` can instrument it without the web and database
//! crates. Its items serve those two alone, and any release may change them.

#![doc(hidden)]

mod finding;

use std::collections::BTreeMap;
use std::fmt::Display;

use limbwise_interp::Op;
use limbwise_protocol::{
    BackendKind, Coverage, Driver, MAX_ENTRIES, MAX_FINDINGS, MAX_MESSAGE_BYTES, MAX_NAME_BYTES,
    MAX_RETESTS, Report, Retest, Tools, WIDTH_CLASSES,
};

pub use finding::Example;

/// Why something is refused. Sending the same again will not help.
#[derive(Debug)]
pub struct Refusal {
    pub detail: String,
    /// It is past a limit, and may otherwise be right.
    pub is_too_large: bool,
}

impl Refusal {
    fn invalid(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), is_too_large: false }
    }
}

/// A report that holds up, with only such text outside JSON as both databases can store.
pub struct Verified {
    pub machine: String,
    pub id: String,
    pub driver: Driver,
    pub driver_id: String,
    pub adapter_id: String,
    pub tools: Tools,
    pub unusable: Option<String>,
    pub programs: i64,
    pub programs_per_minute: i64,
    pub milliseconds: i64,
    pub results: u64,
    pub passed: Vec<Passed>,
    pub examples: Vec<Example>,
    pub retests: Vec<Retest>,
}

/// A cell of coverage.
pub struct Passed {
    pub op: Op,
    pub widths: &'static str,
    pub programs: u32,
}

pub fn report(machine: String, report: Report) -> Result<Verified, Refusal> {
    let Report { id, driver, tools, unusable, coverage, findings, retests, .. } = report;
    if id.is_empty() {
        return Err(Refusal::invalid("the report's id is empty"));
    }
    key("the report's id", &id)?;
    sender(&driver, &tools)?;
    at_most("findings", findings.len(), MAX_FINDINGS)?;
    at_most("retests", retests.len(), MAX_RETESTS)?;
    if unusable.is_some() && !(coverage.is_empty() && findings.is_empty() && retests.is_empty()) {
        return Err(Refusal::invalid("an unusable adapter has no findings, retests or coverage"));
    }
    let example = |(index, found)| {
        finding::verify(found, &driver.backend).map_err(|mut refusal| {
            refusal.detail = format!("findings[{index}]: {}", refusal.detail);
            refusal
        })
    };
    let programs = i64::from(report.programs);
    Ok(Verified {
        examples: findings.into_iter().enumerate().map(example).collect::<Result<_, _>>()?,
        retests: retests.into_iter().map(retest).collect::<Result<_, _>>()?,
        passed: passed(&coverage)?,
        unusable: unusable.map(|why| message("`unusable`", &why)).transpose()?,
        programs_per_minute: (programs * 60_000)
            .checked_div(report.milliseconds.into())
            .unwrap_or(0),
        programs,
        milliseconds: report.milliseconds.into(),
        results: report.results,
        driver_id: driver.id(),
        adapter_id: driver.adapter_id(),
        machine,
        id,
        driver,
        tools,
    })
}

/// Checks the parts that every request from a machine has.
pub fn sender(driver: &Driver, tools: &Tools) -> Result<(), Refusal> {
    if BackendKind::NoDriver.includes(&driver.backend) {
        return Err(Refusal::invalid(format!("the back end {:?} is no driver", driver.backend)));
    }
    key("the back end", &driver.backend)?;
    key("Limbwise's version", &tools.limbwise)?;
    key("naga's version", &tools.naga)?;
    at_most("bytes in the adapter's name", driver.adapter.len(), MAX_NAME_BYTES)?;
    at_most("bytes in the driver's name", driver.driver.len(), MAX_NAME_BYTES)?;
    pairs("details", &driver.details)?;
    pairs("labels", &driver.labels)
}

fn pairs(what: &str, pairs: &BTreeMap<String, String>) -> Result<(), Refusal> {
    at_most(what, pairs.len(), MAX_ENTRIES)?;
    let longest = pairs.iter().map(|(key, value)| key.len().max(value.len())).max();
    at_most(format_args!("bytes in one of the {what}"), longest.unwrap_or(0), MAX_NAME_BYTES)
}

fn retest(retest: Retest) -> Result<Retest, Refusal> {
    key("a retest's example", &retest.example)?;
    key("a shader hash", &retest.shader_hash)?;
    Ok(Retest { reason: message("a retest's reason", &retest.reason)?, ..retest })
}

fn passed(coverage: &[Coverage]) -> Result<Vec<Passed>, Refusal> {
    let cell = |cell: &Coverage| {
        let unknown =
            |what, name| Refusal::invalid(format!("this server knows no {what} {name:?}"));
        let op = cell.op.parse().map_err(|_| unknown("op", &cell.op))?;
        let class = WIDTH_CLASSES.iter().find(|(name, _)| *name == cell.widths);
        let (widths, _) = class.ok_or_else(|| unknown("width class", &cell.widths))?;
        Ok(Passed { op, widths, programs: cell.passed })
    };
    // A cell that is stored reads as tested.
    coverage.iter().filter(|cell| cell.passed > 0).map(cell).collect()
}

fn at_most(what: impl Display, count: usize, limit: usize) -> Result<(), Refusal> {
    if count <= limit {
        return Ok(());
    }
    let detail = format!("there are {count} {what}, and the limit is {limit}");
    Err(Refusal { detail, is_too_large: true })
}

/// Checks text that is compared, and so cannot be mended.
pub fn key(what: &str, text: &str) -> Result<(), Refusal> {
    if text.contains(char::is_control) {
        return Err(Refusal::invalid(format!("{what} has a control character")));
    }
    at_most(format_args!("bytes in {what}"), text.len(), MAX_NAME_BYTES)
}

fn message(what: &str, text: &str) -> Result<String, Refusal> {
    at_most(format_args!("bytes in {what}"), text.len(), MAX_MESSAGE_BYTES)?;
    Ok(storable(text))
}

/// PostgreSQL's text cannot hold NUL. In JSON it is escaped, and stays.
pub fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// A page may link to it, so it must be no script.
pub fn link(link: &str) -> Result<(), Refusal> {
    key("the link", link)?;
    let rest = link.strip_prefix("https://").or(link.strip_prefix("http://"));
    match rest.filter(|rest| rest.starts_with(|c: char| c.is_alphanumeric() || c == '[')) {
        Some(rest) if !rest.contains(char::is_whitespace) => Ok(()),
        _ => Err(Refusal::invalid("the link must be an http:// or https:// address")),
    }
}
