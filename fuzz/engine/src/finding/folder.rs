//! Saves a finding as a folder that is either whole or absent.

use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use fs_err as fs;
use serde_json::json;

use crate::{Attachment, Finding, Symptom, WrongRow};

pub(super) const CASE: &str = "case.ll";
pub(super) const RECORD: &str = "finding.json";
const REPORT: &str = "report.md";
/// The version of the record's format.
pub(super) const VERSION: u32 = 1;

/// Writes a new folder under `out` and gives its path. No existing folder is touched.
pub(crate) fn create(
    out: &Path,
    finding: &Finding,
    attachments: &[Attachment],
    command: &str,
) -> io::Result<PathBuf> {
    fs::create_dir_all(out)?;
    let temporary = tempfile::Builder::new().prefix(".unfinished-").tempdir_in(out)?;
    for attachment in attachments {
        let path = temporary.path().join(safe_path(&attachment.path));
        fs::create_dir_all(path.parent().unwrap_or(temporary.path()))?;
        write_synced(&path, &attachment.contents)?;
    }
    write_synced(&temporary.path().join(CASE), finding.case.to_string())?;
    write_synced(&temporary.path().join(REPORT), finding.report(command))?;
    write_synced(&temporary.path().join(RECORD), record(finding))?;

    let name = format!("{}-{}", finding.kind, finding.signature);
    let (mut folder, mut copy) = (out.join(&name), 1);
    while !move_if_free(temporary.path(), &folder)? {
        copy += 1;
        folder = out.join(format!("{name}-{copy}"));
    }
    // The temporary name is free now, and may soon be another campaign's.
    let _moved = temporary.keep();
    Ok(folder)
}

/// Brings the record in a saved finding's folder up to date.
pub(crate) fn update(folder: &Path, finding: &Finding) -> io::Result<()> {
    let temporary = folder.join(format!(".{RECORD}"));
    write_synced(&temporary, record(finding))
        .and_then(|()| fs::rename(&temporary, folder.join(RECORD)))
        .inspect_err(|_| _ = fs::remove_file(&temporary))
}

/// Network file systems and quotas may report a full disk only when the file is flushed.
fn write_synced(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(contents.as_ref())?;
    file.sync_all()
}

fn move_if_free(from: &Path, to: &Path) -> io::Result<bool> {
    if to.symlink_metadata().is_ok() {
        return Ok(false);
    }
    match fs::rename(from, to) {
        Ok(()) => Ok(true),
        // Another campaign took the name a moment ago.
        Err(e) if matches!(e.kind(), ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty) => {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

/// Keeps an attachment inside its folder, and off the engine's own files.
fn safe_path(path: &str) -> PathBuf {
    let parts = Path::new(path).components().filter(|part| matches!(part, Component::Normal(_)));
    let path: PathBuf = parts.collect();
    match path.iter().next() {
        None => "attachment".into(),
        Some(first) if [CASE, RECORD, REPORT].iter().any(|own| first == *own) => {
            Path::new("attachments").join(path)
        }
        Some(_) => path,
    }
}

impl Finding {
    /// What its record and the command's `--json` both hold.
    #[doc(hidden)]
    pub fn to_json(&self) -> serde_json::Value {
        let mut json = json!({
            "signature": self.signature,
            "group": self.group,
            "kind": self.kind,
            "layer": self.layer,
            "evidence": self.evidence,
            "count": self.count,
            "ops": self.ops(),
            "subject": self.subject,
            "lowering": self.variant.to_string(),
            "reduction_seconds": self.reduction.as_millis() as f64 / 1000.0,
            "message": self.symptom.to_string(),
        });
        if let Some(function) = &self.function {
            json["function"] = function.as_str().into();
        }
        json
    }
}

fn record(finding: &Finding) -> String {
    let mut record = finding.to_json();
    record["version"] = VERSION.into();
    record["choices"] = finding.choices.to_string().into();
    if let Some(cause) = &finding.cause {
        (record["cause"], record["reduced"]) =
            (cause.evidence.as_str().into(), cause.reduced.clone().into());
    }
    if let Symptom::WrongRows(rows) = &finding.symptom {
        record["rows"] = rows.iter().map(row_record).collect();
    }
    format!("{record:#}\n")
}

fn row_record(row: &WrongRow) -> serde_json::Value {
    fn strings(items: &[impl ToString]) -> Vec<String> {
        items.iter().map(ToString::to_string).collect()
    }
    json!({
        "arguments": strings(&row.arguments),
        "expected": strings(&row.expected),
        "actual": strings(&row.actual),
        "wrong": row.wrong,
    })
}
