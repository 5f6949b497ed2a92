//! A campaign's findings: one per subject and signature, saved as soon as each is seen.

use std::io;
use std::path::Path;

use crate::finding::folder;
use crate::{Attachment, Finding};

/// The most findings of one kind on one subject. A flood of one kind cannot hide another.
const LIMIT: usize = 20;

pub(super) struct Ledger<'a> {
    out: Option<&'a Path>,
    /// In order of discovery.
    entries: Vec<Entry>,
    pub unrecorded: u64,
    /// The first failure to save.
    pub error: Option<io::Error>,
}

struct Entry {
    subject: usize,
    first_job: u64,
    finding: Finding,
}

impl<'a> Ledger<'a> {
    pub fn new(out: Option<&'a Path>) -> Self {
        Self { out, entries: Vec::new(), unrecorded: 0, error: None }
    }

    pub fn record(&mut self, subject: usize, job: u64, mut finding: Finding, files: &[Attachment]) {
        let mut of_kind = 0;
        for entry in self.entries.iter_mut().filter(|entry| entry.subject == subject) {
            if entry.finding.signature == finding.signature {
                entry.first_job = entry.first_job.min(job);
                entry.finding.count += 1;
                return;
            }
            of_kind += usize::from(entry.finding.kind == finding.kind);
        }
        if of_kind >= LIMIT {
            self.unrecorded += 1;
            return;
        }
        match self.out.map(|out| folder::create(out, &finding, files)).transpose() {
            Ok(folder) => finding.folder = folder,
            Err(error) => self.fail(error),
        }
        self.entries.push(Entry { subject, first_job: job, finding });
    }

    /// The findings in order of discovery.
    pub fn findings(&self) -> impl ExactSizeIterator<Item = &Finding> {
        self.entries.iter().map(|entry| &entry.finding)
    }

    /// Saves the final counts, and gives the findings in an order that threads do not change.
    pub fn close(&mut self) -> Vec<Finding> {
        self.entries.sort_by_key(|entry| (entry.subject, entry.first_job));
        let findings: Vec<_> = self.entries.drain(..).map(|entry| entry.finding).collect();
        for finding in findings.iter().filter(|finding| finding.count > 1) {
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
