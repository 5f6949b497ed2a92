//! The SPIR-V back end: the binary that it writes is checked for its form, and evaluated.

mod evaluate;
mod repeats;

use limbwise_formats::{SpirvError, SpirvFunction, from_spirv};
use limbwise_fuzz::{Answer, Attachment, Axes, Job, Kind, Variant};
use limbwise_interp::{Op, Program, Width};

pub(super) use self::repeats::Repeats;
use super::tool::{Tool, option};

/// Whether the back end may use the arbitrary-precision extension.
const APINT: &str = "apint";
/// Without this, the back end refuses `bitreverse`.
const BIT_INSTRUCTIONS: &str = "+SPV_KHR_bit_instructions";

pub(super) struct Spirv {
    /// The extension's name in this release.
    extension: &'static str,
}

impl Spirv {
    pub const BEFORE_22: Self = Self { extension: "+SPV_INTEL_arbitrary_precision_integers" };
    pub const SINCE_22: Self = Self { extension: "+SPV_ALTERA_arbitrary_precision_integers" };
}

impl Tool for Spirv {
    fn axes(&self) -> Axes {
        Axes::new(&[(APINT, &[("on", 1), ("off", 1)])])
    }

    fn takes_text(&self) -> bool {
        false
    }

    fn can_run(&self, program: &Program, _form: &str, choice: (&str, &str)) -> bool {
        choice != (APINT, "off") || !needs_extension(program)
    }

    fn exclusion(&self, job: Job<'_>) -> Option<String> {
        (!has_extension(job.variant) && needs_extension(job.program))
            .then(|| format!("integers of over 64 bits need {APINT}=on"))
    }

    fn arguments(&self, job: Job<'_>, users: &[String]) -> Vec<String> {
        // Any extension changes how the back end treats odd widths, so `off` has none that it can spare.
        let reverses = job.program.instructions().iter().any(|it| it.op() == Op::Bitreverse);
        let mut extensions = match has_extension(job.variant) {
            true => vec![BIT_INSTRUCTIONS, self.extension],
            false => Vec::from_iter(reverses.then_some(BIT_INSTRUCTIONS)),
        };
        // `llc` heeds only the last list, and without ours it rightly refuses the programs.
        let (mut given, mut users) = (users.iter(), Vec::new());
        while let Some(argument) = given.next() {
            if option(argument) == Some("spirv-ext") {
                let list = argument.split_once('=').map(|(_, list)| list);
                let list = list.or_else(|| given.next().map(String::as_str));
                extensions.push(list.unwrap_or_default());
            } else {
                users.push(argument.as_str());
            }
        }
        let extensions = format!("--spirv-ext={}", extensions.join(","));
        let ours = ["-mtriple=spirv64-unknown-unknown", &extensions, "-filetype=obj", "-o=-"];
        let is_replaced = |our: &&str| users.iter().any(|user| option(user) == option(our));
        let ours = ours.into_iter().filter(|our| !is_replaced(our) && !our.ends_with('='));
        ours.chain(users.iter().copied()).map(str::to_owned).collect()
    }

    fn answers(&self, jobs: &[Job<'_>], output: &[u8]) -> Result<Vec<Answer>, Answer> {
        let functions = from_spirv(output).map_err(|error| unreadable(&error))?;
        let answer = |job: &Job<'_>| {
            let is_named = |function: &&SpirvFunction| function.name == job.program.name();
            match functions.iter().find(is_named).map(|function| &function.program) {
                Some(Ok(compiled)) => evaluate::answer(*job, compiled),
                Some(Err(error)) => unreadable(error),
                None => Answer::Failed(Kind::Malformed, "the module lacks the function".to_owned()),
            }
        };
        Ok(jobs.iter().map(answer).collect())
    }

    fn evidence(&self, job: Job<'_>, output: &[u8]) -> Vec<String> {
        let Some(compiled) = compiled(output) else {
            return vec!["What it wrote is `llvm/output.spv`.".to_owned()];
        };
        let read = "Its output, `llvm/output.spv`, was evaluated by the interpreter under SPIR-V's \
                    rules, as `llvm/output.ll`. No driver took part.";
        let widened = "It widened arguments. The result is wrong whether each of them is taken as \
                       zero-extended or as sign-extended, and only its low bits were compared.";
        let is_widened = !compiled.parameter_widths().eq(job.program.parameter_widths());
        [Some(read), is_widened.then_some(widened)].into_iter().flatten().map(Into::into).collect()
    }

    fn attachments(&self, output: &[u8]) -> Vec<Attachment> {
        let as_read = compiled(output).map(|it| Attachment::new("llvm/output.ll", it.to_string()));
        [Attachment::new("llvm/output.spv", output)].into_iter().chain(as_read).collect()
    }
}

/// The function of a job that ran alone.
fn compiled(output: &[u8]) -> Option<Program> {
    from_spirv(output).ok()?.into_iter().find(|function| function.name == "f0")?.program.ok()
}

fn unreadable(error: &SpirvError) -> Answer {
    match error {
        SpirvError::Malformed(rule) => Answer::Failed(Kind::Malformed, rule.clone()),
        _ => Answer::Skipped(format!("llc's output cannot be evaluated: {error}")),
    }
}

fn has_extension(variant: &Variant) -> bool {
    variant.get(APINT) != Some("off")
}

fn needs_extension(program: &Program) -> bool {
    widths(program).any(|width| width.bits() > u64::BITS)
}

fn widths(program: &Program) -> impl Iterator<Item = Width> {
    program.values().map(|value| program.width(value))
}
