//! Who may write.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use super::{Store, now};
use crate::Error;

/// Starts the hash of a token that was exported without it. No secret hashes to that.
pub(crate) const WITHHELD: &str = "withheld ";

const MAX_NAME_BYTES: usize = 100;
const MAX_SEED_BLOCK: i64 = (1 << 23) - 1;

/// What a token allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Reading, reporting and asking for work.
    Machine,
    /// Also triage, the order of builds, and an export with the tokens' hashes.
    Admin,
    /// Reading alone. Its holder is no machine.
    Reader,
}

/// What is known of a token. Its secret is not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token {
    /// Also the name of its machine.
    pub name: String,
    /// What it allows.
    pub role: Role,
    /// When it was made.
    pub created: SystemTime,
    /// When it was revoked, if it was.
    pub revoked: Option<SystemTime>,
}

/// The sender of a valid token.
pub(crate) struct Caller {
    pub name: String,
    pub role: Role,
    pub seed_block: u32,
}

/// A secret has 256 random bits, so a fast hash without salt is enough.
pub(super) fn hash(secret: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(secret))
}

pub(super) fn new_secret() -> std::io::Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random))
}

fn role(admin: i64, reader: Option<i64>) -> Role {
    match (admin, reader) {
        (_, Some(1)) => Role::Reader,
        (0, _) => Role::Machine,
        _ => Role::Admin,
    }
}

fn check_name(name: &str) -> Result<(), Error> {
    let is_allowed = |c: char| c.is_alphanumeric() || "-_.@".contains(c);
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_allowed) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "a token's name is 1 to {MAX_NAME_BYTES} bytes of letters, digits and `-_.@`, not {name:?}"
    )))
}

pub(crate) async fn create(store: &Store, name: &str, role: Role) -> Result<String, Error> {
    check_name(name)?;
    let secret = format!("lw_{}", new_secret()?);
    let mut transaction = store.write().await?;
    let next = sqlx::query_scalar("SELECT COALESCE(MAX(seed_block), 0) + 1 FROM tokens");
    let seed_block: i64 = next.fetch_one(&mut *transaction).await?;
    if seed_block > MAX_SEED_BLOCK {
        return Err(Error::Invalid("every block of seeds is taken".into()));
    }
    // A new block even for an old name: the old secret's machine may have used any of the old one.
    let insert = sqlx::query(
        "INSERT INTO tokens (name, hash, admin, seed_block, created, reader) VALUES ($1, $2, $3, $4, $5, $7)
         ON CONFLICT (name) DO UPDATE
         SET hash = $2, admin = $3, seed_block = $4, created = $5, reader = $7, revoked = NULL
         WHERE tokens.revoked IS NOT NULL OR tokens.hash = $6",
    );
    let insert = insert.bind(name).bind(hash(&secret)).bind(i64::from(role == Role::Admin));
    let insert = insert
        .bind(seed_block)
        .bind(now())
        .bind(format!("{WITHHELD}{name}"))
        .bind(i64::from(role == Role::Reader));
    if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::Invalid(format!(
            "there is already a token named {name}; revoke it first"
        )));
    }
    transaction.commit().await?;
    Ok(secret)
}

pub(crate) async fn list(store: &Store) -> Result<Vec<Token>, Error> {
    let query = sqlx::query_as("SELECT name, admin, created, revoked, reader FROM tokens");
    type Row = (String, i64, i64, Option<i64>, Option<i64>);
    let mut rows: Vec<Row> = query.fetch_all(&store.pool).await?;
    rows.sort();
    let time = |unix: i64| SystemTime::UNIX_EPOCH + Duration::from_millis(unix.unsigned_abs());
    let token = |(name, admin, created, revoked, reader): (_, _, _, Option<_>, _)| Token {
        name,
        role: role(admin, reader),
        created: time(created),
        revoked: revoked.map(time),
    };
    Ok(rows.into_iter().map(token).collect())
}

pub(crate) async fn revoke(store: &Store, name: &str) -> Result<(), Error> {
    check_name(name)?;
    let mut transaction = store.write().await?;
    let update = sqlx::query("UPDATE tokens SET revoked = COALESCE(revoked, $1) WHERE name = $2");
    if update.bind(now()).bind(name).execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::Invalid(format!("there is no token named {name}")));
    }
    Ok(transaction.commit().await?)
}

pub(crate) async fn holder(store: &Store, secret: &str) -> sqlx::Result<Option<Caller>> {
    with_hash(store, &hash(secret)).await
}

pub(super) async fn with_hash(store: &Store, hash: &str) -> sqlx::Result<Option<Caller>> {
    let query =
        "SELECT name, admin, reader, seed_block FROM tokens WHERE hash = $1 AND revoked IS NULL";
    let row: Option<(String, i64, Option<i64>, i64)> =
        sqlx::query_as(query).bind(hash).fetch_optional(&store.pool).await?;
    Ok(row.map(|(name, admin, reader, block)| Caller {
        name,
        role: role(admin, reader),
        seed_block: block as u32,
    }))
}
