"""Figures that need a GPU.

The u128 kernels, chain.comp and chain.cu, do the same work. Each thread has two numbers, and repeats
`a = a OP b; b = b OP a`, so that no step can be left out or overlap the next.
"""

import json
import operator
import random
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import rates
from harness import HERE, SEED, Bench, BenchError, figure, not_run, run, verdict

OPS: dict[str, Callable[[int, int], int]] = {"add": operator.add, "mul": operator.mul}
WORKGROUP = 64
# The threads share this many pairs of numbers, so that the host can check all of their results.
PAIRS = 31
WORKGROUPS = PAIRS * 512
THREADS = WORKGROUPS * WORKGROUP
# Long enough to dwarf a launch, and far from the time after which a system resets its GPU.
SECONDS = 0.05

# Runs an op for some steps from one file to another, and gives the seconds.
Kernel = Callable[[str, int, Path, Path], float]


def as_bytes(pairs: list[tuple[int, int]]) -> bytes:
    numbers = b"".join(number.to_bytes(16, "little") for pair in pairs for number in pair)
    return numbers * (THREADS // PAIRS)


def chain(op: str, steps: int, a: int, b: int) -> tuple[int, int]:
    for _ in range(steps):
        a = OPS[op](a, b) % 2**128
        b = OPS[op](b, a) % 2**128
    return a, b


def throughput(bench: Bench, kernel: Kernel, op: str) -> float:
    """Billions of ops a second, in the first chain that takes long enough."""
    draw = random.Random(SEED).getrandbits
    # Products of odd numbers never settle at zero.
    pairs = [(draw(128) | 1, draw(128) | 1) for _ in range(PAIRS)]
    inputs, outputs = bench.scratch / "u128.in", bench.scratch / "u128.out"
    inputs.write_bytes(as_bytes(pairs))
    steps = 64
    while True:
        outputs.unlink(missing_ok=True)
        seconds = kernel(op, steps, inputs, outputs)
        if outputs.read_bytes() != as_bytes([chain(op, steps, *pair) for pair in pairs]):
            raise BenchError(f"{steps} steps of {op} do not give the host's results")
        if seconds >= SECONDS:
            return 2 * steps * THREADS / seconds / 1e9
        steps *= 4


def shader_timer() -> str:
    build = ["build", "--manifest-path", HERE.parents[1] / "Cargo.toml", "--workspace"]
    messages = run("cargo", *build, "--example", "time_shader", "--message-format", "json")
    built = (json.loads(message).get("executable") for message in messages.splitlines())
    timer: str = next(path for path in built if path and Path(path).name == "time_shader")
    return timer


def vulkan_kernel(bench: Bench) -> Kernel:
    polyfill = run(bench.binary, "polyfill", "--type", "u128", "--lang", "glsl", "--ops", "add,mul")
    (bench.scratch / "u128.glsl").write_text(polyfill)
    timer = shader_timer()

    def kernel(op: str, steps: int, inputs: Path, outputs: Path) -> float:
        spirv = bench.scratch / "chain.spv"
        options = [f"-I{bench.scratch}", f"-DOP=u128_{op}", f"-DSTEPS={steps}u", "-o", spirv]
        run("glslangValidator", "-V", *options, HERE / "chain.comp")
        return float(run(timer, bench.adapter.index, spirv, WORKGROUPS, inputs, outputs))

    return kernel


def cuda_kernel(bench: Bench) -> Kernel:
    program = bench.scratch / "chain"
    run("nvcc", "-O3", "-std=c++17", "-arch=native", "-o", program, HERE / "chain.cu")

    def kernel(op: str, steps: int, inputs: Path, outputs: Path) -> float:
        seconds, device = run(program, op, steps, inputs, outputs).strip().split(" ", 1)
        if device not in bench.adapter.name:
            raise BenchError(f"CUDA ran on {device}; choose the card with CUDA_VISIBLE_DEVICES")
        return float(seconds)

    return kernel


def u128(bench: Bench) -> None:
    """u128 add and multiply of the GLSL polyfill, against CUDA's unsigned __int128"""
    if not shutil.which("glslangValidator"):
        return not_run("u128, as there is no glslangValidator (Debian's glslang-tools has it)")
    kernel = vulkan_kernel(bench)
    ours = {op: throughput(bench, kernel, op) for op in OPS}
    for op in OPS:
        figure(f"billions of u128 {op} a second, Vulkan", f"{ours[op]:,.3f}")
    if not bench.adapter.is_hardware:
        return not_run("CUDA, as this adapter is no GPU")
    if "NVIDIA" not in bench.adapter.name or not shutil.which("nvcc"):
        return not_run("CUDA, which needs an NVIDIA card and nvcc")
    kernel = cuda_kernel(bench)
    for op in OPS:
        cuda = throughput(bench, kernel, op)
        figure(f"billions of u128 {op} a second, CUDA", f"{cuda:,.3f}")
        lead = cuda / ours[op]
        verdict(f"CUDA over ours, {op}", f"{lead:.2f}", "at most 1.5", lead <= 1.5)


def measure(bench: Bench) -> None:
    """on a GPU: a campaign, a full sweep (its target is for 16 cores), and u128 against CUDA"""
    card = next((adapter for adapter in bench.adapters if adapter.is_hardware), None)
    if card is None:
        return not_run("there is no hardware Vulkan adapter")
    bench = replace(bench, adapter=card)
    print(f"  on {card.name}")
    fuzzed = bench.campaign("fuzz", "--time", f"{bench.scaled(30)}s")
    figure("programs a second", f"{fuzzed['programs'] / fuzzed['seconds']:,.1f}")
    figure("results a second", f"{fuzzed['results'] / fuzzed['seconds']:,.0f}")
    rates.timed_sweep(bench, "--full", target=600)
    u128(bench)
