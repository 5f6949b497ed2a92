//! Lowers wide-integer programs to machine-sized limbs and writes them as shaders.
//!
//! There are many right ways to emulate a wide op, and drivers get different ones wrong, so the way
//! is chosen by a [`Lowering`]. Each gives a small typed limb IR, which the [`Simulator`] checks
//! against the interpreter while refusing whatever a shader language leaves undefined.
//!
//! ```
//! use limbwise_interp::{Batch, Flags, Op, Program, Value, Width};
//! use limbwise_lower::{Pins, lower};
//!
//! let i128 = Width::new(128)?;
//! let program = Program::of_op(Op::Mul, Flags::NONE, i128, None)?;
//! let kernel = lower(&program, "limb=u32,shape=looped".parse::<Pins>()?.or_default())?;
//! assert!(kernel.wgsl().contains("@compute"));
//!
//! let minus_one = Value::all_ones(i128);
//! let results = kernel.simulate(&Batch::of_row(&[minus_one, minus_one]))?;
//! assert_eq!(results.values().get(0, 0), Value::from_u64(i128, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod axes;
mod error;
#[cfg(test)]
mod faults;
mod ir;
mod kernel;
mod layout;
mod narrow;
mod ops;
mod pins;
pub mod polyfill;
mod program;
mod shrink;
mod simulator;
mod write;

pub use axes::{Capabilities, Lowering};
pub use error::Error;
pub use kernel::{Kernel, Shader, lower};
pub use narrow::narrow;
pub use pins::Pins;
#[doc(hidden)]
pub use shrink::Shrunk;
pub use simulator::Simulator;
#[doc(hidden)]
pub use write::declare_spirv_interface;
pub use write::{Language, translate};
