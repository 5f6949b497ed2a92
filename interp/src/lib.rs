//! A bit-precise interpreter for straight-line integer programs over `i1` to `i1024`.
//!
//! It is the definition of what every op means. Poison and undefined behaviour follow LLVM's
//! language reference and are ordinary [`Outcome`]s; an [`Error`] always means misuse.
//!
//! ```
//! use limbwise_interp::{Builder, Flag, Op, Outcome, Value, Width};
//!
//! let i96 = Width::new(96)?;
//! let mut builder = Builder::new("increment");
//! let x = builder.parameter(i96);
//! let one = builder.literal(Value::from_u64(i96, 1));
//! let sum = builder.instruction(Op::Add, Flag::Nuw.into(), &[x, one], None)?;
//! let program = builder.finish(&sum)?;
//!
//! let carried = Value::parse(i96, "0x1_0000_0000_0000_0000")?;
//! assert_eq!(program.eval(&[Value::from_u64(i96, u64::MAX)])?, [Outcome::Value(carried)]);
//! assert_eq!(program.eval(&[Value::all_ones(i96)])?, [Outcome::Poison]);
//! # Ok::<(), limbwise_interp::Error>(())
//! ```
//!
//! Programs are also read and printed as LLVM's textual IR. A [`Case`] is a whole file, with the
//! results that its `; run:` lines expect.
//!
//! ```
//! use limbwise_interp::Case;
//!
//! let case = Case::parse(
//!     "define i128 @square(i128 %x) {
//!        %r = mul nuw i128 %x, %x
//!        ret i128 %r
//!      }
//!      ; run: @square(0x1_0000_0000) == 0x1_0000_0000_0000_0000
//!      ; run: @square(-1) == poison",
//! )?;
//! for run in case.runs() {
//!     assert_eq!(case.programs()[0].eval(run.arguments())?, run.expected());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod builder;
mod dialect;
mod edit;
mod error;
mod eval;
mod expand;
mod flags;
mod op;
mod outcome;
mod program;
mod signature;
mod text;
mod value;
mod width;

pub use batch::Batch;
pub use builder::Builder;
pub use dialect::Dialect;
#[doc(hidden)]
pub use edit::Editor;
pub use error::Error;
pub use flags::{Flag, Flags};
pub use op::{Edge, Family, Op, Syntax};
pub use outcome::{Outcome, Outcomes};
pub use program::{Attributes, Definition, Instruction, Program, ValueId};
pub use signature::{Signature, Slot};
#[doc(hidden)]
pub use text::parts;
pub use text::{Case, ParseError, Run};
pub use value::Value;
pub use width::Width;
