//! Supervises child processes for Limbwise's own crates, and may change in any release.
//!
//! [`run`] runs a command once, and a [`Child`] answers requests over its pipes.
//!
//! ```no_run
//! use std::{process::Command, sync::atomic::AtomicBool, time::Duration};
//!
//! use limbwise_process::{Deadline, run};
//!
//! let stop = AtomicBool::new(false);
//! let output = run(Command::new("sort"), b"b\na\n", Deadline::new(Duration::from_secs(5), &stop))?;
//! assert_eq!(output.stdout, b"a\nb\n");
//! # Ok::<(), limbwise_process::Error>(())
//! ```

mod child;
mod deadline;
mod group;
mod once;

pub use child::{Child, quote_tail};
pub use deadline::{Deadline, Error, TICK};
pub use group::{signal, was_killed};
pub use once::{Output, run};

/// Far above any answer. It keeps a command that never stops writing from filling memory or disk.
pub const MAX_OUTPUT_BYTES: u64 = 256 << 20;

#[cfg(all(test, unix))]
mod tests;
