//! The steps of an agent: retest, check the adapter, spool, upload.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use limbwise_fuzz::{
    Checked, Finding, Identity, SubjectError, SubjectSummary, Summary, Triage, TriageError,
};
use limbwise_protocol::{self as wire, Example, Report, WorkRequest};
use tracing::{info, warn};

use crate::device::{name, open_unchanged};
use crate::example::{self, CheckedCase};
use crate::outbox::Outbox;
use crate::report::{self, saturate};
use crate::seeds::Seeds;
use crate::spool::Subfolder;
use crate::{Client, Delivery, Device, Error, Spool};

/// How often a wait looks at the stop flag.
const TICK: Duration = Duration::from_millis(25);
/// Examples that hang must not hold back the others' verdicts. The server assigns the rest again.
const RETEST_TIME: Duration = Duration::from_secs(120);
/// The most bugs that are remembered of one driver. Each is replayed in every round.
const MAX_SEEN: usize = 100;

/// Tests a machine's devices for a server.
#[must_use]
pub struct Agent {
    pub(crate) outbox: Outbox,
    pub(crate) seeds: Seeds,
    pub(crate) stop: Arc<AtomicBool>,
    /// The latest listing.
    pub(crate) devices: Vec<Arc<dyn Device>>,
    list: Box<dyn Fn() -> Vec<Arc<dyn Device>> + Send>,
    labels: BTreeMap<String, String>,
    /// What has been reported, by driver and signature.
    seen: HashMap<String, BTreeMap<String, Finding>>,
}

/// What a device did, before it is known whether the device still works.
#[derive(Default)]
struct Work {
    report: Report,
    findings: Vec<Finding>,
    /// The spool's unfinished cases that this work finishes.
    resumed: Vec<PathBuf>,
}

enum Health {
    Healthy(Arc<dyn Device>),
    Unusable(String),
    /// It has another driver now, and the one that did the work can no longer be checked.
    Changed,
    /// It has left, as browsers do, so its failures must be seen again when it is back.
    Absent(Arc<dyn Device>),
}

impl Agent {
    /// `list` gives the devices as they are now. It is called after every piece of work.
    pub fn new(
        client: Client,
        spool: Spool,
        list: impl Fn() -> Vec<Arc<dyn Device>> + Send + 'static,
    ) -> Self {
        let (stop, devices, labels, seen) = Default::default();
        let (seeds, list) = (Seeds::load(&spool), Box::new(list));
        Self { outbox: Outbox::new(client, spool), seeds, stop, devices, list, labels, seen }
    }

    /// Adds these to the identity of every driver.
    pub fn labels(self, labels: BTreeMap<String, String>) -> Self {
        Self { labels, ..self }
    }

    /// Starts no more work once this flag is set.
    pub fn stop(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// Reports a campaign that was run on these devices, and then retests the server's examples on
    /// them. Call [`flush`](Self::flush) next.
    pub fn submit(&mut self, summary: &Summary) -> Result<(), Error> {
        self.publish_campaign(summary)?;
        for device in self.devices.clone() {
            if summary.subjects.iter().any(|subject| subject.identity == device.identity()) {
                self.retest(device.as_ref())?;
            }
        }
        Ok(())
    }

    /// Uploads what is in the spool. A failure is tried again if that is due within `patience`,
    /// which also bounds the uploading after a request to stop.
    pub fn flush(&mut self, patience: Duration) -> Result<Delivery, Error> {
        let (end, stop) = (Instant::now() + patience, Arc::clone(&self.stop));
        loop {
            self.outbox.deliver(|| !stop.load(Ordering::Relaxed) || Instant::now() < end)?;
            let next = self.outbox.retry_at.max(Instant::now() + TICK);
            if self.outbox.delivery.waiting == 0 || self.is_stopped() || next > end {
                return Ok(self.outbox.delivery.clone());
            }
            self.sleep_until(next);
        }
    }

    /// Runs the examples on which the server has no verdict, and finishes interrupted reductions.
    pub(crate) fn retest(&mut self, device: &dyn Device) -> Result<(), Error> {
        self.deliver()?;
        if self.is_stopped() {
            return Ok(());
        }
        let identity = device.identity();
        let Report { driver, tools, .. } = self.blank(&identity);
        let adapter = driver.adapter_id();
        let mut unfinished = self.outbox.spool.list(Subfolder::Unfinished)?;
        unfinished.retain(|path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&adapter))
        });
        let mut examples = Vec::new();
        if let Some(assignment) = self.outbox.assignment(&WorkRequest { driver, tools }) {
            self.seeds.assign(assignment.seed_block);
            examples = assignment.examples;
            examples.retain(|example| example.id.len() <= wire::MAX_NAME_BYTES);
            examples.truncate(wire::MAX_RETESTS);
        }
        if examples.is_empty() && unfinished.is_empty() {
            return Ok(());
        }
        let mut work = Work::default();
        if let Err(SubjectError::Unusable(why)) =
            self.rerun(device, &examples, unfinished, &mut work)
        {
            work.report.unusable = Some(why);
        }
        self.publish(&identity, work)?;
        self.deliver()
    }

    fn rerun(
        &mut self,
        device: &dyn Device,
        examples: &[Example],
        unfinished: Vec<PathBuf>,
        work: &mut Work,
    ) -> Result<(), SubjectError> {
        let (mut subject, started) = (open_unchanged(device)?, Instant::now());
        for example in examples.iter().take_while(|_| started.elapsed() < RETEST_TIME) {
            let retest = example::retest(example, device, subject.as_mut())?;
            // The signal that stops the agent may have killed the subject's process too.
            if self.is_stopped() {
                return Ok(());
            }
            work.report.retests.push(retest);
        }
        for path in unfinished {
            let text = fs_err::read_to_string(&path).map_err(|error| error.to_string());
            let checked = match text.and_then(|text| CheckedCase::parse(&text)) {
                Ok(checked) => checked,
                Err(reason) => {
                    let moved = self.outbox.set_aside(&path, &reason.escape_debug().to_string());
                    moved.unwrap_or_else(|error| warn!("{error}"));
                    continue;
                }
            };
            match Triage::default().check(subject.as_mut(), checked.job()) {
                _ if self.is_stopped() => return Ok(()),
                Err(TriageError::Subject(error)) => return Err(error),
                Ok(Checked::Found(finding)) => work.findings.push(*finding),
                _ => info!("{} does not fail any more", path.display()),
            }
            work.resumed.push(path);
        }
        Ok(())
    }

    pub(crate) fn publish_campaign(&mut self, summary: &Summary) -> Result<(), Error> {
        for subject in summary.subjects.iter().filter(|subject| may_be_driver(subject)) {
            let report = Report {
                unusable: subject.unusable.clone(),
                milliseconds: saturate(summary.elapsed.as_millis()),
                programs: saturate(subject.counts.programs - subject.counts.skipped),
                results: subject.counts.results,
                coverage: report::coverage(subject),
                ..Report::default()
            };
            let findings = summary.findings.iter().filter(|it| it.subject == subject.identity);
            let work = Work { report, findings: findings.cloned().collect(), resumed: Vec::new() };
            self.publish(&subject.identity, work)?;
        }
        Ok(())
    }

    /// Spools the work if the adapter is still there, with the same driver, and working.
    fn publish(&mut self, identity: &Identity, work: Work) -> Result<(), Error> {
        let Work { mut report, mut findings, mut resumed } = work;
        let (blank, name) = (self.blank(identity), name(identity));
        let device = match (self.health(identity), report.unusable.take()) {
            (Health::Changed, _) => {
                warn!("{name}: the driver has changed, so the last results are not reported");
                return Ok(());
            }
            (_, Some(why)) | (Health::Unusable(why), None) => {
                let (why, withheld) = (report::message(&why), findings.len());
                warn!(withheld, "{name} is sick, so its results are not reported: {why:?}");
                return Ok(self.outbox.spool.store(Report { unusable: Some(why), ..blank })?);
            }
            (Health::Healthy(device), None) => device,
            (Health::Absent(device), None) => {
                findings.iter_mut().for_each(|finding| finding.interrupted = true);
                report.retests.retain(|retest| retest.verdict == wire::Verdict::Passing);
                resumed.clear();
                device
            }
        };
        for finding in findings {
            let finding = self.in_full(finding, device.as_ref(), &blank.driver);
            report.findings.extend(self.prepare_upload(finding, device.as_ref(), &blank.driver)?);
        }
        let (findings, retests) = (report.findings.len(), report.retests.len());
        info!(programs = report.programs, results = report.results, findings, retests, "{name}");
        for part in report::split(Report { driver: blank.driver, tools: blank.tools, ..report }) {
            self.outbox.spool.store(part)?;
        }
        Ok(resumed.into_iter().try_for_each(fs_err::remove_file)?)
    }

    /// A failure that the caller knew was reduced only until it was recognised, and was not blamed.
    fn in_full(&self, finding: Finding, device: &dyn Device, driver: &wire::Driver) -> Finding {
        let is_seen =
            self.seen.get(&driver.id()).is_some_and(|it| it.contains_key(&finding.signature));
        let again = || {
            let case = CheckedCase::parse(&finding.case.to_string()).ok()?;
            Triage::default().check(open_unchanged(device).ok()?.as_mut(), case.job()).ok()
        };
        match (finding.known && !is_seen).then(again).flatten() {
            Some(Checked::Found(mut whole)) => {
                whole.count = finding.count;
                *whole
            }
            _ => finding,
        }
    }

    /// The finding as the server gets it, unless it must stay in the spool.
    fn prepare_upload(
        &mut self,
        finding: Finding,
        device: &dyn Device,
        driver: &wire::Driver,
    ) -> Result<Option<wire::Finding>, Error> {
        let (signature, program) = (finding.signature.clone(), &finding.case.programs()[0]);
        let is_reduced =
            limbwise_fuzz::signature(finding.kind, program, &finding.choices) == signature;
        let seen = self.seen.entry(driver.id()).or_default();
        // A known failure is reduced only until it is recognised, so the first one stands for it.
        if let Some(first) = seen.get(&signature).filter(|_| finding.known) {
            let again = report::finding(first, device).ok();
            return Ok(again.map(|first| wire::Finding { count: saturate(finding.count), ..first }));
        }
        let spool = &self.outbox.spool;
        let path =
            spool.path(Subfolder::Unfinished, format!("{}-{signature}.ll", driver.adapter_id()));
        // Half reduced, it would be filed as another bug than it is.
        if finding.interrupted || !is_reduced {
            info!("{} waits to be reduced", path.display());
            spool.write(&path, finding.case.to_string().as_bytes())?;
            return Ok(None);
        }
        info!(layer = %finding.layer, "found {} {signature}", finding.kind);
        let (upload, case) = (report::finding(&finding, device), finding.case.to_string());
        if seen.len() < MAX_SEEN || seen.contains_key(&signature) {
            seen.insert(signature, finding);
        }
        if let Err(reason) = &upload {
            spool.write(&path, case.as_bytes())?;
            self.outbox.set_aside(&path, reason)?;
        }
        Ok(upload.ok())
    }

    fn health(&mut self, identity: &Identity) -> Health {
        let before: Vec<_> = self.devices.iter().map(|device| device.identity()).collect();
        self.relist();
        let adapter = |identity: &Identity| self.blank(identity).driver.adapter_id();
        let is_successor = |other: Identity| {
            let same_slot = other.details.get("index") == identity.details.get("index");
            adapter(&other) == adapter(identity) && (same_slot || !before.contains(&other))
        };
        match self.devices.iter().find(|device| device.identity() == *identity) {
            Some(device) => match device.check() {
                Ok(()) => Health::Healthy(Arc::clone(device)),
                Err(SubjectError::Absent) => Health::Absent(Arc::clone(device)),
                Err(error) => Health::Unusable(error.to_string()),
            },
            None if self.devices.iter().any(|it| is_successor(it.identity())) => Health::Changed,
            None => Health::Unusable("the adapter is no longer listed".into()),
        }
    }

    pub(crate) fn relist(&mut self) {
        self.devices = (self.list)();
        self.devices.retain(|it| !wire::BackendKind::NoDriver.includes(&it.identity().backend));
    }

    /// The findings that have been reported of this device's driver.
    pub(crate) fn seen(&self, identity: &Identity) -> impl Iterator<Item = &Finding> {
        self.seen.get(&self.blank(identity).driver.id()).into_iter().flat_map(BTreeMap::values)
    }

    fn blank(&self, identity: &Identity) -> Report {
        report::blank(identity, &self.labels)
    }

    pub(crate) fn deliver(&mut self) -> Result<(), Error> {
        Ok(self.outbox.deliver(|| !self.stop.load(Ordering::Relaxed))?)
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub(crate) fn sleep_until(&self, end: Instant) {
        while Instant::now() < end && !self.is_stopped() {
            thread::sleep(TICK);
        }
    }
}

/// What a compiler or a user's code gets wrong is no driver's fault. A subject that says nothing of
/// itself is taken for one of the caller's devices.
fn may_be_driver(SubjectSummary { identity, description, .. }: &SubjectSummary) -> bool {
    let is_described = description.on.is_some() || identity.details.contains_key("on");
    description.is_adapter
        || !(is_described || wire::BackendKind::NoDriver.includes(&identity.backend))
}
