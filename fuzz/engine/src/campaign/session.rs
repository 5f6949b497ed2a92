//! A campaign while it runs: the state that its threads share, and what each of them does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use arbitrary::Unstructured;

use super::check::{Tally, check, run_batch};
use super::ledger::Ledger;
use super::plan::{Plan, Ticket};
use super::schedule::{Claim, Lane, Schedule};
use super::{Campaign, CampaignError, Progress, Source, SubjectSummary, Summary};
use crate::finding::triage::investigate;
use crate::trial::Trial;
use crate::{Kind, Subject, SubjectError, lock};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Session<'a> {
    campaign: &'a Campaign,
    plan: Plan<'a>,
    started: Instant,
    schedule: Mutex<Schedule>,
    ledger: Mutex<Ledger<'a>>,
    prepared: Vec<OnceLock<Result<(), SubjectError>>>,
    /// Set when a thread cannot go on, so that the others end too.
    halted: AtomicBool,
    interrupted: AtomicBool,
}

impl<'a> Session<'a> {
    pub fn new(campaign: &'a Campaign) -> Self {
        let subjects = campaign.subjects.iter().map(|(identity, _)| identity.clone());
        let available =
            if let Source::Sweep(sweep) = &campaign.source { sweep.programs() } else { u64::MAX };
        let programs = campaign.programs.unwrap_or(u64::MAX).min(available);
        Self {
            campaign,
            started: Instant::now(),
            plan: Plan::new(&campaign.source, campaign.seed),
            schedule: Mutex::new(Schedule::new(subjects, campaign.threads.get(), programs)),
            ledger: Mutex::new(Ledger::new(campaign)),
            prepared: campaign.subjects.iter().map(|_| OnceLock::new()).collect(),
            halted: AtomicBool::new(false),
            interrupted: AtomicBool::new(false),
        }
    }

    pub fn run(self, mut report: impl FnMut(&Progress)) -> Result<Summary, CampaignError> {
        let refusal = thread::scope(|scope| {
            let _halt = HaltOnPanic(&self.halted);
            // Nothing is sent: the channel closes when the last thread ends.
            let (alive, all_ended) = mpsc::channel::<()>();
            let refusal = (0..self.campaign.threads.get()).find_map(|_| {
                let (alive, session) = (alive.clone(), &self);
                let work = move || {
                    let _alive = alive;
                    session.work();
                };
                thread::Builder::new().spawn_scoped(scope, work).err()
            });
            drop(alive);
            self.halted.fetch_or(refusal.is_some(), Ordering::Relaxed);
            let (mut reported, mut ended) = (0, false);
            while !ended {
                ended = all_ended.recv_timeout(PROGRESS_INTERVAL)
                    == Err(mpsc::RecvTimeoutError::Disconnected);
                let progress = self.progress(reported);
                reported = progress.findings;
                report(&progress);
            }
            refusal
        });
        let summary = self.finish()?;
        refusal.map_or(Ok(summary), |error| Err(CampaignError::Thread(error)))
    }

    fn work(&self) {
        let _halt = HaltOnPanic(&self.halted);
        while let Some(mut claim) = self.claim() {
            let started = Instant::now();
            let mut tallies = Vec::new();
            let ended = self.attempt(&mut claim, &mut tallies);
            let identity = claim.instance.as_ref().map(|instance| instance.identity());
            let mut schedule = lock(&self.schedule);
            let lane = schedule.release(claim, started.elapsed());
            if let Some(identity) = identity {
                lane.summary.identity = identity;
            }
            tallies.into_iter().for_each(|(choice, tally)| lane.account(choice, tally));
            lane.retired |= ended.is_err();
            match ended {
                Ok(()) => {}
                Err(SubjectError::Unusable(why)) => _ = lane.summary.unusable.get_or_insert(why),
                Err(SubjectError::Interrupted) => self.interrupted.store(true, Ordering::Relaxed),
            }
        }
    }

    fn claim(&self) -> Option<Claim> {
        if self.is_stopped() {
            self.interrupted.store(true, Ordering::Relaxed);
            return None;
        }
        if self.halted.load(Ordering::Relaxed) {
            return None;
        }
        lock(&self.schedule).claim(&self.plan, self.time_is_up())
    }

    /// Adds each finished job's choice and tally to `tallies`, so that an error loses none of them.
    fn attempt(
        &self,
        Claim { lane, tickets, instance }: &mut Claim,
        tallies: &mut Vec<(usize, Tally)>,
    ) -> Result<(), SubjectError> {
        let subject = match instance {
            Some(instance) => instance.as_mut(),
            None => instance.insert((self.campaign.subjects[*lane].1)()?).as_mut(),
        };
        self.prepared[*lane].get_or_init(|| self.prepare(subject, *lane)).clone()?;
        let mut add = |ticket: &Ticket, mut tally: Tally| {
            tally.counts.programs = ticket.programs as u64;
            tallies.push((ticket.choice, tally));
        };
        let mut batch = Vec::new();
        for ticket in &*tickets {
            match self.plan.task(ticket) {
                Err(reason) => add(ticket, Tally { skip: Some(reason), ..Tally::default() }),
                Ok(task) => {
                    let choices = self.plan.variant_choices(ticket);
                    let choices = &mut Unstructured::new(&choices);
                    batch.push((ticket, subject.pick_variant(&task.program, choices), task));
                }
            }
        }
        let jobs = Vec::from_iter(batch.iter().map(|(_, variant, task)| task.job(variant)));
        for ((ticket, variant, task), answer) in batch.iter().zip(run_batch(subject, &jobs)?) {
            let (mut tally, failures) = check(subject, task, variant, answer)?;
            let has_failed = !failures.is_empty();
            for failed in failures {
                tally.known.push(self.record(subject, *lane, ticket, failed)?);
            }
            add(ticket, tally);
            // Each further failure would take a reduction. The rest count as never started.
            if has_failed && self.time_is_up() {
                break;
            }
        }
        Ok(())
    }

    /// What is done once for each subject, before its first job.
    fn prepare(&self, subject: &mut dyn Subject, lane: usize) -> Result<(), SubjectError> {
        let limits = subject.probe_limits()?;
        let (replayed, familiar) = self.campaign.known.replay(subject)?;
        lock(&self.ledger).familiar[lane] = familiar;
        let summary = &mut lock(&self.schedule).lanes[lane].summary;
        (summary.limits, summary.replayed) = (limits, replayed);
        Ok(())
    }

    /// Looks into a failure, and says whether it is a known bug.
    fn record(
        &self,
        subject: &mut dyn Subject,
        lane: usize,
        ticket: &Ticket,
        failed: Trial,
    ) -> Result<bool, SubjectError> {
        let kind = failed.kind().expect("it failed");
        // The signal that stopped the campaign may have killed the subject's process too.
        if kind == Kind::Crash && self.is_stopped() {
            return Err(SubjectError::Interrupted);
        }
        if !subject.runs_by_name() && !lock(&self.ledger).admit(lane, kind) {
            return Ok(false);
        }
        let familiar = lock(&self.ledger).familiar[lane].clone();
        let found = investigate(subject, failed, &familiar, &self.campaign.stop)?;
        let known = found.finding.known;
        let mut ledger = lock(&self.ledger);
        ledger.record(lane, ticket.number, found);
        self.halted.fetch_or(ledger.error.is_some(), Ordering::Relaxed);
        Ok(known)
    }

    fn time_is_up(&self) -> bool {
        self.campaign.time.is_some_and(|time| self.started.elapsed() >= time)
    }

    fn is_stopped(&self) -> bool {
        self.campaign.stop.load(Ordering::Relaxed)
    }

    fn progress(&self, reported: usize) -> Progress {
        let totals = lock(&self.schedule).totals();
        let ledger = lock(&self.ledger);
        Progress {
            elapsed: self.started.elapsed(),
            totals,
            findings: ledger.new_findings().count(),
            new_findings: ledger.new_findings().skip(reported).cloned().collect(),
        }
    }

    fn summarise(&self, Lane { mut summary, checked, by_choice, .. }: Lane) -> SubjectSummary {
        if let Source::Programs(programs) = &self.campaign.source {
            let unchecked = (0..programs.len()).filter(|position| !checked.contains(position));
            summary.unchecked =
                unchecked.map(|position| programs[position].name().to_owned()).collect();
            for (position, program) in programs.iter().enumerate() {
                let counts = by_choice.get(&position).copied().unwrap_or_default();
                *summary.given.entry(program.name().to_owned()).or_default() += counts;
            }
        }
        summary
    }

    fn finish(self) -> Result<Summary, CampaignError> {
        let (mut schedule, mut ledger) = (lock(&self.schedule), lock(&self.ledger));
        let summary = Summary {
            seed: self.campaign.seed,
            elapsed: self.started.elapsed(),
            totals: schedule.totals(),
            findings: ledger.close(),
            subjects: schedule.lanes.drain(..).map(|lane| self.summarise(lane)).collect(),
            unrecorded: ledger.unrecorded,
            interrupted: self.interrupted.load(Ordering::Relaxed),
        };
        match ledger.error.take() {
            Some(source) => Err(CampaignError::Save { source, summary: Box::new(summary) }),
            None => Ok(summary),
        }
    }
}

struct HaltOnPanic<'a>(&'a AtomicBool);

impl Drop for HaltOnPanic<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(thread::panicking(), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use limbwise_interp::{Flags, Op, Program, Width};

    use super::*;
    use crate::{Answer, Identity, Interpreter, Job};

    struct Refuser;

    impl Subject for Refuser {
        fn identity(&self) -> Identity {
            Identity::default()
        }

        fn run(&mut self, _: Job<'_>) -> Result<Answer, SubjectError> {
            Ok(Answer::Failed(Kind::Rejected, "no".into()))
        }
    }

    /// How many jobs of a batch of four are checked.
    fn checked(subject: impl Subject + 'static, time: Duration) -> usize {
        let program = Program::of_op(Op::Add, Flags::NONE, Width::new(8).unwrap(), None).unwrap();
        let campaign = Campaign::new(Source::Programs(vec![program]))
            .subject(Identity::default(), || unreachable!("the claim has an instance"))
            .time(time);
        let session = Session::new(&campaign);
        let tickets = (0..4).map(|number| session.plan.ticket(number)).collect();
        let mut claim = Claim { lane: 0, tickets, instance: Some(Box::new(subject)) };
        let mut tallies = Vec::new();
        session.attempt(&mut claim, &mut tallies).unwrap();
        tallies.len()
    }

    #[test]
    fn a_batch_ends_with_its_first_failure_once_the_time_is_up() {
        assert_eq!(checked(Refuser, Duration::ZERO), 1);
        assert_eq!(checked(Refuser, Duration::MAX), 4);
        assert_eq!(checked(Interpreter, Duration::ZERO), 4);
    }
}
