//! Limbwise programs as SMT-LIB, and its oracle as JSON lines.
//!
//! ```
//! let question = r#"{"op": "udiv", "type": "i256", "operands": ["0xff", 7]}"#;
//! assert_eq!(limbwise_formats::answer(question), r#"{"results":["0x24"]}"#);
//! ```

mod oracle;
mod smtlib;

pub use oracle::answer;
pub use smtlib::to_smtlib;
