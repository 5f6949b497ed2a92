//! The corpus holds on both implementations, and leaves out no op, flag or edge rule.

use std::fs;
use std::path::{Path, PathBuf};

use limbwise_interp::{Case, Edge, Flag, Instruction, Op, Outcome};

fn cases() -> Vec<(PathBuf, Case)> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpus");
    let paths = fs::read_dir(corpus).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match Case::parse(&fs::read_to_string(&path).unwrap()) {
        Ok(case) => (path, case),
        Err(error) => panic!("{}: {error}", path.display()),
    };
    let cases: Vec<_> =
        paths.filter(|path| path.extension() == Some("ll".as_ref())).map(read).collect();
    assert!(!cases.is_empty());
    cases
}

/// The first expected outcome of each run of a function that is one such instruction.
fn expectations(cases: &[(PathBuf, Case)], wanted: impl Fn(&Instruction) -> bool) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for (_, case) in cases {
        for run in case.runs() {
            let program = case.program(run.function()).unwrap();
            if matches!(program.instructions(), [only] if wanted(only)) {
                outcomes.push(run.expected()[0]);
            }
        }
    }
    outcomes
}

fn has_value(outcomes: &[Outcome]) -> bool {
    outcomes.iter().any(|outcome| outcome.value().is_some())
}

#[test]
fn every_run_line_holds_on_both_implementations() {
    for (path, case) in cases() {
        for run in case.runs() {
            let program = case.program(run.function()).unwrap();
            let place = format!("{}:{}", path.display(), run.line());
            let reference = limbwise_reference::eval(program, run.arguments());
            assert_eq!(reference, run.expected(), "the reference at {place}");
            let interpreter = program.eval(run.arguments()).unwrap();
            assert_eq!(interpreter, run.expected(), "the interpreter at {place}");
        }
    }
}

#[test]
fn every_function_has_a_value_for_devices_to_give() {
    for (path, case) in cases() {
        for program in case.programs() {
            let mut runs = case.runs().iter().filter(|run| run.function() == program.name());
            let place = format!("@{} in {}", program.name(), path.display());
            assert!(runs.any(|run| has_value(run.expected())), "{place}");
        }
    }
}

#[test]
fn every_op_has_a_value_and_meets_its_edge_rule() {
    let cases = cases();
    for &op in Op::ALL {
        let outcomes = expectations(&cases, |it| it.op() == op && it.flags().is_empty());
        assert!(has_value(&outcomes), "no value for {op}");
        if let Some(edge) = op.edge() {
            let divides = matches!(edge, Edge::UnsignedDivision | Edge::SignedDivision);
            let at_edge = if divides { Outcome::Ub } else { Outcome::Poison };
            assert!(outcomes.contains(&at_edge), "no {at_edge} for {op}");
        }
    }
}

#[test]
fn every_flag_is_both_kept_and_broken() {
    let cases = cases();
    for &op in Op::ALL {
        for flag in op.flags().iter() {
            // `samesign` does not depend on the predicate, so one comparison stands for all.
            let same_op = |it: &Instruction| it.op() == op || flag == Flag::SameSign;
            let outcomes = expectations(&cases, |it| same_op(it) && it.flags() == flag.into());
            assert!(has_value(&outcomes) && outcomes.contains(&Outcome::Poison), "{op} {flag}");
        }
    }
}
