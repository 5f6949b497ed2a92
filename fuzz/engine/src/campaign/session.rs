//! A campaign while it runs: the state that its threads share, and what each of them does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::check::{JobReport, check, hung_together};
use super::feedback::Lesson;
use super::findings::Findings;
use super::plan::{JobPlan, Plan};
use super::schedule::{Claim, Queue, Schedule};
use super::{
    Campaign, CampaignError, Counts, Factory, Progress, Source, SubjectSummary, Summary, Task,
};
use crate::compare::compare;
use crate::finding::triage::investigate;
use crate::subject::run_batch;
use crate::trial::Trial;
use crate::{Answer, Group, Identity, Kind, Subject, SubjectError, TIME_IS_UP, Variant, lock};

const WEDGED: &str = "The device never came back after this program, so it could not be run again. \
    Anything else that ran on the GPU at the time may be the cause.";
const LATE_HANG: &str = "The time was up, so this is all that was running when the subject hung, \
    neither confirmed nor reduced. `limbwise reduce` does that.";
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Session<'a> {
    campaign: &'a Campaign,
    plan: Plan<'a>,
    started: Instant,
    schedule: Mutex<Schedule>,
    findings: Mutex<Findings<'a>>,
    factories: Mutex<Vec<Factory>>,
    /// Set when a thread cannot go on, so that the others end too.
    halted: AtomicBool,
    interrupted: AtomicBool,
}

impl<'a> Session<'a> {
    pub fn new(campaign: &'a Campaign) -> Self {
        let available =
            if let Source::Sweep(sweep) = &campaign.source { sweep.programs() } else { u64::MAX };
        let programs = campaign.programs.unwrap_or(u64::MAX).min(available);
        let session = Self {
            campaign,
            started: Instant::now(),
            plan: Plan {
                inputs: campaign.inputs.as_ref(),
                ..Plan::new(&campaign.source, campaign.seed)
            },
            schedule: Mutex::new(Schedule::new(campaign.threads.get(), programs)),
            findings: Mutex::new(Findings::new(campaign)),
            factories: Mutex::default(),
            halted: AtomicBool::new(false),
            interrupted: AtomicBool::new(false),
        };
        campaign.subjects.iter().cloned().for_each(|subject| session.add(subject));
        session
    }

    fn add(&self, (identity, factory): (Identity, Factory)) {
        lock(&self.factories).push(factory);
        lock(&self.findings).familiar.push(Vec::new());
        lock(&self.schedule).add(identity);
    }

    pub fn run(self, mut report: impl FnMut(&Progress)) -> Result<Summary, CampaignError> {
        let spawn_error = thread::scope(|scope| {
            let _halt = HaltOnPanic(&self.halted);
            // Nothing is sent: the channel closes when the last thread ends.
            let (alive, all_ended) = mpsc::channel::<()>();
            let spawn_error = (0..self.campaign.threads.get()).find_map(|_| {
                let (alive, session) = (alive.clone(), &self);
                let work = move || {
                    let _alive = alive;
                    session.work();
                };
                thread::Builder::new().spawn_scoped(scope, work).err()
            });
            drop(alive);
            self.halted.fetch_or(spawn_error.is_some(), Ordering::Relaxed);
            let (mut reported, mut ended) = (0, false);
            while !ended {
                ended = all_ended.recv_timeout(PROGRESS_INTERVAL)
                    == Err(mpsc::RecvTimeoutError::Disconnected);
                if let Some(ask) =
                    self.campaign.joining.as_ref().filter(|_| !ended && !self.time_is_up())
                {
                    ask().into_iter().for_each(|subject| self.add(subject));
                }
                let progress = self.progress(reported);
                reported = progress.findings;
                report(&progress);
            }
            spawn_error
        });
        let summary = self.finish()?;
        spawn_error.map_or(Ok(summary), |error| Err(CampaignError::Thread(error)))
    }

    fn work(&self) {
        let _halt = HaltOnPanic(&self.halted);
        while let Some(mut claim) = self.claim() {
            let started = Instant::now();
            let mut reports = Vec::new();
            let ended = self.attempt(&mut claim, &mut reports);
            let about = claim.instance.as_ref().map(|it| (it.identity(), it.description()));
            let mut schedule = lock(&self.schedule);
            let queue = schedule.release(&mut claim, started.elapsed());
            if let Some(about) = about {
                (queue.summary.identity, queue.summary.description) = about;
            }
            let unfinished = claim.planned.split_off(reports.len().min(claim.planned.len()));
            reports.into_iter().for_each(|(choice, report)| queue.add(choice, report));
            let is_awaited = ended == Err(SubjectError::Absent) && self.campaign.joining.is_some();
            queue.closed |= ended.is_err() && !is_awaited;
            match ended {
                Ok(()) => {}
                Err(SubjectError::Absent) => {
                    queue.put_back(unfinished, self.campaign.time.is_none())
                }
                Err(SubjectError::Unusable(why)) => _ = queue.summary.unusable.get_or_insert(why),
                Err(SubjectError::Interrupted) => self.interrupted.store(true, Ordering::Relaxed),
            }
        }
    }

    fn claim(&self) -> Option<Claim> {
        while !self.halted.load(Ordering::Relaxed) {
            if self.is_stopped() {
                self.interrupted.store(true, Ordering::Relaxed);
                return None;
            }
            let (mut schedule, time_is_up) = (lock(&self.schedule), self.time_is_up());
            let claim = schedule.claim(&self.plan, time_is_up);
            let may_wait = self.campaign.joining.is_some() || self.plan.guided().is_some();
            if claim.is_some() || time_is_up || !may_wait || !schedule.is_unfinished() {
                return claim;
            }
            drop(schedule);
            thread::sleep(PROGRESS_INTERVAL / 20);
        }
        None
    }

    /// Adds each finished job's choice and report to `reports`, so that an error loses none of them.
    fn attempt(
        &self,
        Claim { queue, planned, instance }: &mut Claim,
        reports: &mut Vec<(usize, JobReport)>,
    ) -> Result<(), SubjectError> {
        let subject = match instance {
            Some(instance) => instance.as_mut(),
            None => {
                let factory = Arc::clone(&lock(&self.factories)[*queue]);
                instance.insert(factory()?).as_mut()
            }
        };
        let prepared = Arc::clone(&lock(&self.schedule).queues[*queue].prepared);
        prepared.get_or_init(|| self.prepare(subject, *queue)).clone()?;
        // Each subject gets its first job whatever the time.
        if planned[0].number > 0
            && let Some(end) = self.campaign.time.and_then(|time| self.started.checked_add(time))
        {
            subject.end_at(end);
        }
        let mut add = |job: &JobPlan, mut report: JobReport| {
            report.counts.programs = job.programs as u64;
            reports.push((job.choice, report));
        };
        let (mut batch, about) = (Vec::new(), subject.description());
        for job in &*planned {
            match self.plan.task_for(job, subject, &about, &self.campaign.pins) {
                Ok((task, variant)) => batch.push((job, variant, task)),
                Err(reason) => {
                    self.learn(*queue, [(job.number, Lesson::default())].into());
                    add(job, JobReport { skip: Some(reason), ..JobReport::default() });
                }
            }
        }
        let jobs = Vec::from_iter(batch.iter().map(|(_, variant, task)| task.job(variant)));
        let answers = match (run_batch(subject, &jobs), &batch[..]) {
            (Err(SubjectError::Unusable(why)), [(job, ..)]) if subject.was_wedged() => {
                let failed = Trial::failed(jobs[0], Kind::Crash, why.clone());
                self.record(subject, *queue, job, failed, Some(WEDGED))?;
                return Err(SubjectError::Unusable(why));
            }
            (answers, _) => answers?,
        };
        // Before any reduction, which other threads must not wait for.
        let lesson = |((job, variant, task), answer): (&(&JobPlan, Variant, Task), &Answer)| {
            let guide = job.guide.as_ref()?;
            let passed = matches!(answer, Answer::Results(it)
                if compare(task.job(variant), &task.expected, it).is_ok_and(|it| it.wrong.is_empty()));
            let plain = task.origin.as_ref().map_or(&task.program, |it| &it.0);
            Some((job.number, guide.lesson(plain, variant, answer, passed)))
        };
        self.learn(*queue, batch.iter().zip(&answers).filter_map(lesson).collect());
        let is_late = self.time_is_up();
        if is_late && let Some(hung) = hung_together(&jobs, &answers) {
            let known = self.record(subject, *queue, batch[0].0, hung, Some(LATE_HANG))?;
            let counts = Counts { failures: 1, ..Counts::default() };
            add(batch[0].0, JobReport { counts, known: vec![known], ..JobReport::default() });
        }
        for ((job, variant, task), answer) in batch.iter().zip(answers) {
            match &answer {
                Answer::Skipped(reason) if reason == TIME_IS_UP => continue,
                Answer::Failed(Kind::Hang, _) if is_late => continue,
                _ => {}
            }
            let (mut report, failures) = check(subject, task, variant, answer, job.number)?;
            let has_failed = !failures.is_empty();
            for failed in failures {
                let failed = Trial { origin: task.origin.clone(), ..failed };
                report.known.push(self.record(subject, *queue, job, failed, None)?);
            }
            subject
                .show_progress(if report.skip.is_some() { 0 } else { job.programs as u64 }, None);
            add(job, report);
            // Each further failure would take a reduction. The rest count as never started.
            if has_failed && self.time_is_up() {
                break;
            }
        }
        Ok(())
    }

    fn learn(&self, queue: usize, lessons: Vec<(u64, Lesson)>) {
        if self.plan.guided().is_some() {
            let feedback = &mut lock(&self.schedule).queues[queue].feedback;
            lessons.into_iter().for_each(|(job, lesson)| feedback.learn(job, lesson));
        }
    }

    /// What is done once for each subject, before its first job.
    fn prepare(&self, subject: &mut dyn Subject, queue: usize) -> Result<(), SubjectError> {
        let limits = subject.probe_limits()?;
        let (replayed, familiar) = self.campaign.known.replay(subject)?;
        lock(&self.findings).familiar[queue] = familiar;
        let summary = &mut lock(&self.schedule).queues[queue].summary;
        (summary.limits, summary.replayed) = (limits, replayed);
        Ok(())
    }

    /// Reduces and records a failure, and says whether it is a known bug.
    fn record(
        &self,
        subject: &mut dyn Subject,
        queue: usize,
        job: &JobPlan,
        failed: Trial,
        unreduced: Option<&str>,
    ) -> Result<bool, SubjectError> {
        let kind = failed.kind().expect("it failed");
        // The signal that stopped the campaign may have killed the subject's process too.
        if kind == Kind::Crash && self.is_stopped() {
            return Err(SubjectError::Interrupted);
        }
        if !subject.runs_by_name() && !lock(&self.findings).has_room(queue, kind) {
            return Ok(false);
        }
        let familiar = lock(&self.findings).familiar[queue].clone();
        let found = investigate(subject, failed, &familiar, unreduced, &self.campaign.stop)?;
        let known = found.finding.known;
        // Only a whole reduction tells a failure from a known bug of its kind.
        let may_be_known = familiar.iter().any(|it| it.known.is_some() && it.kind == kind);
        if found.finding.interrupted && !known && may_be_known {
            if self.is_stopped() {
                return Err(SubjectError::Interrupted);
            } else if unreduced == Some(LATE_HANG) {
                return Ok(true);
            }
        }
        subject.show_progress(0, Some(&found.finding));
        let mut findings = lock(&self.findings);
        findings.record(queue, job.number, found);
        self.halted.fetch_or(findings.error.is_some(), Ordering::Relaxed);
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
        let findings = lock(&self.findings);
        Progress {
            elapsed: self.started.elapsed(),
            totals,
            findings: findings.new_findings().count(),
            new_findings: findings.new_findings().skip(reported).cloned().collect(),
        }
    }

    fn summarise(&self, Queue { mut summary, checked, by_choice, .. }: Queue) -> SubjectSummary {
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
        let (mut schedule, mut findings) = (lock(&self.schedule), lock(&self.findings));
        let found = findings.close();
        let summary = Summary {
            seed: self.campaign.seed,
            elapsed: self.started.elapsed(),
            totals: schedule.totals(),
            groups: Group::of(found.iter().filter(|finding| !finding.known)),
            findings: found,
            subjects: schedule.queues.drain(..).map(|queue| self.summarise(queue)).collect(),
            unrecorded: findings.unrecorded,
            interrupted: self.interrupted.load(Ordering::Relaxed),
        };
        match findings.error.take() {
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
    use crate::{Interpreter, Job};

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
        let planned = (0..4).map(|number| session.plan.job(number)).collect();
        let mut claim = Claim { queue: 0, planned, instance: Some(Box::new(subject)) };
        let mut reports = Vec::new();
        session.attempt(&mut claim, &mut reports).unwrap();
        reports.len()
    }

    #[test]
    fn a_batch_ends_with_its_first_failure_once_the_time_is_up() {
        assert_eq!(checked(Refuser, Duration::ZERO), 1);
        assert_eq!(checked(Refuser, Duration::MAX), 4);
        assert_eq!(checked(Interpreter, Duration::ZERO), 4);
    }
}
