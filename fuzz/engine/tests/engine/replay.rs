use std::sync::atomic::{AtomicUsize, Ordering};

use limbwise_fuzz::{Answer, Interpreter, Subject, SubjectError, Variant, Verdict, replay};
use limbwise_interp::Case;

use crate::fakes::{ADD, Fake};

const DIVIDE: &str = "define i8 @div(i8 %a, i8 %b) {\n %r = udiv exact i8 %a, %b\n ret i8 %r\n}\n";
const ONLY_THE_INTERPRETER: &str =
    "skipped: only the interpreter can check poison, unspecified and ub";

fn verdicts(runs: &[&str], subject: &mut dyn Subject) -> Result<Vec<String>, SubjectError> {
    let runs: String = runs.iter().map(|run| format!("; run: {run}\n")).collect();
    let case = Case::parse(&format!("{ADD}{DIVIDE}{runs}")).unwrap();
    let show = |verdict| match verdict {
        Verdict::Passed => "passed".to_owned(),
        Verdict::Failed(failure) => failure.to_string(),
        Verdict::Skipped(reason) => format!("skipped: {reason}"),
    };
    Ok(replay(&case, subject, &Variant::default())?.into_iter().map(show).collect())
}

#[test]
fn each_line_gets_its_own_verdict_in_order() {
    let runs = ["@add(1, 2) == 3", "@div(8, 2) == 4", "@add(0xffffffff, 1) == 0x100000000"];
    let verdicts = verdicts(&runs, &mut Fake::drops_a_carry()).unwrap();
    assert_eq!(verdicts, ["passed", "passed", "expected 0x100000000, got 0x0"]);
}

#[test]
fn a_wrong_expectation_is_the_fault_of_the_case_even_if_the_subject_agrees() {
    let runs = ["@add(0xffffffff, 1) == 0", "@div(1, 0) == 0", "@div(4, 2) == poison"];
    assert_eq!(
        verdicts(&runs, &mut Fake::drops_a_carry()).unwrap(),
        [
            "the case expects 0x0, but the interpreter gives 0x100000000",
            "the case expects 0x0, but the interpreter gives ub",
            "the case expects poison, but the interpreter gives 0x2",
        ]
    );
}

#[test]
fn only_the_interpreter_checks_lines_without_a_value() {
    let runs = ["@div(1, 0) == ub", "@div(3, 2) == poison"];
    assert_eq!(verdicts(&runs, &mut Interpreter).unwrap(), ["passed"; 2]);
    let never_asked = &mut Fake::new(|_| panic!("there is nothing to run"));
    assert_eq!(verdicts(&runs, never_asked).unwrap(), [ONLY_THE_INTERPRETER; 2]);
}

#[test]
fn a_function_is_one_job() {
    let jobs = AtomicUsize::new(0);
    let number = move || jobs.fetch_add(1, Ordering::Relaxed).to_string();
    let fake = &mut Fake::new(move |_| Ok(Answer::Skipped(number())));
    let runs = ["@add(1, 2) == 3", "@div(8, 2) == 4", "@add(2, 2) == 4"];
    assert_eq!(verdicts(&runs, fake).unwrap(), ["skipped: 0", "skipped: 1", "skipped: 0"]);
}

#[test]
fn results_of_the_wrong_shape_are_an_error() {
    let echo = &mut Fake::new(|job| Ok(Answer::Results(job.inputs.clone().into())));
    assert!(matches!(verdicts(&["@add(3, 0) == 3"], echo), Err(SubjectError::Unusable(_))));
}
