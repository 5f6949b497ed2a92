//! The blocking interface to the store.

use std::io::{BufRead, Write};
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Runtime;

use crate::store::{Store, snapshot, tokens, upkeep};
use crate::{Error, Role, Token};

/// A SQLite file or a PostgreSQL database. Any number of processes may have it open.
#[derive(Clone)]
pub struct Database(Arc<Open>);

struct Open {
    store: Store,
    runtime: Runtime,
}

impl Database {
    /// Opens a path, `sqlite:PATH` or `postgres://...`, and brings its schema up to date. A SQLite
    /// file is created if there is none.
    pub fn open(url: &str) -> Result<Self, Error> {
        Self::connect(url, true)
    }

    /// Like [`open`](Self::open), but a missing SQLite file is an error.
    pub fn open_existing(url: &str) -> Result<Self, Error> {
        Self::connect(url, false)
    }

    fn connect(url: &str, create: bool) -> Result<Self, Error> {
        let runtime = Runtime::new()?;
        let store = runtime.block_on(Store::open(url, create))?;
        Ok(Self(Arc::new(Open { store, runtime })))
    }

    /// Makes a token and gives its secret, of which only a hash is kept. A name can be used again
    /// once it is revoked, and keeps its history.
    pub fn create_token(&self, name: &str, role: Role) -> Result<String, Error> {
        self.runtime().block_on(tokens::create(self.store(), name, role))
    }

    /// Every token, by name.
    pub fn tokens(&self) -> Result<Vec<Token>, Error> {
        self.runtime().block_on(tokens::list(self.store()))
    }

    /// Makes every server refuse a token from now on.
    pub fn revoke_token(&self, name: &str) -> Result<(), Error> {
        self.runtime().block_on(tokens::revoke(self.store(), name))
    }

    /// Writes everything as it is at one moment, as JSON lines, with the tokens' hashes. Gives the
    /// number of rows.
    pub fn export(&self, mut output: impl Write) -> Result<u64, Error> {
        let write = |chunk: Vec<u8>| std::future::ready(output.write_all(&chunk));
        let export = snapshot::export(self.store(), snapshot::Hashes::Included, write);
        let rows = self.runtime().block_on(export)?;
        output.flush()?;
        Ok(rows)
    }

    /// Reads an export into an empty database: all of it, or nothing. Gives the number of rows.
    pub fn import(&self, input: impl BufRead) -> Result<u64, Error> {
        self.runtime().block_on(snapshot::import(self.store(), input))
    }

    /// Forgets the ids of reports older than `age`, and machines that have not used a driver for
    /// that long. Findings, states and counts stay. Gives the number of rows removed.
    pub fn prune(&self, age: Duration) -> Result<u64, Error> {
        Ok(self.runtime().block_on(upkeep::prune(self.store(), age))?)
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }
}

/// Closing merges SQLite's log into the file, so that the file alone can be copied.
impl Drop for Open {
    fn drop(&mut self) {
        let patience = Duration::from_secs(5);
        let close = async { tokio::time::timeout(patience, self.store.pool.close()).await };
        let _ = self.runtime.block_on(close);
    }
}
