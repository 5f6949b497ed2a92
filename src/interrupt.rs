//! Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

/// Gives a flag that Ctrl-C or a request to terminate sets. Call it once.
///
/// Further signals do nothing more: `timeout` and `cargo run` can deliver one Ctrl-C twice.
pub fn flag() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    let handlers = Arc::clone(&flag);
    ctrlc::set_handler(move || handlers.store(true, Ordering::Relaxed))
        .context("cannot listen for Ctrl-C")?;
    Ok(flag)
}
