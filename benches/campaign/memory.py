"""A long campaign's memory, from /proc."""

import re
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import Bench, BenchError, figure, summary, verdict

SECONDS = 1800
STRETCHES = 6
MIB = 1024
# Memory is flat if the last stretch's median is within this factor of the second's. The first is
# left out, since heaps grow until they have held the largest shaders.
FLAT = 1.1


@dataclass(frozen=True)
class Usage:
    """A process's resident memory in MiB: now, and the most that it has ever had."""

    now: float
    peak: float


def usage(pid: int) -> Usage | None:
    """None if the process has ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        status = Path(f"/proc/{pid}/status").read_text()
        if sizes := dict(re.findall(r"^(VmRSS|VmHWM):\s+(\d+) kB", status, re.MULTILINE)):
            return Usage(int(sizes["VmRSS"]) / MIB, int(sizes["VmHWM"]) / MIB)
    return None


def children(parent: int) -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(FileNotFoundError, ProcessLookupError):
            if f"\nPPid:\t{parent}\n" in status.read_text(errors="replace"):
                found.append(int(status.parent.name))
    return found


def report(name: str, samples: list[float]) -> None:
    size = len(samples) // STRETCHES
    medians = [median(samples[at * size : (at + 1) * size]) for at in range(STRETCHES)]
    figure(f"{name}, median MiB of each sixth", " ".join(f"{each:.0f}" for each in medians))
    growth = medians[-1] / medians[1]
    verdict(f"{name}, last sixth over second", f"{growth:.2f}", f"under {FLAT}", growth < FLAT)


def measure(bench: Bench) -> None:
    """resident memory of the parent and its workers over a campaign"""
    seconds = bench.scaled(SECONDS)
    command = bench.command("fuzz", "--time", f"{seconds}s")
    output, log = bench.scratch / "memory.json", bench.scratch / "memory.log"
    parent: list[float] = []
    largest_worker: list[float] = []
    peaks: dict[int, float] = {}
    with (
        output.open("w") as stdout,
        log.open("w") as stderr,
        subprocess.Popen(command, stdout=stdout, stderr=stderr) as campaign,
    ):
        while campaign.poll() is None:
            workers = {pid: used for pid in children(campaign.pid) if (used := usage(pid))}
            if workers and (own := usage(campaign.pid)):
                parent.append(own.now)
                largest_worker.append(max(used.now for used in workers.values()))
                peaks |= {pid: used.peak for pid, used in workers.items()}
            time.sleep(min(1, seconds / 60))
    if campaign.returncode not in (0, 1) or len(parent) < STRETCHES:
        raise BenchError(f"the campaign ended early:\n{log.read_text()}")

    figure(f"programs in {seconds} seconds", f"{summary(output.read_text())['programs']:,}")
    figure("worker processes seen", f"{len(peaks):,}")
    report("parent", parent)
    report("largest worker", largest_worker)
    peak = max(peaks.values())
    verdict("peak MiB of any worker", f"{peak:,.0f}", "under 1,024", peak < 1024)
