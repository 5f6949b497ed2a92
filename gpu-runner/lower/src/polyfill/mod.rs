//! Libraries of wide-integer functions for shader languages.

mod assembly;
mod bodies;
mod catalogue;
mod library;
mod limbs;
mod rust;
mod types;

pub use catalogue::Function;
pub use library::{Lang, Polyfill};
pub use types::{IntType, ValueType};
