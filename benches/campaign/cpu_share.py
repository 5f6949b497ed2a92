"""Whose code a campaign's CPU time goes to, by sampling with perf.

All of the parent is ours, its time in libc and the kernel too. So is all of a worker's time in our
binary, wgpu included, unless the symbol names naga. A worker's time in libc and the kernel goes to
the nearest other caller on its stack. Where perf finds none, it counts against the target.
"""

import re
import shutil
from collections import Counter
from enum import Enum
from pathlib import Path

from harness import Bench, BenchError, figure, not_run, run, verdict

# A line with the process's id, then an indented line for each frame, innermost first.
SAMPLE = re.compile(r"^ *(\d+) *\n((?:\t.*\n)*)", re.MULTILINE)
FRAME = re.compile(r"^\s+[0-9a-f]+ (.*) \((.*)\)$", re.MULTILINE)
SYSTEM = re.compile(r"\[(kernel|vdso|unknown)|(libc|libm|libpthread|libgcc_s|ld)[.-]")
RECORD = "perf record --quiet --no-buildid -e cpu-clock -F 199 --call-graph dwarf,4096"
SCRIPT = "perf script --no-inline --max-stack 12 -F pid,ip,sym,dso"


class Owner(Enum):
    DRIVER = "driver, its LLVM and its shaders"
    NAGA = "naga"
    UNKNOWN = "libc and kernel in workers, with no known caller"
    WORKER = "ours: workers, with wgpu"
    PARENT = "ours: the parent, with its libc and kernel"


def worker_owner(stack: str, binary: Path) -> Owner:
    for symbol, shared_object in FRAME.findall(stack):
        if shared_object == str(binary):
            return Owner.NAGA if "naga::" in symbol else Owner.WORKER
        if not SYSTEM.match(Path(shared_object).name):
            return Owner.DRIVER
    return Owner.UNKNOWN


def count(script: str, parent: int, binary: Path) -> Counter[Owner]:
    samples = Counter(
        Owner.PARENT if int(pid) == parent else worker_owner(stack, binary)
        for pid, stack in SAMPLE.findall(script)
    )
    if not samples[Owner.PARENT] or not samples[Owner.DRIVER]:
        raise BenchError("perf took no sample of the parent, or none of the driver")
    return samples


def measure(bench: Bench) -> None:
    """CPU time in naga and the driver, against our own code"""
    if not shutil.which("perf"):
        return not_run("there is no perf (Debian's linux-perf has it)")
    data, pid_file = bench.scratch / "perf.data", bench.scratch / "pid"
    perf = [*RECORD.split(), "--user-callchains", "-o", data]
    tell_pid = ["sh", "-c", 'echo $$ > "$0"; exec "$@"', pid_file]
    bench.campaign("fuzz", "--time", f"{bench.scaled(20)}s", under=[*perf, "--", *tell_pid])
    script = run(*SCRIPT.split(), "-i", data)
    samples = count(script, int(pid_file.read_text()), bench.binary)

    total = samples.total()
    figure("samples", f"{total:,}")
    for owner in Owner:
        figure(owner.value, f"{samples[owner] / total:.1%}")
    share = (samples[Owner.DRIVER] + samples[Owner.NAGA]) / total
    verdict("naga and the driver", f"{share:.1%}", "80%", share >= 0.8)
