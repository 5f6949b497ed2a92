//! Findings with one cause.

use std::collections::BTreeMap;

use serde::Serialize;
use sqlx::AnyPool;
use utoipa::ToSchema;

use super::Result;

/// Findings that machines found to have one cause. A finding in no group is one by itself.
#[derive(Serialize, ToSchema)]
pub(crate) struct Group {
    pub id: String,
    /// What the members have in common.
    pub evidence: Option<String>,
    /// The members, the first seen first.
    pub signatures: Vec<String>,
}

pub(super) async fn all(pool: &AnyPool) -> Result<Vec<Group>> {
    let sql = "SELECT COALESCE(group_id, id), cause, id FROM findings ORDER BY first_seen, id";
    let mut groups = BTreeMap::new();
    for (id, evidence, signature) in
        sqlx::query_as::<_, (String, Option<String>, String)>(sql).fetch_all(pool).await?
    {
        groups
            .entry(id.clone())
            .or_insert(Group { id, evidence, signatures: Vec::new() })
            .signatures
            .push(signature);
    }
    Ok(groups.into_values().collect())
}
