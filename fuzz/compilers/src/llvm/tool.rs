//! What sets one of LLVM's tools apart from the others.

use std::time::Duration;

use limbwise_formats::case_file::case_of;
use limbwise_fuzz::{Answer, Attachment, Axes, Job};
use limbwise_interp::Program;

/// Turns several jobs into one run of a tool, and its output into an answer for each.
///
/// The tool is run as `PROGRAM ARGUMENTS module.ll < INPUT`. Batching, deadlines,
/// crashes, refusals, bisection and reports are [`Llvm`](super::Llvm)'s business.
///
/// The jobs that reach [`module`](Self::module), [`input`](Self::input) and
/// [`answers`](Self::answers) have programs named `f0`, `f1` and so on, with only the ops that this
/// LLVM has, or else there is one job, with its own name and text. They all have the same arguments.
/// Every variant has a listed value for every axis.
pub(super) trait Tool: Send + Sync {
    /// The choices that a variant makes. Each axis splits the batches further.
    fn axes(&self) -> Axes;

    /// Whether a campaign may pick this key and value for the program.
    fn can_run(&self, _program: &Program, _choice: (&str, &str)) -> bool {
        true
    }

    /// Whether the interpreter runs the output.
    fn is_read_back(&self) -> bool {
        true
    }

    /// Whether it is given a function as that was written, where a program has its text.
    fn takes_text(&self) -> bool {
        true
    }

    /// Why a job does not apply to this tool, if it does not. It is then skipped.
    fn exclusion(&self, _job: Job<'_>) -> Option<String> {
        None
    }

    /// Roughly how long the tool takes over a program, apart from starting. Too much is better than
    /// too little: the deadline grows with it.
    fn cost(&self, program: &Program) -> Duration {
        Duration::from_micros(100) * program.instructions().len() as u32
    }

    /// All the arguments, with the user's own, which may replace some of ours.
    fn arguments(&self, job: Job<'_>, users: &[String]) -> Vec<String>;

    /// The text of the module.
    fn module(&self, jobs: &[Job<'_>]) -> String {
        functions(jobs)
    }

    /// The tool's standard input.
    fn input(&self, _jobs: &[Job<'_>]) -> Vec<u8> {
        Vec::new()
    }

    /// Reads the standard output of a run that succeeded: one answer per job, in order. An answer
    /// that is not about one job (the output as a whole is unreadable or malformed) is the `Err`:
    /// the batch is then bisected, and a job that provokes it alone gets it.
    fn answers(&self, jobs: &[Job<'_>], output: &[u8]) -> Result<Vec<Answer>, Answer>;

    /// Whether the output after any number of passes can be judged, so that one can be blamed.
    fn can_stop_early(&self) -> bool {
        false
    }

    /// Sentences for the report of a job that failed alone, given what the tool wrote for it.
    fn evidence(&self, _job: Job<'_>, _output: &[u8]) -> Vec<String> {
        Vec::new()
    }

    /// Files to keep with that report, beside the module, the input and the command.
    fn attachments(&self, _output: &[u8]) -> Vec<Attachment> {
        Vec::new()
    }
}

/// The jobs' functions, and one declaration of each intrinsic that they call.
pub(super) fn functions(jobs: &[Job<'_>]) -> String {
    if let Some(written) = jobs[0].program.written() {
        return written.text();
    }
    case_of(jobs.iter().map(|job| job.program.clone())).expect("the names differ").to_string()
}

/// The name of the option that an argument sets, without its dashes and its value.
pub(super) fn option(argument: &str) -> Option<&str> {
    argument.strip_prefix('-')?.trim_start_matches('-').split('=').next()
}
