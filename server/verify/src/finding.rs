//! Holds a finding against the interpreter.

use limbwise_fuzz::{Kind, Layer, Variant, signature};
use limbwise_interp::{Case, Instruction, Outcome, Program, Value};
use limbwise_lower::Lowering;
use limbwise_protocol::{
    BackendKind, Finding, MAX_CASE_BYTES, MAX_CASE_OPS, MAX_CASE_STEPS, MAX_ENTRIES, Verdict,
    WrongResult, digest,
};
use serde::de::DeserializeOwned;
use serde::de::value::{Error as NameError, StrDeserializer};

use crate::{Refusal, at_most, key, message};

/// Every wrong result is checked, and this many are kept.
const WRONG_RESULTS_KEPT: usize = 256;

/// A finding that holds up, with its case as this server prints it.
pub struct Example {
    pub id: String,
    pub finding: Finding,
    /// Smaller is simpler.
    pub size: i64,
    /// JSON: each op with its width.
    pub ops: String,
    /// What its reruns showed on the driver that found it.
    pub verdict: Verdict,
    pub reason: String,
}

pub(crate) fn verify(mut finding: Finding, backend: &str) -> Result<Example, Refusal> {
    let kind: Kind = named("kind", &finding.kind)?;
    named::<Layer>("layer", &finding.layer)?;
    key("the shader hash", &finding.shader_hash)?;
    let is_id = finding.group.len() == 16
        && finding.group.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
    if !is_id && !finding.group.is_empty() {
        return Err(Refusal::invalid("its group is not 16 lower-case hexadecimal digits"));
    }
    key("the cause", &finding.cause)?;
    at_most("lines of evidence", finding.evidence.len(), MAX_ENTRIES)?;
    finding.evidence.iter().try_for_each(|line| message("a line of evidence", line).map(drop))?;
    let reason = message("the message", &finding.message)?;

    let case = parse(&finding.case)?;
    let program = &case.programs()[0];
    // Printing drops the comments, so other machines are sent nothing but the program.
    finding.case = case.to_string();
    at_most("bytes in the printed case", finding.case.len(), MAX_CASE_BYTES)?;
    let signature = signature(kind, program, &choices(&case, backend)?);
    if signature != finding.signature {
        return Err(Refusal::invalid(format!("its signature should be {signature}")));
    }
    check_runs(&case, program)?;
    if kind == Kind::Mismatch && finding.wrong.is_empty() {
        return Err(Refusal::invalid("a mismatch needs a wrong result"));
    }
    finding.wrong.iter_mut().try_for_each(|wrong| check_wrong(&case, wrong))?;
    finding.wrong.truncate(WRONG_RESULTS_KEPT);

    let ops = program.instructions().iter().map(|at| (at.op().name(), at.width().bits()));
    Ok(Example {
        id: digest([&finding.signature, &finding.case]),
        size: size(program, &finding.case),
        ops: serde_json::json!(ops.collect::<Vec<_>>()).to_string(),
        verdict: if kind == Kind::Flaky { Verdict::Flaky } else { Verdict::Failing },
        reason,
        finding,
    })
}

fn named<T: DeserializeOwned>(what: &str, name: &str) -> Result<T, Refusal> {
    T::deserialize(StrDeserializer::<NameError>::new(name))
        .map_err(|error| Refusal::invalid(format!("its {what}: {error}")))
}

/// Gives a case of one function, within the limits.
fn parse(text: &str) -> Result<Case, Refusal> {
    at_most("bytes in the case", text.len(), MAX_CASE_BYTES)?;
    let read = |text: &str| {
        Case::parse(text).map_err(|error| Refusal::invalid(format!("its case: {error}")))
    };
    // A short `== poison` stands for every result, so a small text can fill the memory. Reading it
    // first with the directives spoiled tells how far it could grow.
    let bare = read(&text.replace(';', ";_"))?;
    let results = bare.programs().iter().map(|program| program.results().len()).max();
    let values = results.unwrap_or(0).saturating_mul(text.matches(';').count());
    at_most("expected results in the case", values, MAX_CASE_BYTES)?;
    let case = read(text)?;
    let [program] = case.programs() else {
        return Err(Refusal::invalid("its case has more than one function"));
    };
    let (ops, runs) = (program.instructions().len(), case.runs().len());
    at_most("instructions in the case", ops, MAX_CASE_OPS)?;
    at_most("steps (instructions times run lines)", ops * runs, MAX_CASE_STEPS)?;
    if runs == 0 {
        return Err(Refusal::invalid("its case has no run line"));
    }
    Ok(case)
}

fn choices(case: &Case, backend: &str) -> Result<Variant, Refusal> {
    let refuse = |error: String| Refusal::invalid(format!("its lowering: {error}"));
    let variant = case.lowering().unwrap_or_default().parse::<Variant>();
    let variant = variant.map_err(|error| refuse(error.to_string()))?;
    if !BackendKind::RunsLowerings.includes(backend) {
        return Ok(variant);
    }
    let lowering = Lowering::from_variant(&variant).map_err(|error| refuse(error.to_string()))?;
    if lowering.is_optimised() {
        return Err(refuse("a farm tests drivers, and not spirv-opt".into()));
    }
    Ok(lowering.unusual_choices())
}

fn check_runs(case: &Case, program: &Program) -> Result<(), Refusal> {
    for run in case.runs() {
        let refuse = |why| Refusal::invalid(format!("line {} of its case: {why}", run.line()));
        let outcomes = program.eval(run.arguments()).map_err(|error| refuse(error.to_string()))?;
        if outcomes.contains(&Outcome::Ub) {
            return Err(refuse(
                "the input has undefined behaviour, so nothing can be wrong".into(),
            ));
        } else if outcomes != run.expected() {
            let right: Vec<_> = outcomes.iter().map(Outcome::to_string).collect();
            return Err(refuse(format!("the interpreter gives {}", right.join(", "))));
        }
    }
    Ok(())
}

/// Also spells the value in the one usual way.
fn check_wrong(case: &Case, wrong: &mut WrongResult) -> Result<(), Refusal> {
    let (run, result) = (wrong.run as usize, wrong.result as usize);
    let refuse = |why: &str| Refusal::invalid(format!("result {result} of run {run} {why}"));
    let expected = case.runs().get(run).and_then(|run| run.expected().get(result));
    let expected = expected.ok_or_else(|| refuse("is not in its case"))?.value();
    let expected =
        expected.ok_or_else(|| refuse("has no one right value, so it cannot be wrong"))?;
    message("a wrong result", &wrong.actual)?;
    if !wrong.garbled {
        let actual = Value::parse(expected.width(), &wrong.actual);
        let actual =
            actual.map_err(|error| refuse(&format!("is no value of its type: {error}")))?;
        if actual == expected {
            return Err(refuse("is right"));
        }
        wrong.actual = actual.to_string();
    }
    Ok(())
}

/// Orders by instructions, then by their widths, then by the length of the text.
fn size(program: &Program, text: &str) -> i64 {
    let bits =
        |at: &Instruction| i64::from(at.width().max(at.target().unwrap_or(at.width())).bits());
    let instructions = program.instructions();
    (instructions.len() as i64) << 40
        | instructions.iter().map(bits).sum::<i64>() << 20
        | text.len() as i64
}
