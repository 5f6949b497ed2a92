//! The optimiser: what it writes is read back, and must refine what it was given.

use limbwise_fuzz::{Answer, Attachment, Axes, Executions, Job, Kind, Results, Undefined};
use limbwise_interp::{ParseError, Program};

use super::tool::{Tool, option};

/// In `-O2` these see only what InstCombine has left.
const OTHER_PASSES: &str = "-passes=aggressive-instcombine,correlated-propagation,sccp,bdce,\
    constraint-elimination,reassociate,early-cse,instsimplify,gvn,nary-reassociate,div-rem-pairs";
/// A longer function is not quoted in the evidence.
const QUOTED_LINES: usize = 8;

pub(super) struct Opt;

impl Tool for Opt {
    fn axes(&self) -> Axes {
        Axes::new(&[("pipeline", &[("default", 1), ("instcombine", 1), ("others", 1)])])
    }

    fn arguments(&self, job: Job<'_>, users: &[String]) -> Vec<String> {
        let pipeline = match job.variant.get("pipeline") {
            _ if users.iter().any(|argument| names_pipeline(argument)) => None,
            Some("instcombine") => Some("-passes=instcombine<no-verify-fixpoint>"),
            Some("others") => Some(OTHER_PASSES),
            _ => Some("-O2"),
        };
        // The interpreter has no vectors, and the vectoriser would combine a pack's results.
        let ours = pipeline.into_iter().chain(["-vectorize-slp=false", "-S"]);
        ours.map(str::to_owned).chain(users.iter().cloned()).collect()
    }

    fn answers(&self, jobs: &[Job<'_>], output: &[u8]) -> Result<Vec<Answer>, Answer> {
        let output = String::from_utf8_lossy(output);
        let module = Module::split(&output);
        let answer = |job: &Job<'_>| {
            let name = job.program.name();
            let lost = || Answer::Failed(Kind::Malformed, format!("the output lacks @{name}"));
            Ok(match module.function(name).ok_or_else(lost)? {
                Ok(optimised) => evaluate(*job, optimised),
                Err(error) => Answer::Skipped(format!("in opt's output, {}", error.message())),
            })
        };
        jobs.iter().map(answer).collect()
    }

    fn can_stop_early(&self) -> bool {
        true
    }

    fn evidence(&self, job: Job<'_>, output: &[u8]) -> Vec<String> {
        let output = String::from_utf8_lossy(output);
        let Some(text) = Module::split(&output).definition(job.program.name()) else {
            return Vec::new();
        };
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        let mut evidence = vec![
            "No code was generated: the interpreter ran the output, `llvm/optimised.ll`."
                .to_owned(),
        ];
        if lines.len() <= QUOTED_LINES {
            evidence.push(format!("That output is `{}`", lines.join(" ")));
        }
        evidence
    }

    fn attachments(&self, output: &[u8]) -> Vec<Attachment> {
        vec![Attachment::new("llvm/optimised.ll", output.to_vec())]
    }
}

/// `opt` refuses to be told twice which passes to run.
fn names_pipeline(argument: &str) -> bool {
    matches!(option(argument), Some("passes" | "p" | "O0" | "O1" | "O2" | "O3" | "Os" | "Oz"))
}

/// A module as `opt` prints it, in pieces, so that one function that cannot be read spoils no other.
struct Module<'a> {
    definitions: Vec<&'a str>,
    /// The attribute groups and metadata that they may refer to.
    shared: String,
}

impl<'a> Module<'a> {
    fn split(text: &'a str) -> Self {
        let (mut definitions, mut shared) = (Vec::new(), String::new());
        let (mut start, mut end) = (None, 0);
        for line in text.split_inclusive('\n') {
            if line.starts_with("define ") {
                start = Some(end);
            }
            end += line.len();
            if line.starts_with('}') {
                definitions.extend(start.take().map(|start| &text[start..end]));
            } else if line.starts_with("attributes ") || line.starts_with('!') {
                shared += line;
            }
        }
        Self { definitions, shared }
    }

    fn definition(&self, name: &str) -> Option<&'a str> {
        let head = format!(" @{name}(");
        let is_named = |text: &&str| text.lines().next().is_some_and(|line| line.contains(&head));
        self.definitions.iter().copied().find(is_named)
    }

    fn function(&self, name: &str) -> Option<Result<Program, ParseError>> {
        Some(format!("{}\n{}", self.definition(name)?, self.shared).parse())
    }
}

fn evaluate(job: Job<'_>, optimised: Program) -> Answer {
    if !optimised.parameter_widths().eq(job.program.parameter_widths())
        || !optimised.result_widths().eq(job.program.result_widths())
    {
        return Answer::Failed(Kind::Malformed, "the function's type has changed".to_owned());
    }
    let executions = Executions::new(&optimised, job.inputs);
    let widths = Vec::from_iter(optimised.result_widths());
    let observe = |row, column| executions.observe(row, column, widths[column]);
    Answer::Results(Results::read_back(job, Some(optimised), observe, |why| match why {
        Undefined::Arbitrary => "depends on undef or frozen poison",
        Undefined::Poison => "poison",
        Undefined::Ub => "ub",
    }))
}
