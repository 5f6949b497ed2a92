//! Programs as SPIR-V functions over integers of any width. `docs/spirv.md` describes the subset.
//!
//! Modules are handled word by word, since the usual libraries drop or refuse wide literals.

mod binary;
mod body;
mod extended;
mod flow;
mod module;
mod ops;
mod requirements;
mod types;
mod write;

use std::collections::HashSet;

use limbwise_interp::Program;

use module::Module;
pub use write::to_spirv;

/// Why SPIR-V cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpirvError {
    /// It breaks this rule of SPIR-V, so whatever wrote it is at fault.
    #[error("malformed SPIR-V: {0}")]
    Malformed(String),
    /// It may be valid, but this is not part of a straight-line integer program.
    #[error("{0} is not supported")]
    Unsupported(String),
}

/// One function that a module defines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SpirvFunction {
    /// Its linkage name, or else its `OpName`, or else `f` and its id. No two are equal.
    pub name: String,
    /// What it computes under SPIR-V's rules, with calls inlined and composites flattened.
    pub program: Result<Program, SpirvError>,
}

type Result<T, E = SpirvError> = std::result::Result<T, E>;

/// Reads a binary module in either byte order, and gives its functions in order.
///
/// A malformed type or constant is the error of each function that uses it, and of the whole module
/// if none does.
///
/// ```
/// use limbwise_formats::{from_spirv, to_spirv};
/// use limbwise_interp::Program;
///
/// let program: Program = "define i96 @big() { ret i96 18446744073709551620 }".parse()?;
/// let functions = from_spirv(&to_spirv(&[program])?)?;
/// assert_eq!(functions[0].program.clone()?.eval(&[])?[0].to_string(), "0x10000000000000004");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn from_spirv(bytes: &[u8]) -> Result<Vec<SpirvFunction>> {
    let words = binary::words(bytes)?;
    let instructions = binary::instructions(&words)?;
    let module = Module::read(&instructions)?;
    let mut budget = body::Budget::for_module(words.len());
    let (mut functions, mut names) = (Vec::new(), HashSet::new());
    for &id in &module.defined_functions {
        let mut name = module.name(id).map_or_else(|| format!("f{id}"), str::to_owned);
        while !names.insert(name.clone()) {
            name = format!("{name}.{id}");
        }
        let program = body::read(&module, id, &name, &mut budget);
        functions.push(SpirvFunction { name, program });
    }
    let is_malformed = |f: &SpirvFunction| matches!(f.program, Err(SpirvError::Malformed(_)));
    match module.first_flaw {
        Some(flaw) if !functions.iter().any(is_malformed) => Err(flaw),
        _ => Ok(functions),
    }
}

fn malformed<T>(rule: impl Into<String>) -> Result<T> {
    Err(SpirvError::Malformed(rule.into()))
}

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(SpirvError::Unsupported(what.into()))
}

/// SPIR-V's own type rules are checked first, so what the builder refuses is valid but unsupported.
fn built<T>(result: Result<T, limbwise_interp::Error>) -> Result<T> {
    result.or_else(|error| unsupported(format!("a function in which {error}")))
}
