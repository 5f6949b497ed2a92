//! Decides which subject's next job a free thread takes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::check::JobReport;
use super::feedback::Feedback;
use super::plan::{JobPlan, Plan};
use crate::{Counts, Identity, Subject, SubjectError, SubjectSummary};

const WAS_ABSENT: &str =
    "Its page was hidden or closed for part of the run, and checked nothing then.";
/// How often an absent subject is tried, and for how long.
const ABSENT_RETRY: Duration = Duration::from_millis(500);
const LONGEST_ABSENCE: Duration = Duration::from_secs(300);

/// One subject's progress through the sequence of jobs.
#[derive(Default)]
pub(super) struct Queue {
    pub summary: SubjectSummary,
    /// Whether it takes no more jobs, being unusable or interrupted.
    pub closed: bool,
    /// What is done once, before its first job.
    pub prepared: Arc<OnceLock<Result<(), SubjectError>>>,
    /// When it was first and last found absent.
    absence: Option<(Instant, Instant)>,
    returned: Vec<JobPlan>,
    idle: Vec<Box<dyn Subject>>,
    /// The given programs that have been run, by position.
    pub checked: BTreeSet<usize>,
    pub by_choice: BTreeMap<usize, Counts>,
    pub feedback: Feedback,
    busy: usize,
    spent: Duration,
    jobs: u64,
    programs: u64,
}

impl Queue {
    /// Takes back the jobs of a subject that is absent.
    pub fn put_back(&mut self, jobs: Vec<JobPlan>, gives_up: bool) {
        let since = self.absence.map_or(Instant::now(), |(since, _)| since);
        self.absence = Some((since, Instant::now()));
        self.returned.extend(jobs);
        if !self.summary.limits.iter().any(|note| note == WAS_ABSENT) {
            self.summary.limits.push(WAS_ABSENT.into());
        }
        if self.prepared.get().is_some_and(Result::is_err) {
            self.prepared = Arc::default();
        }
        if gives_up && since.elapsed() > LONGEST_ABSENCE {
            (self.closed, self.summary.unusable) = (true, Some(SubjectError::Absent.to_string()));
        }
    }

    fn has_work(&self, programs: u64) -> bool {
        !self.closed && (self.programs < programs || !self.returned.is_empty())
    }

    pub fn add(&mut self, choice: usize, JobReport { mut counts, cells, known, skip }: JobReport) {
        self.absence = None;
        let summary = &mut self.summary;
        counts.skipped = if skip.is_some() { counts.programs } else { 0 };
        summary.counts += counts;
        *self.by_choice.entry(choice).or_default() += counts;
        for ((op, width), failure) in cells {
            summary.ops.insert(op);
            let cell = summary.cells.entry((op, width)).or_default();
            *if failure.is_none() { &mut cell.passed } else { &mut cell.failed } += 1;
            cell.known += u64::from(failure.is_some_and(|failure| known[failure]));
        }
        if let Some(reason) = skip {
            *summary.skips.entry(reason).or_default() += counts.programs;
        } else {
            self.checked.insert(choice);
        }
    }
}

/// The jobs that a thread has taken.
pub(super) struct Claim {
    pub queue: usize,
    pub planned: Vec<JobPlan>,
    /// An instance of the subject, unless one has yet to be made.
    pub instance: Option<Box<dyn Subject>>,
}

pub(super) struct Schedule {
    pub queues: Vec<Queue>,
    threads: usize,
    programs: u64,
}

impl Schedule {
    pub fn new(threads: usize, programs: u64) -> Self {
        Self { queues: Vec::new(), threads, programs }
    }

    /// A subject that comes late gets an equal share from then on.
    pub fn add(&mut self, identity: Identity) {
        let summary = SubjectSummary { identity, ..SubjectSummary::default() };
        let spent = self.queues.iter().map(|queue| queue.spent).max().unwrap_or_default();
        self.queues.push(Queue { summary, spent, ..Queue::default() });
    }

    /// Whether a job is running, or is yet to.
    pub fn is_unfinished(&self) -> bool {
        self.queues.iter().any(|queue| queue.busy > 0 || queue.has_work(self.programs))
    }

    /// The next jobs of the subject that has had the least time. Even when the time is up, a subject
    /// gets its first job, so that a slow start of the others cannot leave it unchecked.
    pub fn claim(&mut self, plan: &Plan, time_is_up: bool) -> Option<Claim> {
        let limit = self.programs;
        let is_open = |queue: &Queue| {
            let is_due = queue.absence.is_none_or(|(_, last)| last.elapsed() > ABSENT_RETRY);
            let is_guided = plan.guided().is_none()
                || !queue.returned.is_empty()
                || queue.feedback.guide(queue.jobs).is_some();
            queue.has_work(limit) && is_due && is_guided && (!time_is_up || queue.jobs == 0)
        };
        // This bounds the instances, which may be processes, and still keeps every thread busy.
        let open = self.queues.iter().filter(|queue| is_open(queue)).count();
        let threads_each = self.threads.div_ceil(open.max(1));
        let (index, queue) = (self.queues.iter_mut().enumerate())
            .filter(|(_, queue)| is_open(queue) && queue.busy < threads_each)
            .min_by_key(|(_, queue)| (queue.spent, queue.busy))?;

        let instance = queue.idle.pop();
        let size = instance.as_ref().map_or(1, |it| {
            plan.batch_size(queue.jobs, &queue.summary.description, it.batch_size(), threads_each)
        });
        let mut planned = Vec::from_iter(queue.returned.pop());
        while planned.is_empty() || (planned.len() < size && queue.programs < limit) {
            let mut job = plan.job(queue.jobs);
            if plan.guided().is_some() {
                let Some(guide) = queue.feedback.guide(queue.jobs) else { break };
                job.guide = Some(guide);
            }
            job.programs = (job.programs as u64).min(limit - queue.programs) as usize;
            queue.jobs += 1;
            queue.programs += job.programs as u64;
            planned.push(job);
        }
        queue.busy += 1;
        Some(Claim { queue: index, planned, instance })
    }

    pub fn release(&mut self, claim: &mut Claim, spent: Duration) -> &mut Queue {
        let queue = &mut self.queues[claim.queue];
        queue.busy -= 1;
        queue.spent += spent;
        queue.idle.extend(claim.instance.take());
        queue
    }

    pub fn totals(&self) -> Counts {
        let mut totals = Counts::default();
        self.queues.iter().for_each(|queue| totals += queue.summary.counts);
        totals
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Generator, Source};

    #[test]
    fn subjects_share_the_time_equally_whatever_their_speed() {
        let source = Source::Generated(Generator::default());
        let plan = Plan::new(&source, 0);
        let job_times = [1, 10, 50].map(Duration::from_millis);
        let mut schedule = Schedule::new(1, 1 << 40);
        job_times.iter().for_each(|_| schedule.add(Identity::default()));
        for _ in 0..560 {
            let mut claim = schedule.claim(&plan, false).unwrap();
            let spent = job_times[claim.queue];
            schedule.release(&mut claim, spent);
        }
        assert_eq!(Vec::from_iter(schedule.queues.iter().map(|queue| queue.jobs)), [500, 50, 10]);
    }

    #[test]
    fn every_thread_finds_a_place_and_no_subject_takes_them_all() {
        let source = Source::Generated(Generator::default());
        let plan = Plan::new(&source, 0);
        let mut schedule = Schedule::new(5, 1 << 40);
        (0..3).for_each(|_| schedule.add(Identity::default()));
        schedule.queues[0].spent = Duration::from_secs(1);
        assert!((0..5).all(|_| schedule.claim(&plan, false).is_some()));
        assert_eq!(Vec::from_iter(schedule.queues.iter().map(|queue| queue.busy)), [1, 2, 2]);
    }
}
