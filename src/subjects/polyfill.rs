//! `--on polyfill:FILE`

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use limbwise_formats::case_file;
use limbwise_gpu::{Adapter, PolyfillFile, PolyfillSubject, Runner};

use super::{INSTALL_HINT, Options, Target};
use crate::interrupt;
use crate::terminal::{self, count};

/// The whole file is compiled for each of its functions.
const MAX_MIB: u64 = 16;

/// A user's file. It is read once, since it may be a pipe or be saved again during the run.
#[derive(Clone)]
pub struct Named {
    pub path: String,
    file: Arc<OnceLock<Arc<PolyfillFile>>>,
}

impl PartialEq for Named {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Named {
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let path = text.strip_prefix("polyfill:")?;
        let named = (!path.is_empty()).then(|| Self { path: path.into(), file: Arc::default() });
        Some(named.context("a WGSL, GLSL or SPIR-V file must follow `polyfill:`"))
    }

    pub fn file(&self, options: &Options) -> Result<&Arc<PolyfillFile>> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let read =
            |path: &String| Ok((path.clone(), case_file::read_at_most(path.as_ref(), MAX_MIB)?));
        let files = [&self.path]
            .into_iter()
            .chain(&options.functions.include)
            .map(read)
            .collect::<Result<Vec<_>>>()?;
        let adapters = || {
            let (runner, adapters) = options.adapters(&interrupt::flag()?)?;
            ensure!(
                !adapters.is_empty(),
                "there is no usable adapter to run it on.\n{INSTALL_HINT}"
            );
            Ok((runner, adapters))
        };
        let file = PolyfillFile::read(&files, &options.functions.request()?, adapters)
            .with_context(|| format!("cannot test {}", self.path))?;
        let functions = count(file.functions().len() as u64, "function");
        terminal::log(format!("{} has {functions} to test.", self.path));
        if !file.near_misses().is_empty() {
            let names = file.near_misses().join(", ");
            terminal::log(format!("warning: not tested, as Limbwise has no such name: {names}"));
        }
        file.warnings().iter().for_each(|warning| terminal::log(format!("warning: {warning}")));
        Ok(self.file.get_or_init(|| Arc::new(file)))
    }

    pub fn targets(
        &self,
        options: &Options,
        runner: &Runner,
        adapters: &[Adapter],
    ) -> Result<Vec<Target>> {
        let (file, mut fit) = (self.file(options)?, Vec::new());
        ensure!(!adapters.is_empty(), "there is no usable adapter to run it on.\n{INSTALL_HINT}");
        for adapter in adapters {
            match file.lack(adapter) {
                Some(lack) => terminal::log(format!(
                    "Leaving out {}, which has no {lack}.",
                    terminal::label(adapter.identity())
                )),
                None => fit.push(adapter.clone()),
            }
        }
        ensure!(
            !fit.is_empty(),
            "{} needs an adapter with {}",
            self.path,
            file.lack(&adapters[0]).unwrap_or_default()
        );
        let target = |adapter: Adapter| {
            let (runner, file) = (runner.clone(), Arc::clone(file));
            Target::new(move |_| {
                PolyfillSubject::new(runner.clone(), adapter.clone(), Arc::clone(&file))
            })
        };
        Ok(fit.into_iter().map(target).collect())
    }
}
