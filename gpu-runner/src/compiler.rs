//! The interface to someone else's shader compiler.

use limbwise_fuzz::{Attachment, Identity, Kind, SubjectError};
use limbwise_interp::Program;
use limbwise_lower::Shader;

/// Makes a compute shader of each program, for a [`Foreign`](crate::Foreign) to run.
///
/// The entry point is `main`, with a workgroup size of 64, and invocation `x` computes row `x`. In
/// group 0, binding 0 is a read-only storage buffer with a row of parameters for each invocation,
/// and binding 1 a storage buffer for its row of results. A value of `N` bits is `ceil(N / 32)`
/// words of type `u32`, the lowest first, whose spare bits are zero.
pub trait Compiler: Send {
    /// Names the compiler. The adapter becomes the identity's driver.
    fn identity(&self) -> Identity;

    /// Compiles a program. An error means that the compiler itself is out of order.
    fn compile(&mut self, program: &Program) -> Result<Compiled, SubjectError>;

    /// Files that show how a failing program was compiled.
    fn attachments(&self, program: &Program) -> Vec<Attachment> {
        let _ = program;
        Vec::new()
    }
}

/// What a [`Compiler`] made of a program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Compiled {
    /// WGSL, or SPIR-V for Vulkan.
    Shader(Shader),
    /// It should have compiled and did not, in this way and with this message.
    Failed(Kind, String),
    /// The compiler does not take such programs, for this reason.
    Skipped(String),
}
