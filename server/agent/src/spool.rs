//! The folder in which reports wait until the server has them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs_err as fs;
use fs4::TryLockError;
use limbwise_protocol::Report;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The version of a report file's format.
const VERSION: u32 = 1;

/// The subfolders of a spool.
#[derive(Clone, Copy)]
pub(crate) enum Subfolder {
    /// Reports that wait for a receipt.
    Reports,
    /// What will never be sent, each with its reason.
    SetAside,
    /// Failures whose reduction was interrupted.
    Unfinished,
    /// Files that are being written.
    Temporary,
}

impl Subfolder {
    const ALL: [Self; 4] = [Self::Reports, Self::SetAside, Self::Unfinished, Self::Temporary];

    fn name(self) -> &'static str {
        match self {
            Self::Reports => "reports",
            Self::SetAside => "set-aside",
            Self::Unfinished => "unfinished",
            Self::Temporary => "drafts",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    /// A later format may have none, and is still to be known by its version.
    #[serde(default)]
    report: T,
}

/// A folder that keeps reports across outages and restarts. One process has it at a time.
pub struct Spool {
    folder: PathBuf,
    limit: u64,
    /// The number at the front of the newest report's name.
    newest: u64,
    _lock: std::fs::File,
}

impl Spool {
    /// Opens or makes the folder. An agent pauses while it holds `limit` bytes or more.
    pub fn open(folder: impl Into<PathBuf>, limit: u64) -> Result<Self, Error> {
        let folder = folder.into();
        for subfolder in Subfolder::ALL {
            fs::create_dir_all(folder.join(subfolder.name()))?;
        }
        let lock = fs::File::create(folder.join("lock"))?.into_file();
        // The standard library's lock is unsupported on Android.
        match fs4::FileExt::try_lock(&lock) {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(Error::SpoolInUse(folder)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        let mut spool = Self { folder, limit, newest: 0, _lock: lock };
        let number = |path: &PathBuf| path.file_name()?.to_str()?.get(..13)?.parse().ok();
        spool.newest = spool.list(Subfolder::Reports)?.iter().filter_map(number).max().unwrap_or(0);
        Ok(spool)
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn path(&self, subfolder: Subfolder, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(subfolder.name()).join(name)
    }

    /// In order of their names, which for reports is that of their age.
    pub(crate) fn list(&self, subfolder: Subfolder) -> io::Result<Vec<PathBuf>> {
        let entries = fs::read_dir(self.folder.join(subfolder.name()))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        Ok(paths)
    }

    pub(crate) fn is_full(&self) -> io::Result<bool> {
        let mut bytes = 0;
        // Only a running agent removes unfinished cases, so they must not pause it.
        for subfolder in [Subfolder::Reports, Subfolder::SetAside] {
            let sizes = self.list(subfolder)?.into_iter().filter_map(|path| path.metadata().ok());
            bytes += sizes.map(|metadata| metadata.len()).sum::<u64>();
        }
        Ok(bytes >= self.limit)
    }

    /// Gives the report its id. It is on the disk when this returns.
    pub(crate) fn store(&mut self, mut report: Report) -> io::Result<()> {
        // A server orders builds by their first report, so a clock that goes back must not reorder them.
        self.newest = unix_milliseconds().max(self.newest + 1);
        report.id = format!("{:013}-{:016x}", self.newest, fastrand::u64(..));
        let path = self.path(Subfolder::Reports, format!("{}.json", report.id));
        self.write(&path, &serde_json::to_vec(&Envelope { version: VERSION, report })?)
    }

    /// A stored report, or what is wrong with its file.
    pub(crate) fn read(&self, path: &Path) -> Result<Report, String> {
        let damaged = |error: serde_json::Error| format!("the file is damaged: {error}");
        let bytes = fs::read(path).map_err(|error| error.to_string())?;
        let Envelope { version, report } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if version > VERSION {
            return Err(format!("format {version} is from a later Limbwise"));
        }
        serde_json::from_value(report).map_err(damaged)
    }

    /// Moves a file out of the way, with a note on why, and gives its new path.
    pub(crate) fn set_aside(&self, path: &Path, reason: &str) -> io::Result<PathBuf> {
        let kept = self.path(Subfolder::SetAside, path.file_name().unwrap_or_default());
        self.write(&kept.with_extension("why.txt"), format!("{reason}\n").as_bytes())?;
        fs::rename(path, &kept)?;
        Ok(kept)
    }

    /// After a power cut, the file is either whole or as it was.
    pub(crate) fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let temporary = self.path(Subfolder::Temporary, "draft");
        let mut file = fs::File::create(&temporary)?;
        file.write_all(contents)?;
        file.sync_all()?;
        drop(file);
        fs::rename(temporary, path)?;
        #[cfg(unix)]
        fs::File::open(path.parent().unwrap_or(&self.folder))?.sync_all()?;
        Ok(())
    }
}

pub(crate) fn unix_milliseconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64)
}
