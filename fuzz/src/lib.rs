//! What the targets of `cargo fuzz` check.
//!
//! Each target has an input type, whose `Debug` form is the file that `cargo fuzz fmt` prints, and
//! whose `check` panics on a bug.

/// Gives an input the `Debug` form that `cargo fuzz fmt` prints: this expression, as it displays.
macro_rules! printed_as {
    ($input:ty, |$it:ident| $file:expr) => {
        impl std::fmt::Debug for $input {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $it = self;
                write!(f, "{}", $file)
            }
        }
    };
}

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

/// Declares the target of an input that is text, with [`mutate_text`] as its mutator.
#[macro_export]
macro_rules! text_target {
    ($input:ident) => {
        libfuzzer_sys::fuzz_target!(|input: $crate::$input| {
            input.check();
        });
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate_text(data, size, max_size, seed)
                .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size, max_size))
        });
    };
}
