#!/usr/bin/python3
"""Measure how much slower each workload runs under each command prefix.

    slowdown.py [-n RUNS] [--set long|everyday] [--only gzip,lua] [--max MEAN] [--column NAME PREFIX] ... [PREFIX ...]

The set `long` spends seconds in hot code, and `everyday` is short jobs, process trees and JITs. Both run by default.
A slowdown is the least whole-process wall time under the prefix over the least native time, from interleaved
runs; a run of over ten seconds is not repeated. Output must equal the native output. A prefix is like
'census record -o {tmp}/p --', where {tmp} is a scratch folder. `inf` marks a run that failed or whose output differed.
With two or more runs census's cache is warm; 'env XDG_CACHE_HOME={tmp}/cache census ...' measures it empty.
`scripts/install-packages bench node` installs the programs.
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
SLOW_SECONDS = 10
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


def everyday_workloads() -> dict[str, list[str]]:
    here = HERE / "everyday"
    subprocess.run(["javac", "-d", INPUTS, here / "Words.java"], check=True)
    return {
        "gcc": ["gcc", "-O2", "-S", "-o", "-", f"{here}/small.c"],
        "g++": ["g++", "-O2", "-S", "-o", "-", f"{here}/small.cc"],
        "imports": ["/usr/bin/python3", "-c", "import argparse, asyncio, decimal, json, unittest"],
        "shell": ["sh", "-c", "for i in $(seq 200); do echo $i | sed s/1/2/ | cat; done"],
        "cmake": ["sh", "-c", 'cmake -S "$0" -B . > /dev/null && make -s && ./small 3 1 2', str(here)],
        "node": ["node", f"{here}/words.js"],
        "java": ["java", "-cp", str(INPUTS), "Words"],
    }


SETS = {"long": workloads, "everyday": everyday_workloads}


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
            if not results or results[0][0] < SLOW_SECONDS:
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
    parser.add_argument("--set", choices=SETS, help="run only this set")
    parser.add_argument("--only", help="workloads, with commas between")
    parser.add_argument("--max", type=float, help="fail if a geometric mean of the first column is above this")
    parser.add_argument("--column", nargs=2, action="append", default=[], metavar=("NAME", "PREFIX"))
    parser.add_argument("prefixes", nargs="*", metavar="PREFIX", help="a column that is named after its program")
    args = parser.parse_intermixed_args()
    args.column += [(Path(shlex.split(prefix)[0]).name, prefix) for prefix in args.prefixes]
    if not args.column:
        parser.error("give at least one prefix")
    return args


def print_table(title: str, commands: dict[str, list[str]], columns: list[tuple[str, str]], runs: int) -> float:
    """Returns the geometric mean of the first column."""
    prefixes = [shlex.split(prefix) for _, prefix in columns]
    print(f"{title:8} {'native':>6}", *(f"{name:>10}" for name, _ in columns))
    rows = []
    for name, command in commands.items():
        native_time, slowdowns = measure(name, command, prefixes, runs)
        rows.append(slowdowns)
        print(f"{name:8} {native_time:5.2f}s", *(f"{slowdown:10.2f}" for slowdown in slowdowns), flush=True)
    means: list[float] = [math.prod(column) ** (1 / len(column)) for column in zip(*rows)]
    print(f"{'geomean':15}", *(f"{mean:10.2f}" for mean in means))
    return means[0]


def main() -> int:
    args = parse_arguments()
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)
    sets = {title: SETS[title]() for title in ([args.set] if args.set else SETS)}
    known = [name for commands in sets.values() for name in commands]
    chosen = args.only.split(",") if args.only else known
    if not set(chosen) <= set(known):
        sys.exit(f"--only takes some of: {','.join(known)}")
    means = []
    for title, commands in sets.items():
        if rows := {name: command for name, command in commands.items() if name in chosen}:
            means.append(print_table(title, rows, args.column, args.n))
    return int(args.max is not None and max(means) > args.max)


if __name__ == "__main__":
    sys.exit(main())
