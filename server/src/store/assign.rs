//! Chooses the examples that a driver should replay.

use futures_util::TryStreamExt;
use limbwise_protocol::{Example, Finding, MAX_BODY_BYTES, MAX_RETESTS, WorkRequest};

use super::Store;

/// The examples of valid findings that have no verdict from this driver with these tools.
pub(crate) async fn examples(store: &Store, request: &WorkRequest) -> sqlx::Result<Vec<Example>> {
    let select = "SELECT id, finding FROM examples WHERE id IN (
            SELECT e.id FROM findings f JOIN examples e ON e.finding_id = f.id
            WHERE triage <> 'invalid' AND NOT EXISTS (
                SELECT 1 FROM verdicts v WHERE v.finding_id = f.id AND v.example_id = e.id
                AND v.driver_id = $1 AND naga = $2 AND limbwise = $3)
            ORDER BY first_seen DESC, f.id, size LIMIT $4)
        ORDER BY finding_id, size";
    let query = sqlx::query_as::<_, (String, String)>(select).bind(request.driver.id());
    let query =
        query.bind(&request.tools.naga).bind(&request.tools.limbwise).bind(MAX_RETESTS as i64);
    let mut rows = query.fetch(&store.pool);
    let (mut examples, mut bytes) = (Vec::new(), 0);
    // Half the limit leaves room for the last case, and for JSON's escapes.
    while bytes < MAX_BODY_BYTES / 2
        && let Some((id, json)) = rows.try_next().await?
    {
        let Finding { signature, kind, case, .. } =
            serde_json::from_str(&json).map_err(|error| sqlx::Error::Decode(error.into()))?;
        bytes += case.len();
        examples.push(Example { id, finding: signature, kind, case });
    }
    Ok(examples)
}
