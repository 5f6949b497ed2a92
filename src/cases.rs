//! The built-in corpus, and what commands add to the cases that they read.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use include_dir::{Dir, DirEntry, include_dir};
use limbwise_formats::case_file::{CaseFile, is_case};
use limbwise_fuzz::generate_inputs;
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
                    terminal::log,
                )?);
            }
            DirEntry::File(_) => {}
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// For commands that show a function as the user's own.
pub fn warn_if_imported(file: &CaseFile) {
    if file.is_imported {
        terminal::log(
            "warning: an imported function has no branches or memory, and its loads and phis \
                 are parameters, so it may not do what the original does",
        );
    }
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
