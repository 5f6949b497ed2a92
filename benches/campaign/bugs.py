"""Blind campaigns against real bugs. A pattern recognises a reduced case; no campaign sees it."""

import json
import os
import re
import signal
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import naive
from harness import Bench, BenchError, figure, not_run, verdict

SEEDS = range(1, int(os.environ.get("LIMBWISE_BENCH_SEEDS", "5")) + 1)
NAIVE_PROGRAMS = 60_000


@dataclass(frozen=True)
class Subject:
    """What to fuzz, and for each of its bugs a pattern of a finding's kind and case."""

    on: str
    llvm: int | None
    bugs: dict[str, str]
    pins: Sequence[str] = ()

    @property
    def tools(self) -> Path:
        return Path(f"/usr/lib/llvm-{self.llvm}/bin")

    @property
    def options(self) -> list[str]:
        return [
            "--on",
            self.on,
            *(["--llvm-dir", str(self.tools)] if self.llvm else []),
            *self.pins,
        ]


ROTATES = r"^mismatch.*fsh[lr].*fsh[lr].*icmp (eq|ne)"
SUBJECTS = [
    Subject(
        "llvm-opt",
        22,
        {"compared rotates": ROTATES, "product of odd lanes": r"^mismatch.*reduce\.mul"},
    ),
    Subject(
        "llvm-opt",
        19,
        {
            "division by a select of lanes": r"^mismatch.*select <.*[su]div <",
            "constraint overflow": r"^mismatch.*constraint-elimination.* nsw ",
            "next power of two": r"^mismatch.*ctlz.*shl.*select",
        },
    ),
    Subject(
        "llvm-opt",
        15,
        {
            "flags on an i1 product": r"^mismatch.* mul (n[su]w )*i1 ",
            "overflow of an i1 product": r"^mismatch.*smul\.with\.overflow\.i1\(",
            "absolute value of an i1": r"^mismatch.*abs\.i1\(",
            "funnel shift of lanes by zero": r"^mismatch.*fshr\.v",
        },
    ),
    Subject(
        "llvm-target:x86_64",
        22,
        {
            "inverted carry": r"^mismatch.*selector=global.*(= add |= sub |cttz.|ctpop.)i(6[5-9]|[7-9]\d|\d{3})",
            "wide funnel shift": r"^crash.*fsh[lr]\.i\d{3}",
            "compared shift and mask": r"^mismatch.*form=plain,level=2,selector=dag.*icmp (eq|ne)",
        },
    ),
    Subject(
        "llvm-target:aarch64",
        15,
        {"rotate at an odd width": r"^mismatch.*selector=global.*fsh[lr]"},
    ),
    Subject("llvm-target:aarch64", 22, {"remainder by one": r"^hang.*selector=global.*srem"}),
    Subject("llvm-target:ppc64le", 22, {"three-way comparison of i1": r"^crash.*ucmp\.i\d+\.i1\("}),
    Subject(
        "llvm-target:riscv64", 22, {"byte swap": r"^mismatch.*selector=global.*(bswap|bitreverse)"}
    ),
    Subject(
        "vulkan:llvmpipe", None, {"widened comparison, in Mesa 22": r"^mismatch.*limb=u64.*sext"}
    ),
    Subject(
        "vulkan:llvmpipe",
        None,
        {"negated quotient, in spirv-opt 2023.1": r"^mismatch.*optimise=spirv-opt"},
        ["--lowering", "optimise=spirv-opt"],
    ),
]


@dataclass
class Run:
    """For each bug that one campaign met, the CPU seconds until it was reduced, and its groups."""

    seconds: dict[str, float] = field(default_factory=dict)
    groups: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def cpu_seconds(pid: int) -> tuple[float, float]:
    """Those of a process itself, and those of all that it has started."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for each in lists for child in each.read_text().split()]
    except OSError:
        return 0.0, 0.0
    ticks = [int(count) / os.sysconf("SC_CLK_TCK") for count in fields[11:15]]
    return ticks[0] + ticks[1], ticks[2] + ticks[3] + sum(sum(cpu_seconds(it)) for it in children)


def hunt(bench: Bench, subject: Subject, seed: int, files: Sequence[Path]) -> Run:
    """Fuzzes until every bug is found, or for five minutes."""
    out, run = bench.scratch / f"bugs-{time.monotonic_ns()}", Run()
    limit = ["--programs", NAIVE_PROGRAMS] if files else []
    command = [bench.binary, "fuzz", *files, *limit, *subject.options, "--seed", seed, "--out", out]
    words = [str(word) for word in [*command, "--time", f"{bench.scaled(300)}s"]]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        spent, is_over = 0.0, False
        while not is_over and len(run.seconds) < len(subject.bugs):
            time.sleep(0.2)
            spent, is_over = max(spent, sum(cpu_seconds(process.pid))), process.poll() is not None
            for record in out.glob("[!.]*/finding.json"):
                finding = json.loads(record.read_text())
                text = finding["kind"] + record.with_name("case.ll").read_text()
                for bug, pattern in subject.bugs.items():
                    if re.search(pattern, text, re.DOTALL):
                        run.seconds.setdefault(bug, spent)
                        run.groups[bug].add(finding["group"])
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1].decode()
    if process.returncode not in (0, 1):
        raise BenchError(f"`{' '.join(words)}` failed:\n{said}")
    return run


def result(runs: list[Run], bug: str) -> str:
    """A miss counts as slower than every find."""
    times = [run.seconds.get(bug, float("inf")) for run in runs]
    found, median = sum(bug in run.seconds for run in runs), statistics.median(times)
    return f"{found}/{len(runs)}" + (f" {median:.0f} s" if median < float("inf") else "")


def measure(bench: Bench) -> None:
    """How many seeds find each real bug, and the median CPU time, beside a naive generator's"""
    files = [bench.scratch / f"naive-{seed}.ll" for seed in SEEDS]
    for seed, file in zip(SEEDS, files, strict=True):
        file.write_text(naive.module(seed, NAIVE_PROGRAMS))
    groups = []
    for subject in SUBJECTS:
        name = " ".join(subject.options)
        if not re.search(os.environ.get("LIMBWISE_BENCH_SUBJECTS", ""), name):
            continue
        if subject.llvm and not subject.tools.is_dir():
            not_run(f"there is no {subject.tools}, for {subject.on}")
            continue
        print(f"  {name}", flush=True)
        ours = [hunt(bench, subject, seed, []) for seed in SEEDS]
        with_naive = zip(SEEDS, files, strict=True) if bench.has_baseline else []
        theirs = [hunt(bench, subject, seed, [file]) for seed, file in with_naive]
        for bug in subject.bugs:
            baseline = f"   naive: {result(theirs, bug)}" if theirs else ""
            figure(f"  {bug}", f"{result(ours, bug):>14}{baseline}")
        groups += [len(each) for run in ours for each in run.groups.values()]
    if groups:
        mean = statistics.mean(groups)
        verdict("groups for each bug, until the last was found", f"{mean:.2f}", "1.3", mean <= 1.3)


def spend(*command: object) -> tuple[int, float, float]:
    """The programs that a campaign checked, and the CPU seconds of Limbwise and of its tools."""
    words = [str(word) for word in [*command, "--on", "llvm-opt", "--seed", 1, "--json"]]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = process.stdout.read() if process.stdout else b""
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        own, tools = cpu_seconds(process.pid)
    summary = json.loads(printed)
    return summary["programs"] - summary["skipped"], own, tools


def optimiser(bench: Bench) -> None:
    """The speed of campaigns on llvm-opt"""
    out = ["--out", bench.scratch / "findings"]
    programs, own, tools = spend(bench.binary, "fuzz", "--time", f"{bench.scaled(60)}s", *out)
    figure("generated programs a CPU second", f"{programs / (own + tools):,.0f}")
    share = tools / (own + tools)
    verdict("opt's share of the CPU time", f"{share:.0%}", "70%", share >= 0.7)
    if not bench.released:
        return not_run("no --released build to compare with")
    file, count = bench.scratch / "fixed.ll", bench.scaled(20_000)
    file.write_text(naive.module(1, count))
    rates = []
    for binary in (bench.released, bench.binary):
        programs, own, tools = spend(binary, "fuzz", file, "--programs", count, *out)
        rates.append(programs / (own + tools))
    gain = rates[1] / rates[0]
    verdict(
        f"a fixed file, over the release's {rates[0]:,.0f} a CPU second",
        f"{gain:.1f}",
        "3",
        gain >= 3,
    )
