//! A campaign's findings: one per subject and signature, saved as soon as each is seen.

use std::collections::HashSet;
use std::io;

use super::Campaign;
use crate::finding::folder;
use crate::finding::known::Familiar;
use crate::finding::triage::Found;
use crate::{Finding, Kind};

/// The most new groups and findings of one kind on one subject. Per kind, so that none hides another.
const MOST_GROUPS: usize = 20;
const MOST_FINDINGS: usize = 100;

pub(super) struct Findings<'a> {
    campaign: &'a Campaign,
    /// In order of discovery.
    entries: Vec<Entry>,
    /// For each subject, the bugs that it is known to have.
    pub familiar: Vec<Vec<Familiar>>,
    pub unrecorded: u64,
    /// The first failure to save.
    pub error: Option<io::Error>,
}

struct Entry {
    subject: usize,
    first_job: u64,
    finding: Finding,
}

impl<'a> Findings<'a> {
    pub fn new(campaign: &'a Campaign) -> Self {
        Self { campaign, entries: Vec::new(), familiar: Vec::new(), unrecorded: 0, error: None }
    }

    /// Whether a failure of this kind is still worth reducing. If not, it is counted as unrecorded.
    pub fn has_room(&mut self, subject: usize, kind: Kind) -> bool {
        let is_alike =
            |e: &&Entry| e.subject == subject && e.finding.kind == kind && !e.finding.known;
        let groups =
            Vec::from_iter(self.entries.iter().filter(is_alike).map(|entry| &entry.finding.group));
        let has_room =
            groups.len() < MOST_FINDINGS && HashSet::<_>::from_iter(groups).len() < MOST_GROUPS;
        self.unrecorded += u64::from(!has_room);
        has_room
    }

    pub fn record(&mut self, subject: usize, job: u64, found: Found) {
        let Found { mut finding, pattern, attachments } = found;
        let familiar = Familiar {
            pattern,
            signature: finding.signature.clone(),
            group: finding.group.clone(),
            reduced: None,
            known: finding.folder.clone(),
            kind: finding.kind,
            has_wrong_values: false,
        };
        // It was known only by what it reduced to, which need not be done again.
        if finding.known && finding.cause.is_some() {
            self.familiar[subject].push(familiar.clone());
        }
        // A function is the same code on every adapter.
        let is_shared = finding.function.is_some();
        let is_same = |e: &&mut Entry| {
            (e.subject == subject || (is_shared && e.finding.known == finding.known))
                && e.finding.signature == finding.signature
        };
        if let Some(entry) = self.entries.iter_mut().find(is_same) {
            entry.first_job = entry.first_job.min(job);
            entry.finding.count += 1;
            return;
        }
        if !finding.known {
            if !is_shared && !self.has_room(subject, finding.kind) {
                return;
            }
            let queues = if is_shared { 0..self.familiar.len() } else { subject..subject + 1 };
            self.familiar[queues].iter_mut().for_each(|queue| queue.push(familiar.clone()));
            let save = |out| folder::create(out, &finding, &attachments, &self.campaign.command);
            match self.campaign.out.as_deref().map(save).transpose() {
                Ok(folder) => finding.folder = folder,
                Err(error) => self.fail(error),
            }
        }
        self.entries.push(Entry { subject, first_job: job, finding });
    }

    /// The new findings in order of discovery.
    pub fn new_findings(&self) -> impl Iterator<Item = &Finding> {
        self.entries.iter().map(|entry| &entry.finding).filter(|finding| !finding.known)
    }

    /// Saves the final counts, and gives the findings in an order that threads do not change.
    pub fn close(&mut self) -> Vec<Finding> {
        self.entries.sort_by_key(|entry| (entry.subject, entry.first_job));
        let findings: Vec<_> = self.entries.drain(..).map(|entry| entry.finding).collect();
        for finding in findings.iter().filter(|finding| finding.count > 1 && !finding.known) {
            if let Some(Err(error)) = finding.folder.as_ref().map(|at| folder::update(at, finding))
            {
                self.fail(error);
            }
        }
        findings
    }

    fn fail(&mut self, error: io::Error) {
        self.error.get_or_insert(error);
    }
}
