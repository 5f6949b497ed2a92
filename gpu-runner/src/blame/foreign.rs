//! Whose fault it is that another compiler's shader fails. It is never shown to be the driver's,
//! since nothing checks that such a shader is free of undefined behaviour.

use limbwise_fuzz::{Answer, Blame, Job, Kind, Layer, SubjectError};
use limbwise_lower::Shader;

use super::bench::{Bench, Seen, Witness};
use super::kinship::Kinship;
use super::validate::{Validator, Validity};
use crate::foreign::{Compiled, INT64, SHADER, capabilities, execute};
use crate::loop_limit::LoopLimit;
use crate::supervisor::Supervisor;
use crate::{Adapter, Runner};

/// What `spirv-val`, if there is one, holds against a shader.
pub(crate) fn complaint(shader: &Shader) -> Option<String> {
    match validity(shader)? {
        Validity::Invalid(complaint) => Some(format!("spirv-val refuses the module: {complaint}")),
        Validity::Valid | Validity::Unknown(_) => None,
    }
}

pub(crate) fn loop_warning(passes: u32) -> String {
    format!(
        "The adapter silently leaves loops after about {passes} passes in one invocation, so a \
         right shader that makes more gives wrong values."
    )
}

pub(crate) fn explain(
    runner: &Runner,
    adapter: &Adapter,
    supervisor: &mut Supervisor,
    job: Job<'_>,
    compiled: &Compiled,
    failure: &Answer,
) -> Result<Blame, SubjectError> {
    let Compiled::Shader(shader) = compiled else { return Ok(without_a_shader(compiled)) };
    let mut bench = Bench::new(job, failure)?;
    match validity(shader) {
        Some(Validity::Invalid(complaint)) => {
            bench.note(format!("spirv-val refuses the compiler's module: {complaint}"));
            return Ok(Blame::new(Layer::Compiler, bench.evidence));
        }
        Some(Validity::Valid) => bench.note("spirv-val accepts the compiler's module"),
        Some(Validity::Unknown(why)) => {
            bench.note(format!("spirv-val {why}, so the module is not known to be valid"));
        }
        None => bench.note("WGSL reaches every driver through naga, so the fault may be naga's"),
    }
    note_capabilities(&mut bench, shader);
    let wrong_values = matches!(failure, Answer::Results(_));
    if wrong_values && let LoopLimit::After(passes) = runner.loop_limit(adapter, supervisor)? {
        bench.note(loop_warning(passes));
    }
    let confirmed = fails_alike_elsewhere(runner, adapter, &mut bench, shader, job)?;
    if confirmed && wrong_values && matches!(shader, Shader::Spirv(_)) {
        return Ok(Blame::new(Layer::Compiler, bench.evidence));
    }
    bench.note("Nothing here tells a fault of the compiler from one in what runs its shader");
    Ok(Blame::new(Layer::Unknown, bench.evidence))
}

/// For a shader that calls one of a user's functions.
pub(crate) fn explain_polyfill(
    runner: &Runner,
    adapter: &Adapter,
    job: Job<'_>,
    shader: &Shader,
    failure: &Answer,
) -> Result<Blame, SubjectError> {
    let mut bench = Bench::new(job, failure)?;
    let confirmed = fails_alike_elsewhere(runner, adapter, &mut bench, shader, job)?;
    // Two drivers may both be slow, and a crash may be naga's.
    if confirmed && matches!(failure, Answer::Results(_)) {
        bench.note(
            "Unrelated drivers agree, so it is the code; all they share is naga's translator",
        );
        return Ok(Blame::new(Layer::Polyfill, bench.evidence));
    }
    bench.note("Look at the function first, but nothing here rules out naga or the driver");
    Ok(Blame::new(Layer::Unknown, bench.evidence))
}

fn validity(shader: &Shader) -> Option<Validity> {
    let Shader::Spirv(words) = shader else { return None };
    Some(Validator::of_module(words).check(&shader.clone().into_bytes()))
}

fn without_a_shader(compiled: &Compiled) -> Blame {
    let (layer, evidence) = match compiled {
        Compiled::Failed(Kind::Hang, _) => {
            (Layer::Unknown, "The compiler did not finish in time, but may only be slow.")
        }
        Compiled::Failed(Kind::Crash, message) if message.contains("was killed from outside") => {
            (Layer::Unknown, "The compiler was killed, as happens when memory runs out.")
        }
        Compiled::Failed(..) => {
            (Layer::Compiler, "The compiler gave no shader for a valid program, so no driver ran.")
        }
        _ => (Layer::Unknown, "Asked again, the compiler skips the program."),
    };
    Blame::new(layer, vec![evidence.into()])
}

fn note_capabilities(bench: &mut Bench<'_>, shader: &Shader) {
    const MATRIX: u32 = 0;
    let Shader::Spirv(words) = shader else { return };
    let others = capabilities(words).filter(|it| ![MATRIX, SHADER, INT64].contains(it));
    let others: Vec<_> = others.collect();
    if !others.is_empty() {
        bench.note(format!(
            "The module declares the capabilities {others:?}, which the device was not asked for"
        ));
    }
}

/// Whether an unrelated driver fails in the same way, and no driver is right.
fn fails_alike_elsewhere(
    runner: &Runner,
    failed: &Adapter,
    bench: &mut Bench<'_>,
    shader: &Shader,
    job: Job<'_>,
) -> Result<bool, SubjectError> {
    let (mut asked, mut alike, mut right) = (false, false, false);
    for adapter in &runner.witnesses()? {
        let kinship = Kinship::of(failed, adapter);
        if kinship == Kinship::Itself || (matches!(shader, Shader::Spirv(_)) && !adapter.spirv) {
            continue;
        }
        let supervisor = &mut runner.supervise(adapter.clone());
        let answer = execute(adapter, supervisor, shader, job.program, job.inputs);
        let seen =
            bench.observe(&Witness { adapter, kinship, supervisor }, "the shader", answer)?;
        asked |= kinship == Kinship::Unrelated;
        alike |= kinship == Kinship::Unrelated && seen == Seen::Alike;
        right |= seen == Seen::Right;
    }
    if !asked {
        bench.note("No unrelated driver that takes the shader is installed to compare with");
    }
    if right {
        bench.note("Drivers may differ on a shader with undefined behaviour, such as a long shift");
    }
    Ok(alike && !right)
}
