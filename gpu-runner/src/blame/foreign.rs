//! Whose fault it is that another compiler's shader fails. It is never shown to be the driver's,
//! since nothing checks that such a shader is free of undefined behaviour.

use limbwise_fuzz::{Answer, Blame, Job, Kind, Layer, SubjectError};
use limbwise_lower::Shader;

use super::experiments::{Experiments, Observed, Target};
use super::relation::Relation;
use super::validate::{Validator, Validity};
use crate::compiler::Compiled;
use crate::execute::{self, INT64, SHADER, capabilities};
use crate::loop_limit::LoopLimit;
use crate::supervisor::Supervisor;
use crate::{Adapter, Backend, Runner};

/// Runs the failing job on an adapter.
type Run<'a> = &'a dyn Fn(&Adapter, &mut Supervisor) -> Result<Answer, SubjectError>;

/// The error that `spirv-val`, if it is installed, finds in a shader.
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
    let mut experiments = Experiments::new(job, failure)?;
    match validity(shader) {
        Some(Validity::Invalid(complaint)) => {
            experiments.note(format!("spirv-val refuses the compiler's module: {complaint}"));
            return Ok(Blame::new(Layer::Compiler, experiments.evidence));
        }
        Some(Validity::Valid) => experiments.note("spirv-val accepts the compiler's module"),
        Some(Validity::Unknown(why)) => {
            experiments.note(format!("spirv-val {why}, so the module is not known to be valid"));
        }
        None if adapter.backend == Backend::Browser => {}
        None => {
            experiments.note("WGSL reaches every driver through naga, so the fault may be naga's")
        }
    }
    note_capabilities(&mut experiments, shader);
    let wrong_values = matches!(failure, Answer::Results(_));
    if wrong_values && let LoopLimit::After(passes) = runner.loop_limit(adapter, supervisor)? {
        experiments.note(loop_warning(passes));
    }
    let run = |adapter: &Adapter, supervisor: &mut Supervisor| {
        execute::foreign(adapter, supervisor, shader, job.program, job.inputs)
    };
    let takes = |adapter: &Adapter| adapter.spirv || !matches!(shader, Shader::Spirv(_));
    let confirmed = fails_alike_elsewhere(runner, adapter, &mut experiments, takes, &run)?;
    if confirmed && wrong_values && matches!(shader, Shader::Spirv(_)) {
        return Ok(Blame::new(Layer::Compiler, experiments.evidence));
    }
    experiments.note("Nothing here tells a fault of the compiler from one in what runs its shader");
    Ok(Blame::new(Layer::Unknown, experiments.evidence))
}

/// For a shader that calls one of a user's functions.
pub(crate) fn explain_polyfill(
    runner: &Runner,
    adapter: &Adapter,
    job: Job<'_>,
    run: Run<'_>,
    failure: &Answer,
) -> Result<Blame, SubjectError> {
    let mut experiments = Experiments::new(job, failure)?;
    let confirmed = fails_alike_elsewhere(runner, adapter, &mut experiments, |_| true, run)?;
    // Two drivers may both be slow, and a crash may be naga's.
    if confirmed && matches!(failure, Answer::Results(_)) {
        experiments
            .note("Unrelated drivers agree, so it is the code; all they share is its translator");
        return Ok(Blame::new(Layer::Polyfill, experiments.evidence));
    }
    let translator =
        if adapter.backend == Backend::Browser { "the browser" } else { "the translator" };
    experiments.note(format!(
        "Look at the function first, but nothing here rules out {translator} or the driver"
    ));
    Ok(Blame::new(Layer::Unknown, experiments.evidence))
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

fn note_capabilities(experiments: &mut Experiments<'_>, shader: &Shader) {
    const MATRIX: u32 = 0;
    let Shader::Spirv(words) = shader else { return };
    let others = capabilities(words).filter(|it| ![MATRIX, SHADER, INT64].contains(it));
    let others: Vec<_> = others.collect();
    if !others.is_empty() {
        experiments.note(format!(
            "The module declares the capabilities {others:?}, which the device was not asked for"
        ));
    }
}

/// Whether an unrelated driver fails in the same way, and no driver is right.
fn fails_alike_elsewhere(
    runner: &Runner,
    failed: &Adapter,
    experiments: &mut Experiments<'_>,
    takes: impl Fn(&Adapter) -> bool,
    run: Run<'_>,
) -> Result<bool, SubjectError> {
    let (mut asked, mut alike, mut right) = (false, false, false);
    for adapter in &runner.all_adapters()? {
        let relation = Relation::of(failed, adapter);
        if relation == Relation::Itself || !takes(adapter) {
            continue;
        }
        let supervisor = &mut runner.supervise(adapter.clone());
        let answer = run(adapter, supervisor);
        let observed =
            experiments.observe(&Target { adapter, relation, supervisor }, "the shader", answer)?;
        asked |= relation == Relation::Unrelated;
        alike |= relation == Relation::Unrelated && observed == Observed::Alike;
        right |= observed == Observed::Right;
    }
    if !asked {
        experiments.note("No unrelated driver that takes the shader is installed to compare with");
    }
    if right {
        experiments
            .note("Drivers may differ on a shader with undefined behaviour, such as a long shift");
    }
    Ok(alike && !right)
}
