//! `--junit FILE`: one suite for each subject.

use std::path::PathBuf;

use anyhow::{Context, Result};
use limbwise_fuzz::Identity;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::output::{Content, Output};
use crate::terminal;

/// What became of one test.
pub enum Outcome {
    Passed,
    Failed(String),
    Skipped(String),
    /// The run itself went wrong.
    Broken(String),
}

/// The tests of one subject.
pub struct Suite(TestSuite);

impl Suite {
    pub fn new(subject: &Identity) -> Self {
        Self(TestSuite::new(text(&terminal::label(subject))))
    }

    pub fn add(&mut self, class: &str, name: &str, outcome: Outcome) {
        let (mut status, message) = match outcome {
            Outcome::Passed => (TestCaseStatus::success(), String::new()),
            Outcome::Failed(why) => (TestCaseStatus::non_success(NonSuccessKind::Failure), why),
            Outcome::Skipped(why) => (TestCaseStatus::skipped(), why),
            Outcome::Broken(why) => (TestCaseStatus::non_success(NonSuccessKind::Error), why),
        };
        let message = text(&message);
        status.set_message(message.lines().next().unwrap_or_default()).set_description(&message);
        let mut case = TestCase::new(text(name), status);
        case.set_classname(text(class));
        self.0.add_test_case(case);
    }
}

/// XML cannot hold these two characters, even escaped.
fn text(foreign: &str) -> String {
    terminal::printable(foreign).replace(['\u{fffe}', '\u{ffff}'], "")
}

/// The option that asks for a report.
#[derive(clap::Args)]
#[group(skip)]
pub struct Destination {
    /// Also write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Destination {
    /// Fails before the work is done if its report could not be written.
    pub fn check(&self, inputs: &[PathBuf]) -> Result<()> {
        self.output(inputs).map(drop)
    }

    pub fn write(&self, name: &str, suites: impl Iterator<Item = Suite>) -> Result<()> {
        let Some(output) = self.output(&[])? else { return Ok(()) };
        let mut report = Report::new(name);
        report.add_test_suites(suites.map(|suite| suite.0));
        output.write(report.to_string()?.as_bytes())
    }

    fn output(&self, inputs: &[PathBuf]) -> Result<Option<Output>> {
        let output = self.junit.as_ref().map(|path| Output::new(path, Content::Other, inputs));
        output.transpose().context("cannot write a JUnit report")
    }
}
