//! What the targets of `cargo fuzz` check.
//!
//! Each target has an input type, whose `Debug` form is the file that `cargo fuzz fmt` prints, and
//! whose `check` panics on a bug.

mod bytes;
mod gpu;
mod interp;
mod lowering;
mod parse;
mod trial;

pub use gpu::OnAdapter;
pub use interp::Interpreted;
pub use lowering::Lowered;
pub use parse::Text;
