//! Decides which subject's next job a free thread takes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::check::Tally;
use super::plan::{Plan, Ticket};
use crate::{Counts, Identity, Subject, SubjectSummary};

/// One subject's way through the sequence of jobs.
#[derive(Default)]
pub(super) struct Lane {
    pub summary: SubjectSummary,
    /// Whether it takes no more jobs, being unusable or interrupted.
    pub retired: bool,
    idle: Vec<Box<dyn Subject>>,
    /// The given programs that have been run, by position.
    pub checked: BTreeSet<usize>,
    pub by_choice: BTreeMap<usize, Counts>,
    busy: usize,
    spent: Duration,
    jobs: u64,
    programs: u64,
}

impl Lane {
    pub fn account(&mut self, choice: usize, Tally { mut counts, cells, known, skip }: Tally) {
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
    pub lane: usize,
    pub tickets: Vec<Ticket>,
    /// An instance of the subject, unless one has yet to be made.
    pub instance: Option<Box<dyn Subject>>,
}

pub(super) struct Schedule {
    pub lanes: Vec<Lane>,
    threads: usize,
    programs: u64,
}

impl Schedule {
    pub fn new(subjects: impl Iterator<Item = Identity>, threads: usize, programs: u64) -> Self {
        let lane = |identity| {
            let summary = SubjectSummary { identity, ..SubjectSummary::default() };
            Lane { summary, ..Lane::default() }
        };
        Self { lanes: subjects.map(lane).collect(), threads, programs }
    }

    /// The next jobs of the subject that has had the least time. Even when the time is up, a subject
    /// gets its first job, so that a slow start of the others cannot leave it unchecked.
    pub fn claim(&mut self, plan: &Plan, time_is_up: bool) -> Option<Claim> {
        let limit = self.programs;
        let is_open =
            |lane: &Lane| !lane.retired && lane.programs < limit && (!time_is_up || lane.jobs == 0);
        // This bounds the instances, which may be processes, and still leaves every thread a place.
        let open = self.lanes.iter().filter(|lane| is_open(lane)).count();
        let places = self.threads.div_ceil(open.max(1));
        let (index, lane) = (self.lanes.iter_mut().enumerate())
            .filter(|(_, lane)| is_open(lane) && lane.busy < places)
            .min_by_key(|(_, lane)| (lane.spent, lane.busy))?;

        let instance = lane.idle.pop();
        let size = instance.as_ref().map_or(1, |instance| instance.batch_size());
        let mut tickets = Vec::new();
        while tickets.is_empty() || (tickets.len() < size && lane.programs < limit) {
            let mut ticket = plan.ticket(lane.jobs);
            ticket.programs = (ticket.programs as u64).min(limit - lane.programs) as usize;
            lane.jobs += 1;
            lane.programs += ticket.programs as u64;
            tickets.push(ticket);
        }
        lane.busy += 1;
        Some(Claim { lane: index, tickets, instance })
    }

    pub fn release(&mut self, claim: Claim, spent: Duration) -> &mut Lane {
        let lane = &mut self.lanes[claim.lane];
        lane.busy -= 1;
        lane.spent += spent;
        lane.idle.extend(claim.instance);
        lane
    }

    pub fn totals(&self) -> Counts {
        let mut totals = Counts::default();
        self.lanes.iter().for_each(|lane| totals += lane.summary.counts);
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
        let mut schedule = Schedule::new(job_times.iter().map(|_| Identity::default()), 1, 1 << 40);
        for _ in 0..560 {
            let claim = schedule.claim(&plan, false).unwrap();
            let spent = job_times[claim.lane];
            schedule.release(claim, spent);
        }
        assert_eq!(Vec::from_iter(schedule.lanes.iter().map(|lane| lane.jobs)), [500, 50, 10]);
    }

    #[test]
    fn every_thread_finds_a_place_and_no_subject_takes_them_all() {
        let source = Source::Generated(Generator::default());
        let plan = Plan::new(&source, 0);
        let mut schedule = Schedule::new((0..3).map(|_| Identity::default()), 5, 1 << 40);
        schedule.lanes[0].spent = Duration::from_secs(1);
        assert!((0..5).all(|_| schedule.claim(&plan, false).is_some()));
        assert_eq!(Vec::from_iter(schedule.lanes.iter().map(|lane| lane.busy)), [1, 2, 2]);
    }
}
