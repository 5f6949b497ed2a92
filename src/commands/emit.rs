//! `limbwise emit`

use std::path::PathBuf;

use anyhow::{Context, Result};
use limbwise_lower::{Pins, lower};

use crate::files::CaseFile;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  limbwise emit mul.ll --as wgsl
  limbwise emit kernels.ll @add64 --as wgsl --lowering limb=u32 -o add64.wgsl";

/// Write a .ll file as a shader, or in its normal form
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A .ll file
    file: PathBuf,
    /// The function to write; a shader needs it if the file has several
    #[arg(value_name = "@FUNCTION")]
    function: Option<String>,
    /// The language to write
    #[arg(long = "as", value_name = "LANGUAGE")]
    language: Language,
    /// How to lower, such as limb=u32 [default: the file's `; lowering:`]
    #[arg(long, value_name = "AXIS=VALUE,...")]
    lowering: Option<Pins>,
    /// Write to this file in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    /// LLVM IR
    Ll,
    /// A WebGPU compute shader
    Wgsl,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let file = CaseFile::read(&self.file)?;
        let function = self.function.as_deref();
        let text = match self.language {
            Language::Ll if function.is_none() => file.case.to_string(),
            Language::Ll => file.program(function)?.to_string(),
            Language::Wgsl => {
                let program = file.program(function)?;
                let lowering = file.pins(self.lowering.as_ref())?.or_default();
                let kernel = lower(program, lowering);
                kernel.with_context(|| format!("cannot lower @{}", program.name()))?.wgsl()
            }
        };
        match self.output {
            Some(path) => Ok(fs_err::write(path, text)?),
            None => terminal::write(text.as_bytes()),
        }
    }
}
