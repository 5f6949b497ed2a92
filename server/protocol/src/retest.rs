use serde::{Deserialize, Serialize};

use crate::{Driver, Tools};

/// Asks what a driver has no verdict on: the body of `POST /assignments`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WorkRequest {
    /// The driver, which the server need not know yet.
    pub driver: Driver,
    /// A verdict from other versions does not count.
    #[serde(default)]
    pub tools: Tools,
}

/// What a machine should do next. It holds programs only, never a shader or a command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Assignment {
    /// This machine's alone, from 1 to 2^23 - 1. Its seeds are `seed_block * 2^40 + n`.
    pub seed_block: u32,
    /// The examples to replay. There may be more once these have verdicts.
    pub examples: Vec<Example>,
}

/// A stored case of a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Example {
    /// Names it in a [`Retest`].
    pub id: String,
    /// Its finding's signature.
    pub finding: String,
    /// Its finding's kind.
    pub kind: String,
    /// The case file.
    pub case: String,
}

/// What an [`Example`] did when it was run again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Retest {
    /// The example's id.
    pub example: String,
    /// What it did.
    pub verdict: Verdict,
    /// Why it does not apply, or how it failed.
    #[serde(default)]
    pub reason: String,
    /// Stands for the exact shader that was run; empty if there was none.
    #[serde(default)]
    pub shader_hash: String,
}

/// The outcome of several runs of one example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every run failed.
    Failing,
    /// Every run agreed.
    Passing,
    /// Some did each.
    Flaky,
    /// The adapter cannot run it. That is never a pass.
    NotApplicable,
}
