//! Reduces a finding's shader on its adapter, and names its cause.

use limbwise_fuzz::{Answer, Attachment, Blame, Cause, Job, Kind, SubjectError, fenced, is_wrong};
use limbwise_interp::Batch;
use limbwise_lower::{Kernel, Shrunk};

use crate::supervisor::Supervisor;
use crate::{Adapter, Backend, Runner, execute, reproducer};

/// Adds the smallest shader that fails alike, its reproducers and its cause. Only wrong values and crashes are
/// reduced: a hang takes too long, and a smaller shader may be refused rightly.
pub(crate) fn add_to(
    blame: &mut Blame,
    runner: &Runner,
    adapter: &Adapter,
    here: &mut Supervisor,
    job: Job<'_>,
    kernel: &Kernel,
    failure: &Answer,
) -> Result<(), SubjectError> {
    // Each crash of a real device may reset it.
    if matches!(failure, Answer::Failed(kind, _) if *kind != Kind::Crash || adapter.can_be_wedged())
    {
        return Ok(());
    }
    let mut witness = witness(runner, adapter, job, kernel)?;
    let mut seen = None;
    let fails = |candidate: &Shrunk| {
        let answer = execute::as_lowered(here, &candidate.kernel, &candidate.inputs)?;
        let is_alike = match (&answer, failure) {
            (Answer::Results(results), Answer::Results(_)) => candidate.is_wrong(results),
            (Answer::Failed(..), Answer::Failed(..)) => answer.gist() == failure.gist(),
            _ => false,
        };
        let is_kept = is_alike
            && witness
                .as_mut()
                .map_or(Ok(true), |(_, there)| passes(there, &candidate.kernel, candidate))?;
        seen = if is_kept { Some(answer) } else { seen.take() };
        Ok::<_, SubjectError>(is_kept)
    };
    let (Some(shrunk), Some(seen)) = (kernel.shrink(job.inputs, fails)?, seen) else {
        return Ok(());
    };
    // A step may have been taken by luck.
    let again = execute::as_lowered(here, &shrunk.kernel, &shrunk.inputs)?;
    if matches!(&again, Answer::Results(results) if !shrunk.is_wrong(results)) {
        return Ok(());
    }

    let outline = shrunk.outline().map(|outline| {
        format!("{outline} {} {:?}", kernel.lowering().is_optimised(), failure.gist())
    });
    let needs_zero = shrunk
        .with_explicit_zeros()
        .map(|explicit| passes(here, &explicit, &shrunk))
        .transpose()?;
    // These are the two rules of WGSL that a translator must add code for.
    let statement = if needs_zero == Some(true) {
        Some("a `var` without a value, since the reduced shader is right once each is set to zero")
    } else if shrunk.kernel.needs_wgsl_division(&shrunk.inputs) {
        Some("a division that only WGSL's rule for a zero divisor or an overflow defines")
    } else {
        None
    };
    blame.cause = match statement {
        Some(statement) => Some(Cause::new(
            statement,
            outline.as_deref(),
            format!("the same failing statement: {statement}"),
        )),
        None => outline
            .map(|it| Cause::exact(&it, "the same reduced shader, up to widths and mirror images")),
    };
    blame.report = report(&shrunk, &seen, witness.map(|it| it.0), adapter.backend);
    blame.attachments = reproducer::of_shrunk(adapter.identity(), &shrunk);
    blame.attachments.push(Attachment::new("unreduced.wgsl", kernel.wgsl()));
    Ok(())
}

/// Another adapter on which the shader is right, where a smaller one must be too.
fn witness(
    runner: &Runner,
    failed: &Adapter,
    job: Job<'_>,
    kernel: &Kernel,
) -> Result<Option<(Adapter, Supervisor)>, SubjectError> {
    let others = runner.all_adapters()?.into_iter();
    for adapter in others
        .filter(|it| it != failed && kernel.lowering().unsupported(it.capabilities()).is_none())
    {
        let mut supervisor = runner.supervise(adapter.clone());
        if matches!(execute::as_lowered(&mut supervisor, kernel, job.inputs), Ok(Answer::Results(it)) if !is_wrong(job, &it))
        {
            return Ok(Some((adapter, supervisor)));
        }
    }
    Ok(None)
}

fn passes(
    supervisor: &mut Supervisor,
    kernel: &Kernel,
    shrunk: &Shrunk,
) -> Result<bool, SubjectError> {
    Ok(
        matches!(execute::as_lowered(supervisor, kernel, &shrunk.inputs)?, Answer::Results(it) if !shrunk.is_wrong(&it)),
    )
}

fn report(shrunk: &Shrunk, seen: &Answer, witness: Option<Adapter>, backend: Backend) -> String {
    let row = |batch: &Batch, row| {
        Vec::from_iter(batch.row(row).iter().map(ToString::to_string)).join(", ")
    };
    let (inputs, expected) = (&shrunk.inputs, shrunk.expected.values());
    let symptom = match seen {
        Answer::Results(actual) => {
            let at = (0..inputs.rows())
                .find(|at| actual.values().row(*at) != expected.row(*at))
                .unwrap_or(0);
            format!(
                "row       {at}\ninputs    [{}]\nexpected  [{}]\nactual    [{}]",
                row(inputs, at),
                row(expected, at),
                row(actual.values(), at)
            )
        }
        Answer::Failed(_, message) => message.clone(),
        _ => String::new(),
    };
    let how = if backend == Backend::Browser {
        "Open `repro.html` to see it."
    } else {
        "`cargo run` in `repro` shows it, and needs only wgpu."
    };
    let spirv = if matches!(shrunk.kernel.shader(), limbwise_lower::Shader::Spirv(_)) {
        " It ran as `shader.spv`, which is this code as SPIR-V."
    } else {
        ""
    };
    let elsewhere = witness.map(|it| format!(" It is right on {}.", it.on())).unwrap_or_default();
    format!(
        "{}\n\n{}\n\n{how}{spirv}{elsewhere}",
        fenced("wgsl", &shrunk.kernel.wgsl()),
        fenced("text", &symptom)
    )
}
