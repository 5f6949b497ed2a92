//! LLVM, or any command, as a [`Subject`](limbwise_fuzz::Subject).

mod child;
mod command;
mod llvm;

pub use child::Patience;
pub use command::{CommandLine, CommandLineError, Exec};
#[doc(hidden)]
pub use command::{Emitted, ShaderCommand};
pub use llvm::{Llvm, LlvmTool};
