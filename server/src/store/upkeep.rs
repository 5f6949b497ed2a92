//! What a maintainer changes.

use std::collections::HashSet;
use std::time::Duration;

use sqlx::AnyConnection;

use super::order::{self, Event};
use super::{Store, now};
use crate::Problem;

/// `who` is the name of the admin's token, here and below.
pub(crate) async fn triage(
    store: &Store,
    who: &str,
    finding: &str,
    triage: &str,
    duplicate_of: Option<&str>,
    tracker: Option<&str>,
) -> Result<(), Problem> {
    if (triage == "duplicate") != duplicate_of.is_some() {
        return Err(Problem::refused(
            "a duplicate needs `duplicate_of`, and nothing else takes it",
        ));
    }
    duplicate_of.map(|original| limbwise_verify::key("`duplicate_of`", original)).transpose()?;
    tracker.map(limbwise_verify::link).transpose()?;
    let mut transaction = store.write().await?;
    let update = "UPDATE findings SET triage = $1, duplicate_of = $2, tracker = $3 WHERE id = $4";
    let update = sqlx::query(update).bind(triage).bind(duplicate_of).bind(tracker).bind(finding);
    if update.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Problem::not_found(format!("there is no finding {finding:?}")));
    }
    check_originals(&mut transaction, finding).await?;
    let standing =
        duplicate_of.map_or(triage.to_owned(), |original| format!("a duplicate of {original}"));
    let link = tracker.map(|link| format!(", reported at {link}")).unwrap_or_default();
    record(&mut transaction, finding, who, &format!("marked it as {standing}{link}")).await?;
    Ok(transaction.commit().await?)
}

/// Takes a finding out of its group for good.
pub(crate) async fn split(store: &Store, who: &str, finding: &str) -> Result<(), Problem> {
    let mut transaction = store.write().await?;
    let select =
        sqlx::query_scalar("SELECT group_id FROM findings WHERE id = $1 AND group_id <> id")
            .bind(finding);
    let group: String = select
        .fetch_optional(&mut *transaction)
        .await?
        .ok_or_else(|| Problem::refused("it is in no group"))?;
    sqlx::query("UPDATE findings SET group_id = id, cause = NULL WHERE id = $1")
        .bind(finding)
        .execute(&mut *transaction)
        .await?;
    record(&mut transaction, finding, who, &format!("split it from group {group}")).await?;
    Ok(transaction.commit().await?)
}

async fn record(
    connection: &mut AnyConnection,
    subject: &str,
    who: &str,
    what: &str,
) -> sqlx::Result<()> {
    tracing::info!(admin = who, subject, what, "an admin made a change");
    let insert = "INSERT INTO changes (subject, number, time, who, what)
        SELECT $1, COALESCE(MAX(number), 0) + 1, $2, $3, $4 FROM changes WHERE subject = $1";
    sqlx::query(insert)
        .bind(subject)
        .bind(now())
        .bind(who)
        .bind(what)
        .execute(connection)
        .await
        .map(drop)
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

/// Changes the order of an adapter's builds.
pub(crate) async fn order_builds(
    store: &Store,
    who: &str,
    adapter: &str,
    event: Event<'_>,
) -> Result<(), Problem> {
    let order =
        if let Event::Ordered(ids) | Event::Moved(_, ids) = event { Some(ids) } else { None };
    let mut transaction = store.write().await?;
    let select = sqlx::query_scalar("SELECT id FROM drivers WHERE adapter_id = $1").bind(adapter);
    let builds: Vec<String> = select.fetch_all(&mut *transaction).await?;
    if builds.is_empty() {
        return Err(Problem::not_found(format!("there is no adapter {adapter:?}")));
    } else if order.is_some_and(|order| {
        order.len() != builds.len() || builds.iter().any(|id| !order.contains(id))
    }) {
        return Err(Problem::refused(format!(
            "list each of these drivers once: {}",
            builds.join(", ")
        )));
    }
    order::update(&mut transaction, adapter, event).await?;
    let what = order.map_or("withdrew the order of the builds".to_owned(), |ids| {
        format!("ordered the builds: {}", ids.join(", "))
    });
    record(&mut transaction, adapter, who, &what).await?;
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
