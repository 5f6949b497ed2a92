//! Starting and stopping.

use std::net::{SocketAddr, TcpListener};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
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
    /// For the wait for a request's head, and again for its body and its answer.
    #[doc(hidden)]
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let rate = const { NonZeroU32::new(100).unwrap() };
        Self {
            private: false,
            rate,
            attachments: Arc::new(|_, _| Vec::new()),
            timeout: Duration::from_secs(120),
        }
    }
}

/// A running server. Dropping it stops it.
pub struct Server {
    address: SocketAddr,
    stopping: Arc<Notify>,
    task: JoinHandle<()>,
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
            let timeout = options.timeout;
            let router = http::router(AppState::new(database.store().clone(), options));
            tokio::spawn(serve(listener, router, timeout, Arc::clone(&stopping)))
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

/// `axum::serve` sets no timer, and so would keep a silent connection for ever.
async fn serve(
    mut listener: tokio::net::TcpListener,
    router: axum::Router,
    timeout: Duration,
    stopping: Arc<Notify>,
) {
    let (connections, mut http) = (GracefulShutdown::new(), http1::Builder::new());
    http.timer(TokioTimer::new()).header_read_timeout(timeout);
    loop {
        let (stream, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = stopping.notified() => break,
        };
        _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), service)));
    }
    drop(listener);
    connections.shutdown().await;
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
