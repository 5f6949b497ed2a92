//! An adapter as a subject.

use arbitrary::Unstructured;
use limbwise_fuzz::{Answer, Attachment, Identity, Job, Kind, Subject, SubjectError, Variant};
use limbwise_interp::Program;
use limbwise_lower::{Kernel, Lowering, Pins, Shader, lower};

use crate::dispatch::{Code, Dispatch, Fault};
use crate::supervisor::Supervisor;
use crate::{Adapter, Runner};

/// Lowers programs to shaders and runs them on one adapter. Its variants are [`Lowering`]s.
pub struct Gpu {
    adapter: Adapter,
    pins: Pins,
    supervisor: Supervisor,
}

impl Gpu {
    /// The device is opened by the first job. `pins` limit the variants that it picks.
    pub fn new(runner: Runner, adapter: Adapter, pins: Pins) -> Self {
        Self { supervisor: runner.supervise(adapter.clone()), adapter, pins }
    }

    /// The job's kernel, or why this adapter skips it.
    fn kernel(&self, job: Job<'_>) -> Result<Kernel, String> {
        let lowering = Lowering::from_variant(job.variant).map_err(|error| error.to_string())?;
        match lowering.unsupported(self.adapter.capabilities()) {
            Some(reason) => Err(reason.to_owned()),
            None => lower(job.program, lowering).map_err(|error| error.to_string()),
        }
    }
}

impl Subject for Gpu {
    fn identity(&self) -> Identity {
        self.adapter.identity().clone()
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let kernel = match self.kernel(job) {
            Ok(kernel) => kernel,
            Err(reason) => return Ok(Answer::Skipped(reason)),
        };
        let rows = job.inputs.rows();
        let dispatch = Dispatch {
            code: match kernel.shader() {
                Shader::Wgsl(text) => Code::Wgsl(text),
                Shader::Spirv(words) => Code::Spirv(words),
            },
            input: kernel.pack(job.inputs),
            prefill: kernel.prefill(rows),
            workgroups: Kernel::workgroups(rows),
        };
        Ok(match self.supervisor.run(&dispatch, kernel.size()) {
            Ok(output) => Answer::Results(kernel.unpack(&output, rows)),
            Err(Fault::Rejected(message)) => Answer::Failed(Kind::Rejected, message),
            Err(Fault::Crash(message)) => Answer::Failed(Kind::Crash, message),
            Err(Fault::Hang(message)) => Answer::Failed(Kind::Hang, message),
            Err(Fault::Exhausted(reason)) => Answer::Skipped(reason),
            Err(fault @ (Fault::Unusable(_) | Fault::Interrupted)) => return Err(fault.into()),
        })
    }

    fn pick_variant(&self, program: &Program, choices: &mut Unstructured<'_>) -> Variant {
        self.pins.pick(program, self.adapter.capabilities(), choices).to_variant()
    }

    fn unusual_choices(&self, variant: &Variant) -> Variant {
        Lowering::from_variant(variant).map_or_else(|_| variant.clone(), Lowering::unusual_choices)
    }

    fn complete_variant(&self, variant: &Variant) -> Variant {
        Lowering::from_variant(variant).map_or_else(|_| variant.clone(), Lowering::to_variant)
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        self.kernel(job).map(|kernel| kernel.attachments()).unwrap_or_default()
    }
}
