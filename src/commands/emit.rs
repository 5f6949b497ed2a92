//! `limbwise emit`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use limbwise_formats::case_file::{self, CaseFile, Dataflow};
use limbwise_interp::{Case, Op, Program};
use limbwise_lower::polyfill::{self, Lang};
use limbwise_lower::{Kernel, Lowering, Pins, lower, translate};

use crate::output::{Content, Output};
use crate::subjects::Pinned;
use crate::{cases, terminal};

const EXAMPLES: &str = "\
Examples:
  limbwise emit mul.ll --as wgsl
  limbwise emit kernels.ll @add64 --as msl --lowering limb=u64 -o add64.metal
  limbwise emit mul.ll --as wgsl --lowering shape=unrolled
  limbwise emit mul.ll --as spirv --lowering carry=native -o mul.spv
  limbwise emit kernels.ll --as spirv-apint -o kernels.spv
  limbwise emit kernels.spv --as ll --expand
  limbwise emit mul.ll --as ll --lowering limb=u32";

/// Write a program as a shader, as wide SPIR-V, as SMT-LIB, or in its normal form
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A .ll or .spv file
    file: PathBuf,
    /// The function to write; a shader needs it if the file has several
    #[arg(value_name = "@FUNCTION")]
    function: Option<String>,
    /// The language to write
    #[arg(long = "as", value_name = "LANGUAGE")]
    language: Language,
    /// Change axes of the file's `; lowering:`, or of the default, such as limb=u32.
    /// A shader is written for reading unless the file has that line or this pins more than
    /// limb=u32 or limb=u64; then it is exactly the one that runs
    #[arg(long, value_name = "AXIS=VALUE,...")]
    lowering: Option<Pins>,
    /// With --as ll, replace the ops that LLVM 22 lacks by its instructions
    #[arg(long)]
    expand: bool,
    /// Write to this file in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: cases::Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    /// LLVM IR; with --lowering, on limbs
    Ll,
    /// SMT-LIB definitions in QF_BV
    Smtlib,
    /// A WebGPU compute shader
    Wgsl,
    /// A Vulkan compute shader, in binary, written without naga
    Spirv,
    /// SPIR-V functions over integers of any width, in binary
    SpirvApint,
    /// A GLSL 4.50 compute shader
    Glsl,
    /// An HLSL compute shader
    Hlsl,
    /// A Metal kernel
    Msl,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let binary = matches!(self.language, Language::Spirv | Language::SpirvApint);
        ensure!(!self.expand || matches!(self.language, Language::Ll), "--expand needs --as ll");
        ensure!(
            !(binary && self.output.is_none() && io::stdout().is_terminal()),
            "SPIR-V is binary; write it to a file with -o, or pipe it to spirv-dis"
        );
        let file = self.reading.file(&self.file)?;
        let is_case = binary || matches!(self.language, Language::Ll);
        let content = if is_case { Content::Case } else { Content::Other };
        let output = self.output.as_ref().map(|path| Output::new(path, content, &[&file.path]));
        let output = output.transpose()?;
        let function = self.function.as_deref();
        let is_a_limb =
            |pins: &Pins| ["limb=u32", "limb=u64"].iter().any(|it| it.parse().as_ref() == Ok(pins));
        let is_for_reading =
            file.case.lowering().is_none() && self.lowering.as_ref().is_none_or(is_a_limb);
        let bytes = match self.language {
            Language::Ll if self.lowering.is_some() => {
                self.narrowed(&file)?.to_string().into_bytes()
            }
            Language::Ll if self.expand => self.expanded(&file)?.to_string().into_bytes(),
            Language::Ll if function.is_none() => file.case.to_string().into_bytes(),
            Language::Ll => file.program(function)?.to_string().into_bytes(),
            Language::Smtlib => {
                let definitions = limbwise_formats::to_smtlib(file.program(function)?);
                format!("(set-logic QF_BV)\n{definitions}").into_bytes()
            }
            Language::Wgsl if is_for_reading => self.readable(&file, Lang::Wgsl)?,
            Language::Glsl if is_for_reading => self.readable(&file, Lang::Glsl)?,
            Language::Hlsl if is_for_reading => self.readable(&file, Lang::Hlsl)?,
            Language::Msl if is_for_reading => self.readable(&file, Lang::Msl)?,
            Language::Wgsl => self.kernel(&file, None)?.wgsl().into_bytes(),
            Language::Spirv => self.kernel(&file, Some("spirv"))?.shader().into_bytes(),
            Language::SpirvApint => limbwise_formats::to_spirv(self.programs(&file)?)?,
            Language::Glsl => self.translated(&file, limbwise_lower::Language::Glsl)?,
            Language::Hlsl => self.translated(&file, limbwise_lower::Language::Hlsl)?,
            Language::Msl => self.translated(&file, limbwise_lower::Language::Msl)?,
        };
        let bytes = if binary { bytes } else { self.with_dataflow_notes(&file, bytes)? };
        match output {
            Some(output) => output.write(&bytes),
            None => terminal::write(&bytes),
        }
    }

    /// Puts a comment on each function that is not read exactly at the top.
    fn with_dataflow_notes(&self, file: &CaseFile, text: Vec<u8>) -> Result<Vec<u8>> {
        let mark =
            if matches!(self.language, Language::Ll | Language::Smtlib) { ";" } else { "//" };
        let mut lines = Vec::new();
        for name in self.programs(file)?.iter().map(Program::name) {
            let Some(Dataflow { reason, parameters }) = file.dataflow.get(name) else { continue };
            lines.push(format!("This is only the integer dataflow of @{name}, as {reason}."));
            lines.extend((1..).zip(parameters).map(|(at, it)| format!("Parameter {at} is {it}.")));
        }
        let comment = |line: &String| format!("{mark} {}\n", line.replace(char::is_control, " "));
        Ok([String::from_iter(lines.iter().map(comment)).into_bytes(), text].concat())
    }

    /// The function that was named, or else all.
    fn programs<'a>(&self, file: &'a CaseFile) -> Result<&'a [Program]> {
        match &self.function {
            Some(name) => file.program(Some(name)).map(std::slice::from_ref),
            None => Ok(file.case.programs()),
        }
    }

    /// The file's own, with the axes that the user pinned changed.
    fn lowering(&self, file: &CaseFile) -> Result<Lowering> {
        let own = Pinned::of_case(file)?.lowering();
        Ok(self.lowering.clone().unwrap_or_default().over(&own).or_default())
    }

    fn narrowed(&self, file: &CaseFile) -> Result<Case> {
        let lowering = self.lowering(file)?;
        Ok(limbwise_lower::narrow(&self.with_runs(file, Program::clone)?, lowering)?)
    }

    fn expanded(&self, file: &CaseFile) -> Result<Case> {
        self.with_runs(file, |program| program.expand(Op::is_lacking_in_llvm))
    }

    /// A rewrite may give a value in place of poison, so only run lines that expect values stay.
    fn with_runs(&self, file: &CaseFile, rewrite: impl Fn(&Program) -> Program) -> Result<Case> {
        let mut case = case_file::case_of(self.programs(file)?.iter().map(rewrite))?;
        case.set_lowering(file.case.lowering().unwrap_or_default());
        for run in file.case.runs() {
            let expects_values = run.expected().iter().all(|outcome| outcome.value().is_some());
            if expects_values && run.poisoned().is_empty() && case.program(run.function()).is_some()
            {
                case.add_run(run.function(), run.arguments().to_vec(), run.expected().to_vec())?;
            }
        }
        Ok(case)
    }

    fn readable(&self, file: &CaseFile, lang: Lang) -> Result<Vec<u8>> {
        let lowering = self.lowering.clone().unwrap_or_default().or_default();
        Ok(polyfill::shader(file.program(self.function.as_deref())?, lang, lowering).into_bytes())
    }

    fn translated(&self, file: &CaseFile, language: limbwise_lower::Language) -> Result<Vec<u8>> {
        Ok(translate(&self.kernel(file, Some("wgsl"))?.wgsl(), language)?)
    }

    /// The function, lowered for `writer` whatever the `emit` axis says.
    fn kernel(&self, file: &CaseFile, writer: Option<&str>) -> Result<Kernel> {
        let program = file.program(self.function.as_deref())?;
        let mut variant = self.lowering(file)?.to_variant();
        if let Some(writer) = writer {
            variant.set("emit", writer);
        }
        let lowering = Lowering::from_variant(&variant).context(match writer {
            Some("spirv") => "`--as spirv` sets emit=spirv",
            _ => "this language is translated from WGSL, so it sets emit=wgsl",
        })?;
        lower(program, lowering).with_context(|| format!("cannot lower @{}", program.name()))
    }
}
