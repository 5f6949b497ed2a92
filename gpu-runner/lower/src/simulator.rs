use arbitrary::Unstructured;
use limbwise_fuzz::{
    Answer, Attachment, Blame, Description, Identity, Job, Kind, Layer, Subject, SubjectError,
    Variant,
};
use limbwise_interp::Program;

use crate::{Capabilities, Error, Kernel, Lowering, Pins, lower};

/// The `sim` subject: runs the limb IR on the host, so whatever it finds is a bug in the lowering.
#[derive(Clone, Debug, Default)]
pub struct Simulator {
    pins: Pins,
}

impl Simulator {
    /// A simulator that varies the axes that are not pinned.
    pub fn new(pins: Pins) -> Self {
        Self { pins }
    }
}

impl Kernel {
    /// Lowers a job's program as its variant says.
    pub fn of_job(job: Job<'_>) -> Result<Self, Error> {
        lower(job.program, Lowering::from_variant(job.variant)?)
    }

    pub(crate) fn answer(&self, job: Job<'_>) -> Answer {
        match self.simulate(job.inputs) {
            Ok(results) => Answer::Results(results),
            Err(error) => Answer::Failed(Kind::Malformed, error.to_string()),
        }
    }
}

impl Subject for Simulator {
    fn identity(&self) -> Identity {
        Identity::new("sim", "limb IR simulator", concat!("limbwise ", env!("CARGO_PKG_VERSION")))
    }

    fn description(&self) -> Description {
        Description::new("sim", Lowering::AXES)
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        Ok(match Kernel::of_job(job) {
            Ok(kernel) if kernel.lowering().is_optimised() => {
                Answer::Skipped("only an adapter runs spirv-opt's output".into())
            }
            Ok(kernel) => kernel.answer(job),
            Err(error) => Answer::Skipped(error.to_string()),
        })
    }

    fn pick_variant(&self, program: &Program, choices: &mut Unstructured<'_>) -> Variant {
        self.pins.pick(program, Capabilities::ALL, choices).to_variant()
    }

    fn explain(&mut self, _: Job<'_>, _: &Answer) -> Result<Blame, SubjectError> {
        let evidence = "The limb IR fails in the simulator, where no translator or driver runs.";
        Ok(Blame::new(Layer::Lowering, vec![evidence.to_owned()]))
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        Kernel::of_job(job).map(|kernel| kernel.attachments()).unwrap_or_default()
    }
}
