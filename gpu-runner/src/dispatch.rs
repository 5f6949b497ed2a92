//! One run of one shader on byte buffers.

use std::time::Duration;

use limbwise_lower::Shader;
use serde::{Deserialize, Serialize};

/// A compute shader whose entry point is `main`. In group 0, it reads binding 0 and writes binding 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
    pub input: Vec<u8>,
    /// What the output buffer holds before the shader runs.
    pub prefill: Vec<u8>,
    pub workgroups: u32,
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
    /// Memory or a limit ran out, which is nobody's bug.
    #[error("{0}")]
    Exhausted(String),
    /// Something failed that has nothing to do with the shader.
    #[error("{0}")]
    Unusable(String),
    #[error("interrupted")]
    Interrupted,
}

impl Fault {
    pub fn out_of_memory() -> Self {
        Self::Exhausted("out of memory".into())
    }
}

/// An open device, in this process or another.
pub(crate) trait Link: Send {
    /// Gives the output buffer after the shader has run.
    fn run(&mut self, dispatch: &Dispatch, deadline: Duration) -> Result<Vec<u8>, Fault>;
}
