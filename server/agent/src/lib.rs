//! Fuzzes a machine's adapters and reports to a Limbwise server.
//!
//! An [`Agent`] works on any [`Device`]. Every report goes to a [`Spool`] on disk first, and leaves
//! it when the server has acknowledged it. Progress and errors are logged through `tracing`.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use limbwise_agent::{Agent, Client, Device, Rounds, Spool};
//!
//! fn list_devices() -> Vec<Arc<dyn Device>> {
//!     // Ask the system afresh, so that a new driver is noticed.
//!     Vec::new()
//! }
//!
//! let client = Client::new("https://farm.example", &std::env::var("LIMBWISE_TOKEN")?, None)?;
//! let spool = Spool::open("spool", 256 << 20)?;
//! Agent::new(client, spool, list_devices).run(&Rounds::default())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod client;
mod device;
mod example;
mod outbox;
mod report;
mod rounds;
mod seeds;
mod spool;

use std::io;
use std::path::PathBuf;

pub use agent::Agent;
pub use client::Client;
pub use device::Device;
pub use outbox::Delivery;
pub use rounds::Rounds;
pub use spool::Spool;

/// Why an agent cannot start or go on. What a server or a device does is never one of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server's address cannot be used, for this reason.
    #[error("the server's address {0}")]
    Address(&'static str),
    /// The token cannot be a server's.
    #[error("the token must be one word of ASCII, as `limbwise token create` prints it")]
    Token,
    /// The certificate authority's file is of no use.
    #[error("the CA file holds no certificate in PEM form, or a damaged one")]
    Certificates,
    /// This spool belongs to another process.
    #[error("another process is using the spool {}", .0.display())]
    SpoolInUse(PathBuf),
    /// The spool cannot be read or written.
    #[error("cannot use the spool")]
    Spool(#[from] io::Error),
    /// A campaign could not be run.
    #[error(transparent)]
    Campaign(#[from] limbwise_fuzz::CampaignError),
}
