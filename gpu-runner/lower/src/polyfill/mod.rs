//! Libraries of wide-integer functions for shader languages.

mod bodies;
mod catalogue;
mod library;
mod limbs;
mod linker;
mod routine;
mod rust;
#[cfg(test)]
mod tests;
mod types;
mod user;

pub use catalogue::Function;
pub use library::{Polyfill, shader};
pub use types::{IntType, ValueType};

pub use crate::write::source::Lang;
