//! Runs a command to its end.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus};

use tempfile::tempfile;

use crate::MAX_OUTPUT_BYTES;
use crate::deadline::{Deadline, Error, TICK};
use crate::group::Group;

/// How a command ended, and what it wrote.
#[derive(Debug)]
pub struct Output {
    /// `None` if it was killed at the deadline.
    pub status: Option<ExitStatus>,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error, with invalid UTF-8 replaced.
    pub stderr: String,
}

/// Runs `command` on `input`. Unless it exits by itself, it is killed with all that it started.
pub fn run(mut command: Command, input: &[u8], mut deadline: Deadline) -> Result<Output, Error> {
    // With files, nothing blocks on a full pipe, or on a grandchild that holds one open.
    let (mut stdin, stdout, stderr) = (tempfile()?, tempfile()?, tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut group = Group::spawn(command)?;
    let status = deadline.poll(|| {
        let status = group.wait(TICK)?;
        if stdout.metadata()?.len().max(stderr.metadata()?.len()) > MAX_OUTPUT_BYTES {
            return Err(io::Error::other(format!("it wrote over {} MiB", MAX_OUTPUT_BYTES >> 20)));
        }
        Ok(status)
    });
    if status.is_err() {
        group.kill();
    }
    let status = if matches!(status, Err(Error::TimedOut)) { None } else { Some(status?) };
    let stderr = String::from_utf8_lossy(&contents(stderr)?).into_owned();
    Ok(Output { status, stdout: contents(stdout)?, stderr })
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
