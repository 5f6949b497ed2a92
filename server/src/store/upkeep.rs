//! What a maintainer changes.

use std::collections::HashSet;
use std::time::Duration;

use sqlx::AnyConnection;

use super::rows::{self, row};
use super::{Store, now, states};
use crate::Problem;

pub(crate) async fn triage(
    store: &Store,
    finding: &str,
    triage: &str,
    duplicate_of: Option<&str>,
    tracker: Option<&str>,
) -> Result<(), Problem> {
    let mut transaction = store.write().await?;
    let update = "UPDATE findings SET triage = $1, duplicate_of = $2, tracker = $3 WHERE id = $4";
    let update = sqlx::query(update).bind(triage).bind(duplicate_of).bind(tracker).bind(finding);
    if update.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Problem::not_found(format!("there is no finding {finding:?}")));
    }
    check_originals(&mut transaction, finding).await?;
    Ok(transaction.commit().await?)
}

/// Following `duplicate_of` must end at a finding.
async fn check_originals(connection: &mut AnyConnection, finding: &str) -> Result<(), Problem> {
    let (mut next, mut seen) = (Some(finding.to_owned()), HashSet::new());
    while let Some(id) = next {
        let select =
            sqlx::query_scalar("SELECT duplicate_of FROM findings WHERE id = $1").bind(&id);
        let found = select.fetch_optional(&mut *connection).await?;
        next = found.ok_or_else(|| Problem::refused(format!("there is no finding {id:?}")))?;
        if !seen.insert(id) {
            return Err(Problem::refused("that would make it a duplicate of itself"));
        }
    }
    Ok(())
}

/// Puts an adapter's builds in this order, oldest first.
pub(crate) async fn order_builds(
    store: &Store,
    adapter: &str,
    order: &[String],
) -> Result<(), Problem> {
    let mut transaction = store.write().await?;
    let select =
        sqlx::query_as("SELECT id, position FROM drivers WHERE adapter_id = $1").bind(adapter);
    let builds: Vec<(String, i64)> = select.fetch_all(&mut *transaction).await?;
    let Some(first) = builds.iter().map(|(_, position)| *position).min() else {
        return Err(Problem::not_found(format!("there is no adapter {adapter:?}")));
    };
    if order.len() != builds.len() || builds.iter().any(|(id, _)| !order.contains(id)) {
        let ids: Vec<_> = builds.into_iter().map(|(id, _)| id).collect();
        return Err(Problem::refused(format!(
            "list each of these drivers once: {}",
            ids.join(", ")
        )));
    }
    let update = "WITH moved (driver, place) AS (VALUES {rows})
        UPDATE drivers SET position = place FROM moved WHERE id = driver";
    let moved =
        order.iter().zip(0..).map(|(id, place)| row![id, first.saturating_add(place)]).collect();
    rows::execute(&mut transaction, update, moved).await?;

    let select = "SELECT DISTINCT finding_id FROM states JOIN drivers ON id = driver_id WHERE adapter_id = $1";
    let findings: Vec<String> =
        sqlx::query_scalar(select).bind(adapter).fetch_all(&mut *transaction).await?;
    let mut changes = states::Changes::default();
    findings.iter().for_each(|finding| changes.mark_changed(finding, adapter));
    states::derive(&mut transaction, changes, now()).await?;
    Ok(transaction.commit().await?)
}

pub(crate) async fn prune(store: &Store, age: Duration) -> sqlx::Result<u64> {
    let cutoff = now().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX));
    let mut removed = 0;
    // In slices, so that a running server can write in between.
    for delete in [
        "DELETE FROM machine_drivers WHERE last_contact <= $1",
        "DELETE FROM reports WHERE (machine, id) IN
         (SELECT machine, id FROM reports WHERE received <= $1 LIMIT 100000)",
    ] {
        loop {
            let mut transaction = store.write().await?;
            let slice =
                sqlx::query(delete).bind(cutoff).execute(&mut *transaction).await?.rows_affected();
            transaction.commit().await?;
            removed += slice;
            if slice == 0 {
                break;
            }
            // SQLite's waiting writers poll, at up to this interval.
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
    Ok(removed)
}
