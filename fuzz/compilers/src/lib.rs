//! LLVM, or any command, as a [`Subject`](limbwise_fuzz::Subject).

mod child;
mod command;
mod llvm;

pub use child::Patience;
pub use command::*;
pub use llvm::*;
