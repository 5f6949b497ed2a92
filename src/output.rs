//! Where commands write. No output replaces an input, a database or a case, and each is written
//! whole or not at all.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// How much of a file is read to tell what it is.
const SNIFFED_BYTES: u64 = 1 << 20;

/// What a command is about to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// LLVM IR or SPIR-V, which may replace the like from an earlier run.
    Case,
    /// It holds the hashes of tokens, so only its owner may read it.
    #[cfg_attr(not(feature = "server"), allow(dead_code))]
    Private,
    Other,
}

/// A file that may be written.
pub struct Output {
    /// Where the links lead.
    path: PathBuf,
    content: Content,
    /// A pipe or a device is written in place.
    is_stream: bool,
}

impl Output {
    /// Touches nothing.
    pub fn new(path: &Path, content: Content, inputs: &[impl AsRef<Path>]) -> Result<Self> {
        Self::check(path, content, inputs)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn check(path: &Path, content: Content, inputs: &[impl AsRef<Path>]) -> Result<Self> {
        ensure!(!path.is_dir(), "it is a folder");
        // Opening a pipe would wait for its reader, and then end its input.
        if path.exists() && !path.is_file() {
            return Ok(Self { path: path.to_owned(), content, is_stream: true });
        }
        let is_input =
            |input: &Path| input.is_file() && same_file::is_same_file(input, path).unwrap_or(false);
        if let Some(input) = inputs.iter().map(AsRef::as_ref).find(|input| is_input(input)) {
            bail!("that would overwrite the input file {}", input.display());
        }
        // Such as `/dev/stdout`, where that is a file.
        let is_stream =
            path.starts_with("/dev") && path.is_symlink() || path.starts_with("/dev/fd");
        let mut path = path.canonicalize().or_else(|_| path::absolute(path))?;
        // A link to a file that is yet to be made.
        if let Ok(target) = path.read_link() {
            path.pop();
            path.push(target);
        }
        let name = path.to_string_lossy();
        let of_log = ["-wal", "-shm", "-journal"].iter().find_map(|end| name.strip_suffix(end));
        let is_database = |path: &Path| start_of(path).starts_with(b"SQLite format 3\0");
        ensure!(!is_database(of_log.map_or(&path, Path::new)), "that would overwrite a database");
        let is_finding = ["case.ll", "finding.json"].iter().any(|name| path.ends_with(name))
            && path.with_file_name("finding.json").exists();
        let replaces_case = content != Content::Case && is_case(&start_of(&path));
        ensure!(!is_finding && !replaces_case, "that would overwrite a case");
        if path.exists() {
            File::options().append(true).open(&path)?;
        }
        check_writable(path.parent().unwrap_or(&path))?;
        Ok(Self { path, content, is_stream })
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_with(|file| Ok(file.write_all(bytes)?))
    }

    /// If `write` fails, the file stays as it was.
    pub fn write_with<T>(&self, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
        let attempt = || {
            if self.is_stream {
                return write(&mut File::create(&self.path)?);
            }
            let folder = self.path.parent().unwrap_or(&self.path);
            fs::create_dir_all(folder)?;
            let mut file = temporary_in(folder, self.content)?;
            if let (Ok(old), false) = (self.path.metadata(), self.content == Content::Private) {
                file.as_file().set_permissions(old.permissions())?;
            }
            let value = write(file.as_file_mut())?;
            file.as_file().sync_all()?;
            file.persist(&self.path)?;
            Ok(value)
        };
        attempt().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// A hidden file, with the permissions of any new one unless it is private.
pub fn temporary_in(folder: &Path, content: Content) -> Result<tempfile::NamedTempFile> {
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    Ok(match content {
        Content::Private => tempfile::NamedTempFile::new_in(folder)?,
        Content::Case | Content::Other => tempfile::Builder::new().make_in(folder, create)?,
    })
}

fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start));
    start
}

fn is_case(start: &[u8]) -> bool {
    const SPIRV_MAGIC: u32 = 0x0723_0203;
    let text = String::from_utf8_lossy(start);
    // A report quotes programs too.
    let is_llvm = !text.starts_with("<?xml")
        && text
            .lines()
            .any(|line| line.trim_start_matches([' ', '\t', '\u{feff}']).starts_with("define "));
    is_llvm
        || [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()]
            .iter()
            .any(|it| start.starts_with(it))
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
