//! Users' commands as subjects.

mod exec;
mod line;
mod protocol;
mod shader;

pub use exec::Exec;
pub use line::{CommandLine, CommandLineError};
pub use shader::{Emitted, ShaderCommand};
