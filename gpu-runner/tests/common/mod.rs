//! Adapters and failing jobs that the tests share.

use limbwise_fuzz::{Job, Variant};
use limbwise_gpu::{Gpu, Runner, Selector};
use limbwise_interp::{Batch, Program, Value};

pub const LAVAPIPE: &str = "vulkan:llvmpipe";

pub fn gpu(selector: &str) -> Gpu {
    let (runner, selector) = (Runner::in_process(), selector.parse::<Selector>().unwrap());
    let adapters = runner.adapters(selector.backend()).unwrap();
    let adapter = adapters.into_iter().find(|adapter| selector.matches(adapter));
    Gpu::new(
        runner,
        adapter.unwrap_or_else(|| panic!("there is no {selector}")),
        Default::default(),
    )
}

pub struct Example {
    pub program: Program,
    pub inputs: Batch,
    pub variant: Variant,
}

impl Example {
    pub fn new(program: &str, rows: &[&[u64]], lowering: &str) -> Self {
        let program: Program = program.parse().unwrap();
        let mut inputs = Batch::new(program.parameter_widths());
        for row in rows {
            let operands = program.parameter_widths().zip(*row);
            let row: Vec<_> = operands.map(|(width, bits)| Value::from_u64(width, *bits)).collect();
            inputs.push(&row).unwrap();
        }
        Self { program, inputs, variant: lowering.parse().unwrap() }
    }

    /// 22 / 0, which WGSL defines as 22. The second result is poison.
    pub fn division_by_zero(lowering: &str) -> Self {
        let program = "define { i32, i32 } @f(i32 %a, i32 %b) {
              %zero = icmp eq i32 %b, 0
              %divisor = select i1 %zero, i32 1, i32 %b
              %quotient = sdiv i32 %a, %divisor
              %poison = sub nuw i32 %b, %a
              %first = insertvalue { i32, i32 } poison, i32 %quotient, 0
              %both = insertvalue { i32, i32 } %first, i32 %poison, 1
              ret { i32, i32 } %both
            }";
        Self::new(program, &[&[22, 0]], lowering)
    }

    pub fn job(&self) -> Job<'_> {
        Job::new(&self.program, &self.inputs, &self.variant)
    }
}
