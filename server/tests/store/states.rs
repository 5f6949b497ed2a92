//! States, assignments, and what an admin does to them.

use limbwise_interp::Op;
use limbwise_protocol::Verdict::{Failing, Flaky, NotApplicable, Passing};
use limbwise_protocol::{Driver, Report, Retest, WorkRequest};
use serde_json::{Value, json};

use super::farm::{Farm, Place, bug};
use super::samples::{driver, example_id, mismatch, report, retest, tools};

on_both!(
    a_bug_is_fixed_and_comes_back,
    fixed_and_regressed_need_the_same_experiment,
    a_switch_from_fxc_to_dxc_is_no_fix,
    verdicts_on_one_driver_combine,
    a_fix_must_pass_every_example_that_failed,
    a_fix_in_naga_clears_the_driver,
    an_admin_corrects_the_order_of_builds,
    a_driver_is_assigned_what_it_has_no_verdict_on,
    triage_is_checked_and_ends_retests,
);

fn builds<const N: usize>() -> [Driver; N] {
    std::array::from_fn(|at| driver("card", &format!("1.{}", at + 8)))
}

fn a_bug_is_fixed_and_comes_back(place: &Place) {
    let (farm, builds, rival) = (Farm::start(place), builds::<7>(), [driver("rival", "1")]);
    farm.found(&builds[0], &bug());
    for (build, verdict) in
        builds[1..].iter().zip([Passing, NotApplicable, Failing, Failing, Flaky])
    {
        farm.retested(build, &[retest(&bug(), verdict)]);
    }
    farm.store(&report("only fuzzed", &builds[6]));
    farm.retested(&rival[0], &[retest(&bug(), Passing)]);
    assert_eq!(
        farm.states(&bug(), &builds),
        "failing fixed not-applicable regressed failing flaky untested"
    );
    assert_eq!(farm.states(&bug(), &rival), "passing");
}

fn a_switch_from_fxc_to_dxc_is_no_fix(place: &Place) {
    let builds = [("1", "Fxc"), ("1", "Dxc"), ("2", "Fxc")].map(|(version, compiler)| Driver {
        details: [("dx12_compiler".into(), compiler.into())].into(),
        ..driver("card", version)
    });
    let farm = Farm::start(place);
    farm.found(&builds[0], &bug());
    builds[1..].iter().for_each(|build| farm.retested(build, &[retest(&bug(), Passing)]));
    assert_eq!(farm.states(&bug(), &builds), "failing passing fixed");
}

fn fixed_and_regressed_need_the_same_experiment(place: &Place) {
    let (farm, builds) = (Farm::start(place), builds::<5>());
    let other_input = mismatch(Op::Add, 64, 2).unwrap();
    let on_shader =
        |hash: &str, verdict| [Retest { shader_hash: hash.into(), ..retest(&bug(), verdict) }];
    farm.found(&driver("rival", "1"), &other_input);
    farm.found(&builds[0], &bug());
    farm.retested(&builds[1], &on_shader("second", Passing));
    let mut new_naga =
        Report { retests: vec![retest(&bug(), Passing)], ..report("naga", &builds[2]) };
    new_naga.tools.naga = "32".into();
    farm.store(&new_naga);
    farm.retested(&builds[3], &[retest(&other_input, Passing)]);
    farm.retested(&builds[4], &on_shader("third", Failing));
    assert_eq!(farm.states(&bug(), &builds), "failing passing passing passing failing");
}

fn a_fix_must_pass_every_example_that_failed(place: &Place) {
    let (farm, builds, other) =
        (Farm::start(place), builds::<3>(), mismatch(Op::Add, 64, 2).unwrap());
    farm.found(&builds[0], &bug());
    farm.found(&builds[0], &other);
    farm.retested(&builds[1], &[retest(&bug(), Passing), retest(&other, NotApplicable)]);
    farm.retested(&builds[2], &[retest(&bug(), Passing), retest(&other, Passing)]);
    assert_eq!(farm.states(&bug(), &builds), "failing passing fixed");
}

fn a_fix_in_naga_clears_the_driver(place: &Place) {
    let (farm, builds) = (Farm::start(place), builds::<1>());
    farm.found(&builds[0], &bug());
    // Verdicts are ordered by the millisecond.
    std::thread::sleep(std::time::Duration::from_millis(2));
    let mut later = Report { retests: vec![retest(&bug(), Passing)], ..report("naga", &builds[0]) };
    later.tools.naga = "32".into();
    farm.store(&later);
    assert_eq!(farm.states(&bug(), &builds), "passing");
}

fn verdicts_on_one_driver_combine(place: &Place) {
    let farm = Farm::start(place);
    farm.found(&driver("first", "1"), &bug());
    for (verdicts, state) in [
        (&[Passing, Failing][..], "flaky"),
        (&[Failing, Passing, Passing], "flaky"),
        (&[Failing, NotApplicable, Failing], "failing"),
        (&[NotApplicable, Passing, NotApplicable], "passing"),
    ] {
        let card = [driver(&format!("{verdicts:?}"), "1")];
        farm.retested(&card[0], &verdicts.iter().map(|at| retest(&bug(), *at)).collect::<Vec<_>>());
        assert_eq!(farm.states(&bug(), &card), state, "{verdicts:?}");
    }
}

fn an_admin_corrects_the_order_of_builds(place: &Place) {
    let (farm, builds) = (Farm::start(place), builds::<2>());
    farm.found(&builds[0], &bug());
    farm.retested(&builds[1], &[retest(&bug(), Passing)]);
    let order = |adapter: &str, order: &[usize]| {
        let drivers: Vec<_> = order.iter().map(|at| builds[*at].id()).collect();
        farm.call(
            &format!("PUT /api/v1/adapters/{adapter}/order"),
            &farm.admin,
            &json!({"drivers": drivers}),
        )
    };
    let adapter = builds[0].adapter_id();
    order("none", &[1, 0]).assert_problem(404, "no adapter");
    for wrong in [&[0][..], &[1, 1], &[1, 0, 0]] {
        order(&adapter, wrong).assert_problem(422, "each of these drivers once");
    }
    assert_eq!(farm.states(&bug(), &builds), "failing fixed");
    assert_eq!(order(&adapter, &[1, 0]).status, 204);
    assert_eq!(farm.states(&bug(), &builds), "regressed passing");
}

fn a_driver_is_assigned_what_it_has_no_verdict_on(place: &Place) {
    let (farm, [old, new]) = (Farm::start(place), builds());
    farm.found(&old, &bug());
    assert_eq!(farm.assignment(&old).examples, []);
    let assignment = farm.assignment(&new);
    let [example] = &assignment.examples[..] else { panic!("{assignment:?}") };
    assert_eq!(
        [&example.id, &example.finding, &example.case],
        [&example_id(&bug()), &bug().signature, &bug().case]
    );
    farm.retested(&new, &[retest(&bug(), NotApplicable)]);
    assert_eq!(farm.assignment(&new).examples, []);

    let mut upgraded = WorkRequest { driver: new, tools: tools() };
    upgraded.tools.limbwise = "0.2.0".into();
    let other = farm.call("POST /api/v1/assignments", &farm.admin, &upgraded).json();
    assert_eq!(other["examples"][0]["id"], example.id);
    assert_eq!((assignment.seed_block, &other["seed_block"]), (1, &json!(2)));
}

fn triage_is_checked_and_ends_retests(place: &Place) {
    let (farm, [old, new]) = (Farm::start(place), builds());
    let [a, b, c] = [Op::Add, Op::Sub, Op::Mul].map(|op| {
        let finding = mismatch(op, 64, 1).unwrap();
        farm.found(&old, &finding);
        finding.signature
    });
    let triage = |id: &str, change: Value| {
        farm.call(&format!("PUT /api/v1/findings/{id}/triage"), &farm.admin, &change)
    };
    let duplicate = |id, of: &str| triage(id, json!({"triage": "duplicate", "duplicate_of": of}));
    assert_eq!([duplicate(&a, &b).status, duplicate(&b, &c).status], [204; 2]);
    duplicate(&c, &a).assert_problem(422, "itself");
    duplicate(&c, &c).assert_problem(422, "itself");
    duplicate(&c, "none").assert_problem(422, "no finding");
    duplicate(&c, "\0").assert_problem(422, "control");
    duplicate("none", &c).assert_problem(404, "no finding");
    triage(&c, json!({"triage": "duplicate"})).assert_problem(422, "duplicate_of");
    for link in ["javascript:alert(1)//https://a", "//tracker.example", "https://", "https://a b"] {
        triage(&c, json!({"triage": "open", "tracker": link})).assert_problem(422, "https://");
    }
    assert_eq!(farm.assignment(&new).examples.len(), 3, "a duplicate is a bug all the same");

    assert_eq!(
        triage(&c, json!({"triage": "invalid", "tracker": "https://tracker.example/7"})).status,
        204
    );
    assert_eq!(farm.assignment(&new).examples.len(), 2);
    assert!(farm.rows("findings").iter().any(|row| row["tracker"] == "https://tracker.example/7"));
    assert_eq!(triage(&c, json!({"triage": "open"})).status, 204);
    assert_eq!(farm.assignment(&new).examples.len(), 3);
}
