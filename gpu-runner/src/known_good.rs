//! The shader that tells a working adapter from a broken one. It is written by hand, so that a bug in
//! the lowering cannot make an adapter look unusable.

use std::time::{Duration, Instant};

use crate::dispatch::{Code, Dispatch, Fault, Link};

pub(crate) const SHADER: &str = "
@group(0) @binding(0) var<storage, read> inputs: array<u32>;
@group(0) @binding(1) var<storage, read_write> outputs: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    outputs[id.x] = inputs[id.x] + id.x + 1u;
}
";

const WORKGROUPS: u32 = 2;

/// Runs the shader, checks its output and says how long that took.
pub(crate) fn check(link: &mut dyn Link, deadline: Duration) -> Result<Duration, Fault> {
    let (input, prefill) = (buffer(|index| index << 8), buffer(|_| u32::MAX));
    let dispatch = Dispatch::new(Code::Wgsl(SHADER.into()), input, prefill, WORKGROUPS);
    let start = Instant::now();
    match link.run(&dispatch, deadline)?.bytes {
        bytes if bytes == expected() => {}
        bytes if bytes == dispatch.prefill => return Err(Fault::Lost("it runs nothing".into())),
        _ => return Err(Fault::Unusable("its output is wrong".into())),
    }
    Ok(start.elapsed())
}

pub(crate) fn expected() -> Vec<u8> {
    buffer(|index| (index << 8) + index + 1)
}

fn buffer(word: impl Fn(u32) -> u32) -> Vec<u8> {
    (0..WORKGROUPS * 64).map(word).flat_map(u32::to_le_bytes).collect()
}
