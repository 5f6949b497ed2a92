//! Programs and lowerings that the tests share.

use arbitrary::Unstructured;
use limbwise_fuzz::Generator;
use limbwise_interp::{Flags, Op, Program, Width};
use limbwise_lower::{Capabilities, Lowering, Pins};

/// The program of one op, if it exists at this width. Targets cross limbs in every way.
pub fn single_op(op: Op, width: Width, rng: &mut fastrand::Rng) -> Option<Program> {
    if !op.signature().has_target() {
        return Program::of_op(op, Flags::NONE, width, None).ok();
    }
    let pool: Vec<_> =
        if rng.bool() { Width::boundaries().collect() } else { Width::all().collect() };
    let targets: Vec<_> = pool.into_iter().filter(|to| op.accepts(width, Some(*to))).collect();
    Program::of_op(op, Flags::NONE, width, Some(rng.choice(targets)?)).ok()
}

pub fn generated(rng: &mut fastrand::Rng) -> Program {
    Generator::default().program(&mut Unstructured::new(&bytes(rng)))
}

pub fn pick(pins: &str, program: &Program, rng: &mut fastrand::Rng) -> Lowering {
    let pins: Pins = pins.parse().unwrap();
    pins.pick(program, Capabilities::ALL, &mut Unstructured::new(&bytes(rng)))
}

fn bytes(rng: &mut fastrand::Rng) -> Vec<u8> {
    (0..2048).map(|_| rng.u8(..)).collect()
}

/// Every value of every axis.
pub const AXIS_VALUES: &[&str] = &[
    "limb=u32",
    "limb=u64",
    "limb=u16",
    "emit=wgsl",
    "emit=spirv",
    "native=on",
    "native=off",
    "carry=compare",
    "carry=majority",
    "carry=native",
    "carry=native-lanes",
    "shape=by-value",
    "shape=by-pointer",
    "shape=unrolled",
    "shape=looped",
    "div=knuth",
    "div=shift-subtract",
    "shift=indexed",
    "shift=ladder",
    "shift=casts",
    "bits=builtin",
    "bits=portable",
    "guards=ours",
    "guards=wgsl",
    "spare=eager",
    "spare=lazy",
    "zero=implicit",
    "zero=explicit",
    "style=plain",
    "style=vectors",
    "style=branches",
    "style=hidden-counts",
    "style=nested",
    "style=respelled",
    "optimise=none",
    "optimise=spirv-opt",
];
