//! Lets a campaign look into each of the back end's faults once.
//!
//! Most programs fail here, from a few causes that each show in dozens of ops and widths. Reducing
//! them all would take the whole campaign and bury the rarer faults.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use limbwise_fuzz::{Answer, Job, Kind, is_wrong, lock};
use limbwise_interp::{Definition, Instruction, Op, Program, Width};

use super::{has_extension, widths};

/// How many failures of one apparent cause are reduced, as long as each turns out to have another.
const TRIES: u32 = 4;

/// How often each cause has been handed to the campaign. Clones share it.
#[derive(Clone, Default)]
pub(in crate::llvm) struct Repeats(Arc<Mutex<HashMap<String, u32>>>);

impl Repeats {
    /// Turns a batch's failures into skips where their cause has been reported, or is about to be.
    pub fn skip(&self, jobs: &[Job<'_>], answers: &mut [Answer]) {
        let mut in_this_batch = HashSet::new();
        let mut answers: Vec<_> = jobs.iter().zip(answers).collect();
        // The smallest is the quickest to reduce, and has the fewest other faults.
        answers.sort_by_key(|(job, _)| job.program.instructions().len());
        for (job, answer) in answers {
            let Some(cause) = cause(*job, answer) else { continue };
            let mut causes = lock(&self.0);
            let tries = causes.entry(cause.clone()).or_default();
            if *tries < TRIES && in_this_batch.insert(cause.clone()) {
                // Reduction keeps a message, so that needs no second try.
                *tries += if matches!(answer, Answer::Failed(..)) { TRIES } else { 1 };
            } else {
                *answer = Answer::Skipped(format!("it fails like an earlier program: {cause}"));
            }
        }
    }

    /// Notes a failure that is fully reduced.
    pub fn reported(&self, job: Job<'_>, answer: &Answer) {
        lock(&self.0).extend(cause(job, answer).map(|cause| (cause, TRIES)));
    }
}

/// `None` for a job that passed, and for a failure that nothing tells from others.
fn cause(job: Job<'_>, answer: &Answer) -> Option<String> {
    match answer {
        Answer::Failed(Kind::Malformed, rule) if rule.contains("(bool") => {
            Some("an instruction for integers on `bool`".to_owned())
        }
        Answer::Failed(Kind::Hang, _) => None,
        Answer::Failed(_, message) => headline(message),
        Answer::Results(results) if is_wrong(job, results) => suspect(job).map(str::to_owned),
        _ => None,
    }
}

/// The first line without the instruction that it quotes, and with `N` for each number.
fn headline(message: &str) -> Option<String> {
    let line = message.lines().next().filter(|line| !line.starts_with("ended with"))?;
    let line = line.trim_start_matches("LLVM ERROR: ").split(": ").next()?;
    let mut letters: Vec<_> = line.chars().map(|c| if c.is_numeric() { 'N' } else { c }).collect();
    letters.dedup_by(|a, b| (*a, *b) == ('N', 'N'));
    Some(letters.into_iter().collect())
}

/// What many programs have in common, and the back end may get wrong in all of them.
fn suspect(job: Job<'_>) -> Option<&'static str> {
    let is_standard = |width: Width| matches!(width.bits(), 1 | 8 | 16 | 32 | 64);
    if !has_extension(job.variant) && !widths(job.program).all(is_standard) {
        Some("a wrong value at a width that llc widens")
    } else if has_wide_literal(job.program) {
        Some("a wrong value with a literal of over 64 bits")
    } else {
        let is_funnel = |it: &Instruction| matches!(it.op(), Op::Fshl | Op::Fshr);
        job.program.instructions().iter().any(is_funnel).then_some("a wrong funnel shift")
    }
}

fn has_wide_literal(program: &Program) -> bool {
    let is_wide =
        |id| matches!(program.definition(id), Definition::Literal(v) if v.to_u64().is_none());
    program.values().any(is_wide)
}
