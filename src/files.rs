//! Reads cases from files, folders and the built-in corpus, and tries folders for writing.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, DirEntry, include_dir};
use limbwise_interp::{Case, Program};
use limbwise_lower::Pins;
use walkdir::WalkDir;

static CORPUS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/corpus");

/// A case and where it came from.
pub struct CaseFile {
    pub path: PathBuf,
    pub case: Case,
}

impl CaseFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path.to_owned(), &fs_err::read(path)?)
    }

    fn parse(path: PathBuf, bytes: &[u8]) -> Result<Self> {
        let case = Case::parse(&String::from_utf8_lossy(bytes));
        Ok(Self { case: case.with_context(|| path.display().to_string())?, path })
    }

    /// The function of this name, with or without its `@`, or else the only function.
    pub fn program(&self, name: Option<&str>) -> Result<&Program> {
        let (path, programs) = (self.path.display(), self.case.programs());
        let names: Vec<_> = programs.iter().map(|program| format!("@{}", program.name())).collect();
        let names = names.join(", ");
        match (name.map(|name| name.strip_prefix('@').unwrap_or(name)), programs) {
            (_, []) => bail!("{path} defines no function"),
            (Some(name), _) => self
                .case
                .program(name)
                .with_context(|| format!("{path} has no function @{name}; it has {names}")),
            (None, [only]) => Ok(only),
            (None, _) => bail!("{path} has several functions; name one of {names}"),
        }
    }

    /// The case's own lowering, with the axes that the user pinned changed.
    pub fn pins(&self, asked: Option<&Pins>) -> Result<Pins> {
        let own: Result<Pins, _> = self.case.lowering().unwrap_or_default().parse();
        let own = own.with_context(|| format!("{}: bad `; lowering:`", self.path.display()))?;
        Ok(asked.map_or(own.clone(), |asked| asked.over(&own)))
    }
}

/// Reads each file, and every `.ll` file under each folder in the order of their names. Of a
/// finding's folder only the case is read, since building its Cargo project leaves other `.ll` files.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<CaseFile>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(CaseFile::read(path)?);
            continue;
        }
        let before = files.len();
        let mut entries = WalkDir::new(path).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next().transpose()? {
            if entry.file_type().is_dir() && entry.path().join("finding.json").is_file() {
                files.push(CaseFile::read(&entry.path().join("case.ll"))?);
                entries.skip_current_dir();
            } else if is_case(entry.path()) && entry.path().is_file() {
                files.push(CaseFile::read(entry.path())?);
            }
        }
        ensure!(files.len() > before, "{} holds no .ll file", path.display());
    }
    Ok(files)
}

pub fn corpus() -> Result<Vec<CaseFile>> {
    let (mut entries, mut files) = (Vec::from_iter(CORPUS.entries()), Vec::new());
    while let Some(entry) = entries.pop() {
        match entry {
            DirEntry::Dir(folder) => entries.extend(folder.entries()),
            DirEntry::File(file) if is_case(file.path()) => {
                files
                    .push(CaseFile::parse(Path::new("corpus").join(file.path()), file.contents())?);
            }
            DirEntry::File(_) => {}
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// Hidden files are editors' and macOS's leftovers, such as `._add.ll`.
fn is_case(path: &Path) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ll"))
}

/// Tries the folder, or its nearest parent, so that a run that saves nothing leaves nothing behind.
pub fn check_writable(folder: &Path) -> Result<()> {
    let folder = path::absolute(folder)?;
    let existing = folder.ancestors().find(|path| path.symlink_metadata().is_ok());
    let existing = existing.unwrap_or(&folder);
    ensure!(existing.is_dir(), "{} is not a folder", existing.display());
    tempfile::tempfile_in(existing)?;
    Ok(())
}
