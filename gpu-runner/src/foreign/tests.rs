use limbwise_fuzz::{Identity, Job, Subject, SubjectError, Variant};
use limbwise_interp::{Batch, Flags, Op, Program, Value, Width};

use crate::{Backend, Compiled, Compiler, Foreign, Runner};

struct NeverAsked;

impl Compiler for NeverAsked {
    fn identity(&self) -> Identity {
        Identity::default()
    }

    fn compile(&mut self, _: &Program) -> Result<Compiled, SubjectError> {
        panic!("it was asked for a shader");
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_runner_without_workers_is_refused() {
    let (runner, width) = (Runner::in_process(), Width::new(8).unwrap());
    let adapter = runner.adapters(Backend::Vulkan).unwrap().remove(0);
    let program = &Program::of_op(Op::Add, Flags::NONE, width, None).unwrap();
    let inputs = &Batch::of_row(&[Value::zero(width); 2]);
    let variant = Variant::default();
    let job = Job::new(program, inputs, &variant);
    let refusal = Foreign::new(runner, adapter, NeverAsked).run(job).unwrap_err();
    assert!(refusal.to_string().contains("worker process"), "{refusal}");
}
