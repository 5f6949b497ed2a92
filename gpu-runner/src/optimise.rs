//! `optimise=spirv-opt`: a shader as it is shipped, after `spirv-opt -O`.

use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use limbwise_fuzz::{Answer, Kind, SubjectError};
use limbwise_lower::{Kernel, Shader};
use limbwise_process::Deadline;

pub(crate) const COMMAND: [&str; 6] = ["spirv-opt", "-O", "--target-env=vulkan1.0", "-", "-o", "-"];
const DEADLINE: Duration = Duration::from_secs(60);

/// What the driver is given, or how the optimiser failed.
pub(crate) fn shader(kernel: &Kernel) -> Result<Result<Shader, Answer>, SubjectError> {
    if !kernel.lowering().is_optimised() {
        return Ok(Ok(kernel.shader()));
    }
    let ended = run(&COMMAND[1..], &kernel.shader().into_bytes())?;
    let failure = |kind, what: String| {
        Answer::Failed(kind, format!("spirv-opt {what}\n{}", ended.stderr).trim().to_owned())
    };
    Ok(match ended.status {
        Some(status) if status.success() => Ok(Shader::Spirv(
            ended.stdout.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(),
        )),
        Some(status) if limbwise_process::was_killed(status) && cfg!(unix) => {
            Err(Answer::Skipped("spirv-opt was killed".to_owned()))
        }
        Some(status) => Err(failure(
            if status.code() == Some(1) { Kind::Rejected } else { Kind::Crash },
            format!("ended with {status}"),
        )),
        None => Err(failure(Kind::Hang, "gives no answer".to_owned())),
    })
}

pub(crate) fn version() -> Result<String, SubjectError> {
    // Older releases print it to the standard error.
    let ended = run(&["--version"], &[])?;
    Ok(format!("{}{}", String::from_utf8_lossy(&ended.stdout), ended.stderr).trim().to_owned())
}

fn run(arguments: &[&str], input: &[u8]) -> Result<limbwise_process::Output, SubjectError> {
    let mut command = Command::new(COMMAND[0]);
    command.args(arguments);
    limbwise_process::run(command, input, Deadline::new(DEADLINE, &AtomicBool::new(false))).map_err(
        |error| SubjectError::Unusable(format!("cannot run spirv-opt, of SPIRV-Tools: {error}")),
    )
}
