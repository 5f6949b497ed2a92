//! What earlier releases stored still opens, and what later ones store is refused by name.

#[cfg(feature = "server")]
mod service;

use std::fs;
use std::path::Path;

use crate::common::{exits, limbwise};
use limbwise_fuzz::{Kind, Variant, signature};
use limbwise_interp::{Case, Outcome, Value, Width};

const SIGNATURE: &str = "81196c1df99a6b90";
const FINDING: &str = "findings/mismatch-81196c1df99a6b90";
const FUZZ: &str = "fuzz --on sim --known findings --programs 1 --seed 1 --widths 32 --ops add";

/// A copy of the fixtures, since opening some of them changes them.
fn version_1() -> tempfile::TempDir {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/v1");
    let copy = tempfile::tempdir().unwrap();
    for entry in walkdir::WalkDir::new(&from).into_iter().map(Result::unwrap) {
        let to = copy.path().join(entry.path().strip_prefix(&from).unwrap());
        match entry.file_type().is_dir() {
            true => fs::create_dir_all(to).unwrap(),
            false => drop(fs::copy(entry.path(), to).unwrap()),
        }
    }
    copy
}

fn read(folder: impl AsRef<Path>, file: &str) -> String {
    fs::read_to_string(folder.as_ref().join(file)).unwrap()
}

#[test]
fn cases_keep_their_meaning() {
    let stored = version_1();
    let generated = Case::parse(&read(&stored, "case.ll")).unwrap();
    let names: Vec<_> = generated.programs().iter().map(|program| program.name()).collect();
    assert_eq!(names, ["udiv_i96", "shl_i96", "uadd_with_overflow_i96"]);

    let written = Case::parse(&read(&stored, "directives.ll")).unwrap();
    let quotient = Outcome::Value(Value::from_u64(Width::new(96).unwrap(), 1 << 33));
    let expected: Vec<_> = written.runs().iter().map(|run| run.expected()).collect();
    assert_eq!(
        expected,
        [[quotient; 2], [Outcome::Poison, Outcome::Unspecified], [Outcome::Ub; 2]]
    );
    assert_eq!(written.lowering(), Some("limb=u32,div=knuth"));

    let tested = exits(0, &mut limbwise(&stored, "test case.ll directives.ll --json")).json();
    assert_eq!([&tested["passed"], &tested["skipped"]], [21, 0]);
}

#[test]
fn a_case_with_a_later_op_dialect_or_axis_is_refused_by_name() {
    let stored = version_1();
    for (known, later) in [("udiv exact", "later"), (": llvm", ": later"), ("div=", "later=")] {
        let text = read(&stored, "directives.ll").replace(known, later);
        fs::write(stored.path().join("new.ll"), text).unwrap();
        let refused = exits(2, &mut limbwise(&stored, "test new.ll --on sim")).stderr;
        assert!(refused.contains("later"), "{refused}");
    }
}

#[test]
fn a_finding_is_tested_and_known() {
    let stored = version_1();
    let tested = exits(0, &mut limbwise(&stored, "test findings --on sim --json")).json();
    assert_eq!([&tested["passed"], &tested["skipped"]], [1, 0]);

    let known = &exits(0, limbwise(&stored, FUZZ).arg("--json")).json()["known"][0];
    assert_eq!([&known["signature"], &known["state"]], [SIGNATURE, "passing"]);
}

/// A server works signatures out again, so a change would make it refuse spooled reports.
#[test]
fn a_finding_keeps_its_signature() {
    let case = Case::parse(&read(version_1().path().join(FINDING), "case.ll")).unwrap();
    let choices: Variant = "limb=u64".parse().unwrap();
    assert_eq!(signature(Kind::Mismatch, &case.programs()[0], &choices), SIGNATURE);
}

#[test]
fn a_later_finding_is_refused_whatever_its_shape() {
    let stored = version_1();
    let record = stored.path().join(FINDING).join("finding.json");
    fs::write(record, r#"{"kind": "slow", "version": 2}"#).unwrap();
    let refused = exits(2, &mut limbwise(&stored, FUZZ)).stderr;
    assert!(refused.contains("finding.json: format 2 is from a later Limbwise"), "{refused}");
}
