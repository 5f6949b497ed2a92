//! What admins have done.

use sqlx::AnyPool;

use super::Result;
use super::time::Time;

pub(crate) struct Change {
    pub time: Time,
    pub who: String,
    pub what: String,
}

/// The last hundred changes to a finding or an adapter, the latest first.
pub(crate) async fn of(pool: &AnyPool, subject: &str) -> Result<Vec<Change>> {
    let select = sqlx::query_as(
        "SELECT time, who, what FROM changes WHERE subject = $1 ORDER BY number DESC LIMIT 100",
    );
    let rows: Vec<(i64, String, String)> = select.bind(subject).fetch_all(pool).await?;
    Ok(rows.into_iter().map(|(time, who, what)| Change { time: Time(time), who, what }).collect())
}
