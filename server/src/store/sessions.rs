//! Browsers that have signed in. A session is not the token, since a cookie reaches every port of its host.

use super::tokens::{self, Caller, hash};
use super::{Store, now};
use crate::Problem;

pub(crate) const SECONDS: i64 = 30 * 86_400;

/// Gives the secret of a new session, which is good for as long as this token is.
pub(crate) async fn open(store: &Store, token: &str) -> Result<String, Problem> {
    let (secret, mut transaction) =
        (tokens::new_secret().map_err(Problem::internal)?, store.write().await?);
    sqlx::query("DELETE FROM sessions WHERE expires <= $1")
        .bind(now())
        .execute(&mut *transaction)
        .await?;
    let insert =
        sqlx::query("INSERT INTO sessions (hash, token_hash, expires) VALUES ($1, $2, $3)");
    insert
        .bind(hash(&secret))
        .bind(hash(token))
        .bind(now() + SECONDS * 1000)
        .execute(&mut *transaction)
        .await?;
    transaction.commit().await?;
    Ok(secret)
}

pub(crate) async fn close(store: &Store, secret: &str) -> sqlx::Result<()> {
    let mut transaction = store.write().await?;
    sqlx::query("DELETE FROM sessions WHERE hash = $1")
        .bind(hash(secret))
        .execute(&mut *transaction)
        .await?;
    transaction.commit().await
}

pub(crate) async fn holder(store: &Store, secret: &str) -> sqlx::Result<Option<Caller>> {
    let select = sqlx::query_scalar::<_, String>(
        "SELECT token_hash FROM sessions WHERE hash = $1 AND expires > $2",
    );
    let Some(token) = select.bind(hash(secret)).bind(now()).fetch_optional(&store.pool).await?
    else {
        return Ok(None);
    };
    tokens::with_hash(store, &token).await
}

/// What the session's forms carry, and no other site can know.
pub(crate) fn form_key(secret: &str) -> String {
    hash(&format!("form {secret}"))
}
