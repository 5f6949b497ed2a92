//! Libraries of wide-integer functions for shader languages.

mod assembly;
mod bodies;
mod catalogue;
mod library;
mod limbs;
mod rust;
#[cfg(test)]
mod tests;
mod types;
mod user;

pub use catalogue::Function;
pub use library::{Lang, Polyfill, shader};
pub use types::{IntType, ValueType};
