"""How time and memory grow with the size of a program."""

from pathlib import Path

from harness import Bench, run

SIZES = (10_000, 100_000)
OPS = ("add", "xor", "mul", "sub")
COMMANDS = (
    "test {}",
    "emit {} --as ll",
    "emit {} --as smtlib",
    "emit {} --as spirv-apint -o {}.spv",
    "run {}.spv 1 2",
    "import {} --out {}.cases",
    "emit {} --as wgsl",
    "emit {} --as spirv -o {}.shader",
    "test {} --on sim",
    "fuzz {} --on sim --programs 1 --seed 1 --lowering limb=u32 --out {}.findings",
    "check {} {}",
)


def write_chain(bench: Bench, ops: int) -> Path:
    """A case in which each op needs the one before it, so that none can be left out."""
    lines = ["define i64 @chain(i64 %v0, i64 %v1) {"]
    for at in range(2, ops + 2):
        lines.append(f"  %v{at} = {OPS[at % len(OPS)]} i64 %v{at - 1}, %v{at % 3 % 2}")
    lines += [f"  ret i64 %v{ops + 1}", "}", ""]
    path = bench.scratch / f"chain-{ops}.ll"
    path.write_text("\n".join(lines))
    result = run(bench.binary, "run", path, 3, 5).split()[0]
    path.write_text("\n".join(lines) + f"; run: @chain(3, 5) == {result}\n")
    return path


def cost(bench: Bench, command: str, case: Path) -> tuple[float, float]:
    """Seconds, and peak resident MiB."""
    words = [word.replace("{}", str(case)) for word in command.split()]
    report = bench.scratch / "time"
    # A child of this process would count this process's memory too.
    run("time", "--format", "%e %M", "--output", report, bench.binary, *words)
    seconds, kib = map(float, report.read_text().split())
    return seconds, kib / 1024


def measure(bench: Bench) -> None:
    """seconds and peak MiB for a chain of i64 ops, and for one ten times as long"""
    cases = [write_chain(bench, ops) for ops in SIZES]
    print(f"  {'':<62}" + "".join(f"{f'{ops:,} ops':>20}" for ops in SIZES))
    for command in COMMANDS:
        costs = [cost(bench, command, case) for case in cases]
        cells = "".join(f"{seconds:>8.2f} s {mib:>5.0f} MiB" for seconds, mib in costs)
        print(f"  {command.replace('{}', 'F'):<62}{cells}", flush=True)
