//! Reads cases from files and folders.

#![allow(missing_docs, reason = "only Limbwise's own crates use it")]

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use limbwise_interp::{Case, Program, parts};
use walkdir::WalkDir;

pub use crate::llvm_file::Dataflow;
use crate::{SpirvError, from_spirv, llvm_file};

/// Takes warnings and notes.
pub type Log = fn(String);

const MAX_FILE_MIB: u64 = 256;

/// Refuses a size that [`read`] would.
pub fn check_size(bytes: u64) -> Result<()> {
    ensure_within(bytes, MAX_FILE_MIB)
}

fn ensure_within(bytes: u64, mib: u64) -> Result<()> {
    ensure!(bytes <= mib << 20, "a file has at most {mib} MiB");
    Ok(())
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_at_most(path, MAX_FILE_MIB)
}

/// Reads a file, a pipe or a device, but never more than the limit.
pub fn read_at_most(path: &Path, mib: u64) -> Result<Vec<u8>> {
    let (file, place) = (fs_err::File::open(path)?, || path.display().to_string());
    ensure_within(file.metadata()?.len(), mib).with_context(place)?;
    let mut bytes = Vec::new();
    file.take((mib << 20) + 1).read_to_end(&mut bytes)?;
    ensure_within(bytes.len() as u64, mib).with_context(place)?;
    Ok(bytes)
}

/// A case and where it came from.
pub struct CaseFile {
    pub path: PathBuf,
    pub case: Case,
    /// The functions that are not read exactly, by name.
    pub dataflow: BTreeMap<String, Dataflow>,
    /// The functions that are no programs, each with its `@`.
    pub left_out: Vec<String>,
}

impl CaseFile {
    /// Reads a file, or the case in a finding's folder.
    pub fn read(path: &Path, loop_bound: Option<u32>, log: Log) -> Result<Self> {
        let path = if is_finding(path) { path.join("case.ll") } else { path.to_owned() };
        ensure!(!path.is_dir(), "{} is a folder, and no finding's: name a file", path.display());
        let bytes = read(&path)?;
        Self::parse(path, &bytes, loop_bound, log)
    }

    pub fn parse(path: PathBuf, bytes: &[u8], loop_bound: Option<u32>, log: Log) -> Result<Self> {
        let place = || path.display().to_string();
        if has_extension(&path, "spv") {
            let (case, left_out) = case_of_spirv(&path, bytes, log).with_context(place)?;
            return Ok(Self { path, case, dataflow: BTreeMap::new(), left_out });
        }
        llvm_file::read(path.clone(), &String::from_utf8_lossy(bytes), loop_bound, log)
            .with_context(place)
    }

    /// The function of this name, with or without its `@`, or else the only function.
    pub fn program(&self, name: Option<&str>) -> Result<&Program> {
        let path = self.path.display();
        match (name, self.case.programs()) {
            (Some(name), _) => parts::find_program(&self.case, name).with_context(|| {
                let name = name.strip_prefix('@').unwrap_or(name);
                format!("{path} has no function @{name}; it has {}", names(self.case.programs()))
            }),
            (None, [only]) => Ok(only),
            (None, _) => {
                bail!("{path} has several functions; name one of {}", names(self.case.programs()))
            }
        }
    }
}

/// Lists functions for a message.
pub fn names(programs: &[Program]) -> String {
    const MOST: usize = 50;
    let mut names: Vec<_> =
        programs.iter().take(MOST).map(|program| parts::global(program.name())).collect();
    if programs.len() > MOST {
        names.push(format!("and {}", count(programs.len() - MOST, "other")));
    }
    names.join(", ")
}

/// The functions of a module that are programs, and the names of the others. Each of those gets a
/// warning, unless there are only others.
fn case_of_spirv(path: &Path, bytes: &[u8], log: Log) -> Result<(Case, Vec<String>)> {
    let (mut programs, mut left_out, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for function in from_spirv(bytes)? {
        let name = format!("@{}", function.name.escape_debug());
        let place = format!("in {name}");
        match function.program {
            Ok(program) => programs.push(program),
            Err(error @ SpirvError::Unsupported(_)) => {
                left_out.push(Error::new(error).context(place));
                names.push(name);
            }
            Err(error) => return Err(error).context(place),
        }
    }
    if programs.is_empty() {
        let empty = || SpirvError::Unsupported("a module without functions".to_owned()).into();
        return Err(left_out.into_iter().next().unwrap_or_else(empty));
    }
    for why in left_out {
        log(format!("warning: a function of {} is left out: {why:#}", path.display()));
    }
    Ok((case_of(programs)?, names))
}

/// A case without directives.
pub fn case_of(programs: impl IntoIterator<Item = Program>) -> Result<Case> {
    let mut programs = programs.into_iter();
    let mut case = Case::new(programs.next().context("there is no function")?);
    programs.try_for_each(|program| case.add_program(program))?;
    Ok(case)
}

/// Reads each file, and every `.ll` and `.spv` file under each folder in the order of their names,
/// apart from shaders. Of a finding's folder only the case is read, since it holds other such files.
pub fn read_all(paths: &[PathBuf], loop_bound: Option<u32>, log: Log) -> Result<Vec<CaseFile>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(CaseFile::read(path, loop_bound, log)?);
            continue;
        }
        let before = files.len();
        let mut entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                // What a link to a parent leads to is being read already.
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) if error.path().is_some_and(is_hidden) => continue,
                entry => entry.map_err(|error| anyhow!("{error}"))?,
            };
            if entry.file_type().is_dir() && is_finding(entry.path()) {
                files.push(CaseFile::read(entry.path(), loop_bound, log)?);
                entries.skip_current_dir();
            } else if is_case(entry.path()) && entry.path().is_file() {
                match CaseFile::read(entry.path(), loop_bound, log) {
                    Err(why) if matches!(why.downcast_ref(), Some(SpirvError::Unsupported(_))) => {
                        log(format!("warning: a file is left out: {why:#}"));
                    }
                    file => files.push(file?),
                }
            }
        }
        ensure!(
            files.len() > before,
            "{} holds no .ll file, and no .spv file with a program",
            path.display()
        );
    }
    Ok(files)
}

fn is_finding(path: &Path) -> bool {
    path.join("finding.json").is_file()
}

pub fn is_case(path: &Path) -> bool {
    !is_hidden(path) && (has_extension(path, "ll") || has_extension(path, "spv"))
}

/// Hidden files are editors' and macOS's leftovers, such as `._add.ll`.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
