//! `test` in a CI job: shards, JUnit reports and the bisecting script.

use std::fs;

use crate::common::{exits, folder, junit, limbwise, names};
use quick_junit::TestCaseStatus;

const HALVE: &str = "\
define i8 @halve(i8 %a) {
  %h = lshr exact i8 %a, 1
  ret i8 %h
}
; run: @halve(8) == 4
; run: @halve(3) == poison
";

#[test]
fn shards_run_each_line_of_the_corpus_once() {
    let folder = folder(&[]);
    let lines = |options: &str| {
        exits(0, &mut limbwise(&folder, &format!("test --junit out.xml {options}")));
        names(&junit(&folder, "out.xml"))
    };
    let shards = [1, 2, 3].map(|nth| lines(&format!("--shard {nth}/3")));
    assert!(shards.iter().all(|shard| !shard.is_empty()));
    let mut together = shards.concat();
    together.sort();
    assert_eq!(together, lines(""));
}

#[test]
fn a_shard_does_not_depend_on_the_order_of_the_paths_and_may_be_empty() {
    let quiet = "define i8 @f(i8 %a) {\n  ret i8 %a\n}\n";
    let folder = folder(&[("a.ll", HALVE), ("b.ll", quiet), ("c.ll", HALVE)]);
    for paths in ["a.ll b.ll c.ll", "c.ll b.ll a.ll"] {
        exits(0, &mut limbwise(&folder, &format!("test {paths} --shard 2/3 --junit out.xml")));
        assert_eq!(
            names(&junit(&folder, "out.xml")),
            ["c.ll @halve, line 5", "c.ll @halve, line 6"]
        );
    }
    let printed = exits(0, &mut limbwise(&folder, "test . --shard 3/3 --json --junit out.xml"));
    assert!(printed.stderr.contains("shard 3/3 is empty"), "{}", printed.stderr);
    assert_eq!(printed.json()["passed"], 0);
    assert_eq!(junit(&folder, "out.xml").tests, 0);
}

#[test]
fn junit_tells_passed_skipped_and_failed_apart() {
    let folder = folder(&[("halve.ll", &format!("{HALVE}; run: @halve(2) == 9\n"))]);
    exits(1, &mut limbwise(&folder, "test halve.ll --on sim --on interp --junit new/out.xml"));
    let report = junit(&folder, "new/out.xml");
    assert_eq!((report.tests, report.failures), (6, 2));
    let sim = &report.test_suites[0];
    assert!(sim.name.starts_with("sim"));
    let [passed, skipped, failed] = [0, 1, 2].map(|at| &sim.test_cases[at].status);
    assert!(matches!(passed, TestCaseStatus::Success { .. }));
    assert!(
        matches!(skipped, TestCaseStatus::Skipped { message: Some(why), .. } if why.contains("poison"))
    );
    assert!(
        matches!(failed, TestCaseStatus::NonSuccess { message: Some(why), .. } if why.contains("expects"))
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_files_name_stays_text_in_junit() {
    let folder = folder(&[("<a b=\"&\">]]>\x1b\u{ffff}é.ll", HALVE)]);
    exits(0, &mut limbwise(&folder, "test . --junit out.xml"));
    assert_eq!(names(&junit(&folder, "out.xml"))[0], "./<a b=\"&\">]]>é.ll @halve, line 5");
}

#[test]
fn of_a_findings_folder_only_the_case_is_replayed() {
    let folder = folder(&[
        ("findings/one/case.ll", HALVE),
        ("findings/one/finding.json", "{}"),
        ("findings/one/repro/target/probe.ll", "left by a build script"),
    ]);
    for path in ["findings", "findings/one"] {
        let printed = exits(0, &mut limbwise(&folder, &format!("test {path} --on sim --json")));
        assert_eq!(printed.json()["passed"], 1);
    }
}

#[test]
#[cfg(unix)]
fn the_documented_bisect_script_skips_a_commit_that_cannot_be_tested() {
    let page = include_str!("../docs/ci.md");
    let script = page.split("```").find_map(|block| block.strip_prefix("sh\n")).unwrap();
    let folder = folder(&[("good.ll", HALVE), ("bad.ll", &HALVE.replace("== 4", "== 5"))]);
    // In place of the driver's build tools: `meson devenv -C build limbwise test CASE`.
    let tools = r#"ninja() { :; }; meson() { "$LIMBWISE" "$5" "$6"; }"#;
    fs::write(folder.path().join("bisect.sh"), format!("{tools}\n{script}")).unwrap();
    for (case, status) in [("good.ll", 0), ("bad.ll", 1), ("absent.ll", 125)] {
        let mut shell = std::process::Command::new("sh");
        shell.current_dir(&folder).env("LIMBWISE", crate::common::LIMBWISE);
        exits(status, shell.args(["bisect.sh", case]));
    }
}
