//! The body of a `cargo fuzz` target for your own `Subject`, on bytes that stand in for libFuzzer's.

use arbitrary::{Arbitrary, Unstructured};
use limbwise_fuzz::{FuzzCase, Interpreter, Subject, Verdict, replay};

/// In a fuzz target: `fuzz_target!(|case: FuzzCase| { check(&case, &mut YourSubject); });`
///
/// Gives the number of inputs that were compared.
fn check(case: &FuzzCase, subject: &mut dyn Subject) -> usize {
    let variant = subject.pick_variant(&case.program, &mut case.choices());
    let verdicts = replay(&case.to_case(&variant), subject, &variant).unwrap();
    for verdict in &verdicts {
        if let Verdict::Failed(failure) = verdict {
            panic!("{failure}");
        }
    }
    verdicts.iter().filter(|verdict| **verdict == Verdict::Passed).count()
}

fn main() {
    let case = FuzzCase::arbitrary(&mut Unstructured::new(b"any bytes give a case")).unwrap();
    println!("{case:?}");
    assert!(check(&case, &mut Interpreter) > 0);
}

#[test]
fn the_example_runs() {
    main();
}
