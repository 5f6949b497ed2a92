//! `--on polyfill:FILE`

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use limbwise_formats::case_file;
use limbwise_gpu::{Adapter, PolyfillFile, PolyfillSubject, Runner};

use super::{INSTALL_HINT, Target};
use crate::terminal::{self, count};

/// The whole file is compiled for each of its functions.
const MAX_MIB: u64 = 16;

/// A user's file. It is read once, since it may be a pipe or be saved again during the run.
#[derive(Clone)]
pub struct Named {
    pub path: String,
    file: OnceLock<Arc<PolyfillFile>>,
}

impl PartialEq for Named {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Named {
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let path = text.strip_prefix("polyfill:")?;
        let named = (!path.is_empty()).then(|| Self { path: path.into(), file: OnceLock::new() });
        Some(named.context("a WGSL file must follow `polyfill:`"))
    }

    pub fn file(&self) -> Result<&Arc<PolyfillFile>> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let text = String::from_utf8(case_file::read_at_most(self.path.as_ref(), MAX_MIB)?);
        let text = text.with_context(|| format!("{} is not UTF-8", self.path))?;
        let file = PolyfillFile::parse(&self.path, &text)
            .with_context(|| format!("cannot test {}", self.path))?;
        let functions = count(file.functions().len() as u64, "function");
        terminal::log(format!("{} has {functions} to test.", self.path));
        if !file.near_misses().is_empty() {
            let names = file.near_misses().join(", ");
            terminal::log(format!("warning: not tested, as Limbwise has no such name: {names}"));
        }
        Ok(self.file.get_or_init(|| Arc::new(file)))
    }

    pub fn targets(&self, runner: &Runner, adapters: &[Adapter]) -> Result<Vec<Target>> {
        let file = self.file()?;
        ensure!(!adapters.is_empty(), "there is no usable adapter to run WGSL on.\n{INSTALL_HINT}");
        let (fit, unfit): (Vec<_>, Vec<_>) =
            adapters.iter().cloned().partition(|it| !file.needs_int64() || it.capabilities().int64);
        ensure!(!fit.is_empty(), "{} needs an adapter with 64-bit integers", self.path);
        for adapter in unfit {
            let label = terminal::label(adapter.identity());
            terminal::log(format!("Leaving out {label}, which has no 64-bit integers."));
        }
        let target = |adapter: Adapter| {
            let (runner, file) = (runner.clone(), Arc::clone(file));
            Target::new(move |_| {
                PolyfillSubject::new(runner.clone(), adapter.clone(), Arc::clone(&file))
            })
        };
        Ok(fit.into_iter().map(target).collect())
    }
}
