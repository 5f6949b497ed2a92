//! An adapter as a subject.

use arbitrary::Unstructured;
use limbwise_fuzz::{
    Answer, Attachment, Blame, Description, Finding, Identity, Job, Layer, Subject, SubjectError,
    Variant,
};
use limbwise_interp::Program;
use limbwise_lower::{Kernel, Lowering, Pins, lower};

use crate::dispatch::Fault;
use crate::loop_limit::LoopLimit;
use crate::supervisor::Supervisor;
use crate::{Adapter, Runner, blame, execute, reproducer, shrink};

/// Lowers programs to shaders and runs them on one adapter. Its variants are [`Lowering`]s.
pub struct Gpu {
    runner: Runner,
    adapter: Adapter,
    pins: Pins,
    supervisor: Supervisor,
}

impl Gpu {
    /// The device is opened by the first job. `pins` limit the variants that it picks. To
    /// explain a failure, it also runs shaders on the other adapters that `runner` lists.
    pub fn new(runner: Runner, adapter: Adapter, pins: Pins) -> Self {
        Self { supervisor: runner.supervise(adapter.clone()), runner, adapter, pins }
    }

    fn loop_limit(&mut self) -> Result<LoopLimit, Fault> {
        self.runner.loop_limit(&self.adapter, &mut self.supervisor)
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

    fn description(&self) -> Description {
        let mut description = Description::new(&self.adapter.on(), Lowering::AXES);
        description.is_adapter = true;
        self.runner.describe(description)
    }

    fn show_progress(&self, programs: u64, finding: Option<&Finding>) {
        self.runner.show(&self.adapter, programs, finding);
    }

    fn was_wedged(&self) -> bool {
        self.supervisor.was_wedged && self.adapter.can_be_wedged()
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let kernel = match self.kernel(job) {
            Ok(kernel) => kernel,
            Err(reason) => return Ok(Answer::Skipped(reason)),
        };
        let passes = kernel.loop_cost();
        if passes > 0 && self.loop_limit()?.forbids(passes) {
            return Ok(Answer::Skipped(
                "the shader could loop for longer than the adapter does".into(),
            ));
        }
        Ok(match execute::as_lowered(&mut self.supervisor, &kernel, job.inputs)? {
            Answer::Failed(kind, _) if !kernel.is_portable() => {
                Answer::Skipped(format!("{kind}, but with more variables than WGSL guarantees"))
            }
            answer => answer,
        })
    }

    fn pick_variant(&self, program: &Program, choices: &mut Unstructured<'_>) -> Variant {
        self.pins.pick(program, self.adapter.capabilities(), choices).to_variant()
    }

    fn explain(&mut self, job: Job<'_>, answer: &Answer) -> Result<Blame, SubjectError> {
        let kernel = match self.kernel(job) {
            Ok(kernel) => kernel,
            Err(reason) => {
                let evidence = format!("The job cannot run on this adapter: {reason}.");
                return Ok(Blame::new(Layer::Unknown, vec![evidence]));
            }
        };
        let mut blame = blame::explain(
            &self.runner,
            &self.adapter,
            &mut self.supervisor,
            job,
            &kernel,
            answer,
        )?;
        if blame.layer != Layer::Lowering {
            shrink::add_to(
                &mut blame,
                &self.runner,
                &self.adapter,
                &mut self.supervisor,
                job,
                &kernel,
                answer,
            )?;
        }
        Ok(blame)
    }

    fn probe_limits(&mut self) -> Result<Vec<String>, SubjectError> {
        Ok(match self.loop_limit()? {
            LoopLimit::None => Vec::new(),
            limit => vec![limit.to_string()],
        })
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        let files = |kernel| reproducer::attachments(self.adapter.identity(), job, &kernel);
        self.kernel(job).map(files).unwrap_or_default()
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_shader_over_the_adapters_loop_limit_is_skipped() {
    use limbwise_interp::{Batch, Flags, Op, Value, Width};
    let width = Width::new(256).unwrap();
    let program = &Program::of_op(Op::Mul, Flags::NONE, width, None).unwrap();
    let inputs = &Batch::of_row(&[Value::all_ones(width); 2]);
    let variant = "shape=looped".parse().unwrap();
    let job = Job::new(program, inputs, &variant);
    let runner = Runner::in_process();
    let adapter = runner.adapters(crate::Backend::Vulkan).unwrap().remove(0);
    let mut gpu = Gpu::new(runner.clone(), adapter, Pins::default());
    assert!(matches!(gpu.run(job), Ok(Answer::Results(_))));
    runner.loop_limits().values_mut().for_each(|limit| *limit = LoopLimit::After(10));
    assert!(matches!(gpu.run(job), Ok(Answer::Skipped(_))));
}
