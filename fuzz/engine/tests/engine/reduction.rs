use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use limbwise_fuzz::{
    Answer, Checked, Finding, Job, Kind, Known, Retest, Subject, Triage, generate_inputs,
};
use limbwise_interp::{Batch, Op, Program, Value};

use crate::fakes::{Fake, campaign, given, right_results, run};

const LONG: &str = "define i200 @long(i200 %a, i200 %b, i200 %c) {
  %sum = add nuw i200 %a, 12345
  %mixed = xor i200 %sum, %b
  %product = mul i200 %mixed, %c
  %count = and i200 %b, 63
  %shifted = lshr i200 %product, %count
  %r = sub i200 %shifted, %a
  ret i200 %r
}";

fn has(job: Job<'_>, op: Op) -> bool {
    job.program.instructions().iter().any(|instruction| instruction.op() == op)
}

fn wrong_wide_multiply() -> Fake {
    Fake::wrong_if(|job, row| {
        let is_wide = job.program.result_widths().all(|width| width.bits() > 64);
        has(job, Op::Mul) && is_wide && job.inputs.row(row).iter().any(|input| input.is_negative())
    })
}

fn found(subject: &mut dyn Subject, text: &str, variant: &str) -> Finding {
    let program: Program = text.parse().unwrap();
    let (inputs, variant) = (generate_inputs(&program, 256, 1), variant.parse().unwrap());
    match Triage::default().check(subject, Job::new(&program, &inputs, &variant)) {
        Ok(Checked::Found(finding)) => *finding,
        other => panic!("{other:?}"),
    }
}

fn ops(finding: &Finding) -> Vec<String> {
    let instructions = finding.case.programs()[0].instructions().iter();
    instructions
        .map(|instruction| format!("{} {}", instruction.op(), instruction.width()))
        .collect()
}

#[test]
fn ops_widths_and_inputs_shrink_to_what_the_fault_needs() {
    let finding = found(&mut wrong_wide_multiply(), LONG, "");
    assert_eq!(ops(&finding), ["mul i96"]);
    let [run] = finding.case.runs() else { panic!("{}", finding.case) };
    let mut arguments: Vec<_> =
        run.arguments().iter().map(|value| value.to_signed_decimal()).collect();
    arguments.sort();
    assert_eq!(arguments, ["-1", "0"]);
}

#[test]
fn only_the_choices_that_matter_are_kept() {
    let mut fake =
        Fake::wrong_if(|job, _| job.variant.get("limb") == Some("u64") && has(job, Op::Mul));
    let [one, other] =
        ["limb=u64,shape=looped", "bits=portable,limb=u64"].map(|all| found(&mut fake, LONG, all));
    assert_eq!((one.choices.to_string().as_str(), &one.signature), ("limb=u64", &other.signature));
}

#[test]
fn a_literal_that_matters_stays_and_shrinks() {
    let mut fake = Fake::wrong_if(|job, _| {
        let is_odd_literal = |id| match job.program.definition(id) {
            limbwise_interp::Definition::Literal(literal) => literal.words()[0] % 2 == 1,
            _ => false,
        };
        has(job, Op::Add) && job.program.values().any(is_odd_literal)
    });
    assert!(found(&mut fake, LONG, "").case.to_string().contains("= add i32 %a, 1\n"));
}

#[test]
fn the_attributes_that_matter_stay_and_the_others_go() {
    let text = "define noundef range(i200 0, 201) i200 @f(i200 %a, i200 noundef range(i200 1, 99) %b) {
      %sum = add i200 %a, %a
      %mixed = xor i200 %sum, %b
      %r = call range(i200 0, 150) i200 @llvm.umin.i200(i200 noundef %mixed, i200 range(i200 1, 77) %b)
      ret i200 %r
    }";
    let needs = [
        ("define noundef range(", "define noundef range(i32 0, 201) i32 @"),
        (" 1, 99)", "i32 noundef range(i32 1, 99) %"),
        ("call range(", "call range(i32 0, 150) i32 @llvm.umin.i32("),
        (" 1, 77)", ", i32 range(i32 1, 77) %"),
    ];
    for (needed, reduced) in needs {
        let mut fake = Fake::wrong_if(move |job, _| {
            has(job, Op::Umin) && job.program.to_string().contains(needed)
        });
        let finding = found(&mut fake, text, "");
        let case = finding.case.to_string();
        assert_eq!(ops(&finding), ["umin i32"], "{case}");
        assert!(case.contains(reduced) && case.matches("range(").count() == 1, "{case}");
    }
    let case = found(&mut Fake::wrong_if(|job, _| has(job, Op::Umin)), text, "").case.to_string();
    assert!(!case.contains("range") && !case.contains("noundef"), "{case}");
}

#[test]
fn a_fault_that_needs_a_neighbouring_row_keeps_it() {
    let mut fake = Fake::wrong_if(|_, row| row == 40);
    let finding = found(&mut fake, LONG, "");
    assert_eq!(finding.kind, Kind::Mismatch);
    assert!((41..100).contains(&finding.case.runs().len()), "{}", finding.case.runs().len());
}

#[test]
fn what_does_not_fail_again_is_flaky_and_blames_nobody() {
    let calls = AtomicUsize::new(0);
    let mut fake = Fake::wrong_if(move |_, _| calls.fetch_add(1, Ordering::Relaxed) == 0);
    let finding = found(&mut fake, LONG, "");
    assert_eq!((finding.kind, finding.layer.to_string().as_str()), (Kind::Flaky, "unknown"));
}

#[test]
fn a_known_bug_is_told_from_a_new_one_and_costs_few_runs() {
    let out = tempfile::tempdir().unwrap();
    let first = run(campaign(given(LONG), [wrong_wide_multiply()]).programs(1).out(out.path()));
    let known = Known::load(&[out.path().to_owned()]).unwrap();
    let again = |fake| run(campaign(given(LONG), [fake]).seed(5).programs(3).known(known.clone()));

    let runs = Arc::new(AtomicUsize::new(0));
    let (counter, inner) = (runs.clone(), wrong_wide_multiply());
    let same = again(Fake::new(move |job| {
        counter.fetch_add(1, Ordering::Relaxed);
        inner.clone().run(job)
    }));
    assert_eq!(same.subjects[0].replayed[0].state, Retest::Failing);
    let [finding] = &same.findings[..] else { panic!("{:?}", same.findings) };
    assert_eq!(
        (finding.known, finding.count, &finding.folder),
        (true, 3, &first.findings[0].folder)
    );
    assert!(runs.load(Ordering::Relaxed) < 3 * 30, "{runs:?}");

    let other = again(Fake::wrong_if(|job, _| has(job, Op::Lshr)));
    assert_eq!(other.subjects[0].replayed[0].state, Retest::Passing);
    assert!(!other.findings.is_empty() && other.findings.iter().all(|finding| !finding.known));
}

#[test]
fn a_damaged_known_finding_is_refused_by_name() {
    let out = tempfile::tempdir().unwrap();
    let summary = run(campaign(given(LONG), [wrong_wide_multiply()]).programs(1).out(out.path()));
    std::fs::write(summary.findings[0].case_path().unwrap(), "define").unwrap();
    let message = Known::load(&[out.path().to_owned()]).unwrap_err().to_string();
    assert!(message.contains("case.ll: line 1"), "{message}");
}

#[test]
fn a_code_generators_op_becomes_a_primitive_only_if_both_are_off_by_the_same_amount() {
    let reduced = |amount: i64| {
        let mut fake = Fake::new(move |job| {
            let amounts = [(Op::Ctpop, amount), (Op::Xor, 4)];
            let amount = amounts.iter().find(|(op, _)| has(job, *op)).map_or(0, |it| it.1);
            let offset = |value: &Value| {
                let sum = value.words()[0].wrapping_add_signed(amount);
                Value::from_words(value.width(), &[sum])
            };
            let (right, mut given) = (right_results(job), Batch::new(job.program.result_widths()));
            for row in 0..job.inputs.rows() {
                given.push(&Vec::from_iter(right.values().row(row).iter().map(offset))).unwrap();
            }
            Ok(Answer::Results(given.into()))
        });
        fake.is_code_generator = true;
        let text = "define i32 @f(i32 %a) {\n%r = call i32 @llvm.ctpop.i32(i32 %a)\nret i32 %r\n}";
        found(&mut fake, text, "").case.programs()[0].instructions()[0].op()
    };
    assert_eq!([4, -4, 1].map(reduced), [Op::Xor, Op::Ctpop, Op::Ctpop]);
}
