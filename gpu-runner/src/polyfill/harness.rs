//! The entry point that calls one of a user's functions, with the buffers of a foreign shader.

use std::fmt::Write;

use limbwise_interp::Width;
use limbwise_lower::polyfill::ValueType;
use naga::{Scalar, ScalarKind};

use super::file::Entry;
use super::shape::Shape;

const HEAD: &str = "
// Limbwise added what follows.
@group(0) @binding(0) var<storage, read> limbwise_in: array<u32>;
@group(0) @binding(1) var<storage, read_write> limbwise_out: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) limbwise_id: vec3<u32>) {
";

/// An adapter that limits loops counts the passes of a whole invocation, so this loop is cut short
/// if an earlier one was. It then changes the first result.
const LOOP_CHECK: &str = "\
    let limbwise_bound = (arrayLength(&limbwise_in) & 3u) + 3u;
    var limbwise_passes = 0u;
    while limbwise_passes < limbwise_bound {
        limbwise_passes++;
    }
    if limbwise_passes != limbwise_bound {
        limbwise_out[limbwise_o] ^= 1u;
    }
";

/// Whether a shader checks that its loops ran to their ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loops {
    Trusted,
    Watched,
}

/// The user's text with its lines where they were, and then our entry point.
pub(super) fn shader(source: &str, entry: &Entry, loops: Loops) -> String {
    let (function, signature) = (&entry.function, &entry.signature);
    let total =
        |fields: &[(_, ValueType)]| fields.iter().map(|it| words(it.1.width())).sum::<u32>();
    let mut text = format!("{}\n{HEAD}", without_main(source));
    let mut line = |line: String| _ = writeln!(text, "    {line}");
    line(format!("let limbwise_i = limbwise_id.x * {}u;", total(function.parameters())));
    line(format!("let limbwise_o = limbwise_id.x * {}u;", total(function.results())));

    line(format!("let limbwise_r = {}(", function.name()));
    let mut next = 0..;
    for (shape, (_, ty)) in signature.parameters.iter().zip(function.parameters()) {
        let loads = next.by_ref().take(words(ty.width()) as usize);
        let mut loads = loads.map(|at| format!("limbwise_in[limbwise_i + {at}u]"));
        line(format!("    {},", construct(shape, &mut loads)));
    }
    line(");".into());

    let mut next = 0..;
    for ((access, shape), (_, ty)) in signature.results.iter().zip(function.results()) {
        let limbs = shape.limbs(&format!("limbwise_r{access}"));
        let mut halves = Vec::from_iter(limbs.iter().flat_map(|(limb, ty)| split(limb, *ty)));
        let spare = halves.split_off(words(ty.width()) as usize);
        let guard = spare.first().map(|spare| format!("if {spare} == 0u "));
        for (word, at) in halves.iter().zip(next.by_ref()) {
            let store = format!("limbwise_out[limbwise_o + {at}u] = {word};");
            line(guard.as_ref().map_or(store.clone(), |guard| format!("{guard}{{ {store} }}")));
        }
    }
    if loops == Loops::Watched {
        line(LOOP_CHECK.trim_end().into());
    }
    text + "}\n"
}

/// Whether the upper half of a result's last limb has no word in the buffer. Unless that half is
/// zero, the result is not stored, which is a mismatch.
pub(super) fn has_spare_word(entry: &Entry) -> bool {
    let results = entry.signature.results.iter().zip(entry.function.results());
    results.into_iter().any(|((_, shape), (_, ty))| {
        words(ty.width()) % 2 == 1 && shape.limbs("").iter().any(|(_, limb)| limb.width == 8)
    })
}

fn words(width: Width) -> u32 {
    width.bits().div_ceil(32)
}

fn construct(shape: &Shape, loads: &mut impl Iterator<Item = String>) -> String {
    match shape {
        Shape::Scalar(scalar) => join(*scalar, loads),
        Shape::Composite(constructor, parts) => {
            let parts = parts.iter().map(|part| (part.position, construct(&part.shape, loads)));
            let mut parts: Vec<_> = parts.collect();
            parts.sort();
            let arguments: Vec<_> = parts.into_iter().map(|(_, argument)| argument).collect();
            format!("{constructor}({})", arguments.join(", "))
        }
    }
}

fn join(scalar: Scalar, loads: &mut impl Iterator<Item = String>) -> String {
    let mut load = || loads.next().unwrap_or_else(|| "0u".into());
    let bits = match scalar.width {
        8 => format!("(u64({}) | (u64({}) << 32u))", load(), load()),
        _ => load(),
    };
    match scalar.kind {
        ScalarKind::Bool => format!("({bits} != 0u)"),
        ScalarKind::Sint => format!("bitcast<i{}>({bits})", scalar.width * 8),
        _ => bits,
    }
}

fn split(limb: &str, scalar: Scalar) -> Vec<String> {
    let bits = match scalar.kind {
        ScalarKind::Bool => format!("u32({limb})"),
        ScalarKind::Sint => format!("bitcast<u{}>({limb})", scalar.width * 8),
        _ => limb.to_owned(),
    };
    match scalar.width {
        8 => vec![format!("u32({bits})"), format!("u32({bits} >> 32u)")],
        _ => vec![bits],
    }
}

/// Renames whatever the file calls `main`.
fn without_main(source: &str) -> String {
    let ends_a_word = |c: char| !(c.is_alphanumeric() || c == '_');
    let rename = |piece: &str| match piece.trim_end_matches(ends_a_word) {
        "main" => format!("limbwise_their_{piece}"),
        _ => piece.to_owned(),
    };
    source.split_inclusive(ends_a_word).map(rename).collect()
}
