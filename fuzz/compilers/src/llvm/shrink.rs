//! Reduces a function's text with `llvm-reduce`, whose test is a script that hands each candidate to this process.

use std::collections::HashSet;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use limbwise_fuzz::{Answer, Job, Subject, SubjectError, generate_inputs, is_wrong};
use limbwise_interp::{Batch, Case, Program};

use super::{Llvm, discover};
use crate::{Patience, child};

/// Effort is counted in candidates, so that a reduction repeats exactly.
const CANDIDATES: usize = 400;
const ROWS: usize = 256;
const TEST: &str = "#!/bin/sh\ncp \"$1\" copy && mv copy candidate\nuntil [ -f verdict ]; do sleep 0.005; done\n\
    status=$(cat verdict) && rm verdict && exit \"$status\"\n";

impl Llvm {
    /// A smaller function that fails alike, with rows that show it. `None` without `llvm-reduce`.
    pub(super) fn shrink(
        &self,
        job: Job<'_>,
        failure: &Answer,
    ) -> Result<Option<(Program, Batch)>, SubjectError> {
        let beside = std::fs::canonicalize(&self.installed.path).ok();
        let reducer = beside.and_then(|path| discover::locate("llvm-reduce", path.parent()).next());
        let (Some(reducer), Some(written), true) = (reducer, job.program.written(), cfg!(unix))
        else {
            return Ok(None);
        };
        let unusable =
            |error: io::Error| SubjectError::Unusable(format!("cannot run llvm-reduce: {error}"));
        let folder = tempfile::Builder::new().prefix("limbwise-").tempdir().map_err(unusable)?;
        let path = |name| folder.path().join(name);
        fs_err::write(path("input.ll"), written.text())
            .and(fs_err::write(path("test.sh"), TEST))
            .map_err(unusable)?;
        let command = || {
            let mut command = Command::new(&reducer);
            command.args(["--test=/bin/sh", "--test-arg=test.sh", "input.ll"]).current_dir(&folder);
            command
        };
        let (stop, mut best) = (Arc::new(AtomicBool::new(false)), None);
        let patience =
            Patience::default().deadline(Duration::from_secs(600)).stop_on(Arc::clone(&stop));
        thread::scope(|scope| {
            let running = scope.spawn(|| child::run(command, &[], &patience));
            let mut serve = || {
                let (mut candidates, mut refused) = (0, HashSet::new());
                while !running.is_finished() && candidates < CANDIDATES {
                    let Ok(text) = fs_err::read_to_string(path("candidate")) else {
                        thread::sleep(Duration::from_millis(2));
                        continue;
                    };
                    // Its passes often propose the same text.
                    let found = match refused.contains(&text) {
                        true => None,
                        false => self.fails_alike(&text, written.loop_bound, job, failure)?,
                    };
                    refused.extend(found.is_none().then_some(text));
                    let verdict = fs_err::remove_file(path("candidate"))
                        .and(fs_err::write(path("draft"), if found.is_some() { "0" } else { "1" }));
                    verdict
                        .and(fs_err::rename(path("draft"), path("verdict")))
                        .map_err(unusable)?;
                    (best, candidates) = (found.or(best.take()), candidates + 1);
                }
                Ok(())
            };
            let served = serve();
            stop.store(true, Ordering::Relaxed);
            served
        })
        .map(|()| best)
    }

    fn fails_alike(
        &self,
        text: &str,
        loop_bound: u32,
        job: Job<'_>,
        failure: &Answer,
    ) -> Result<Option<(Program, Batch)>, SubjectError> {
        let case = Case::parse_exact(text, Some(loop_bound)).ok();
        let Some(program) = case.as_ref().and_then(|case| case.program(job.program.name())) else {
            return Ok(None);
        };
        let program = program.clone().with_poison(&job.program.poisoned());
        let fresh = generate_inputs(&program, ROWS, 0);
        let earlier = (0..job.inputs.rows())
            .filter(|_| job.inputs.widths().eq(fresh.widths()))
            .map(|row| job.inputs.row(row));
        let rows = Batch::of_rows(
            fresh.widths(),
            earlier.chain((0..fresh.rows()).map(|row| fresh.row(row))),
        );
        let outcomes = program.eval_batch(&rows).expect("the rows were made for it");
        let rows = rows.select((0..rows.rows()).filter(|row| outcomes.can_run(*row)));
        let fails = |inputs: &Batch| {
            let job = Job::new(&program, inputs, job.variant);
            Ok::<_, SubjectError>(
                inputs.rows() > 0
                    && match self.clone().run(job)? {
                        Answer::Results(results) => {
                            failure.gist().is_none() && is_wrong(job, &results)
                        }
                        answer => failure.gist().is_some() && answer.gist() == failure.gist(),
                    },
            )
        };
        Ok(fails(&rows)?.then(|| (program.clone(), rows)))
    }
}
