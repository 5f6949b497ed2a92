//! The optimiser: what it writes is read back, and must refine what it was given.

use limbwise_fuzz::{Answer, Attachment, Axes, Executions, FORM, Job, Kind, Results, Undefined};
use limbwise_interp::Program;
use limbwise_interp::parts::{self, Fault, Module, Options};

use super::forms;
use super::tool::{Tool, is_users_text, option, symbol};

/// In `-O2` these see only what InstCombine has left.
const OTHER_PASSES: &str = "-passes=aggressive-instcombine,correlated-propagation,sccp,bdce,\
    constraint-elimination,reassociate,early-cse,instsimplify,gvn,nary-reassociate,div-rem-pairs";
/// Each with how often it is picked. All but the first three are one pass, whose bug `-O2` may hide.
#[rustfmt::skip]
const PIPELINES: &[(&str, u32)] = &[
    ("default", 4), ("instcombine", 28), ("others", 4),
    ("aggressive-instcombine", 1), ("correlated-propagation", 1), ("sccp", 1), ("bdce", 1),
    ("constraint-elimination", 1), ("reassociate", 1), ("early-cse", 1), ("instsimplify", 1), ("gvn", 1),
    ("simplifycfg", 2), ("jump-threading", 2), ("sroa", 1), ("indvars", 4), ("licm", 2), ("loop-idiom", 1),
    ("loop-unroll", 2), ("loop-vectorize", 4), ("slp-vectorizer", 40), ("vector-combine", 8),
];
#[rustfmt::skip]
const FORMS: &[(&str, u32)] = &[
    ("plain", 78), ("lanes", 4), ("reduction", 3), ("copies", 2), ("branches", 4), ("loop", 1), ("assume", 8),
];
/// Without these the vectorisers know of no vector registers, and would seldom find it worth their while.
const VECTORISE: [&str; 3] = ["-mtriple=x86_64-linux-gnu", "-mattr=+avx2", "-force-vector-width=4"];
/// A longer function is not quoted in the evidence.
const QUOTED_LINES: usize = 8;

pub(super) struct Opt {
    pub major: u32,
}

impl Tool for Opt {
    fn axes(&self) -> Axes {
        Axes::new(&[("pipeline", PIPELINES), forms::AXIS])
    }

    fn forms(&self) -> &'static [(&'static str, u32)] {
        FORMS
    }

    fn can_run(&self, program: &Program, form: &str, (key, pipeline): (&str, &str)) -> bool {
        let needs: &[_] = match pipeline {
            _ if key != "pipeline" || is_users_text(program) => return true,
            "simplifycfg" | "jump-threading" => &["branches", "loop"],
            "sroa" | "slp-vectorizer" => &["copies"],
            "vector-combine" => &["lanes", "reduction"],
            "indvars" | "licm" | "loop-idiom" | "loop-unroll" | "loop-vectorize" => &["loop"],
            "default" => return true,
            "instcombine" => return !matches!(form, "copies" | "loop"),
            _ => return form != "copies",
        };
        needs.contains(&form)
    }

    fn exclusion(&self, job: Job<'_>) -> Option<String> {
        let has_range = || job.program.written().is_some_and(|it| it.text().contains("!range"));
        (self.major < 17 && has_range())
            .then(|| "`!range` had other rules before LLVM 17".to_owned())
    }

    fn arguments(&self, job: Job<'_>, users: &[String]) -> Vec<String> {
        let alone = job.variant.get("pipeline").map(|pass| format!("-passes={pass}"));
        let pipeline = match job.variant.get("pipeline") {
            _ if users.iter().any(|argument| names_pipeline(argument)) => None,
            Some("instcombine") if self.major >= 18 => {
                Some("-passes=instcombine<no-verify-fixpoint>")
            }
            Some("others") => Some(OTHER_PASSES),
            Some("default") | None => Some("-O2"),
            Some(_) => alone.as_deref(),
        };
        let vectorises = matches!(job.variant.get(FORM), Some("copies" | "loop"))
            || job.variant.get("pipeline") == Some("vector-combine") && !is_users_text(job.program);
        let is_free =
            |ours: &&str| vectorises && users.iter().all(|users| option(users) != option(ours));
        // Older releases do not take the layout from the triple.
        let layout = Some("-data-layout=e-m:e-i64:64-n8:16:32:64-S128")
            .filter(|it| self.major < 17 && is_free(it));
        let ours = pipeline
            .into_iter()
            .chain(VECTORISE.into_iter().filter(is_free))
            .chain(layout)
            .chain(["-S"]);
        ours.map(str::to_owned).chain(users.iter().cloned()).collect()
    }

    fn answers(&self, jobs: &[Job<'_>], output: &[u8]) -> Result<Vec<Answer>, Answer> {
        if !output.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"define ")) {
            return Err(Answer::Failed(
                Kind::Malformed,
                format!("the output lacks @{}", jobs[0].program.name()),
            ));
        }
        self.read(output, jobs[0], |module| {
            let answer = |(at, job): (usize, &Job<'_>)| {
                let name = &symbol(jobs, at);
                let lost = || Answer::Failed(Kind::Malformed, format!("the output lacks @{name}"));
                let optimised = module.function(module.position(name).ok_or_else(lost)?);
                Ok(optimised.map_or_else(unreadable, |optimised| self.evaluate(*job, optimised)))
            };
            jobs.iter().enumerate().map(answer).collect()
        })?
    }

    fn can_stop_early(&self) -> bool {
        true
    }

    fn evidence(&self, job: Job<'_>, output: &[u8]) -> Vec<String> {
        let definition = |module: &Module<'_>| {
            Some(module.definition(module.position(job.program.name())?).to_owned())
        };
        let Ok(Some(text)) = self.read(output, job, definition) else { return Vec::new() };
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

impl Opt {
    /// Reads a module by this release's rules.
    fn read<T>(
        &self,
        text: &[u8],
        job: Job<'_>,
        use_it: impl for<'a> FnOnce(&'a Module<'a>) -> T,
    ) -> Result<T, Answer> {
        let (text, written) = (String::from_utf8_lossy(text), job.program.written());
        let loop_bound = written.map_or(Options::DEFAULT_LOOP_BOUND, |it| it.loop_bound);
        let lexed = parts::lex(&text, 0, 1).map_err(unreadable)?;
        let module = Module::new(&text, &lexed, Options { loop_bound, llvm: self.major });
        Ok(use_it(&module.map_err(unreadable)?))
    }

    fn evaluate(&self, job: Job<'_>, optimised: Program) -> Answer {
        if !optimised.parameter_widths().eq(job.program.parameter_widths())
            || !optimised.result_widths().eq(job.program.result_widths())
        {
            return Answer::Failed(Kind::Malformed, "the function's type has changed".to_owned());
        }
        let optimised = optimised.with_poison(&job.program.poisoned());
        let executions = Executions::new(&optimised, job.inputs);
        let widths = Vec::from_iter(optimised.result_widths());
        let observe = |row, column| executions.observe(row, column, widths[column]);
        let has_changed = !optimised.is_same_function(job.program);
        Answer::Results(Results::read_back(job, has_changed.then_some(optimised), observe, |why| {
            match why {
                Undefined::Arbitrary => "depends on undef or frozen poison",
                Undefined::Poison => "poison",
                Undefined::Ub => "ub",
                Undefined::Unfinished => "not evaluated",
            }
        }))
    }
}

fn unreadable(fault: Fault) -> Answer {
    Answer::Skipped(format!("in opt's output, {}", fault.message))
}
