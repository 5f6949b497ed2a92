//! A campaign's live progress. indicatif draws nothing unless standard error is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use limbwise_fuzz::Progress;

use crate::findings::headline;
use crate::terminal::{self, count};

const STEPS: u64 = 1000;

pub struct Meter {
    bar: ProgressBar,
    time: Option<Duration>,
    programs: Option<u64>,
}

impl Meter {
    /// A bar that fills towards whichever limit is nearer, and is cleared when it is dropped.
    pub fn new(time: Option<Duration>, programs: Option<u64>) -> Self {
        let style = ProgressStyle::with_template("{elapsed:>4} [{bar:20}] {wide_msg}");
        let style = style.expect("the template is valid").progress_chars("=> ");
        Self { bar: ProgressBar::new(STEPS).with_style(style), time, programs }
    }

    pub fn show(&mut self, progress: &Progress) {
        for finding in &progress.new_findings {
            self.bar.suspend(|| terminal::log(format!("found: {}", headline(finding))));
        }
        let totals = progress.totals;
        let by_time = self.time.map_or(0.0, |time| progress.elapsed.div_duration_f64(time));
        let by_count = self.programs.map_or(0.0, |all| totals.programs as f64 / all as f64);
        self.bar.set_position((by_time.max(by_count).min(1.0) * STEPS as f64) as u64);
        self.bar.set_message(format!(
            "{}, {}, {}",
            count(totals.programs, "program"),
            count(totals.results, "result"),
            count(progress.findings as u64, "new finding"),
        ));
    }
}
