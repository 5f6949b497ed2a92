//! Whose fault it is that Limbwise's WGSL fails in a browser. The browser's compiler and the driver
//! below it cannot be told apart, and wgpu's naga has no part in either.

use limbwise_fuzz::{Blame, Kind, Layer, SubjectError};
use limbwise_lower::{Kernel, Language, translate};

use super::WGSL;
use super::experiments::{Experiments, Observed, Target};
use super::relation::Relation;
use super::validate::{Validator, Validity};
use crate::dispatch::Code;
use crate::{Adapter, Backend, Runner};

pub(super) fn explain(
    runner: &Runner,
    failed: &Adapter,
    mut experiments: Experiments<'_>,
    kernel: &Kernel,
    kind: Kind,
) -> Result<Blame, SubjectError> {
    if !experiments.check_simulator(kernel) {
        return Ok(Blame::new(Layer::Lowering, experiments.evidence));
    }
    let wgsl = kernel.wgsl();
    let (naga_accepts, tint) =
        (translate(&wgsl, Language::Spirv).is_ok(), Validator::WGSL.check(wgsl.as_bytes()));
    experiments.note(format!(
        "naga, as a validator, {} the WGSL",
        if naga_accepts { "accepts" } else { "refuses" }
    ));
    match &tint {
        Validity::Valid => experiments.note("tint accepts the WGSL"),
        Validity::Invalid(complaint) => {
            experiments.note(format!("tint refuses the WGSL: {complaint}"))
        }
        Validity::Unknown(_) => {}
    }
    let (mut is_right_elsewhere, mut tint_accepts) = (false, tint == Validity::Valid);
    let others = [runner.all_adapters()?, runner.adapters(Backend::Browser)?].concat();
    for adapter in others.iter().filter(|other| *other != failed) {
        let supervisor = &mut runner.supervise(adapter.clone());
        let target = &mut Target { adapter, relation: Relation::of(failed, adapter), supervisor };
        let is_right =
            experiments.run(target, kernel, WGSL, &Code::Wgsl(wgsl.clone()))? == Observed::Right;
        is_right_elsewhere |= is_right;
        tint_accepts |= is_right
            && adapter.backend == Backend::Browser
            && adapter.identity.driver.contains("Chrom");
    }
    // naga takes some WGSL that is invalid, so it cannot show that a refusal is wrong.
    let is_valid = naga_accepts
        && !matches!(tint, Validity::Invalid(_))
        && (kind != Kind::Rejected || tint_accepts);
    let (layer, conclusion) = match (is_valid, is_right_elsewhere) {
        (true, true) => (
            Layer::Browser,
            "So it is the browser's compiler or the driver below it, whose version a browser hides",
        ),
        (false, _) => {
            (Layer::Unknown, "Nothing shows that the WGSL is valid, so the fault may be Limbwise's")
        }
        (true, false) => {
            (Layer::Unknown, "No other adapter gives the right values; install one to compare with")
        }
    };
    experiments.note(conclusion);
    Ok(Blame::new(layer, experiments.evidence))
}
