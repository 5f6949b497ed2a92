//! What sets one of LLVM's tools apart from the others.

use std::collections::BTreeSet;
use std::time::Duration;

use limbwise_fuzz::{Answer, Attachment, Axes, Job, SubjectError};
use limbwise_interp::Program;

use super::forms;
use crate::Patience;

/// Turns several jobs into one run of a tool, and its output into an answer for each.
///
/// The tool is run as `PROGRAM ARGUMENTS module.ll < INPUT`. Batching, deadlines,
/// crashes, refusals, bisection and reports are [`Llvm`](super::Llvm)'s business.
///
/// The jobs that reach [`module`](Self::module), [`input`](Self::input) and
/// [`answers`](Self::answers) have programs named `f0`, `f1` and so on, with only the ops that this
/// LLVM has, or they are reshaped, or else there is one job, with its own name and text. They all have the same arguments.
/// Every variant has a listed value for every axis.
pub(super) trait Tool: Send + Sync {
    /// The choices that a variant makes. Each axis splits the batches further.
    fn axes(&self) -> Axes;

    /// How often a campaign writes a program in each form. The first is `plain`.
    fn forms(&self) -> &'static [(&'static str, u32)] {
        &[]
    }

    /// Whether a campaign may pick this key and value for the program, which is in this form.
    fn can_run(&self, _program: &Program, _form: &str, _choice: (&str, &str)) -> bool {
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

    /// Does what is left once the tool has written `output`, and gives what `answers` reads.
    fn execute(
        &self,
        _jobs: &[Job<'_>],
        output: Vec<u8>,
        _patience: &Patience,
    ) -> Result<Result<Vec<u8>, Answer>, SubjectError> {
        Ok(Ok(output))
    }

    /// The same as a script, which goes on from the tool's command, and the files that it needs.
    fn rerun(&self, _job: Job<'_>) -> (String, Vec<Attachment>) {
        Default::default()
    }

    /// Why a wrong result or a crash of the compiled code may not be the tool's fault.
    fn doubt(&self, _job: Job<'_>) -> Option<String> {
        None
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

/// Whether the tool gets it as someone wrote it, so that it is a module of its own.
pub(super) fn is_users_text(program: &Program) -> bool {
    program.written().is_some() && program.name() != forms::NAME
}

/// The name of a job's function in the module.
pub(super) fn symbol(jobs: &[Job<'_>], at: usize) -> String {
    match jobs[at].program.name() {
        forms::NAME if jobs.len() > 1 => format!("{}{at}", forms::NAME),
        name => name.to_owned(),
    }
}

/// The jobs' functions, and one declaration of each intrinsic that they call.
pub(super) fn functions(jobs: &[Job<'_>]) -> String {
    let (mut text, mut declarations) = (String::new(), BTreeSet::new());
    for (at, Job { program, .. }) in jobs.iter().enumerate() {
        let own = match program.written() {
            Some(written) if jobs.len() == 1 => return written.text(),
            Some(written) => written.text().replacen(forms::NAME, &symbol(jobs, at), 1),
            None => program.to_string(),
        };
        let (definition, rest) = own.split_at(own.find("\ndeclare ").unwrap_or(own.len()));
        text.extend([definition.trim_end(), "\n\n"]);
        declarations
            .extend(rest.lines().filter(|line| !line.is_empty()).map(|line| format!("{line}\n")));
    }
    text.extend(declarations);
    text
}

/// The name of the option that an argument sets, without its dashes and its value.
pub(super) fn option(argument: &str) -> Option<&str> {
    argument.strip_prefix('-')?.trim_start_matches('-').split('=').next()
}
