//! `--on exec:COMMAND` and `shader:COMMAND`.

use anyhow::{Result, ensure};
use limbwise_compilers::{CommandLine, Emitted, Exec, ShaderCommand};
use limbwise_fuzz::{Attachment, Identity, SubjectError};
use limbwise_gpu::{Adapter, Compiled, Compiler, Foreign};
use limbwise_interp::Program;
use limbwise_lower::Shader;

use super::kinds::{Kind, Request};
use super::{INSTALL_HINT, Target};
use crate::terminal;

inventory::submit!(Kind::new("exec:COMMAND", exec));
inventory::submit!(Kind::new("shader:COMMAND", shader).on_adapters());

fn exec(request: &Request<'_>) -> Result<Vec<Target>> {
    let (line, patience) = (request.argument.parse::<CommandLine>()?, request.patience.clone());
    let by_name = request.options.functions.by_name();
    let exec = move || Exec::new(line.clone(), patience.clone()).running_by_name(by_name);
    exec().start()?;
    Ok(vec![Target::new(move |_| exec())])
}

fn shader(request: &Request<'_>) -> Result<Vec<Target>> {
    let command = ShaderCommand::new(request.argument.parse()?, request.patience.clone());
    let by_name = request.options.functions.by_name();
    let target = |adapter: Adapter| {
        let (runner, compiler) = (request.runner.clone(), Piped(command.clone()));
        Target::new(move |_| {
            Foreign::new(runner.clone(), adapter.clone(), compiler.clone()).running_by_name(by_name)
        })
    };
    Ok(fit_for(&command, request.adapters, by_name)?.into_iter().map(target).collect())
}

/// The adapters that take the language which the command writes.
fn fit_for(command: &ShaderCommand, adapters: &[Adapter], by_name: bool) -> Result<Vec<Adapter>> {
    let writes_spirv = !by_name && matches!(command.check()?, Emitted::Spirv(_));
    ensure!(!adapters.is_empty(), "there is no usable adapter to run shaders on.\n{INSTALL_HINT}");
    let (fit, unfit): (Vec<_>, Vec<_>) =
        adapters.iter().cloned().partition(|it| !writes_spirv || it.capabilities().spirv);
    ensure!(!fit.is_empty(), "the command writes SPIR-V, which needs a Vulkan adapter");
    for adapter in unfit {
        let label = terminal::label(adapter.identity());
        terminal::log(format!("Leaving out {label}, which does not take SPIR-V."));
    }
    Ok(fit)
}

#[derive(Clone)]
struct Piped(ShaderCommand);

impl Compiler for Piped {
    fn identity(&self) -> Identity {
        self.0.identity()
    }

    fn compile(&mut self, program: &Program) -> Result<Compiled, SubjectError> {
        Ok(match self.0.compile(program)? {
            Emitted::Spirv(words) => Compiled::Shader(Shader::Spirv(words)),
            Emitted::Wgsl(text) => Compiled::Shader(Shader::Wgsl(text)),
            Emitted::Failed(kind, message) => Compiled::Failed(kind, message),
            Emitted::Skipped(reason) => Compiled::Skipped(reason),
        })
    }

    fn attachments(&self, program: &Program) -> Vec<Attachment> {
        self.0.attachments(program)
    }
}
