//! Findings with one cause.

use super::signature::digest;
use crate::{Finding, Identity};

/// Evidence that two failures are one bug. A shared pass, axis or message is not enough.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub(crate) group: String,
    /// Stands for the reduced shader or rewrite. Nothing weaker lets a known finding excuse a new one.
    pub(crate) reduced: Option<String>,
    pub(crate) evidence: String,
}

impl Cause {
    /// What the members share, what this one was reduced to, and the first in words.
    pub fn new(shared: &str, reduced: Option<&str>, evidence: impl Into<String>) -> Self {
        Self {
            group: digest(&format!("group {shared}")),
            reduced: reduced.map(digest),
            evidence: evidence.into(),
        }
    }

    /// The members share what they were reduced to.
    pub fn exact(reduced: &str, evidence: &str) -> Self {
        Self::new(reduced, Some(reduced), evidence)
    }
}

/// One subject's findings that have one cause, as far as there is evidence.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Group {
    /// Each member's [`group`](Finding::group).
    pub id: String,
    /// What the members have in common, if that is known.
    pub evidence: Option<String>,
    /// The members, the smallest first.
    pub signatures: Vec<String>,
    /// What failed.
    pub subject: Identity,
}

impl Group {
    /// The groups of these findings, in their order.
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Self> {
        let mut groups = Vec::<Vec<&Finding>>::new();
        for finding in findings {
            match groups
                .iter_mut()
                .find(|it| (&it[0].group, &it[0].subject) == (&finding.group, &finding.subject))
            {
                Some(members) => members.push(finding),
                None => groups.push(vec![finding]),
            }
        }
        let group = |mut members: Vec<&Finding>| {
            members.sort_by_key(|finding| finding.ops());
            let Finding { group, cause, subject, .. } = members[0].clone();
            let signatures = members.iter().map(|finding| finding.signature.clone()).collect();
            Self { id: group, evidence: cause.map(|it| it.evidence), signatures, subject }
        };
        groups.into_iter().map(group).collect()
    }

    /// Whether the finding is a member.
    pub fn contains(&self, finding: &Finding) -> bool {
        finding.group == self.id && finding.subject == self.subject
    }
}
