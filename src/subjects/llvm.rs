//! `--on llvm-opt`, `llvm-jit` and `llvm-spirv`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use limbwise_compilers::{Llvm, LlvmTool, Patience};

use super::Target;

const NAMED: [Named; 3] = [
    Named("llvm-opt", LlvmTool::Opt),
    Named("llvm-jit", LlvmTool::Jit),
    Named("llvm-spirv", LlvmTool::Spirv),
];

/// Which of LLVM's tools.
#[derive(Clone, PartialEq)]
pub struct Named(&'static str, LlvmTool);

impl Named {
    pub fn parse(text: &str) -> Option<Self> {
        NAMED.into_iter().find(|named| named.0 == text)
    }
}

/// Where LLVM is, and how it is run.
#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The folder of LLVM's opt, lli and llc [default: the newest on the PATH]
    #[arg(long, value_name = "DIR")]
    llvm_dir: Option<PathBuf>,
    /// Further arguments for LLVM's tool, quoted as in a shell, such as "-passes=instcombine"
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    llvm_args: Option<String>,
}

impl Options {
    pub fn target(&self, &Named(name, tool): &Named, patience: Patience) -> Result<Target> {
        let arguments = shlex::split(self.llvm_args.as_deref().unwrap_or_default())
            .context("--llvm-args ends inside a quotation or after a backslash")?;
        let llvm = Llvm::find(tool, self.llvm_dir.as_deref(), arguments, patience)
            .with_context(|| format!("{name} is unusable"))?;
        Ok(Target::new(move |_| llvm.clone()))
    }
}
