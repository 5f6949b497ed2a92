//! Where commands write.

use std::path::{self, Path};

use anyhow::{Result, ensure};

/// Tries the folder, or its nearest parent, so that a run that saves nothing leaves nothing behind.
pub fn check_writable(folder: &Path) -> Result<()> {
    let folder = path::absolute(folder)?;
    let existing = folder.ancestors().find(|path| path.symlink_metadata().is_ok());
    let existing = existing.unwrap_or(&folder);
    ensure!(existing.is_dir(), "{} is not a folder", existing.display());
    tempfile::tempfile_in(existing)?;
    Ok(())
}
