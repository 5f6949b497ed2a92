use serde::{Deserialize, Serialize};

use crate::{Driver, Retest, Tools};

/// The width classes by which coverage is counted, each with its widest width.
pub const WIDTH_CLASSES: [(&str, u32); 8] = [
    ("1-31", 31),
    ("32", 32),
    ("33-63", 63),
    ("64", 64),
    ("65-128", 128),
    ("129-256", 256),
    ("257-512", 512),
    ("513-1024", 1024),
];

/// The name of the class of a width from 1 to 1024.
pub fn width_class(bits: u32) -> &'static str {
    let [.., widest] = WIDTH_CLASSES;
    WIDTH_CLASSES.into_iter().find(|(_, most)| bits <= *most).unwrap_or(widest).0
}

/// What one machine did on one driver over some time: the body of `POST /reports`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Report {
    /// Unique among this machine's reports. A report that is sent again counts once.
    pub id: String,
    /// What was tested.
    pub driver: Driver,
    /// What it was tested with.
    #[serde(default)]
    pub tools: Tools,
    /// Why the adapter is sick, if it is. Such a report has no findings, retests or coverage.
    #[serde(default)]
    pub unusable: Option<String>,
    /// How long the work took.
    #[serde(default)]
    pub milliseconds: u32,
    /// The programs that were run.
    #[serde(default)]
    pub programs: u32,
    /// The values that were compared.
    #[serde(default)]
    pub results: u64,
    /// What passed.
    #[serde(default)]
    pub coverage: Vec<Coverage>,
    /// What failed.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// What the server's examples did here.
    #[serde(default)]
    pub retests: Vec<Retest>,
}

/// The programs with one op in one width class whose results all agreed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Coverage {
    /// Such as `add` or `icmp.slt`.
    pub op: String,
    /// Such as `64` or `65-128`.
    pub widths: String,
    /// How many.
    pub passed: u32,
}

/// A failure that was rerun and reduced.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    /// The server works it out again, and refuses the report if it differs.
    pub signature: String,
    /// `mismatch`, `rejected`, `malformed`, `crash`, `hang` or `flaky`.
    pub kind: String,
    /// `lowering`, `translator`, `driver`, `compiler` or `unknown`.
    pub layer: String,
    /// What the layer rests on.
    #[serde(default)]
    pub evidence: Vec<String>,
    /// How many programs failed this way.
    pub count: u32,
    /// The case file: one function, its `; lowering:`, and `; run:` lines that the server checks
    /// with the interpreter.
    pub case: String,
    /// For a mismatch, at least one result that differs from its run line.
    #[serde(default)]
    pub wrong: Vec<WrongResult>,
    /// For other kinds, what the subject said.
    #[serde(default)]
    pub message: String,
    /// Stands for the exact shader that was run; empty for a subject that has none.
    #[serde(default)]
    pub shader_hash: String,
    /// Sixteen hexadecimal digits that findings with one cause share, if there is evidence of that.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// What the group's members have in common.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cause: String,
}

/// One result that differs from the interpreter's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WrongResult {
    /// The position of the case's run line, from 0.
    pub run: u32,
    /// The position of the result, from 0.
    pub result: u32,
    /// The value that was given, in `0x` hexadecimal, or a description if it is `garbled`.
    pub actual: String,
    /// Whether what was given is no value of the result's type.
    #[serde(default)]
    pub garbled: bool,
}

/// Says that a report is durable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipt {
    /// The report's id.
    pub id: String,
    /// Whether it had been received before.
    pub duplicate: bool,
}
