//! Libraries of wide-integer functions for shader languages.

mod catalogue;
mod types;

pub use catalogue::Function;
pub use types::{IntType, ValueType};
