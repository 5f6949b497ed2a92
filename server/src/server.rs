//! Starting and stopping.

use std::net::{SocketAddr, TcpListener};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use limbwise_fuzz::{Attachment, Identity, Job};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use crate::{AppState, Database, Error, http};

/// How long requests may take to finish once the server is stopping.
const SHUTDOWN_TIME: Duration = Duration::from_secs(10);

/// Makes the files of a reproducer from a verified case, so that none comes from a machine.
pub type Attachments = Arc<dyn Fn(&Identity, Job<'_>) -> Vec<Attachment> + Send + Sync>;

/// How a [`Server`] behaves. Start from the default, and set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Whether pages, lists and metrics need a token too.
    pub private: bool,
    /// The writes that one token may make each second. A burst may hold ten seconds' worth.
    pub rate: NonZeroU32,
    /// By default there are none.
    pub attachments: Attachments,
}

impl Default for Options {
    fn default() -> Self {
        let rate = const { NonZeroU32::new(100).unwrap() };
        Self { private: false, rate, attachments: Arc::new(|_, _| Vec::new()) }
    }
}

/// A running server. Dropping it stops it.
pub struct Server {
    address: SocketAddr,
    stopping: Arc<Notify>,
    task: JoinHandle<std::io::Result<()>>,
    database: Database,
}

impl Server {
    /// Serves the API and the dashboard on other threads, and returns at once.
    pub fn start(
        database: Database,
        options: Options,
        listener: TcpListener,
    ) -> Result<Self, Error> {
        let address = listener.local_addr()?;
        listener.set_nonblocking(true)?;
        let stopping = Arc::new(Notify::new());
        let task = {
            let _runtime = database.runtime().enter();
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
            let router = http::router(AppState::new(database.store().clone(), options));
            let stopping = Arc::clone(&stopping);
            let stopped = async move { stopping.notified().await };
            tokio::spawn(
                axum::serve(listener, router).with_graceful_shutdown(stopped).into_future(),
            )
        };
        Ok(Self { address, stopping, task, database })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Takes no more connections, and waits up to ten seconds for the requests under way.
    pub fn stop(self) {}
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.notify_one();
        let finish = async { tokio::time::timeout(SHUTDOWN_TIME, &mut self.task).await };
        if self.database.runtime().block_on(finish).is_err() {
            tracing::warn!("stopped before every request had finished");
            self.task.abort();
        }
    }
}
