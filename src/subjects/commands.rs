//! `--on exec:COMMAND` and `shader:COMMAND`.

use anyhow::{Result, ensure};
use limbwise_compilers::{CommandLine, Emitted, Exec, Patience, ShaderCommand};
use limbwise_fuzz::{Attachment, Identity, SubjectError};
use limbwise_gpu::{Adapter, Compiled, Compiler, Foreign, Runner};
use limbwise_interp::Program;
use limbwise_lower::Shader;

use super::{INSTALL_HINT, Target};
use crate::terminal;

/// A user's command.
#[derive(Clone, PartialEq)]
pub enum Named {
    Exec(CommandLine),
    Shader(CommandLine),
}

impl Named {
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let named = match text.split_once(':')? {
            ("exec", line) => line.parse().map(Self::Exec),
            ("shader", line) => line.parse().map(Self::Shader),
            _ => return None,
        };
        Some(named.map_err(Into::into))
    }

    /// Whether it runs on adapters: those that `--on` names, or else all.
    pub fn needs_adapters(&self) -> bool {
        matches!(self, Self::Shader(_))
    }

    /// It is an error if the command does not work.
    pub fn targets(
        &self,
        runner: &Runner,
        adapters: &[Adapter],
        patience: Patience,
    ) -> Result<Vec<Target>> {
        match self.clone() {
            Self::Exec(line) => {
                let exec = move || Exec::new(line.clone(), patience.clone());
                exec().start()?;
                Ok(vec![Target::new(move |_| exec())])
            }
            Self::Shader(line) => {
                let command = ShaderCommand::new(line, patience);
                let target = |adapter: Adapter| {
                    let (runner, compiler) = (runner.clone(), Piped(command.clone()));
                    Target::new(move |_| {
                        Foreign::new(runner.clone(), adapter.clone(), compiler.clone())
                    })
                };
                Ok(fit_for(&command, adapters)?.into_iter().map(target).collect())
            }
        }
    }
}

/// The adapters that take the language which the command writes.
fn fit_for(command: &ShaderCommand, adapters: &[Adapter]) -> Result<Vec<Adapter>> {
    let writes_spirv = matches!(command.check()?, Emitted::Spirv(_));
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
