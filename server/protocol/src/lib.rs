//! What Limbwise agents and servers send each other: the JSON of `/api/v1`.
//!
//! Within version 1, fields may be added, and readers ignore those that they do not know. The
//! types hold plain text and numbers, so that a change to Limbwise's own types cannot change them.
//!
//! The JSON is stable, and a server describes it in its OpenAPI document. The Rust items here serve
//! Limbwise's own agent and server, and any release may change them.

#![doc(hidden)]

mod driver;
mod report;
mod retest;

pub use driver::{BackendKind, Driver, Tools};
pub use report::{Coverage, Finding, Receipt, Report, WIDTH_CLASSES, WrongResult, width_class};
pub use retest::{Assignment, Example, Retest, Verdict, WorkRequest};

/// The path under which this version is served.
pub const PREFIX: &str = "/api/v1";

/// The most bytes in a request's body.
pub const MAX_BODY_BYTES: usize = 4 << 20;
/// The most bytes in a case's text.
pub const MAX_CASE_BYTES: usize = 256 << 10;
/// The most instructions in a case.
pub const MAX_CASE_OPS: usize = 1000;
/// The most that a case's instructions times its run lines may come to.
pub const MAX_CASE_STEPS: usize = 1_000_000;
/// The most details or labels of a driver, and lines of evidence in a finding.
pub const MAX_ENTRIES: usize = 64;
/// The most findings in a report.
pub const MAX_FINDINGS: usize = 64;
/// The most retests in a report, and examples in an assignment.
pub const MAX_RETESTS: usize = 256;
/// The most bytes in a name, a label or a detail.
pub const MAX_NAME_BYTES: usize = 512;
/// The most bytes in a message, a reason or a line of evidence.
pub const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// Sixteen hexadecimal digits that stand for these parts. No two lists are joined alike.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    use sha2::{Digest, Sha256};
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
