//! What the targets of `cargo fuzz` check.
//!
//! Each target has an input type, whose `Debug` form is the file that `cargo fuzz fmt` prints, and
//! whose `check` panics on a bug.

mod accepted;
mod bytes;
mod gpu;
mod import;
mod interp;
mod lowering;
mod oracle;
mod parse;
mod report;
mod restart;
mod spirv;
mod trial;
mod typos;

pub use gpu::OnAdapter;
pub use import::Imported;
pub use interp::Interpreted;
pub use lowering::Lowered;
pub use oracle::Question;
pub use parse::Text;
pub use report::Upload;
pub use restart::use_plain_schedule;
pub use spirv::Binary;
pub use typos::mutate_text;
