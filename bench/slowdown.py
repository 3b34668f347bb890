#!/usr/bin/python3
"""Measure how much slower each workload runs under each command prefix.

    slowdown.py [-n RUNS] [--only gzip,lua] [--max GEOMEAN] [--column NAME PREFIX] ... [PREFIX ...]

A slowdown is the least whole-process wall time under the prefix over the least native time, from
interleaved runs; one of five or more is measured once. Output must equal the native output. A prefix is like
'census record -o {tmp}/p --', where {tmp} is a scratch folder. `inf` marks a run that failed or whose output differed.
Needs the Debian packages gzip bzip2 xz-utils zstd sqlite3 lua5.4 python3 perl gcc g++.
"""
import argparse
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL

HERE = Path(__file__).resolve().parent
SLOW = 5  # a prefix with this slowdown is not run again
INPUTS = HERE.parent / "build" / "bench"


def workloads() -> dict[str, list[str]]:
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    text16 = f"{INPUTS}/text16"
    return {
        "gzip": ["/usr/bin/gzip", "-6", "-c", text16],
        "bzip2": ["/usr/bin/bzip2", "-9", "-c", text16],
        "xz": ["/usr/bin/xz", "-6", "-T1", "-c", f"{INPUTS}/text3"],
        "zstd": ["/usr/bin/zstd", "-12", "--single-thread", "--no-asyncio", "-c", text16],
        "sqlite": ["/usr/bin/sqlite3", ":memory:", f".read '{HERE}/work.sql'"],
        "lua": ["/usr/bin/lua5.4", f"{HERE}/work.lua"],
        "python": ["/usr/bin/python3", f"{HERE}/work.py"],
        "perl": ["/usr/bin/perl", f"{HERE}/work.pl", text16],
        "cc1": [cc1, "-quiet", "-nostdinc", "-O2", f"{INPUTS}/unit.c", "-o", "-"],
        "objects": [f"{INPUTS}/objects"],
        "stencil": [f"{INPUTS}/stencil"],
    }


def timed(command: list[str]) -> tuple[float, bytes | None]:
    env = dict(os.environ, PYTHONHASHSEED="0", PERL_HASH_SEED="0")
    with tempfile.TemporaryDirectory() as tmp, tempfile.TemporaryFile() as out:
        words = [word.replace("{tmp}", tmp) for word in command]
        start = time.perf_counter()
        status = subprocess.call(words, stdin=DEVNULL, stdout=out, stderr=DEVNULL, env=env, cwd=tmp)
        elapsed = time.perf_counter() - start
        out.seek(0)
        return elapsed, out.read() if status == 0 else None


def measure(name: str, command: list[str], prefixes: list[list[str]], runs: int) -> tuple[float, list[float]]:
    """The native time, and the slowdown under each prefix."""
    native: list[tuple[float, bytes | None]] = []
    others: list[list[tuple[float, bytes | None]]] = [[] for _ in prefixes]
    for _ in range(runs):
        native.append(timed(command))
        for prefix, results in zip(prefixes, others):
            if not results or results[0][0] < SLOW * native[0][0]:
                results.append(timed(prefix + command))
    native_time, expected = min(seconds for seconds, _ in native), native[0][1]
    if expected is None:
        sys.exit(f"{name} fails natively: is its package installed?")
    return native_time, [
        min(seconds for seconds, _ in results) / native_time
        if all(output == expected for _, output in results) else math.inf
        for results in others
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-n", type=int, default=3, help="runs of each command")
    parser.add_argument("--only", help="workloads, with commas between")
    parser.add_argument("--max", type=float, help="fail if the first column's geometric mean is above this")
    parser.add_argument("--column", nargs=2, action="append", default=[], metavar=("NAME", "PREFIX"))
    parser.add_argument("prefixes", nargs="*", metavar="PREFIX", help="a column that is named after its program")
    args = parser.parse_intermixed_args()
    args.column += [(Path(shlex.split(prefix)[0]).name, prefix) for prefix in args.prefixes]
    args.only = args.only.split(",") if args.only else list(workloads())
    if not args.column:
        parser.error("give at least one prefix")
    if not set(args.only) <= set(workloads()):
        parser.error(f"--only takes some of: {','.join(workloads())}")
    return args


def main() -> int:
    args = parse_arguments()
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)
    prefixes = [shlex.split(prefix) for _, prefix in args.column]
    print(f"{'':8} {'native':>6}", *(f"{name:>10}" for name, _ in args.column))
    rows = []
    for name in args.only:
        native_time, slowdowns = measure(name, workloads()[name], prefixes, args.n)
        rows.append(slowdowns)
        print(f"{name:8} {native_time:5.2f}s", *(f"{slowdown:10.2f}" for slowdown in slowdowns), flush=True)
    means = [math.prod(column) ** (1 / len(column)) for column in zip(*rows)]
    print(f"{'geomean':15}", *(f"{mean:10.2f}" for mean in means))
    return int(args.max is not None and means[0] > args.max)


if __name__ == "__main__":
    sys.exit(main())
