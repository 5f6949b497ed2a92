//! LLVM 22's SPIR-V back end as a subject.

use limbwise_compilers::{Llvm, LlvmTool, Patience};
use limbwise_fuzz::{Answer, Checked, Job, Kind, Subject, Triage, Variant, generate_inputs};
use limbwise_interp::{Batch, Program};

fn llc() -> Llvm {
    let llc = Llvm::find(LlvmTool::Spirv, None, Vec::new(), Patience::default()).unwrap();
    assert!(llc.identity().driver.starts_with("LLVM 22."), "these are the faults of LLVM 22");
    llc
}

struct Sample(Program, Batch, Variant);

impl Sample {
    /// A function of `%a` and `%b` that returns `%r`, in which `T` stands for the type.
    fn new(apint: &str, width: &str, body: &str) -> Self {
        let text = format!("define T @f(T %a, T %b) {{\n{body}\nret T %r\n}}");
        let program: Program = text.replace('T', width).parse().unwrap();
        let inputs = generate_inputs(&program, 64, 1);
        Self(program, inputs, format!("apint={apint}").parse().unwrap())
    }

    fn job(&self) -> Job<'_> {
        Job::new(&self.0, &self.1, &self.2)
    }

    fn check(&self) -> Checked {
        Triage::default().check(&mut llc(), self.job()).unwrap()
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_is_not_blamed_for_what_it_gets_right() {
    for (apint, width, body) in [
        ("on", "i1000", "%r = mul nsw T %a, %b"),
        ("on", "i13", "%r = sdiv T %a, %b"),
        ("on", "i128", "%r = add T %a, 77"),
        ("on", "i32", "%r = call T @llvm.bitreverse.T(T %a)"),
        ("on", "i64", "%r = call T @llvm.bswap.T(T %a)"),
        // This one becomes a branch.
        ("on", "i32", "%r = call T @llvm.cttz.T(T %a, i1 false)"),
        // The carry goes into bits that are not compared.
        ("off", "i13", "%r = add T %a, %b"),
        // These are right for a caller that extends with zeros, with signs, and with one of each.
        ("off", "i13", "%r = udiv T %a, %b"),
        ("off", "i13", "%r = sdiv T %a, %b"),
        ("off", "i13", "%s = ashr T %a, 3\n%u = lshr T %b, 3\n%r = xor T %s, %u"),
    ] {
        let checked = Sample::new(apint, width, body).check();
        assert!(matches!(checked, Checked::Agreed { .. }), "{width} {body}: {checked:?}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_shows_its_known_faults() {
    for (apint, width, body, kind) in [
        ("on", "i96", "%r = add T %a, 18446744073709551620", Kind::Malformed),
        ("on", "i128", "%r = add T %a, 18446744073709551620", Kind::Mismatch),
        ("off", "i13", "%s = mul T %a, %b\n%r = lshr T %s, 1", Kind::Mismatch),
        // With any extension, `llc` aborts on this.
        (
            "off",
            "i32",
            "%t = trunc T %a to i24\n%c = icmp slt i24 %t, 0\n%r = zext i1 %c to T",
            Kind::Mismatch,
        ),
        ("on", "i32", "%r = call T @llvm.fshl.T(T %a, T %a, T %b)", Kind::Mismatch),
        ("on", "i1024", "%r = add T %a, 1", Kind::Crash),
    ] {
        let Checked::Found(finding) = Sample::new(apint, width, body).check() else {
            panic!("{width} {body} was not found");
        };
        assert_eq!((finding.kind, finding.variant.get("apint")), (kind, Some(apint)), "{body}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_without_the_extension_gets_no_wide_program() {
    let checked = Sample::new("off", "i65", "%r = add T %a, %b").check();
    assert!(matches!(checked, Checked::Skipped(reason) if reason.contains("apint=on")));
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_fails_once_for_each_cause_in_a_campaign_and_always_alone() {
    let samples = [("i96", "add T %a, 1"), ("i32", "add T %a, 1"), ("i70", "mul T %a, 3")]
        .map(|(width, op)| Sample::new("on", width, &format!("%r = {op}")));
    let (jobs, mut llc) = (samples.each_ref().map(Sample::job), llc());
    let first = llc.run_batch(&jobs).unwrap();
    assert!(
        matches!(
            first[..],
            [Answer::Failed(Kind::Malformed, _), Answer::Results(_), Answer::Skipped(_)]
        ),
        "{first:?}"
    );
    assert!(matches!(llc.run_batch(&jobs).unwrap()[0], Answer::Skipped(_)));
    assert!(matches!(llc.run(jobs[2]).unwrap(), Answer::Failed(Kind::Malformed, _)));
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_may_write_a_wrap_decoration_for_a_flag() {
    let arguments = vec!["--spirv-ext=+SPV_KHR_no_integer_wrap_decoration".into()];
    let mut llc = Llvm::find(LlvmTool::Spirv, None, arguments, Patience::default()).unwrap();
    let sample = Sample::new("on", "i32", "%r = add nsw T %a, %b");
    let checked = Triage::default().check(&mut llc, sample.job()).unwrap();
    assert!(matches!(checked, Checked::Agreed { .. }), "{checked:?}");
}
