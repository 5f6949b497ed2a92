//! Whose fault it is that a shader fails after `spirv-opt`: the optimiser's, or that of the driver that got its output.

use limbwise_fuzz::{Answer, Blame, Layer, SubjectError};
use limbwise_lower::Kernel;

use super::experiments::{Experiments, Observed, Target};
use super::relation::Relation;
use super::validate::{Validator, Validity};
use crate::{Runner, optimise};

pub(super) fn explain(
    runner: &Runner,
    here: &mut Target<'_>,
    mut experiments: Experiments<'_>,
    kernel: &Kernel,
) -> Result<Blame, SubjectError> {
    if !experiments.check_simulator(kernel) {
        return Ok(Blame::new(Layer::Lowering, experiments.evidence));
    }
    experiments.note(format!(
        "`{}` of {} was run on it",
        optimise::COMMAND.join(" "),
        optimise::version()?
    ));
    let is_valid = Validator::SPIRV.check(&kernel.shader().into_bytes()) == Validity::Valid;
    let is_right =
        experiments.run(here, kernel, "the SPIR-V before spirv-opt", &kernel.shader().into())?
            == Observed::Right;
    let (layer, conclusion) = match optimise::shader(kernel)? {
        _ if !is_valid || !is_right => {
            (Layer::Unknown, "Nothing shows that spirv-opt's input is valid and right".to_owned())
        }
        Err(Answer::Skipped(why)) => (Layer::Unknown, why),
        Err(_) => {
            (Layer::Compiler, "spirv-opt itself fails, on input that spirv-val accepts".to_owned())
        }
        Ok(shader) => match Validator::SPIRV.check(&shader.clone().into_bytes()) {
            Validity::Invalid(complaint) => (
                Layer::Compiler,
                format!("spirv-val accepts spirv-opt's input and refuses its output: {complaint}"),
            ),
            _ => {
                let (mut seen, code) = (Vec::new(), shader.into());
                let is_unrelated =
                    |other: &&_| Relation::of(here.adapter, other) == Relation::Unrelated;
                for adapter in runner
                    .all_adapters()?
                    .iter()
                    .filter(is_unrelated)
                    .filter(|it| kernel.lowering().unsupported(it.capabilities()).is_none())
                {
                    let there = &mut Target {
                        adapter,
                        relation: Relation::Unrelated,
                        supervisor: &mut runner.supervise(adapter.clone()),
                    };
                    seen.push(experiments.run(there, kernel, "spirv-opt's output", &code)?);
                }
                match (seen.contains(&Observed::Alike), seen.contains(&Observed::Right)) {
                    (true, false) => (Layer::Compiler, "So spirv-opt changed its meaning".to_owned()),
                    (false, true) => (Layer::Driver, "So this driver gets spirv-opt's output wrong".to_owned()),
                    _ => (Layer::Unknown, "It is spirv-opt or this driver; an unrelated Vulkan driver would tell which".to_owned()),
                }
            }
        },
    };
    experiments.note(conclusion);
    Ok(Blame::new(layer, experiments.evidence))
}
