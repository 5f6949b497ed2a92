//! One run of one shader on byte buffers.

use std::ops::Range;
use std::time::Duration;

use limbwise_lower::Shader;
use serde::{Deserialize, Serialize};

const WORKGROUP_SIZE: usize = 64;

/// A compute shader whose entry point is `main`. In group 0, it reads binding 0 and writes binding 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Code {
    Wgsl(String),
    /// Handed to Vulkan as it is.
    Spirv(Vec<u32>),
}

impl From<Shader> for Code {
    fn from(shader: Shader) -> Self {
        match shader {
            Shader::Wgsl(text) => Self::Wgsl(text),
            Shader::Spirv(words) => Self::Spirv(words),
            _ => unreachable!("the shader's language is newer than this runner"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    pub code: Code,
    #[serde(with = "serde_bytes")]
    pub input: Vec<u8>,
    /// What the output buffer holds before the shader runs.
    #[serde(with = "serde_bytes")]
    pub prefill: Vec<u8>,
    pub workgroups: u32,
    /// Whether the device may use a pipeline that it has made of the same code.
    pub may_reuse: bool,
}

impl Dispatch {
    pub fn new(code: Code, input: Vec<u8>, prefill: Vec<u8>, workgroups: u32) -> Self {
        Self { code, input, prefill, workgroups, may_reuse: false }
    }

    /// The same shader on the rows of these workgroups. Each has an equal part of both buffers.
    pub fn part(&self, workgroups: Range<u32>) -> Self {
        let part = |buffer: &[u8]| match buffer.len() / self.workgroups as usize {
            // A shader without parameters has one element of input.
            bytes if bytes < WORKGROUP_SIZE => buffer.to_vec(),
            bytes => {
                buffer[workgroups.start as usize * bytes..workgroups.end as usize * bytes].into()
            }
        };
        let (input, prefill) = (part(&self.input), part(&self.prefill));
        let may_reuse = self.may_reuse || workgroups.start > 0;
        Self { may_reuse, ..Self::new(self.code.clone(), input, prefill, workgroups.len() as u32) }
    }

    /// Whether some invocation left all of its output as it was.
    pub fn has_unwritten_row(&self, output: &[u8]) -> bool {
        let bytes = (output.len() / (self.workgroups as usize * WORKGROUP_SIZE)).max(1);
        output.chunks(bytes).zip(self.prefill.chunks(bytes)).any(|(after, before)| after == before)
    }
}

/// The output buffer after a shader has run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Output {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// How long the device took, apart from compiling.
    pub time: Duration,
}

/// Why a request to a device has no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Rejected(String),
    #[error("{0}")]
    Crash(String),
    #[error("{0}")]
    Hang(String),
    /// The GPU was reset, for this shader or for anything else that ran on it.
    #[error("the device was lost: {0}")]
    Lost(String),
    /// Something outside ended the device's process, so the shader can be run again.
    #[error("{0}")]
    Disturbed(String),
    /// Memory or a limit ran out, which is nobody's bug.
    #[error("{0}")]
    Exhausted(String),
    /// Something failed that has nothing to do with the shader.
    #[error("{0}")]
    Unusable(String),
    #[error("interrupted")]
    Interrupted,
    /// A browser's page has left, and may come back.
    #[error("its page is hidden or closed")]
    Absent,
}

impl Fault {
    /// Whether no further shader can be tried.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Unusable(_) | Self::Interrupted | Self::Absent)
    }

    pub fn out_of_memory() -> Self {
        Self::Exhausted("out of memory".into())
    }
}

/// An open device, in this process or another.
pub(crate) trait Link: Send {
    fn run(&mut self, dispatch: &Dispatch, deadline: Duration) -> Result<Output, Fault>;
}
