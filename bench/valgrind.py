#!/usr/bin/env python3
"""Compares `census valgrind` with callgrind under gungraun's flags: the counts in one function, and the time in all."""
import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FLAGS = """--tool=callgrind --error-exitcode=0 --trace-children=yes --fair-sched=try --I1=32768,8,64 --D1=32768,8,64
    --LL=8388608,16,64 --cache-sim=yes --compress-strings=no --compress-pos=no --dump-line=yes --dump-instr=no
    --combine-dumps=no --separate-threads=yes --toggle-collect=measured --callgrind-out-file=out
    --log-file=log""".split()
BENCHMARKS = ["sort", "words", "format", "search", "multiply"]


def seconds(command: list[str], folder: str, environment: dict[str, str], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def totals(tool: list[str], benchmark: str, folder: str) -> list[int]:
    # A lazy binding would search Valgrind's own library too.
    seconds([*tool, "./program", benchmark, "1"], folder, {"LD_BIND_NOW": "1"})
    line, = re.findall(r"^totals: (.*)", Path(folder, "out-01").read_text(), re.M)
    return [*map(int, line.split()), *[0] * 9][:9]  # callgrind leaves out the last zeros


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["counts", "short", "long"], help="counts, short or long")
    parser.add_argument("--census", default=str(ROOT / "build/bin/census"))
    parser.add_argument("--valgrind", default=shutil.which("valgrind"))
    parser.add_argument("--long", default="sort", choices=BENCHMARKS, help="the benchmark that is run for a second")
    options = parser.parse_args()
    ours, theirs = [options.census, "valgrind", *FLAGS], [options.valgrind, *FLAGS]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["g++", "-O2", "-g", ROOT / "bench/valgrind.cc", "-o", "program"], cwd=folder, check=True)
        for benchmark in BENCHMARKS if "counts" in options.parts else []:
            for name, tool in ("callgrind", theirs), ("census", ours):
                print(f"{benchmark:9}{name:10}", *(f"{total:10}" for total in totals(tool, benchmark, folder)))
        cases: list[tuple[str, list[str], dict[str, str], int]] = []
        if "short" in options.parts:
            cases += [("a microsecond, no environment", ["./program", "tiny", "1"], {}, 5),
                      ("a microsecond", ["./program", "tiny", "1"], dict(os.environ), 5)]
        if "long" in options.parts:
            laps = round(100 / seconds(["./program", options.long, "100"], folder, {}, 3))
            cases.append((f"a second of {options.long}", ["./program", options.long, str(laps)], {}, 1))
        for name, command, environment, runs in cases:
            peer, own = (seconds([*tool, *command], folder, environment, runs) for tool in (theirs, ours))
            print(f"{name}: callgrind {peer:.3f} s, census {own:.3f} s, {peer / own:.1f} times as fast", flush=True)


if __name__ == "__main__":
    main()
