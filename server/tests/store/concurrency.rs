//! Several servers and many clients on one database.

use std::thread;

use limbwise_interp::Op;
use limbwise_protocol::{Coverage, Report, Verdict};

use super::farm::{Farm, Place, bug};
use super::samples::{driver, mismatch, report, retest};

on_both!(
    servers_start_together_and_lose_no_update,
    states_follow_reports_that_race_on_two_builds,
    a_report_that_cannot_be_written_fails_alone,
);

fn together<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|at| scope.spawn(move || work(at))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn passing(id: &str, adapter: &str) -> Report {
    let coverage = vec![Coverage { op: "add".into(), widths: "64".into(), passed: 1 }];
    Report { coverage, ..report(id, &driver(adapter, "1")) }
}

fn servers_start_together_and_lose_no_update(place: &Place) {
    let farms = together(3, |_| Farm::start(place));
    // Each report is sent four times at once, twice to one server.
    let duplicates = together(12, |client| {
        let send = |round: &usize| {
            let mut report = passing(&format!("{}-{round}", client / 4), "card");
            report.findings = vec![bug(), mismatch(Op::Mul, 64, 1).unwrap()];
            report.findings.rotate_left(client % 2);
            let reply = farms[client % 3].call("POST /api/v1/reports", &farms[0].machine, &report);
            reply.json()["duplicate"].as_bool().expect(&reply.text)
        };
        (0..10).filter(send).count()
    });
    assert_eq!(duplicates.iter().sum::<usize>(), 90);
    assert_eq!(farms[0].rows("drivers")[0]["reports"], 30);
    assert_eq!(farms[0].rows("coverage")[0]["cells"], r#"{"add":{"64":30}}"#);
    assert_eq!(
        farms[0].rows("states").iter().map(|row| &row["hits"]).collect::<Vec<_>>(),
        [30, 30]
    );
}

fn states_follow_reports_that_race_on_two_builds(place: &Place) {
    let farms = [Farm::start(place), Farm::start(place)];
    farms[0].found(&driver("first", "1"), &bug());
    for adapter in 0..10 {
        let builds = ["old", "new"].map(|version| driver(&adapter.to_string(), version));
        builds.iter().for_each(|build| farms[0].retested(build, &[]));
        let verdicts = [Verdict::Failing, Verdict::Passing];
        together(2, |at| farms[at].retested(&builds[at], &[retest(&bug(), verdicts[at])]));
        assert_eq!(farms[0].states(&bug(), &builds), "failing fixed");
    }
}

fn a_report_that_cannot_be_written_fails_alone(place: &Place) {
    let farm = Farm::start(place);
    farm.store(&passing("first", "damaged"));
    let mut session = place.session();
    session.run("UPDATE coverage SET cells = 'not JSON'");
    farm.store(&passing("second", "sound"));
    // The first reports wait for this transaction, and the others gather into one batch.
    session.run("BEGIN; UPDATE drivers SET reports = 1");
    let statuses = thread::scope(|scope| {
        let adapter = |client: usize| ["damaged", "sound"][client % 2];
        let send = |client: usize| farm.post(&passing(&client.to_string(), adapter(client))).status;
        scope.spawn(move || {
            thread::sleep(std::time::Duration::from_millis(500));
            session.run("COMMIT");
        });
        together(12, send)
    });
    assert_eq!(statuses, [500, 200].repeat(6));
    assert_eq!(farm.rows("reports").len(), 8);
}
