//! The whole database as JSON lines: a header, a line for each row, and a count of the rows.

mod export;
mod import;

use serde::{Deserialize, Serialize};

pub(crate) use export::{Hashes, export};
pub(crate) use import::import;

/// Changes when a table does, and then `import` must go on reading the earlier ones.
const VERSION: u32 = 2;
/// The columns that version 1 lacks.
const SINCE_VERSION_2: [&str; 7] =
    ["reader", "ordering", "rank", "worked_until", "worked_for", "group_id", "cause"];

#[derive(Serialize, Deserialize)]
struct Header {
    limbwise_export: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line<R> {
    Row { table: String, row: R },
    End { rows: u64 },
}

struct Table {
    name: &'static str,
    /// The primary key, whose columns are text unless they are among the integers.
    key: &'static [&'static str],
    texts: &'static [&'static str],
    integers: &'static [&'static str],
}

impl Table {
    fn columns(&self) -> String {
        [self.texts, self.integers].concat().join(", ")
    }
}

/// Each comes after those that it refers to.
const TABLES: [Table; 12] = [
    Table {
        name: "tokens",
        key: &["name"],
        texts: &["name", "hash"],
        integers: &["admin", "seed_block", "created", "revoked", "reader"],
    },
    Table {
        name: "adapters",
        key: &["id"],
        texts: &["id", "backend", "name", "ordering"],
        integers: &[],
    },
    Table {
        name: "drivers",
        key: &["id"],
        texts: &["id", "adapter_id", "description"],
        integers: &[
            "position",
            "first_seen",
            "last_seen",
            "reports",
            "programs",
            "results",
            "rank",
        ],
    },
    Table {
        name: "machine_drivers",
        key: &["machine", "driver_id"],
        texts: &["machine", "driver_id", "unusable", "limbwise", "naga"],
        integers: &["last_contact", "programs_per_minute", "reports", "worked_until", "worked_for"],
    },
    Table {
        name: "reports",
        key: &["machine", "id"],
        texts: &["machine", "id", "driver_id"],
        integers: &["received"],
    },
    Table {
        name: "driver_days",
        key: &["driver_id", "day"],
        texts: &["driver_id"],
        integers: &["day", "programs", "failures"],
    },
    Table { name: "coverage", key: &["driver_id"], texts: &["driver_id", "cells"], integers: &[] },
    Table {
        name: "findings",
        key: &["id"],
        texts: &[
            "id",
            "kind",
            "layer",
            "ops",
            "triage",
            "duplicate_of",
            "tracker",
            "group_id",
            "cause",
        ],
        integers: &["first_seen", "last_seen", "hits"],
    },
    Table {
        name: "examples",
        key: &["id"],
        texts: &["id", "finding_id", "layer", "ops", "finding", "driver_id"],
        integers: &["size", "created"],
    },
    Table {
        name: "verdicts",
        key: &["finding_id", "driver_id", "example_id", "shader_hash", "naga"],
        texts: &[
            "finding_id",
            "driver_id",
            "example_id",
            "shader_hash",
            "naga",
            "limbwise",
            "verdict",
            "reason",
        ],
        integers: &["updated"],
    },
    Table {
        name: "states",
        key: &["finding_id", "driver_id"],
        texts: &["finding_id", "driver_id", "state"],
        integers: &["hits", "updated"],
    },
    Table {
        name: "changes",
        key: &["subject", "number"],
        texts: &["subject", "who", "what"],
        integers: &["number", "time"],
    },
];
