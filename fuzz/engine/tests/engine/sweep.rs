use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use limbwise_fuzz::{Answer, Kind, Source, Sweep};
use limbwise_interp::{Op, Width};

use crate::fakes::{Fake, campaign, right_results, run};

fn sweep() -> Sweep {
    Sweep::new([1, 16, 65].map(|bits| Width::new(bits).unwrap()).into(), &Default::default())
}

#[test]
fn every_op_that_exists_is_compared_at_every_width() {
    let summary = run(campaign(Source::Sweep(sweep()), [Fake::right()]));
    let cells = &summary.subjects[0].cells;
    // `trunc` lacks i1, and `bswap` lacks i1 and i65.
    assert_eq!(cells.len(), 3 * Op::ALL.len() - 3);
    assert!(cells.values().all(|cell| (cell.passed, cell.failed) == (1, 0)));
}

#[test]
fn shards_share_out_the_very_jobs_of_the_whole() {
    let jobs = |sweeps: Vec<Sweep>| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        for sweep in sweeps {
            let seen = seen.clone();
            let fake = Fake::new(move |job| {
                seen.lock().unwrap().push((
                    job.program.to_string(),
                    job.variant.clone(),
                    job.inputs.row(1),
                ));
                Ok(Answer::Skipped(String::new()))
            });
            run(campaign(Source::Sweep(sweep), [fake]));
        }
        let mut seen = seen.lock().unwrap().clone();
        seen.sort();
        seen
    };
    let whole = jobs(vec![sweep()]);
    assert!(whole.len() > 10);
    assert_eq!(jobs((0..3).map(|index| sweep().shard(index, 3)).collect()), whole);
}

#[test]
fn a_crash_fails_its_own_cell_and_not_those_that_shared_its_shader() {
    let fake =
        Fake::new(|job| match job.program.instructions().iter().any(|i| i.op() == Op::Xor) {
            true => Ok(Answer::Failed(Kind::Crash, "signal 11".into())),
            false => Ok(Answer::Results(right_results(job))),
        });
    let summary = run(campaign(Source::Sweep(sweep()), [fake]));
    let cells = &summary.subjects[0].cells;
    let failed: BTreeSet<_> =
        cells.iter().filter(|(_, cell)| cell.passed == 0).map(|(at, _)| at.0).collect();
    assert_eq!((cells.len() as u64, failed), (sweep().programs(), BTreeSet::from([Op::Xor])));
}
