"""How fast campaigns go."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

from harness import HERE, SEED, Bench, BenchError, Json, figure, not_run, run, summary, verdict

CORES = len(os.sched_getaffinity(0))
SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")


def recorded_shaders(bench: Bench, programs: int) -> list[Json]:
    """What a campaign compiles. Every subject gets the same sequence, packs included."""
    record = bench.scratch / "record.jsonl"
    record.write_text("")
    recorder = shlex.join([sys.executable, str(HERE / "recorder.py"), str(record)])
    options = ["--seed", SEED, "--programs", programs, "--jobs", 1, "--out", bench.scratch / "none"]
    # Status 2 says that every program was skipped.
    run(bench.binary, "fuzz", "--on", f"exec:{recorder}", *options, allowed=(2,))
    shaders = [json.loads(line) for line in record.read_text().splitlines()]
    if not shaders:
        raise BenchError("no program was recorded")
    return shaders


def write_case(bench: Bench, shader: Json, path: Path) -> int:
    """Writes a case with the input that has the most defined results, and gives their number."""

    def defined(results: list[str]) -> int:
        return sum(result.startswith("0x") for result in results)

    program = {"program": shader["llvm"], "function": shader["name"]}
    questions = "".join(json.dumps({**program, "operands": row}) + "\n" for row in shader["inputs"])
    answers = run(bench.binary, "oracle", stdin=questions).splitlines()
    rows = zip(shader["inputs"], (json.loads(line)["results"] for line in answers), strict=True)
    inputs, results = max(rows, key=lambda row: defined(row[1]))
    expected = results[0] if len(results) == 1 else f"{{{', '.join(results)}}}"
    if defined(results):
        call = f"@{shader['name']}({', '.join(inputs)})"
        path.write_text(f"{shader['llvm']}\n; run: {call} == {expected}\n")
    return defined(results)


def batching(bench: Bench) -> None:
    """results a second, against the same programs with one input for each compile"""
    programs = bench.scaled(400)
    cases = bench.scratch / "cases"
    cases.mkdir(exist_ok=True)
    shaders = enumerate(recorded_shaders(bench, programs))
    counts = [write_case(bench, shader, cases / f"{number}.ll") for number, shader in shaders]

    start = time.monotonic()
    tested = json.loads(run(bench.binary, "test", cases, "--on", bench.adapter.on, "--json"))
    middle = time.monotonic()
    fuzzed = bench.campaign("fuzz", "--programs", programs, "--jobs", 1)
    end = time.monotonic()
    compiles = sum(count > 0 for count in counts)
    if tested["passed"] != compiles:
        raise BenchError(f"only {tested['passed']} of the baseline's {compiles} cases ran")

    alone, batched = sum(counts) / (middle - start), fuzzed["results"] / (end - middle)
    figure("programs", f"{programs:,}")
    figure("compiles, with small programs packed on both sides", f"{compiles:,}")
    figure("results a second, one input for each compile", f"{alone:,.1f}")
    figure("results a second, fuzz --jobs 1", f"{batched:,.0f}")
    verdict("times as many", f"{batched / alone:,.0f}", "1,000", batched >= 1000 * alone)


def jobs(bench: Bench) -> None:
    """programs a second against --jobs 1, on the same programs"""
    if CORES == 1:
        return not_run("there is only one core")
    programs = bench.scaled(600 * CORES)

    def rate(jobs: int) -> float:
        before = os.times()
        fuzzed = bench.campaign("fuzz", "--programs", programs, "--jobs", jobs)
        after = os.times()
        cpu = sum(after[2:4]) - sum(before[2:4])
        # A software driver has threads of its own, so even one job may use more than one core.
        figure(f"cores busy, --jobs {jobs}", f"{cpu / (after.elapsed - before.elapsed):.2f}")
        per_second: float = fuzzed["programs"] / fuzzed["seconds"]
        figure(f"programs a second, --jobs {jobs}", f"{per_second:,.1f}")
        return per_second

    alone = rate(1)
    for many in sorted({CORES, *(2**power for power in range(1, CORES.bit_length()))}):
        gain, target = rate(many) / alone, 0.7 * many
        verdict(f"times as many, --jobs {many}", f"{gain:.2f}", f"{target:.1f}", gain >= target)


def browser(bench: Bench) -> None:
    """programs a second in Chromium, against Vulkan on the same SwiftShader and the same shaders"""
    if not SWIFTSHADER.exists():
        return not_run(f"there is no {SWIFTSHADER}")
    chromium = bench.scratch / "chromium"
    chromium.write_text('#!/bin/sh\nexec chromium --use-webgpu-adapter=swiftshader "$@"\n')
    chromium.chmod(0o755)

    def rate(on: str) -> float:
        options = ["--seed", SEED, "--programs", bench.scaled(1000), "--json", "--on", on]
        options += ["--lowering", "emit=wgsl,zero=explicit", "--out", bench.scratch / "findings"]
        fuzzed = summary(
            run("env", f"VK_ICD_FILENAMES={SWIFTSHADER}", bench.binary, "fuzz", *options)
        )
        per_second: float = fuzzed["programs"] / fuzzed["seconds"]
        figure(f"programs a second, {on.partition(':')[0]}", f"{per_second:,.1f}")
        return per_second

    share = rate(f"browser:{chromium}") / rate("vulkan")
    verdict("the browser's share", f"{share:.2f}", "0.5", share >= 0.5)


def timed_sweep(bench: Bench, *options: str, target: int) -> None:
    swept = bench.campaign("sweep", *options)
    figure("programs", f"{swept['programs']:,}")
    figure("results", f"{swept['results']:,}")
    name, seconds = " ".join(["seconds of sweep", *options]), swept["seconds"]
    verdict(name, f"{seconds:,.0f}", f"under {target}", seconds < target)


def sweep(bench: Bench) -> None:
    """the time of a sweep (its target is for lavapipe on two cores)"""
    timed_sweep(bench, target=300)
