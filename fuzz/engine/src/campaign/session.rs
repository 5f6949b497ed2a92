//! A campaign while it runs: the state that its threads share, and what each of them does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use arbitrary::Unstructured;

use super::check::{Tally, check};
use super::ledger::Ledger;
use super::plan::Plan;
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
            let tally = self.attempt(&mut claim);
            let identity = claim.instance.as_ref().map(|instance| instance.identity());
            let mut schedule = lock(&self.schedule);
            let choice = claim.ticket.choice;
            let lane = schedule.release(claim, started.elapsed());
            if tally.as_ref().is_ok_and(|tally| tally.skip.is_none()) {
                lane.checked.insert(choice);
            }
            if let Some(identity) = identity {
                lane.summary.identity = identity;
            }
            self.account(lane, tally);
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
        let time_is_up = self.campaign.time.is_some_and(|time| self.started.elapsed() >= time);
        lock(&self.schedule).claim(&self.plan, time_is_up)
    }

    fn attempt(&self, claim: &mut Claim) -> Result<Tally, SubjectError> {
        let mut instance = match claim.instance.take() {
            Some(instance) => instance,
            None => (self.campaign.subjects[claim.lane].1)()?,
        };
        let tally = self.check(instance.as_mut(), claim);
        claim.instance = Some(instance);
        tally
    }

    fn check(&self, subject: &mut dyn Subject, claim: &Claim) -> Result<Tally, SubjectError> {
        self.prepared[claim.lane].get_or_init(|| self.prepare(subject, claim.lane)).clone()?;
        let mut tally = match self.plan.task(&claim.ticket) {
            Err(reason) => Tally { skip: Some(reason), ..Tally::default() },
            Ok(task) => {
                let choices = self.plan.variant_choices(&claim.ticket);
                let variant = subject.pick_variant(&task.program, &mut Unstructured::new(&choices));
                let (mut tally, failures) = check(subject, &task, &variant)?;
                for failed in failures {
                    tally.known.push(self.record(subject, claim, failed)?);
                }
                tally
            }
        };
        tally.counts.programs = claim.ticket.programs as u64;
        Ok(tally)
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
        claim: &Claim,
        failed: Trial,
    ) -> Result<bool, SubjectError> {
        let kind = failed.kind().expect("it failed");
        // The signal that stopped the campaign may have killed the subject's process too.
        if kind == Kind::Crash && self.is_stopped() {
            return Err(SubjectError::Interrupted);
        }
        if !lock(&self.ledger).admit(claim.lane, kind) {
            return Ok(false);
        }
        let familiar = lock(&self.ledger).familiar[claim.lane].clone();
        let found = investigate(subject, failed, &familiar, &self.campaign.stop)?;
        let known = found.finding.known;
        let mut ledger = lock(&self.ledger);
        ledger.record(claim.lane, claim.ticket.number, found);
        self.halted.fetch_or(ledger.error.is_some(), Ordering::Relaxed);
        Ok(known)
    }

    fn account(&self, lane: &mut Lane, tally: Result<Tally, SubjectError>) {
        lane.retired |= tally.is_err();
        let summary = &mut lane.summary;
        match tally {
            Ok(Tally { counts, cells, known, skip }) => {
                summary.counts += counts;
                for ((op, width), failure) in cells {
                    summary.ops.insert(op);
                    let cell = summary.cells.entry((op, width)).or_default();
                    *if failure.is_none() { &mut cell.passed } else { &mut cell.failed } += 1;
                    cell.known += u64::from(failure.is_some_and(|failure| known[failure]));
                }
                if let Some(reason) = skip {
                    summary.counts.skipped += counts.programs;
                    *summary.skips.entry(reason).or_default() += counts.programs;
                }
            }
            Err(SubjectError::Unusable(reason)) => _ = summary.unusable.get_or_insert(reason),
            Err(SubjectError::Interrupted) => self.interrupted.store(true, Ordering::Relaxed),
        }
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

    fn summarise(&self, Lane { mut summary, checked, .. }: Lane) -> SubjectSummary {
        if let Source::Programs(programs) = &self.campaign.source {
            let unchecked = (0..programs.len()).filter(|position| !checked.contains(position));
            summary.unchecked =
                unchecked.map(|position| programs[position].name().to_owned()).collect();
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
