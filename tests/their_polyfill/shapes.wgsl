// Types as people write them, in a shader that has its own bindings and entry point.

@group(0) @binding(0) var<uniform> step: vec4<u32>;
@group(0) @binding(1) var<storage, read_write> total: vec2<u32>;

struct Pair { hi: u32, lo: u32 }
struct Halves { high: Pair, low: Pair }
struct Doubles { limbs: array<u64, 2> }

fn u64_not(a: vec2u) -> vec2u { return ~a; }
fn u64_to_u32(a: Pair) -> u32 { return a.lo; }
fn u128_from_u64(a: array<u32, 2>) -> Halves { return Halves(Pair(0u, 0u), Pair(a[1], a[0])); }
fn i64_from_i32(a: i32) -> i64 { return i64(a); }
fn u96_select(c: bool, a: Doubles, b: Doubles) -> Doubles { if c { return a; } return b; }
fn u96_not(a: Doubles) -> Doubles { return Doubles(array(~a.limbs[0], a.limbs[1] ^ 0xfffffffflu)); }
fn u40_not(a: vec2u) -> vec2u { return a ^ vec2(0xffffffffu, 0xffu); }

fn xorU64(a: vec2u, b: vec2u) -> vec2u { return a ^ b; }

@compute @workgroup_size(1)
fn main() { total = u64_not(step.xy); }
