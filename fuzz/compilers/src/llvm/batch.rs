//! Runs many jobs in few processes, and finds the one that makes a batch fail.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use limbwise_fuzz::{Answer, FORM, Job, Kind, SubjectError, TIME_IS_UP, Variant};
use limbwise_interp::parts::Options;
use limbwise_interp::{Batch, Program, Value};

use super::process::{self, Invocation};
use super::tool::{is_users_text, symbol};
use super::{Llvm, LlvmTool, at_least_default, forms, is_hang, release};

/// The most estimated work for one process: what a crash wastes, a few times over.
const BUDGET: Duration = Duration::from_secs(2);
/// The deadline grows by this many times the estimate: a busy machine or a debug build is no hang.
const SLACK: u32 = 30;
const NOT_STRAIGHT: &str = "this subject takes only straight-line functions of scalars";
const KNOWN_GOOD: &str = "define i32 @f(i32 %a) {\n  ret i32 %a\n}";

/// A job as the tool can take it.
pub(super) struct Prepared<'a> {
    pub program: Program,
    pub inputs: &'a Batch,
    pub variant: Variant,
    pub arguments: Vec<String>,
    pub cost: Duration,
}

impl Prepared<'_> {
    pub fn job(&self) -> Job<'_> {
        Job::new(&self.program, self.inputs, &self.variant)
    }
}

impl Llvm {
    /// The job under the name for this position, or the reason to skip it.
    pub(super) fn prepare<'a>(
        &self,
        job: Job<'a>,
        position: usize,
    ) -> Result<Prepared<'a>, String> {
        let variant = self.tool.axes().complete(job.variant);
        self.tool.axes().check(&variant)?;
        if variant.get(FORM).is_some_and(|form| form != "plain")
            && job.program.name() != forms::NAME
        {
            return Err(
                "only a campaign writes a function in another form, and not every function"
                    .to_owned(),
            );
        }
        let program = match self.tool.takes_text()
            && release::takes_text(job.program, self.installed.major)
        {
            true => job.program.clone(),
            false if job.program.is_flattened() => return Err(NOT_STRAIGHT.to_owned()),
            false => {
                release::fit(job.program, self.installed.major).renamed(format!("f{position}"))
            }
        };
        if let Some(reason) = self.tool.exclusion(Job::new(&program, job.inputs, &variant)) {
            return Err(reason);
        }
        let arguments =
            self.tool.arguments(Job::new(&program, job.inputs, &variant), &self.arguments);
        let mut cost = self.tool.cost(&program);
        if program.is_flattened() && (is_users_text(&program) || self.kind == LlvmTool::Opt) {
            // Its loops are far shorter in the text.
            cost = cost.min(BUDGET);
        }
        Ok(Prepared { program, inputs: job.inputs, variant, arguments, cost })
    }

    /// Answers each job, in order. An `Err` among them is skipped for that reason.
    pub(super) fn answer_all(
        &self,
        jobs: &[Result<Prepared<'_>, String>],
    ) -> Result<Vec<Answer>, SubjectError> {
        let mut answers = BTreeMap::new();
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (position, job) in jobs.iter().enumerate() {
            match job {
                Ok(job) => {
                    let alone = is_users_text(&job.program).then_some(position);
                    let loop_bound = job
                        .program
                        .written()
                        .map(|it| it.loop_bound)
                        .filter(|it| *it != Options::DEFAULT_LOOP_BOUND);
                    groups
                        .entry((&job.arguments, alone, loop_bound))
                        .or_default()
                        .push((position, job));
                }
                Err(reason) => _ = answers.insert(position, Answer::Skipped(reason.clone())),
            }
        }
        for group in groups.into_values() {
            let (positions, jobs): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            answers.extend(positions.into_iter().zip(self.bisect(&jobs)?));
        }
        Ok(answers.into_values().collect())
    }

    /// Halves a batch until it is within the budget, and the tool answers for every job of it. Once
    /// the time is up nothing is run, and a hang stays with all the jobs that it may be in.
    fn bisect(&self, jobs: &[&Prepared<'_>]) -> Result<Vec<Answer>, SubjectError> {
        if self.end.is_some_and(|end| Instant::now() >= end) {
            return Ok(vec![Answer::Skipped(TIME_IS_UP.into()); jobs.len()]);
        }
        if let [job] = jobs {
            return Ok(vec![self.answer(job)?]);
        }
        let failure = match (total_cost(jobs) <= BUDGET).then(|| self.attempt(jobs)).transpose()? {
            Some(Ok(answers)) => return Ok(answers),
            failure => failure.and_then(Result::err),
        };
        let parts = match failure.as_ref().and_then(|failure| named_job(jobs, failure)) {
            Some(at) => [&jobs[..at], &jobs[at..=at], &jobs[at + 1..]],
            None => [&jobs[..jobs.len() / 2], &jobs[jobs.len() / 2..], &[]],
        };
        let mut answers = Vec::new();
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            answers.extend(self.bisect(part)?);
        }
        let hang = failure.filter(|failure| is_hang(failure) && !self.is_hurried(jobs));
        if let Some(hang) = hang.filter(|_| !answers.iter().any(is_hang)) {
            let is_left =
                |it: &&mut Answer| matches!(it, Answer::Skipped(why) if why == TIME_IS_UP);
            answers.iter_mut().filter(is_left).for_each(|answer| *answer = hang.clone());
        }
        Ok(answers)
    }

    /// A failure counts only if the same command still copes with a trivial program.
    pub(super) fn answer(&self, job: &Prepared<'_>) -> Result<Answer, SubjectError> {
        match self.attempt(&[job])? {
            Ok(mut answers) => Ok(answers.remove(0)),
            Err(Answer::Failed(Kind::Rejected, message))
                if job.program.written().is_some() && process::blames_module(&message) =>
            {
                let cause = message.lines().next().and_then(|line| line.split("error: ").last());
                Ok(Answer::Skipped(format!(
                    "this LLVM cannot read the text: {}",
                    cause.unwrap_or_default()
                )))
            }
            Err(skipped @ Answer::Skipped(_)) if self.kind == LlvmTool::Target => Ok(skipped),
            Err(answer) => self.check(&job.variant).map(|()| answer),
        }
    }

    fn attempt(&self, jobs: &[&Prepared<'_>]) -> Result<Result<Vec<Answer>, Answer>, SubjectError> {
        let plain: Vec<_> = jobs.iter().map(|job| job.job()).collect();
        Ok(self.output(jobs)?.and_then(|output| self.tool.answers(&plain, &output)))
    }

    pub(super) fn output(
        &self,
        jobs: &[&Prepared<'_>],
    ) -> Result<Result<Vec<u8>, Answer>, SubjectError> {
        let deadline = match self.is_hurried(jobs) {
            true => Duration::from_secs(1) + total_cost(jobs) * 5,
            false => self.allowance().saturating_add(total_cost(jobs) * SLACK),
        };
        let patience = self.patience.clone().deadline(deadline);
        match self.invocation(jobs).run(&patience)? {
            Ok(output) => self.tool.execute(
                &Vec::from_iter(jobs.iter().map(|job| job.job())),
                output,
                &patience,
            ),
            failed => Ok(failed),
        }
    }

    /// A batch gets little time, so that a hang is soon found. Only a job alone can then be one.
    fn is_hurried(&self, jobs: &[&Prepared<'_>]) -> bool {
        jobs.len() > 1 && self.patience.deadline.is_none()
    }

    /// Code generators often hang, and a reduction waits for each time.
    fn allowance(&self) -> Duration {
        let is_short = self.kind == LlvmTool::Target && self.patience.deadline.is_none();
        if is_short { Duration::from_secs(3) } else { self.patience.allowance() }
    }

    pub(super) fn invocation<'a>(&'a self, jobs: &[&'a Prepared<'_>]) -> Invocation<'a> {
        let plain: Vec<_> = jobs.iter().map(|job| job.job()).collect();
        let (module, input) = (self.tool.module(&plain), self.tool.input(&plain));
        Invocation { path: &self.installed.path, arguments: &jobs[0].arguments, module, input }
    }

    /// It is an error unless a function that returns its argument comes through.
    pub(super) fn check(&self, variant: &Variant) -> Result<(), SubjectError> {
        let program: Program = KNOWN_GOOD.parse().expect("it is well formed");
        // Line ends, which a stream in text mode would change.
        let value = |width| Value::from_u64(width, 0x8a0a_0d0a);
        let inputs = Batch::of_row(&program.parameter_widths().map(value).collect::<Vec<_>>());
        let mut variant = variant.clone();
        variant.retain(|key, _| key != FORM);
        let job = self.prepare(Job::new(&program, &inputs, &variant), 0);
        let job = job.map_err(SubjectError::Unusable)?;
        let unhurried = Self { patience: at_least_default(&self.patience), ..self.clone() };
        let answer =
            unhurried.attempt(&[&job])?.map_or_else(|answer| answer, |mut all| all.remove(0));
        let trouble = match answer {
            Answer::Results(it) if *it.values() == inputs && it.garbled(0, 0).is_none() => {
                return Ok(());
            }
            Answer::Failed(_, message) | Answer::Skipped(message) => message,
            _ => "the result is wrong".to_owned(),
        };
        Err(SubjectError::Unusable(format!(
            "`{}` fails on a function that only returns its argument: {trouble}",
            self.invocation(&[&job]).spelled()
        )))
    }
}

/// The position of the job on whose function LLVM says that it crashed.
fn named_job(jobs: &[&Prepared<'_>], failure: &Answer) -> Option<usize> {
    let Answer::Failed(_, message) = failure else { return None };
    let name =
        message.rsplit_once(" on function ")?.1.split(['\'', '"']).nth(1)?.trim_start_matches('@');
    let jobs = Vec::from_iter(jobs.iter().map(|job| job.job()));
    (0..jobs.len()).find(|at| symbol(&jobs, *at) == name)
}

fn total_cost(jobs: &[&Prepared<'_>]) -> Duration {
    jobs.iter().map(|job| job.cost).sum()
}
