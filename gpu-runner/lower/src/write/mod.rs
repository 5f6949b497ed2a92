//! The limb IR in each shader language. A writer is a function from a module to its output.

mod code;
pub mod source;
mod spirv;
mod translate;
mod wgsl;

pub use spirv::{declare_spirv_interface, spirv};
pub use translate::{Language, translate};
pub use wgsl::wgsl;
