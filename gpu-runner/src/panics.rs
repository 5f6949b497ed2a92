//! Turns a panic in naga or wgpu into a crash report that says whose it was.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use crate::dispatch::Fault;

thread_local! {
    static SITE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Makes [`catch`] name the crate that panicked. The hook is global, so only a worker does this.
pub(crate) fn record_sites() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        SITE.set(info.location().map(|location| site(location.file(), location.line())));
        print(info);
    }));
}

pub(crate) fn catch<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let site = SITE.take().unwrap_or_else(|| "naga or wgpu panicked".into());
        Err(Fault::Crash(format!("{site}: {message}")))
    })
}

/// Keeps the crate's folder and what follows. The rest would put a user's home into reports.
fn site(file: &str, line: u32) -> String {
    let file = file.replace('\\', "/");
    let (folder, path) = file.rsplit_once("/src/").unwrap_or(("", &file));
    let package = folder.rsplit('/').next().unwrap_or_default();
    format!("{package} panicked at src/{path}:{line}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_names_the_crate_and_not_the_home_folder() {
        let file = "/home/me/.cargo/registry/src/index/naga-31.0.1/src/back/spv/block.rs";
        assert_eq!(site(file, 1789), "naga-31.0.1 panicked at src/back/spv/block.rs:1789");
    }

    #[test]
    fn a_panic_is_a_crash() {
        let caught = catch::<()>(|| panic!("width {}", 64));
        assert_eq!(caught, Err(Fault::Crash("naga or wgpu panicked: width 64".into())));
    }
}
