//! What a campaign on a compiler learns as it goes: which programs set off a new rewrite, and which ops
//! always fail. It is updated between rounds and in job order, so that threads do not change it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use limbwise_interp::{Definition, Op, Program};

use crate::trial::SHORT;
use crate::{Answer, Variant};

/// Rounds double from the first size to the last, so that a subject that often fails is soon steered.
const FIRST_ROUND: u64 = 32;
const LAST_ROUND: u64 = 16_384;
const MOST_KEPT: usize = 1 << 15;

/// What was learned from the jobs before some round.
#[derive(Clone, Default)]
pub(super) struct Guide {
    /// Programs that set off a new rewrite, and what became of them.
    pub corpus: Vec<Arc<Program>>,
    rewrites: HashSet<u64>,
    /// The parts of jobs that seldom pass.
    failing: HashSet<u64>,
}

/// What one job showed.
#[derive(Default)]
pub(super) struct Lesson {
    new_rewrites: Vec<u64>,
    programs: Vec<Arc<Program>>,
    parts: Vec<u64>,
    passed: bool,
}

#[derive(Default)]
pub(super) struct Feedback {
    latest: Guide,
    /// The guide of each round that may start, from the third on.
    guides: BTreeMap<u64, Arc<Guide>>,
    /// The lessons that wait for an earlier job's.
    pending: BTreeMap<u64, Lesson>,
    learned: u64,
    kept: usize,
    /// For each part, how many jobs failed and how many passed.
    tallies: HashMap<u64, [u32; 2]>,
}

impl Guide {
    /// Whether the job would most likely fail as earlier ones did.
    pub fn avoids(&self, program: &Program, variant: &Variant) -> bool {
        !self.failing.is_empty()
            && parts(program, variant).iter().any(|it| self.failing.contains(it))
    }

    /// `program` is the job's, or what that was reshaped from.
    pub fn lesson(
        &self,
        program: &Program,
        variant: &Variant,
        answer: &Answer,
        passed: bool,
    ) -> Lesson {
        let mut lesson = Lesson { parts: parts(program, variant), passed, ..Lesson::default() };
        let is_short = |it: &Program| !it.is_flattened() && it.instructions().len() <= SHORT / 2;
        if let Answer::Results(results) = answer
            && let Some(rewrite) =
                results.rewrite.as_ref().filter(|it| is_short(it) && is_short(program))
        {
            lesson
                .new_rewrites
                .extend(rewrites(program, rewrite).filter(|it| !self.rewrites.contains(it)));
            if !lesson.new_rewrites.is_empty() {
                let worth_mutating =
                    [program, rewrite].into_iter().filter(|it| !it.instructions().is_empty());
                lesson.programs.extend(worth_mutating.map(|it| Arc::new(it.renamed("mutated"))));
            }
        }
        lesson
    }
}

impl Feedback {
    /// `None` until the round before the last is over. The last may still run, so that no thread waits for it.
    pub fn guide(&self, job: u64) -> Option<Arc<Guide>> {
        match round(job) {
            0 | 1 => Some(Arc::default()),
            round => self.guides.get(&round).cloned(),
        }
    }

    pub fn learn(&mut self, job: u64, lesson: Lesson) {
        self.pending.insert(job, lesson);
        while let Some(lesson) = self.pending.remove(&self.learned) {
            self.apply(lesson);
            self.learned += 1;
            let next = round(self.learned);
            if next > round(self.learned - 1) {
                let failing =
                    self.tallies.iter().filter(|(_, [failed, passed])| *failed >= 3 + 2 * passed);
                self.latest.failing = failing.map(|(part, _)| *part).collect();
                self.guides.retain(|round, _| *round >= next);
                self.guides.insert(next + 1, Arc::new(self.latest.clone()));
            }
        }
    }

    fn apply(&mut self, Lesson { new_rewrites, programs, parts, passed }: Lesson) {
        parts
            .into_iter()
            .for_each(|part| self.tallies.entry(part).or_default()[usize::from(passed)] += 1);
        let Guide { corpus, rewrites, .. } = &mut self.latest;
        let known = rewrites.len();
        rewrites.extend(new_rewrites);
        for program in programs.into_iter().filter(|_| rewrites.len() > known) {
            match corpus.get_mut(self.kept % MOST_KEPT) {
                Some(oldest) => *oldest = program,
                None => corpus.push(program),
            }
            self.kept += 1;
        }
    }
}

/// The number of the round that a job is in.
fn round(job: u64) -> u64 {
    let doubled = (job.min(LAST_ROUND) / FIRST_ROUND * 2).max(1).ilog2();
    u64::from(doubled) + (job / LAST_ROUND).saturating_sub(1)
}

/// How many jobs share a round with this one.
pub(super) fn round_size(job: u64) -> u64 {
    1 << job.clamp(FIRST_ROUND, LAST_ROUND).ilog2()
}

/// Each op, each class of width and each pair of the two, with each choice of the variant.
fn parts(program: &Program, variant: &Variant) -> Vec<u64> {
    let (choices, mut parts) = (Vec::from_iter(variant.iter().map(hash)), Vec::new());
    for instruction in program.instructions() {
        let class =
            |bits: u32| (bits.next_power_of_two().clamp(8, 256), bits.is_power_of_two(), bits == 1);
        let op = instruction.op();
        let width = class(instruction.width().bits());
        let target = instruction.target().map_or(width, |it| class(it.bits()));
        let has_literal = instruction
            .operands()
            .iter()
            .any(|it| matches!(program.definition(*it), Definition::Literal(_)));
        for part in [hash(op), hash((target, has_literal)), hash((op, width, target, has_literal))]
        {
            parts.extend(choices.iter().map(|choice| choice ^ part));
        }
    }
    parts.sort_unstable();
    parts.dedup();
    parts
}

/// Each use of one op by another that is gone, with each op that is new.
fn rewrites(before: &Program, after: &Program) -> impl Iterator<Item = u64> {
    let uses = |program: &Program| -> Vec<(Op, Op)> {
        let op_of = |value| match *program.definition(value) {
            Definition::Result { instruction, .. } => {
                Some(program.instructions()[instruction].op())
            }
            _ => None,
        };
        let all = program.instructions().iter();
        all.flat_map(|user| user.operands().iter().filter_map(|it| Some((op_of(*it)?, user.op()))))
            .collect()
    };
    let is_new = |op: &Op| before.instructions().iter().all(|it| it.op() != *op);
    let new = after.instructions().iter().map(|it| it.op()).filter(is_new);
    let (new, left) = (Vec::from_iter(new.map(Some).chain([None])), uses(after));
    let gone = uses(before).into_iter().filter(move |it| !left.contains(it));
    gone.flat_map(move |gone| new.clone().into_iter().map(move |new| hash((gone, new))))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_have_their_stated_sizes() {
        let mut start = 0;
        for number in 0..14 {
            let end = start + round_size(start);
            assert_eq!([round(start), round(end - 1)], [number; 2]);
            start = end;
        }
    }

    #[test]
    fn a_guide_waits_for_every_earlier_job_and_avoids_only_what_fails() {
        let program = |op: &str| {
            format!("define i8 @f(i8 %a) {{\n%r = {op} i8 %a, %a\nret i8 %r\n}}").parse().unwrap()
        };
        let (programs, variant): ([Program; 2], Variant) =
            ([program("add"), program("mul")], "a=b".parse().unwrap());
        let mut feedback = Feedback::default();
        for job in (0..FIRST_ROUND).rev() {
            assert!(feedback.guide(2 * FIRST_ROUND).is_none());
            let (program, answer) = (&programs[job as usize % 2], Answer::Skipped(String::new()));
            feedback.learn(job, Guide::default().lesson(program, &variant, &answer, job % 2 == 0));
        }
        let guide = feedback.guide(2 * FIRST_ROUND).unwrap();
        assert_eq!(programs.each_ref().map(|it| guide.avoids(it, &variant)), [false, true]);
        assert!(!guide.avoids(&programs[1], &"a=c".parse().unwrap()));
    }
}
