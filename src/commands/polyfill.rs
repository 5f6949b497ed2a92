//! `limbwise polyfill`

use std::path::PathBuf;

use anyhow::Result;
use limbwise_lower::polyfill::{IntType, Lang, Polyfill};

use crate::output::{Content, Output};
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  limbwise polyfill --type u128 --lang wgsl -o u128.wgsl
  limbwise polyfill --type u128,u256 --lang msl --limb u64
  limbwise polyfill --type i64 --lang glsl --ops add,mul,div_rem,lt";

/// Write a library of wide-integer functions for a shader language or for Rust
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// uN or iN, with N from 1 to 1024; several types get conversions between them
    #[arg(long = "type", value_name = "TYPE,...", value_delimiter = ',', required = true)]
    types: Vec<IntType>,
    /// The language to write
    #[arg(long = "lang", value_name = "LANGUAGE")]
    language: Language,
    /// Write only these functions and those that they call, such as add,mul,lt
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    ops: Vec<String>,
    /// The machine integer that the types are made of
    #[arg(long, default_value = "u32")]
    limb: Limb,
    /// Write to this file in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Wgsl,
    Glsl,
    Hlsl,
    Msl,
    Rust,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Limb {
    U32,
    U64,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let polyfill = Polyfill::new(&self.types).only(&self.ops)?;
        let polyfill = match self.limb {
            Limb::U32 => polyfill,
            Limb::U64 => polyfill.with_u64_limbs(),
        };
        let source = polyfill.source(match self.language {
            Language::Wgsl => Lang::Wgsl,
            Language::Glsl => Lang::Glsl,
            Language::Hlsl => Lang::Hlsl,
            Language::Msl => Lang::Msl,
            Language::Rust => Lang::Rust,
        });
        match self.output {
            Some(path) => Output::new(&path, Content::Other, &[""; 0])?.write(source.as_bytes()),
            None => terminal::write(source.as_bytes()),
        }
    }
}
