#!/usr/bin/python3
"""Measure, as ratios, what census costs besides the slowdown of the usual workloads.

    overheads.py [-n RUNS] [--only start,memory] [--census PATH]

Each figure is from the least of several interleaved runs of `census record --flat`. What is not installed is skipped.
"""
import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

from slowdown import HERE, INPUTS, workloads

Command = list[str]
Figures = Iterator[tuple[str, float]]


@dataclass
class Cost:
    seconds: float
    peak_bytes: float  # of the largest process
    profile_bytes: float


class Bench:
    def __init__(self, census: Path, runs: int, folder: Path) -> None:
        self.record = [str(census), "record", "--flat", "-o", "profile", "--"]
        self.runs, self.folder = runs, folder
        self.env = os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "CCACHE_DISABLE": "1"}
        self.tool = str(folder / "overheads")
        subprocess.run(["gcc", "-O2", "-pthread", HERE / "overheads.c", "-o", self.tool], check=True)

    def once(self, command: Command) -> Cost:
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            result = subprocess.run([self.tool, "measure", *command], stdin=subprocess.DEVNULL, capture_output=True,
                                    env=self.env, cwd=name, text=True, errors="replace")
            if result.returncode:
                sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
            seconds, peak_bytes = map(float, result.stdout.split())
            profile = Path(name, "profile")
            return Cost(seconds, peak_bytes, profile.stat().st_size if profile.exists() else 0)

    def least(self, *commands: Command, repeats: int = 1) -> list[Cost]:
        rounds = [[self.once(command) for command in commands] for _ in range(self.runs * repeats)]
        return [Cost(*(min(figures) for figures in zip(*map(astuple, costs)))) for costs in zip(*rounds)]

    def slowdown(self, command: Command, mode: str = "--flat") -> float:
        native, recorded = self.least(command, [mode if word == "--flat" else word for word in self.record] + command)
        return recorded.seconds / native.seconds


def installed(*programs: str) -> bool:
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        print(f"skipped: {missing[0]} is not installed")
    return not missing


def start(bench: Bench) -> Figures:
    if not installed("valgrind"):
        return
    true = bench.record + ["/bin/true"]
    callgrind, warm, cold = bench.least(["valgrind", "--tool=callgrind", "/bin/true"], true,
                                        ["env", "XDG_CACHE_HOME=/dev/null", *true], repeats=4)
    yield "/bin/true over callgrind, time", warm.seconds / callgrind.seconds
    yield "the same with no symbol cache", cold.seconds / callgrind.seconds


def memory(bench: Bench) -> Figures:
    cc1 = workloads()["cc1"]
    native, recorded = bench.least(cc1, bench.record + cc1)
    yield "cc1 over native, peak memory of the largest process", recorded.peak_bytes / native.peak_bytes


def growth(bench: Bench) -> Figures:
    text = (INPUTS / "text3").read_bytes()
    (bench.folder / "text30").write_bytes(10 * text)
    gzip = bench.record + ["gzip", "-6", "-c"]
    bench.once(gzip + [str(INPUTS / "text3")])  # fills the symbol cache
    one, ten = bench.least(gzip + [str(INPUTS / "text3")], gzip + [str(bench.folder / "text30")])
    yield "gzip on ten times the input, peak memory", ten.peak_bytes / one.peak_bytes
    yield "gzip on ten times the input, profile size", ten.profile_bytes / one.profile_bytes


def parallel(bench: Bench) -> Figures:
    for mode in "--flat", "--data":
        one, two = (bench.slowdown([bench.tool, "busy", count], mode) for count in "12")
        yield f"two busy threads over one, slowdown with {mode}", two / one


def scale(bench: Bench) -> Figures:
    for kind, count in (("threads", 1000), ("processes", 100)):
        few, many = bench.least(*(bench.record + [bench.tool, kind, str(n)] for n in (count, 10 * count)))
        title = f"{10 * count:,} {kind} over {count:,}"
        yield f"{title}, time", many.seconds / few.seconds
        yield f"{title}, peak memory", many.peak_bytes / few.peak_bytes
        yield f"{title}, profile size", many.profile_bytes / few.profile_bytes


def build(bench: Bench) -> Figures:
    if installed("make", "cmake"):
        command = ["sh", "-c", 'exec make -j2 -C "$0" JOBS=2 BUILD="$PWD/build"', str(HERE.parent)]
        native, recorded = bench.once(command), bench.once(bench.record + command)
        yield "make -j2 of census over native, time (one run)", recorded.seconds / native.seconds


PARTS: dict[str, Callable[[Bench], Figures]] = {
    part.__name__: part for part in (start, memory, growth, parallel, scale, build)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-n", type=int, default=3, help="runs of each command")
    parser.add_argument("--only", default=",".join(PARTS), help="some of %(default)s")
    parser.add_argument("--census", type=Path, default=HERE.parent / "build" / "bin" / "census")
    args = parser.parse_args()
    if not set(args.only.split(",")) <= set(PARTS):
        parser.error(f"--only takes some of: {','.join(PARTS)}")
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.census.resolve(), args.n, Path(folder))
        for name in args.only.split(","):
            for title, ratio in PARTS[name](bench):
                print(f"{title:55} {ratio:6.2f}", flush=True)


if __name__ == "__main__":
    main()
