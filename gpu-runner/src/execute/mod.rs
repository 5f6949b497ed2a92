//! Runs a shader on a job's inputs, and turns its output or fault into an answer.

pub(crate) mod words;

use limbwise_fuzz::{Answer, Kind, Results, SubjectError};
use limbwise_interp::{Batch, Program};
use limbwise_lower::{Kernel, Shader};

use crate::Adapter;
use crate::dispatch::{Code, Dispatch, Fault};
use crate::supervisor::{Cost, Supervisor};

/// Runs a kernel as its lowering says.
pub(crate) fn as_lowered(
    supervisor: &mut Supervisor,
    lowered: &Kernel,
    inputs: &Batch,
) -> Result<Answer, SubjectError> {
    crate::optimise::shader(lowered)?
        .map_or_else(Ok, |shader| kernel(supervisor, lowered, shader.into(), inputs))
}

/// Runs `code`, which has the buffers of `kernel` and about its size.
pub(crate) fn kernel(
    supervisor: &mut Supervisor,
    kernel: &Kernel,
    code: Code,
    inputs: &Batch,
) -> Result<Answer, SubjectError> {
    let rows = inputs.rows();
    let (input, prefill) = (kernel.pack(inputs), kernel.prefill(rows));
    let dispatch = Dispatch::new(code, input, prefill, Kernel::workgroups(rows));
    let cost = Cost { size: kernel.size(), steps: Some(kernel.steps()) };
    answer(supervisor.run(&dispatch, cost).map(|output| kernel.unpack(&output, rows)))
}

/// A failure that the shader caused is an answer. Any other is an error.
pub(crate) fn answer(run: Result<Results, Fault>) -> Result<Answer, SubjectError> {
    Ok(match run {
        Ok(results) => Answer::Results(results),
        Err(Fault::Rejected(message)) => Answer::Failed(Kind::Rejected, message),
        Err(Fault::Crash(message)) => Answer::Failed(Kind::Crash, message),
        Err(Fault::Hang(message)) => Answer::Failed(Kind::Hang, message),
        Err(fault @ (Fault::Exhausted(_) | Fault::Lost(_) | Fault::Disturbed(_))) => {
            Answer::Skipped(fault.to_string())
        }
        Err(fault @ (Fault::Unusable(_) | Fault::Interrupted | Fault::Absent)) => {
            return Err(fault.into());
        }
    })
}

/// Runs a foreign shader, unless it needs what the adapter lacks.
pub(crate) fn foreign(
    adapter: &Adapter,
    supervisor: &mut Supervisor,
    shader: &Shader,
    program: &Program,
    inputs: &Batch,
) -> Result<Answer, SubjectError> {
    let no_int64 = || Answer::Skipped("the adapter has no 64-bit integers".into());
    match shader {
        Shader::Spirv(_) if !adapter.spirv => {
            return Ok(Answer::Skipped("the adapter does not take SPIR-V".into()));
        }
        Shader::Spirv(module) if !adapter.int64 && capabilities(module).any(|it| it == INT64) => {
            return Ok(no_int64());
        }
        Shader::Spirv(_) | Shader::Wgsl(_) => {}
        _ => return Ok(Answer::Skipped("the runner does not take this language".into())),
    }
    let buffers = words::buffers(program, inputs)?;
    let (prefill, workgroups) = (words::prefill(&buffers), Kernel::workgroups(inputs.rows()));
    let dispatch = Dispatch::new(shader.clone().into(), buffers.input(), prefill, workgroups);
    let (dispatch, cost) = (Dispatch { may_reuse: true, ..dispatch }, Cost::of_foreign(shader));
    let read = |output: Vec<u8>| words::read(program, inputs.rows(), &output, &dispatch.prefill);
    Ok(match answer(supervisor.run(&dispatch, cost).map(read))? {
        // naga names the capability that it misses, and Tint the type.
        Answer::Failed(Kind::Rejected, why)
            if !adapter.int64
                && ["SHADER_INT64", "'u64'", "'i64'"].iter().any(|it| why.contains(it)) =>
        {
            no_int64()
        }
        answer => answer,
    })
}

pub(crate) const SHADER: u32 = 1;
pub(crate) const INT64: u32 = 11;

/// The capabilities that a module declares, which follow its header.
pub(crate) fn capabilities(module: &[u32]) -> impl Iterator<Item = u32> {
    const OP_CAPABILITY: u32 = 2 << 16 | 17;
    let pairs = module.get(5..).unwrap_or_default().as_chunks().0.iter();
    pairs.map_while(|[opcode, capability]| (*opcode == OP_CAPABILITY).then_some(*capability))
}
