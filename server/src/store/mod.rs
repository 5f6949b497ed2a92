//! The database. Only this file knows how SQLite and PostgreSQL differ.

pub(crate) mod assign;
pub(crate) mod ingest;
pub(crate) mod order;
pub(crate) mod rows;
pub(crate) mod sessions;
pub(crate) mod snapshot;
mod states;
pub(crate) mod tokens;
pub(crate) mod upkeep;

use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::MigrateError;
use sqlx::{Any, AnyConnection, AnyPool, Connection, Executor};

use crate::Error;

pub(crate) type Transaction = sqlx::Transaction<'static, Any>;

/// On macOS, only `fullfsync` makes a commit reach the disk.
const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 30000; PRAGMA synchronous = FULL; \
    PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON; \
    PRAGMA journal_size_limit = 67108864";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Engine {
    Sqlite,
    Postgres,
}

impl Engine {
    /// Writers share one lock across processes, so none can lose another's update or deadlock with
    /// it. Batches keep locking rare. The timeout frees the lock of a server that has hung.
    fn begin_write(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; \
                 SET LOCAL idle_in_transaction_session_timeout = '60s'; \
                 SELECT pg_advisory_xact_lock(1818848610)"
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct Store {
    pub pool: AnyPool,
    engine: Engine,
}

impl Store {
    pub async fn open(url: &str, create: bool) -> Result<Self, Error> {
        sqlx::any::install_default_drivers();
        let (engine, url) = locate(url, create)?;
        // A pool would retry silently, and then report only that it timed out.
        let mut first = AnyConnection::connect(&url).await?;
        match engine {
            Engine::Sqlite => switch_to_wal(&mut first).await?,
            Engine::Postgres => check_encoding(&mut first).await?,
        }
        migrate(&mut first, engine).await?;
        first.close().await?;

        let options = AnyPoolOptions::new().max_connections(10);
        let options = match engine {
            Engine::Sqlite => options.test_before_acquire(false).after_connect(|connection, _| {
                Box::pin(async move { connection.execute(SQLITE_SETTINGS).await.map(drop) })
            }),
            Engine::Postgres => options,
        };
        Ok(Self { pool: options.connect_lazy(&url)?, engine })
    }

    /// Begins the only kind of transaction that may write.
    pub async fn write(&self) -> sqlx::Result<Transaction> {
        self.pool.begin_with(self.engine.begin_write()).await
    }

    /// Begins a transaction that reads one moment's data, and holds up no writer.
    pub async fn snapshot(&self) -> sqlx::Result<Transaction> {
        let begin = match self.engine {
            Engine::Sqlite => "BEGIN",
            Engine::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        };
        self.pool.begin_with(begin).await
    }

    /// The collation that orders text by its bytes.
    pub fn bytewise(&self) -> &'static str {
        match self.engine {
            Engine::Sqlite => "BINARY",
            Engine::Postgres => "\"C\"",
        }
    }
}

fn locate(url: &str, create: bool) -> Result<(Engine, String), Error> {
    if url.starts_with("postgres://") || url.starts_with("postgresql://") {
        return Ok((Engine::Postgres, url.to_owned()));
    }
    let path = url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:")).unwrap_or(url);
    let has_options = path != url && path.contains('?');
    let is_mistyped_url = path.starts_with("postgres:")
        || path.starts_with("postgresql:")
        || path.contains("password=");
    if has_options || is_mistyped_url || path.contains("://") || ["", ":memory:"].contains(&path) {
        let forms = "a database is a file's path, sqlite:PATH without options, or postgres://...";
        return Err(Error::Invalid(forms.into()));
    }
    if !create && !std::fs::exists(path)? {
        return Err(Error::Invalid(format!("there is no file {path}")));
    }
    let path = utf8_percent_encode(path, NON_ALPHANUMERIC);
    Ok((Engine::Sqlite, format!("sqlite:{path}?mode=rwc")))
}

/// SQLite does not wait for the lock here, so two first starts need retries.
async fn switch_to_wal(connection: &mut AnyConnection) -> sqlx::Result<()> {
    const SQLITE_BUSY: &str = "5";
    const SWITCH: &str = "PRAGMA journal_mode = WAL";
    connection.execute(SQLITE_SETTINGS).await?;
    for _ in 0..100 {
        match connection.execute(SWITCH).await {
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(SQLITE_BUSY) => {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            result => return result.map(drop),
        }
    }
    connection.execute(SWITCH).await.map(drop)
}

async fn check_encoding(connection: &mut AnyConnection) -> Result<(), Error> {
    let query = sqlx::query_scalar("SELECT current_setting('server_encoding')");
    let encoding: String = query.fetch_one(connection).await?;
    if encoding == "UTF8" || encoding == "SQL_ASCII" {
        return Ok(());
    }
    Err(Error::Invalid(format!("its encoding is {encoding}; create it with ENCODING 'UTF8'")))
}

async fn migrate(connection: &mut AnyConnection, engine: Engine) -> Result<(), Error> {
    let mut transaction = connection.begin_with(engine.begin_write()).await?;
    let mut migrator = sqlx::migrate!();
    migrator.set_locking(false).run(&mut *transaction).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => Error::LaterVersion(version),
        error => Error::Database(error.to_string()),
    })?;
    order::adopt(&mut transaction).await?;
    Ok(transaction.commit().await?)
}

/// Whether an error comes from the state of the database, and not from what it was asked to do.
pub(crate) fn is_outage(error: &sqlx::Error) -> bool {
    // Locks, memory, a read-only, full or damaged disk; and the same classes of SQLSTATE.
    const SQLITE: [u32; 11] = [5, 6, 7, 8, 9, 10, 11, 13, 14, 15, 26];
    const POSTGRES: [&str; 8] = ["08", "25", "40", "53", "55", "57", "58", "XX"];
    match error {
        sqlx::Error::Database(error) => error.code().is_none_or(|code| match code.len() {
            5 => POSTGRES.contains(&&code[..2]),
            _ => code.parse::<u32>().is_ok_and(|code| SQLITE.contains(&(code & 0xff))),
        }),
        sqlx::Error::Encode(_) | sqlx::Error::Decode(_) | sqlx::Error::ColumnDecode { .. } => false,
        _ => true,
    }
}

/// Unix milliseconds.
pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

#[test]
fn sqlite_flushes_in_full_and_a_full_disk_is_an_outage() {
    let folder = tempfile::tempdir().unwrap();
    let database = crate::Database::open(&folder.path().join("db").to_string_lossy()).unwrap();
    database.runtime().block_on(async {
        let mut connection = database.store().pool.acquire().await.unwrap();
        let full: i64 =
            sqlx::query_scalar("PRAGMA fullfsync").fetch_one(&mut *connection).await.unwrap();
        assert_eq!(full, 1);
        let fill = "PRAGMA max_page_count = 1; CREATE TABLE big AS SELECT zeroblob(999999)";
        assert!(is_outage(&connection.execute(fill).await.unwrap_err()));
        assert!(!is_outage(
            &connection.execute("INSERT INTO adapters (id) VALUES (NULL)").await.unwrap_err()
        ));
    });
}
