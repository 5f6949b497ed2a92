//! Limbwise programs as SMT-LIB and SPIR-V, kernels imported from LLVM IR, and the oracle as JSON
//! lines.
//!
//! ```
//! let question = r#"{"op": "udiv", "type": "i256", "operands": ["0xff", 7]}"#;
//! assert_eq!(limbwise_formats::answer(question), r#"{"results":["0x24"]}"#);
//! ```

#[doc(hidden)]
pub mod case_file;
mod import;
mod llvm_file;
mod oracle;
mod smtlib;
mod spirv;

pub use import::{LlvmFunction, case_from_llvm, from_llvm};
pub use oracle::answer;
pub use smtlib::to_smtlib;
pub use spirv::{SpirvError, SpirvFunction, from_spirv, to_spirv};
