//! Finds out whether an adapter silently leaves long loops, as Mesa 22's llvmpipe does, and how
//! fast it runs them.
//!
//! The shader is written by hand, since the lowering never makes one that loops for so long.

use std::fmt;
use std::time::Duration;

use crate::dispatch::{Code, Dispatch, Fault, Link};

/// The bound is read at run time, and `state` keeps a compiler from replacing the loop by its count.
pub(crate) const SHADER: &str = "
@group(0) @binding(0) var<storage, read> inputs: array<u32>;
@group(0) @binding(1) var<storage, read_write> outputs: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    var state = 1u;
    var passes = 0u;
    while passes < inputs[0] {
        state = (state * 5u) ^ passes;
        passes++;
    }
    outputs[id.x * 2u] = passes;
    outputs[id.x * 2u + 1u] = state;
}
";

/// Twice what any kernel makes, and a few milliseconds on a slow GPU.
const PASSES: u32 = 1 << 17;
const INVOCATIONS: usize = 64;

/// What the probe showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LoopLimit {
    None,
    After(u32),
    /// The probe failed, in this way.
    Unknown(String),
}

impl LoopLimit {
    pub fn probe(run: impl FnOnce(&Dispatch) -> Result<Vec<u8>, Fault>) -> Result<Self, Fault> {
        match run(&dispatch(PASSES)) {
            Ok(output) => Ok(Self::read(&output)),
            Err(fault) if fault.is_final() => Err(fault),
            Err(fault) => Ok(Self::Unknown(fault.to_string())),
        }
    }

    /// A count is accepted only if the state is what that many passes give.
    fn read(output: &[u8]) -> Self {
        match output.first_chunk().copied().map(u32::from_le_bytes) {
            Some(PASSES) if output == output_after(PASSES) => Self::None,
            Some(passes @ 1..PASSES) if output == output_after(passes) => Self::After(passes),
            _ => Self::Unknown("its output is wrong".into()),
        }
    }

    /// Whether a shader that makes up to this many passes could be cut short.
    pub fn forbids(&self, passes: u64) -> bool {
        matches!(self, Self::After(limit) if passes > u64::from(*limit))
    }
}

impl fmt::Display for LoopLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => write!(f, "It finishes a loop of {PASSES} passes."),
            Self::After(passes) => write!(
                f,
                "It silently leaves loops after about {passes} passes in one invocation, so no \
                 shader that could make more is run."
            ),
            Self::Unknown(why) => write!(
                f,
                "Whether it finishes long loops is not known, as a loop of {PASSES} passes failed: {why}"
            ),
        }
    }
}

fn dispatch(passes: u32) -> Dispatch {
    let prefill = vec![0xff; INVOCATIONS * 8];
    Dispatch::new(Code::Wgsl(SHADER.into()), passes.to_le_bytes().into(), prefill, 1)
}

/// The seconds that one workgroup takes for a statement. The wait for the device counts too, so
/// this is never too low.
pub(crate) fn step_time(link: &mut dyn Link, deadline: Duration) -> Result<f64, Fault> {
    const TIMED_PASSES: u32 = 1 << 15;
    const STEPS_PER_PASS: u32 = 4;
    let timed = Dispatch { may_reuse: true, ..dispatch(TIMED_PASSES) };
    // Some drivers compile on the first run, and a busy machine slows any one.
    let mut best = Duration::MAX;
    for _ in 0..3 {
        best = best.min(link.run(&timed, deadline)?.time);
    }
    Ok(best.as_secs_f64() / f64::from(TIMED_PASSES * STEPS_PER_PASS))
}

fn output_after(passes: u32) -> Vec<u8> {
    let state = (0..passes).fold(1_u32, |state, pass| state.wrapping_mul(5) ^ pass);
    [passes.to_le_bytes(), state.to_le_bytes()].concat().repeat(INVOCATIONS)
}

#[test]
fn only_a_loop_that_was_left_early_is_a_limit() {
    let probe = |output| LoopLimit::probe(|_| output);
    assert_eq!(probe(Ok(output_after(PASSES))), Ok(LoopLimit::None));
    assert_eq!(probe(Ok(output_after(255))), Ok(LoopLimit::After(255)));
    assert_eq!(probe(Err(Fault::Interrupted)), Err(Fault::Interrupted));
    for output in [Ok(vec![0; 512]), Ok([7, 0, 0, 0].repeat(128)), Err(Fault::Hang("late".into()))]
    {
        assert!(matches!(probe(output), Ok(LoopLimit::Unknown(_))));
    }
    assert_eq!([255, 256].map(|passes| LoopLimit::After(255).forbids(passes)), [false, true]);
}
