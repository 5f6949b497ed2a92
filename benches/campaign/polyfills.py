"""How fast polyfills run, and how fast a user's own are checked."""

import itertools
import random
import time
from pathlib import Path

import gpu
from harness import HERE, SEED, Bench, BenchError, figure, not_run, run, summary, verdict
from rates import SWIFTSHADER

THREADS = 64 * 256
STEPS = 64
WGSL_CALLER = f"""
@group(0) @binding(0) var<storage, read> inputs: array<U256Product>;
@group(0) @binding(1) var<storage, read_write> outputs: array<U256Product>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
    var pair = inputs[id.x];
    for (var i = 0u; i < {STEPS}u; i++) {{ pair = u256_widening_mul(pair.low, u256_not(pair.high)); }}
    outputs[id.x] = pair;
}}
"""
GLSL_CALLER = """
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Inputs { U256Product inputs[]; };
layout(std430, binding = 1) writeonly buffer Outputs { U256Product outputs[]; };
void main() {
    U256Product pair = inputs[gl_GlobalInvocationID.x];
    for (uint i = 0u; i < STEPS; i++) pair = u256_widening_mul(pair.low, u256_not(pair.high));
    outputs[gl_GlobalInvocationID.x] = pair;
}
"""


def product(bench: Bench) -> None:
    """u256_widening_mul of the polyfills, against that of the last release"""
    if bench.released is None:
        return not_run("there is no --released binary")
    low, high = (random.Random(SEED + half).getrandbits(256) for half in (0, 1))
    inputs, outputs = bench.scratch / "product.in", bench.scratch / "product.out"
    inputs.write_bytes((high << 256 | low).to_bytes(64, "little") * THREADS)
    for _ in range(STEPS):
        high, low = divmod(low * (2**256 - 1 - high), 2**256)
    timer = gpu.shader_timer()

    def rate(binary: Path, language: str, *driver: object) -> float:
        options = ["--type", "u256", "--lang", language, "--ops", "widening_mul,not"]
        library, shader = run(binary, "polyfill", *options), bench.scratch / "product.wgsl"
        if language == "wgsl":
            shader.write_text(library + WGSL_CALLER)
        else:
            source, shader = bench.scratch / "product.comp", bench.scratch / "product.spv"
            source.write_text(f"#version 450\n{library}{GLSL_CALLER}")
            run("glslangValidator", "-V", f"-DSTEPS={STEPS}u", source, "-o", shader)
        seconds = float(run("env", *driver, shader, THREADS // 64, inputs, outputs))
        if outputs.read_bytes() != (high << 256 | low).to_bytes(64, "little") * THREADS:
            raise BenchError("the products are not the host's")
        return THREADS * STEPS / seconds / 1e6

    drivers: list[tuple[str, list[object], int]] = [
        ("this adapter", [timer, bench.adapter.index], 3),
        ("SwiftShader", [f"VK_ICD_FILENAMES={SWIFTSHADER}", timer, 0], 1),
    ]
    for (name, driver, target), language in itertools.product(drivers, ("wgsl", "glsl")):
        before, now = (rate(each, language, *driver) for each in (bench.released, bench.binary))
        figure(f"millions a second, {language}, {name}", f"{now:.2f}")
        verdict("times the release's", f"{now / before:.2f}", str(target), now >= target * before)


def fields(bench: Bench) -> None:
    """a default run of --fn auto over ten 256-bit functions"""
    library = HERE.parents[1] / "tests/their_fields/special_prime.wgsl"
    start = time.monotonic()
    checked = summary(run(*bench.command("fuzz", "--on", f"polyfill:{library}", "--fn", "auto")))
    seconds = time.monotonic() - start
    figure("functions", str(len(checked["subjects"][0]["functions"]["passed"])))
    figure("results", f"{checked['results']:,}")
    verdict("seconds", f"{seconds:.0f}", "under 60", seconds < 60)
