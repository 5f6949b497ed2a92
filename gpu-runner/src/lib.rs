//! Runs lowered wide-integer programs on GPU adapters, in worker processes.
//!
//! Drivers crash and hang, so a [`Runner`] normally keeps each device in a child process that
//! calls [`serve_worker`]. A [`Gpu`] is one adapter as a [`Subject`](limbwise_fuzz::Subject), and
//! a [`Foreign`] runs the shaders of your own [`Compiler`] on one. A [`PolyfillSubject`] does so
//! for hand-written WGSL functions.
//!
//! ```no_run
//! use limbwise_fuzz::{Job, Subject, Variant};
//! use limbwise_gpu::{Backend, Gpu, Runner, WorkerCommand};
//! use limbwise_interp::{Batch, Flags, Op, Program, Value, Width};
//!
//! let runner = Runner::workers(WorkerCommand::new("limbwise").arg("worker"));
//! let adapter = runner.adapters(Backend::Vulkan)?.pop().ok_or("no Vulkan adapter")?;
//! let mut gpu = Gpu::new(runner, adapter, Default::default());
//!
//! let i96 = Width::new(96)?;
//! let program = Program::of_op(Op::Mul, Flags::NONE, i96, None)?;
//! let inputs = Batch::of_row(&[Value::all_ones(i96), Value::from_u64(i96, 3)]);
//! println!("{:?}", gpu.run(Job::new(&program, &inputs, &Variant::default()))?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adapter;
mod blame;
#[cfg(feature = "browser")]
mod browser;
mod compiler;
mod device;
mod dispatch;
mod driver_log;
mod execute;
mod foreign;
mod instance;
mod known_good;
mod loop_limit;
mod optimise;
mod panics;
mod polyfill;
mod process;
mod protocol;
mod reproducer;
mod resets;
mod runner;
mod shrink;
mod subject;
mod supervisor;
mod worker;

pub use adapter::{Adapter, Backend, Selector, UnknownBackend};
#[cfg(feature = "browser")]
#[doc(hidden)]
pub use browser::{Browsers, Listen};
pub use compiler::{Compiled, Compiler};
pub use foreign::Foreign;
#[doc(hidden)]
pub use polyfill::{CommandSpecs, Modulus, Operands, Request, Wanted};
pub use polyfill::{PolyfillError, PolyfillFile, PolyfillSubject};
#[doc(hidden)]
pub use process::NO_SHADER_CACHES;
pub use process::WorkerCommand;
pub use reproducer::reproducer;
pub use runner::Runner;
pub use subject::Gpu;
pub use worker::serve_worker;

/// A panic reaches the caller by another way, so poison need not spread it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
