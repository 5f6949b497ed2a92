//! The built-in corpus, and what commands add to the cases that they read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::{Dir, DirEntry, include_dir};
use limbwise_formats::case_file::{self, CaseFile, is_case};
use limbwise_fuzz::generate_inputs;
use limbwise_interp::parts::{Options, global};
use limbwise_interp::{Case, Program};

use crate::terminal;

static CORPUS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/corpus");

pub fn corpus() -> Result<Vec<CaseFile>> {
    let (mut entries, mut files) = (Vec::from_iter(CORPUS.entries()), Vec::new());
    while let Some(entry) = entries.pop() {
        match entry {
            DirEntry::Dir(folder) => entries.extend(folder.entries()),
            DirEntry::File(file) if is_case(file.path()) => {
                files.push(CaseFile::parse(
                    Path::new("corpus").join(file.path()),
                    file.contents(),
                    None,
                    terminal::log,
                )?);
            }
            DirEntry::File(_) => {}
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// How files are read.
#[derive(clap::Args)]
#[group(skip)]
pub struct Reading {
    /// How often a loop may repeat; an input that needs more is not evaluated [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(Options::MAX_LOOP_BOUND)))]
    loop_bound: Option<u32>,
}

impl Reading {
    pub fn file(&self, path: &Path) -> Result<CaseFile> {
        CaseFile::read(path, self.loop_bound, terminal::log)
    }

    pub fn all(&self, paths: &[PathBuf]) -> Result<Vec<CaseFile>> {
        case_file::read_all(paths, self.loop_bound, terminal::log)
    }
}

/// The functions that are not read exactly, each with its `@`.
pub fn dataflow<'a>(files: impl IntoIterator<Item = &'a CaseFile>) -> Vec<String> {
    files.into_iter().flat_map(|file| file.dataflow.keys()).map(|name| global(name)).collect()
}

/// The line of a summary on those functions, if there are any.
pub fn dataflow_line(names: &[String]) -> Option<String> {
    (!names.is_empty())
        .then(|| format!("DATAFLOW ONLY, not the function as written: {}", names.join(", ")))
}

/// Adds run lines with generated inputs, and says whether there is one that a device can check.
pub fn add_generated_runs(case: &mut Case, program: &Program, rows: usize) -> Result<bool> {
    let (inputs, mut seen) = (generate_inputs(program, rows, 1), HashSet::new());
    let (outcomes, mut has_value) = (program.eval_batch(&inputs)?, false);
    for row in (0..inputs.rows()).filter(|row| seen.insert(inputs.row(*row))) {
        let expected = outcomes.row(row);
        has_value |= expected.iter().any(|outcome| outcome.value().is_some());
        case.add_run(program.name(), inputs.row(row), expected)?;
    }
    Ok(has_value)
}
