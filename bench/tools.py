#!/usr/bin/python3
"""Measure the bundled tools: their slowdown on the workloads, and their memory as a program touches more.

The status is 1 if the first tool's geometric mean is above 20 times native, or if any tool's memory for each byte
touched rises by a quarter when the program touches ten times as much.
"""
import argparse
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from slowdown import HERE, INPUTS, measure, workloads

MAX_SLOWDOWN, MAX_MEMORY_RATIO = 20, 1.25
TOOLS = ["dead-stores", "silent-stores", "redundant-loads", "footprint", "reuse"]
# Writes and reads so many MiB, in pieces of 64 KiB that lie 4 MiB apart.
TOUCH = r"""
#include <stdlib.h>
#include <sys/mman.h>
int main(int count, char **words) {
  size_t pieces = 16 * atol(words[1]), apart = 4 << 20;
  char *all = mmap(0, 1 + pieces * apart, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  madvise(all, pieces * apart, MADV_NOHUGEPAGE);
  for (size_t piece = 0; piece < pieces; piece++)
    for (size_t i = 0; i < 8192; i++) ((volatile long *)(all + piece * apart))[i]++;
}
"""


def compare_times(census: str, tools: list[str], names: list[str], runs: int) -> float:
    prefixes = [[census, "record", "-q", "-o", "{tmp}/profile", "--tool", tool, "--"] for tool in tools]
    print(f"{'':8} {'native':>6}", *(f"{tool:>16}" for tool in tools))
    rows = []
    for name in names:
        native, slowdowns = measure(name, workloads()[name], prefixes, runs)
        rows.append(slowdowns)
        print(f"{name:8} {native:5.2f}s", *(f"{slowdown:16.1f}" for slowdown in slowdowns), flush=True)
    means: list[float] = [math.prod(column) ** (1 / len(column)) for column in zip(*rows)]
    print(f"{'geomean':15}", *(f"{mean:16.1f}" for mean in means))
    return means[0]


def peak_mib(command: list[str]) -> float:
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return float(usage.ru_maxrss) / 1024


def compare_memory(census: str) -> float:
    """The memory for a byte is the slope between two sizes, so that what is fixed drops out."""
    sizes = 16, 32, 320
    print(f"\n{'bytes for each one touched':26}", *(f"{f'to {size} MiB':>12}" for size in sizes[1:]))
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder, "touch"))
        subprocess.run(["gcc", "-O2", "-xc", "-", "-o", program], input=TOUCH, text=True, check=True)
        for tool in TOOLS:
            record = [census, "record", "-q", "-o", f"{folder}/profile", "--tool", tool, "--", program]
            peak_mib([*record, "0"])  # fills the cache of symbols
            first, *peaks = (peak_mib([*record, str(size)]) for size in sizes)
            small, large = ((peak - first) / (size - sizes[0]) for peak, size in zip(peaks, sizes[1:]))
            ratios.append(large / small)
            print(f"{tool:26} {small - 1:12.2f} {large - 1:12.2f}", flush=True)
    return max(ratios)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=3, help="runs of each command, unless it is slow")
    parser.add_argument("--only", default=",".join(workloads()), help="workloads, with commas between")
    parser.add_argument("--tool", action="append", help="a tool to time, with any keys (default: dead-stores)")
    parser.add_argument("--census", default=str(HERE.parent / "build/bin/census"))
    args = parser.parse_args()
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)
    census = os.path.abspath(args.census)
    slowdown = compare_times(census, args.tool or TOOLS[:1], args.only.split(","), args.n)
    return int(max(slowdown / MAX_SLOWDOWN, compare_memory(census) / MAX_MEMORY_RATIO) > 1)


if __name__ == "__main__":
    sys.exit(main())
