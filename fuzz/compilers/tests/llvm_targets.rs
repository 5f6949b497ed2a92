//! Code generators for other processors, and programs in other forms.
#![cfg(target_os = "linux")]

use arbitrary::Unstructured;
use limbwise_compilers::{Llvm, LlvmTool, Patience};
use limbwise_fuzz::{
    Answer, Campaign, Checked, Finding, Generator, Job, Source, Subject, Summary, Triage,
    generate_inputs,
};
use limbwise_interp::{Case, Program};

fn target(architecture: &str) -> Llvm {
    Llvm::find_target(architecture, None, Vec::new(), Patience::default()).unwrap()
}

fn opt() -> Llvm {
    Llvm::find(LlvmTool::Opt, None, Vec::new(), Patience::default()).unwrap()
}

fn campaign(subject: Llvm, source: Source, pins: &str, programs: u64, threads: usize) -> Summary {
    let campaign = Campaign::new(source)
        .pins(pins.parse().unwrap())
        .programs(programs)
        .threads(threads.try_into().unwrap());
    campaign.subject(subject.identity(), move || Ok(Box::new(subject.clone()))).run(|_| {}).unwrap()
}

fn found(subject: &mut Llvm, text: &str, variant: &str) -> Finding {
    let case = Case::parse_exact(text, None).unwrap();
    let (program, variant) = (&case.programs()[0], variant.parse().unwrap());
    let checked = Triage::default()
        .check(subject, Job::new(program, &generate_inputs(program, 512, 0), &variant));
    let Ok(Checked::Found(finding)) = checked else { panic!("{text}\n{checked:?}") };
    *finding
}

fn binary(of: &str, body: &str, returns: &str) -> String {
    format!("define {returns} @f({of} %a, {of} %b, {of} %c) {{\n{body}\nret {returns} %r\n}}\n")
}

#[test]
#[ignore = "needs LLVM 22, lld and qemu-user"]
fn llvm_22_is_right_for_every_architecture_with_the_runtimes_help() {
    let bodies =
        ["udiv", "sdiv", "urem", "srem", "mul", "ashr"].map(|op| format!("%r = {op} WIDTH %a, %b"));
    for (architecture, of) in [
        ("x86_64", "i128"),
        ("i686", "i64"),
        ("aarch64", "i128"),
        ("arm", "i64"),
        ("riscv64", "i128"),
        ("ppc64le", "i128"),
    ] {
        let programs =
            bodies.iter().map(|body| binary(of, &body.replace("WIDTH", of), of).parse().unwrap());
        let summary = campaign(
            target(architecture),
            Source::Programs(programs.collect()),
            "selector=dag,cpu=base,level=2",
            6,
            1,
        );
        assert!(
            summary.findings.is_empty()
                && summary.totals.skipped == 0
                && summary.totals.results > 1000,
            "{summary:?}"
        );
    }
    let unknown = Llvm::find_target("vax", None, Vec::new(), Patience::default()).err().unwrap();
    assert!(unknown.to_string().contains("x86_64, i686"), "{unknown}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_takes_every_form_of_a_program() {
    let (mut subject, mut rng) = (opt(), fastrand::Rng::with_seed(1));
    let generator = Generator::new(&"1-64".parse().unwrap(), &Default::default()).unwrap();
    for form in ["lanes", "reduction", "copies", "branches", "loop", "assume", "signext", "zeroext"]
    {
        let pins = format!("form={form},pipeline=bdce").parse().unwrap();
        let reshape = |_| {
            let bytes = Vec::from_iter((0..256).map(|_| rng.u8(..)));
            let program = generator.program(&mut Unstructured::new(&bytes));
            let (program, variant) =
                subject.reshape(&program, &pins, &mut Unstructured::new(&[]), rng.u64(..))?;
            Some((generate_inputs(&program, 16, 0), program, variant)).filter(|it| it.0.rows() > 0)
        };
        let reshaped = Vec::from_iter((0..40).filter_map(reshape));
        assert!(reshaped.len() >= 25, "{form}: {}", reshaped.len());
        let jobs = Vec::from_iter(
            reshaped.iter().map(|(inputs, program, variant)| Job::new(program, inputs, variant)),
        );
        for (job, answer) in jobs.iter().zip(subject.run_batch(&jobs).unwrap()) {
            let is_right =
                matches!(&answer, Answer::Results(it) if !limbwise_fuzz::is_wrong(*job, it));
            assert!(is_right, "{}\n{answer:?}", job.program.written().unwrap().text());
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_gets_the_same_guided_programs_on_any_number_of_threads() {
    let run = |threads| {
        campaign(
            opt(),
            Source::Generated(Generator::default().for_compilers()),
            "pipeline=instcombine",
            256,
            threads,
        )
    };
    let (one, three) = (run(1), run(3));
    assert!(
        one.totals == three.totals
            && one.subjects[0].cells == three.subjects[0].cells
            && one.totals.results > 0
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_has_one_group_for_its_rotates_and_a_report_with_a_test() {
    let rotates = [("fshl", "i3", "eq"), ("fshr", "i5", "ne")].map(|(op, of, predicate)| {
        let rotate = |name, value, count| {
            format!(
                "%{name} = call {of} @llvm.{op}.{of}({of} %{value}, {of} %{value}, {of} %{count})\n"
            )
        };
        found(
            &mut opt(),
            &binary(
                of,
                &format!(
                    "{}{}%r = icmp {predicate} {of} %x, %y",
                    rotate("x", "a", "b"),
                    rotate("y", "a", "c")
                ),
                "i1",
            ),
            "",
        )
    });
    assert!(rotates[0].signature != rotates[1].signature && rotates[0].group == rotates[1].group);
    let report = rotates[0].report("");
    assert!(
        report.starts_with("# Wrong result in")
            && report.contains("; RUN: opt < %s -O2 -S | FileCheck %s"),
        "{report}"
    );
}

#[test]
#[ignore = "needs LLVM 22 and lld"]
fn llvm_22_keeps_two_crashes_with_one_message_apart() {
    let [left, division] = [LEFT_FUNNEL, "sdiv exact i129 %a, 4"].map(wide_crash);
    assert_eq!(
        left.symptom.to_string().lines().next(),
        division.symptom.to_string().lines().next()
    );
    assert_ne!(left.group, division.group);
}

#[test]
#[ignore = "needs LLVM 22 and lld"]
fn exhaustive_llvm_22_has_one_group_for_the_crashes_of_both_funnel_shifts() {
    assert_eq!(
        wide_crash(LEFT_FUNNEL).group,
        wide_crash(&LEFT_FUNNEL.replace("fshl", "fshr")).group
    );
}

const LEFT_FUNNEL: &str = "call i129 @llvm.fshl.i129(i129 %a, i129 %b, i129 %c)";

fn wide_crash(op: &str) -> Finding {
    found(&mut target("x86_64"), &binary("i129", &format!("%r = {op}"), "i129"), "")
}

#[test]
#[ignore = "needs LLVM 22"]
fn exhaustive_llvm_22_has_a_reshaped_mismatch_reduced() {
    let program: Program =
        binary("i8", "%s = add i8 %a, %b\n%r = icmp ult i8 %s, %c", "i1").parse().unwrap();
    let summary = campaign(
        opt(),
        Source::Programs(vec![program]),
        "form=reduction,pipeline=instcombine",
        100,
        1,
    );
    assert_eq!(summary.groups.len(), 1, "{:?}", summary.groups);
    let case = summary.findings[0].case.to_string();
    assert!(case.contains("reduce.mul") && !case.contains("icmp"), "{case}");
}

#[test]
#[ignore = "needs LLVM 22, lld and qemu-user"]
fn llvm_22_gets_a_wide_counter_only_where_the_loop_is_not_executed() {
    let program: Program = binary("i96", "%r = xor i96 %a, %b", "i96").parse().unwrap();
    for (subject, counter) in [(opt(), "%i = phi i96"), (target("x86_64"), "%i = phi i8")] {
        let pins = "form=loop".parse().unwrap();
        let (looped, _) = subject.reshape(&program, &pins, &mut Unstructured::new(&[]), 0).unwrap();
        assert!(looped.written().unwrap().text().contains(counter), "{looped}");
    }
}

/// Eight such lanes take `llc` longer than the deadline of a small program, and are no hang.
#[test]
#[ignore = "needs LLVM 22, lld and qemu-user"]
fn llvm_22_is_not_given_lanes_that_are_slow_in_32_bit_limbs() {
    let body = "%s = urem i991 %a, %b\n%t = urem i991 %s, %c\n%u = udiv i991 %t, %b\n%r = udiv i991 %u, %c";
    let programs = Source::Programs(vec![binary("i991", body, "i991").parse().unwrap()]);
    let summary = campaign(target("arm"), programs, "form=lanes", 4, 1);
    assert_eq!(summary.totals.skipped, 4, "{summary:?}");
    assert!(format!("{summary:?}").contains("seconds to compile"), "{summary:?}");
}

/// GlobalISel leaves a function with `byval` to the usual selector, which has the bug.
#[test]
#[ignore = "needs LLVM 22, lld and qemu-user"]
fn llvm_22_has_a_form_dropped_that_only_another_option_needed() {
    let body = "%low = and i3 %a, 1\n%high = lshr i3 %a, 2\n%r = icmp eq i3 %low, %high";
    let programs = Source::Programs(vec![binary("i3", body, "i1").parse().unwrap()]);
    let summary = campaign(target("x86_64"), programs, "form=copies,selector=global", 1, 1);
    let case = summary.findings[0].case.to_string();
    assert!(case.contains("form=plain,level=2,selector=dag"), "{case}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_has_a_users_text_reduced() {
    let body = "%s = add <3 x i8> %a, %b\n%t = xor <3 x i8> %s, %c\n%m = icmp ult <3 x i8> %t, %c\n%e = sext <3 x i1> %m to <3 x i8>\n\
        %r = call i8 @llvm.vector.reduce.mul.v3i8(<3 x i8> %e)";
    let finding = found(&mut opt(), &binary("<3 x i8>", body, "i8"), "");
    let report = finding.report("");
    let (to_file, rest) = report.split_once("\n---\n").unwrap();
    assert!(
        to_file.contains("reduce.mul") && !to_file.contains("= xor") && rest.contains("= xor"),
        "{report}"
    );
}

#[test]
#[ignore = "needs LLVM 22, lld and qemu-user"]
fn llvm_22_skips_what_the_target_would_pass_or_lay_out_in_another_way() {
    let with_features = binary("<8 x i32>", "%r = add <8 x i32> %a, %b", "<8 x i32>")
        .replace(") {", ") \"target-features\"=\"+avx2\" {");
    let in_memory = binary(
        "i64",
        "%p = alloca { i32, i64 }\n%q = getelementptr i8, ptr %p, i64 8\nstore i64 %a, ptr %q\n%r = load i64, ptr %q",
        "i64",
    );
    let in_memory = format!("target datalayout = \"e-i64:64\"\n{in_memory}");
    for (architecture, text, variant) in [
        ("x86_64", &with_features, ""),
        ("i686", &in_memory, ""),
        ("x86_64", &binary("<2 x i8>", "%r = add <2 x i8> %a, %b", "<2 x i8>"), "form=loop"),
    ] {
        let case = Case::parse_exact(text, None).unwrap();
        let (program, variant) = (&case.programs()[0], variant.parse().unwrap());
        let answer =
            target(architecture).run(Job::new(program, &generate_inputs(program, 4, 0), &variant));
        assert!(matches!(answer, Ok(Answer::Skipped(_))), "{text}{answer:?}");
    }
}

#[test]
#[ignore = "needs LLVM 22, lld and qemu-user"]
fn llvm_22_has_a_reshaped_crash_reduced_to_one_row() {
    let body = "%s = xor i64 %a, %c\n%r = call i64 @llvm.clmul.i64(i64 %s, i64 %b)";
    let source = Source::Programs(vec![binary("i64", body, "i64").parse().unwrap()]);
    let pins = "form=lanes,selector=dag,cpu=base,level=2";
    let summary = campaign(target("ppc64le"), source, pins, 1, 1);
    let case = summary.findings[0].case.to_string();
    assert!(!case.contains("xor") && case.matches("; run:").count() == 1, "{case}");
}

#[test]
#[ignore = "needs LLVM 22 and lld"]
fn llvm_22_is_not_blamed_for_spare_bits_that_its_selectors_disagree_on() {
    let wide = "define i255 @f(i255 %a) {\nret i255 %a\n}".to_owned();
    let fields = "%w = insertvalue { i2, i2, i2, i2 } poison, i2 %a, 0\n\
        %x = insertvalue { i2, i2, i2, i2 } %w, i2 %b, 1\n\
        %y = insertvalue { i2, i2, i2, i2 } %x, i2 %c, 2\n\
        %r = insertvalue { i2, i2, i2, i2 } %y, i2 %a, 3";
    let texts = [wide, binary("i2", fields, "{ i2, i2, i2, i2 }")];
    let source = Source::Programs(texts.map(|text| text.parse().unwrap()).into());
    let summary = campaign(target("x86_64"), source, "selector=global,cpu=base,level=2", 2, 1);
    assert!(summary.findings.is_empty() && summary.totals.results > 0, "{summary:?}");
}

fn assert_grouped_with_the_inverted_carry(bodies: &[(&str, &str)]) {
    let group = |body: &str, returns| {
        let variant = "cpu=base,form=plain,level=2,selector=global";
        found(&mut target("x86_64"), &binary("i96", body, returns), variant).group
    };
    let carry = group("%r = add i96 %a, %b", "i96");
    for (body, returns) in bodies {
        assert_eq!(group(body, returns), carry, "{body}");
    }
}

#[test]
#[ignore = "needs LLVM 22 and lld"]
fn llvm_22_has_one_group_for_its_inverted_carry_and_an_op_that_shows_it() {
    assert_grouped_with_the_inverted_carry(&[(
        "%r = call i96 @llvm.cttz.i96(i96 %a, i1 false)",
        "i96",
    )]);
}

#[test]
#[ignore = "needs LLVM 22 and lld"]
fn exhaustive_llvm_22_has_that_group_for_a_borrow_and_an_overflow_flag() {
    let borrow = "%i = trunc i96 %c to i1\n\
        %s = call { i96, i1 } @limbwise.subb.i96(i96 %a, i96 %b, i1 %i)\n\
        %r = extractvalue { i96, i1 } %s, 0";
    let flag = "%s = call { i96, i1 } @llvm.uadd.with.overflow.i96(i96 %a, i96 %b)\n\
        %r = extractvalue { i96, i1 } %s, 1";
    assert_grouped_with_the_inverted_carry(&[(borrow, "i96"), (flag, "i1")]);
}
