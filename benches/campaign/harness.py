"""What the parts share: running the command, and printing figures."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HERE = Path(__file__).resolve().parent
SEED = 1


class BenchError(Exception):
    """A part could not measure what it is meant to."""


def run(*command: object, stdin: str = "", allowed: Sequence[int] = (0,)) -> str:
    """Runs a command, and gives its standard output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode not in allowed:
        said = (done.stderr + done.stdout)[:2000]
        raise BenchError(f"`{' '.join(words)}` ended with status {done.returncode}:\n{said}")
    return done.stdout


@dataclass(frozen=True)
class Adapter:
    """A usable Vulkan adapter."""

    index: int
    name: str
    is_hardware: bool

    @property
    def on(self) -> str:
        return f"vulkan:#{self.index}"


@dataclass(frozen=True)
class Bench:
    """The command under test, and where and for how long it runs."""

    binary: Path
    adapters: list[Adapter]
    adapter: Adapter
    scratch: Path
    scale: float
    released: Path | None
    has_baseline: bool

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def command(self, *arguments: object) -> list[str]:
        """The command line of a `fuzz` or a `sweep` on the adapter."""
        options = ["--on", self.adapter.on, "--seed", SEED, "--out", self.scratch / "findings"]
        return [str(word) for word in [self.binary, *arguments, *options, "--json"]]

    def campaign(self, *arguments: object, under: Sequence[object] = ()) -> Json:
        """Runs a `fuzz` or a `sweep`, which may find bugs, and gives its summary."""
        return summary(run(*under, *self.command(*arguments), allowed=(0, 1)))


def summary(output: str) -> Json:
    """Reads the summary of a campaign that checked something, and ran to its end."""
    if not output:
        raise BenchError("the campaign printed no summary")
    read: Json = json.loads(output)
    if read["interrupted"] or not read["results"]:
        raise BenchError("the campaign was interrupted, or compared nothing")
    if read["failures"] or read["skipped"]:
        note(
            f"of {read['programs']} programs, {read['failures']} failed, {read['skipped']} skipped"
        )
    return read


def vulkan_adapters(binary: Path) -> list[Adapter]:
    devices = json.loads(run(binary, "devices", "--json"))["devices"]
    return [
        Adapter(
            index=int(device["details"]["index"]),
            name=f"{device['adapter']}, {device['driver']}",
            is_hardware=device["details"]["device_type"].endswith("Gpu"),
        )
        for device in devices
        if device["backend"] == "vulkan" and device["usable"]
    ]


def figure(name: str, value: str) -> None:
    print(f"  {name:<52}{value:>14}", flush=True)


def verdict(name: str, value: str, target: str, is_met: bool) -> None:
    print(f"  {name:<52}{value:>14}   target {target}: {'met' if is_met else 'MISSED'}", flush=True)


def note(text: str) -> None:
    print(f"  ({text})", flush=True)


def not_run(why: str) -> None:
    print(f"  NOT RUN: {why}", flush=True)
