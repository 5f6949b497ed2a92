"""Measures the command, and prints each figure beside its baseline and its target.

A missed target is a result. The exit status is 1 if a part could not measure. Linux only.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import bugs
import cpu_share
import gpu
import growth
import memory
import polyfills
import rates
from harness import Bench, BenchError, vulkan_adapters

PARTS: dict[str, Callable[[Bench], None]] = {
    "growth": growth.measure,
    "share": cpu_share.measure,
    "batching": rates.batching,
    "jobs": rates.jobs,
    "sweep": rates.sweep,
    "browser": rates.browser,
    "fields": polyfills.fields,
    "product": polyfills.product,
    "optimiser": bugs.optimiser,
    "bugs": bugs.measure,
    "gpu": gpu.measure,
    "u128": gpu.u128,
    "memory": memory.measure,
}
USUAL = ["growth", "share", "batching", "jobs", "sweep", "browser", "fields", "product", "gpu"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benches/campaign",
        description=__doc__,
        epilog="Example: python3 benches/campaign target/release/limbwise share jobs",
    )
    parser.add_argument("binary", type=Path, help="a release build of limbwise")
    parser.add_argument(
        "parts",
        nargs="*",
        default=USUAL,
        metavar="part",
        help=f"any of {', '.join(PARTS)} [default: {', '.join(USUAL)}]; memory takes 30 minutes, bugs hours, "
        "and u128 is the last step of gpu, on any adapter",
    )
    parser.add_argument(
        "--adapter",
        type=int,
        metavar="INDEX",
        help="a Vulkan adapter of `limbwise devices` [default: a software one, if there is any]",
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, help="multiplies the length of all but the sweeps"
    )
    parser.add_argument("--released", type=Path, help="a release build of the last release")
    parser.add_argument("--no-baseline", action="store_true", help="leave out the naive generator")
    arguments = parser.parse_intermixed_args()
    if unknown := [part for part in arguments.parts if part not in PARTS]:
        parser.error(f"there is no part called {unknown[0]}; choose from {', '.join(PARTS)}")
    return arguments


def run_part(name: str, bench: Bench) -> bool:
    print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
    try:
        PARTS[name](bench)
    except (BenchError, OSError) as error:
        print(f"  FAILED: {error}", flush=True)
        return False
    return True


def main() -> int:
    arguments = parse_arguments()
    binary = arguments.binary.resolve()
    adapters = [each for each in vulkan_adapters(binary) if arguments.adapter in (None, each.index)]
    if not adapters:
        raise BenchError("there is no such usable Vulkan adapter; see `limbwise devices`")
    adapter = min(adapters, key=lambda each: each.is_hardware)
    print(f"Campaigns on {adapter.name}, with {rates.CORES} cores")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            binary,
            adapters,
            adapter,
            Path(scratch),
            arguments.scale,
            arguments.released,
            not arguments.no_baseline,
        )
        measured = [run_part(name, bench) for name in arguments.parts]
    return 0 if all(measured) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchError, OSError) as error:
        sys.exit(f"error: {error}")
