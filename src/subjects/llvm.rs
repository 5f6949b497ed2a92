//! `--on llvm-opt`, `llvm-jit`, `llvm-target:ARCH` and `llvm-spirv`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use limbwise_compilers::Llvm;
use limbwise_compilers::LlvmTool::{self, Jit, Opt, Spirv};

use super::Target;
use super::kinds::{Kind, Request};

inventory::submit!(Kind::new("llvm-opt", |it| targets(it, Opt)).axes(|| Opt.axes()).compiler());
inventory::submit!(Kind::new("llvm-jit", |it| targets(it, Jit)).axes(|| Jit.axes()).compiler());
inventory::submit!(
    Kind::new("llvm-spirv", |it| targets(it, Spirv)).axes(|| Spirv.axes()).compiler()
);
inventory::submit!(
    Kind::new("llvm-target:ARCH", |it| targets(it, LlvmTool::Target))
        .axes(|| LlvmTool::Target.axes())
        .compiler()
);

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

fn targets(request: &Request<'_>, tool: LlvmTool) -> Result<Vec<Target>> {
    let Options { llvm_dir, llvm_args } = &request.options.llvm;
    let arguments = shlex::split(llvm_args.as_deref().unwrap_or_default())
        .context("--llvm-args ends inside a quotation or after a backslash")?;
    let (directory, patience) = (llvm_dir.as_deref(), request.patience.clone());
    let found = match tool {
        LlvmTool::Target => Llvm::find_target(request.argument, directory, arguments, patience),
        _ => Llvm::find(tool, directory, arguments, patience),
    };
    let llvm = found.with_context(|| format!("{} is unusable", tool.names().0))?;
    Ok(vec![Target::new(move |_| llvm.clone())])
}
