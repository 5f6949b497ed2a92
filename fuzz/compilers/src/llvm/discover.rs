//! Finds one of LLVM's executables, and its version.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use limbwise_fuzz::SubjectError;

use crate::Patience;
use crate::child;

/// The first whose pointers are `ptr`.
const OLDEST: u32 = 15;
/// The highest version suffix that is looked for.
const NEWEST: u32 = 60;

/// An executable that has stated its version.
#[derive(Clone, Debug)]
pub(super) struct Installed {
    pub path: PathBuf,
    /// Such as `22.1.8`.
    pub version: String,
    pub major: u32,
    /// The processor that it compiles for by default.
    pub host: Option<String>,
}

/// The newer of `NAME` and the highest `NAME-VERSION`, in `directory` or else on the `PATH`. A
/// system's plain `opt` is often years older than the one that was installed on purpose.
pub(super) fn find(
    name: &str,
    directory: Option<&Path>,
    patience: &Patience,
) -> Result<Installed, SubjectError> {
    let asked = locate(name, directory).map(|path| ask(path, patience));
    let newest = asked.max_by_key(|asked| asked.as_ref().map(|installed| installed.major).ok());
    let installed = newest.unwrap_or_else(|| Err(missing(name, directory)))?;
    if installed.major < OLDEST {
        let (path, version) = (installed.path.display(), &installed.version);
        let reason = format!("{path} is of LLVM {version}, and {OLDEST} or later is needed");
        return Err(SubjectError::Unusable(reason));
    }
    Ok(installed)
}

/// The highest `NAME-VERSION`, and then `NAME`.
pub(super) fn locate(name: &str, directory: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    suffixed(name, directory).take(1).chain(executable(name, directory))
}

/// Each `NAME-VERSION`, the highest first.
pub(super) fn suffixed(name: &str, directory: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    (1..=NEWEST).rev().filter_map(move |major| executable(&format!("{name}-{major}"), directory))
}

fn executable(name: &str, directory: Option<&Path>) -> Option<PathBuf> {
    match directory {
        Some(directory) => which::which(path::absolute(directory.join(name)).ok()?).ok(),
        None => which::which_in_global(name, env::var_os("PATH")).ok()?.next(),
    }
}

fn missing(name: &str, directory: Option<&Path>) -> SubjectError {
    SubjectError::Unusable(match directory {
        Some(directory) => format!("there is no `{name}` or `{name}-N` in {}", directory.display()),
        None => format!(
            "there is no `{name}` or `{name}-N` on the PATH: install LLVM, or name the folder of \
             its tools with --llvm-dir"
        ),
    })
}

fn ask(path: PathBuf, patience: &Patience) -> Result<Installed, SubjectError> {
    let command = || {
        let mut command = Command::new(&path);
        command.arg("--version");
        command
    };
    let ended = child::run(command, &[], &super::at_least_default(patience))?;
    let text = String::from_utf8_lossy(&ended.stdout);
    let after = |label| Some(text.split_once(label)?.1.split_whitespace().next()?.to_owned());
    let version = after("LLVM version ").unwrap_or_default();
    let Some(major) = version.split('.').next().and_then(|major| major.parse().ok()) else {
        let reason = format!("`{} --version` states no version of LLVM", path.display());
        return Err(SubjectError::Unusable(format!("{reason}\n{}", ended.stderr).trim().into()));
    };
    Ok(Installed { path, version, major, host: after("Host CPU: ") })
}
