//! What is refused.

use limbwise_fuzz::{Kind, signature};
use limbwise_protocol::{Coverage, Finding, MAX_CASE_BYTES, MAX_CASE_OPS, Report};

use super::farm::{Farm, Place, bug, export};
use super::samples::{driver, report};

on_both!(
    a_report_that_does_not_hold_up_changes_nothing,
    a_signature_takes_unusual_choices_only_on_adapters,
    other_machines_get_the_program_alone,
);

/// A mismatch in `body`, which computes `%r` from `%a`, and is said to give 0.
fn claim(body: &str, directives: &str, choices: &str) -> Finding {
    let function = format!("define i8 @f(i8 %a) {{\n{body}\nret i8 %r\n}}\n");
    let signature =
        signature(Kind::Mismatch, &function.parse().unwrap(), &choices.parse().unwrap());
    Finding { signature, case: function + directives, ..bug() }
}

fn increment(directives: &str) -> Finding {
    claim("%r = add nuw i8 %a, 1", directives, "")
}

fn long_program() -> Finding {
    let filler: String = (0..MAX_CASE_OPS).map(|at| format!("%x{at} = add i8 %a, 1\n")).collect();
    claim(&(filler + "%r = add i8 %a, 1"), "; run: @f(1) == 2", "")
}

fn many_results() -> String {
    let fields = format!("{{{}}}", ["i8"; 200].join(", "));
    format!("define {fields} @f() {{\nret {fields} poison\n}}\n")
        + &"; run: @f() == poison\n".repeat(2000)
}

type Spoil = fn(&mut Report);

const SPOILED: &[(u16, &str, Spoil)] = &[
    (422, "findings[0]: its signature should be", |at| at.findings[0].signature = "0".repeat(16)),
    (422, "signature", |at| at.findings[0].kind = "crash".into()),
    (422, "its kind", |at| at.findings[0].kind = "odd".into()),
    (422, "its layer", |at| at.findings[0].layer = "odd".into()),
    (422, "its case", |at| at.findings[0].case = "@compute fn main() {}".into()),
    (422, "more than one", |at| at.findings[0].case += "define i8 @g() {\nret i8 0\n}"),
    (422, "no run line", |at| at.findings[0] = increment("")),
    (422, "interpreter gives 0x3", |at| {
        at.findings[0] = increment("; run: @f(1) == 2\n; run: @f(2) == 9")
    }),
    (422, "no one right value", |at| at.findings[0] = increment("; run: @f(255) == poison")),
    (422, "undefined", |at| at.findings[0] = claim("%r = udiv i8 1, %a", "; run: @f(0) == ub", "")),
    (422, "its lowering", |at| {
        at.findings[0] = increment("; lowering: limb=u7\n; run: @f(1) == 2")
    }),
    (422, "needs a wrong result", |at| at.findings[0].wrong.clear()),
    (422, "is right", |at| at.findings[0].wrong[0].actual = "0x0002".into()),
    (422, "no value of its type", |at| {
        at.findings[0].wrong[0].actual = "0x10000000000000000".into()
    }),
    (422, "not in its case", |at| at.findings[0].wrong[0].run = 1),
    (422, "not in its case", |at| at.findings[0].wrong[0].result = u32::MAX),
    (422, "no driver", |at| at.driver.backend = "sim".into()),
    (422, "no driver", |at| at.driver.backend = "interp".into()),
    (422, "unusable", |at| at.unusable = Some("lost".into())),
    (422, "id is empty", |at| at.id.clear()),
    (422, "control character", |at| at.id.push('\0')),
    (422, "control character", |at| at.tools.naga.push('\0')),
    (422, "no op", |at| {
        at.coverage = vec![Coverage { op: "fadd".into(), widths: "64".into(), passed: 1 }]
    }),
    (422, "no width", |at| {
        at.coverage = vec![Coverage { op: "add".into(), widths: "6".into(), passed: 1 }]
    }),
    (413, "65 findings", |at| at.findings = vec![bug(); 65]),
    (413, "bytes in the case", |at| at.findings[0].case += &" ".repeat(MAX_CASE_BYTES)),
    (413, "400000 expected results", |at| at.findings[0].case = many_results()),
    (413, "1001 instructions", |at| at.findings[0] = long_program()),
    (413, "adapter's name", |at| at.driver.adapter = "x".repeat(513)),
];

fn a_report_that_does_not_hold_up_changes_nothing(place: &Place) {
    let farm = Farm::start(place);
    let good = Report { findings: vec![bug()], ..report("a", &driver("card", "1")) };
    let before = export(&farm.database);
    for (status, detail, spoil) in SPOILED {
        let mut spoiled = good.clone();
        spoil(&mut spoiled);
        farm.post(&spoiled).assert_problem(*status, detail);
    }
    assert_eq!(export(&farm.database), before);
    assert!(!farm.store(&good));
}

fn a_signature_takes_unusual_choices_only_on_adapters(place: &Place) {
    let farm = Farm::start(place);
    let status = |backend: &str, choices| {
        let finding = claim(
            "%r = add i8 %a, 1",
            "; lowering: limb=u64,emit=wgsl\n; run: @f(1) == 2",
            choices,
        );
        let mut report =
            Report { findings: vec![finding], ..report(backend, &driver("card", "1")) };
        report.driver.backend = backend.into();
        farm.post(&report).status
    };
    assert_eq!([status("gl", "emit=wgsl,limb=u64"), status("gl", "limb=u64")], [422, 200]);
    assert_eq!(
        [status("llvm-opt", "limb=u64"), status("llvm-opt", "emit=wgsl,limb=u64")],
        [422, 200]
    );
}

fn other_machines_get_the_program_alone(place: &Place) {
    let farm = Farm::start(place);
    farm.found(&driver("card", "1"), &increment("; a remark\n; run: @f(1) == 2"));
    let case = &farm.assignment(&driver("card", "2")).examples[0].case;
    assert!(case.contains("add nuw i8") && !case.contains("remark"), "{case}");
}
