//! Keeps what wgpu's back ends log, since many of a driver's errors appear nowhere else.

use std::sync::Mutex;

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::lock;

const MOST_LINES: usize = 8;

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Logger;

impl Log for Logger {
    /// wgpu says why a back end cannot start at the debug level.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let target = metadata.target();
        (metadata.level() <= Level::Warn && target.starts_with("wgpu_hal"))
            || target == "wgpu_core::instance"
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let (line, mut lines) = (record.args().to_string(), lock(&LINES));
            if lines.len() < MOST_LINES
                && (record.level() <= Level::Warn || line.contains("failed"))
            {
                lines.push(line);
            }
        }
    }

    fn flush(&self) {}
}

/// The logger is global, so only a worker does this.
pub(crate) fn install() {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}

/// The first lines since the last call.
pub(crate) fn take() -> String {
    std::mem::take(&mut *lock(&LINES)).join("\n")
}
