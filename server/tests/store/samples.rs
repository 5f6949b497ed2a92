//! Reports that hold up.

use limbwise_fuzz::{Kind, Variant, signature};
use limbwise_interp::{Case, Flags, Op, Program, Value, Width};
use limbwise_protocol::{Driver, Finding, Report, Retest, Tools, Verdict, WrongResult, digest};

pub const SHADER: &str = "5hade7";

pub fn tools() -> Tools {
    Tools { limbwise: "0.1.0".into(), naga: "31".into() }
}

pub fn driver(adapter: &str, version: &str) -> Driver {
    let (adapter, driver) = (adapter.into(), version.into());
    Driver { backend: "vulkan".into(), adapter, driver, ..Driver::default() }
}

pub fn report(id: &str, driver: &Driver) -> Report {
    let (id, driver, tools) = (id.into(), driver.clone(), tools());
    Report {
        id,
        driver,
        tools,
        milliseconds: 2000,
        programs: 10,
        results: 4000,
        ..Report::default()
    }
}

/// `op` gives the wrong result for operands that are all `operand`. Widths of one class have one
/// signature.
pub fn mismatch(op: Op, bits: u32, operand: u64) -> Option<Finding> {
    let program = Program::of_op(op, Flags::NONE, Width::new(bits).ok()?, None).ok()?;
    let arguments: Vec<_> =
        program.parameter_widths().map(|at| Value::from_u64(at, operand)).collect();
    let expected = program.eval(&arguments).ok()?;
    let actual = if expected[0].value()?.is_zero() { "0x1" } else { "0x0" };
    let mut case = Case::new(program.clone());
    case.add_run(program.name(), arguments, expected).ok()?;
    Some(Finding {
        signature: signature(Kind::Mismatch, &program, &Variant::default()),
        kind: "mismatch".into(),
        layer: "driver".into(),
        count: 1,
        case: case.to_string(),
        wrong: vec![WrongResult { actual: actual.into(), ..WrongResult::default() }],
        shader_hash: SHADER.into(),
        ..Finding::default()
    })
}

pub fn example_id(finding: &Finding) -> String {
    digest([&finding.signature, &finding.case])
}

pub fn retest(finding: &Finding, verdict: Verdict) -> Retest {
    Retest {
        example: example_id(finding),
        verdict,
        reason: String::new(),
        shader_hash: SHADER.into(),
    }
}
