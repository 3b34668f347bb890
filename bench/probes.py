#!/usr/bin/python3
"""Measure what probes cost.

  per call   the CPU time that a probed call adds to its thread, beside `uftrace record -P`: at most half
  main only  the whole-process slowdown with only main probed, on workloads with symbols: at most 1.02 on their mean

Each figure is the least of interleaved runs. Exits with 1 if a limit is passed.
Needs the Debian packages uftrace, liblua5.4-dev and libsqlite3-dev.
"""
import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from slowdown import HERE, INPUTS, measure

CENSUS = str(HERE.parent / "build" / "bin" / "census")
DRIVERS = HERE.parent / "tests/host/record/probe"
CALLS = 5_000_000


def build(source: Path, *flags: str) -> str:
    program = INPUTS / source.stem
    if not program.exists():
        INPUTS.mkdir(parents=True, exist_ok=True)
        compiler = "g++" if source.suffix == ".cc" else "gcc"
        subprocess.run([compiler, "-O2", "-g", source, "-o", program, *flags], check=True)
    return str(program)


def cost_per_call(runs: int) -> bool:
    prefixes: dict[str, list[str]] = {
        "native": [],
        "census": [CENSUS, "record", "-q", "--probe", "-R", "^step$", "--"],
        "uftrace": ["uftrace", "record", "--no-libcall", "-P", "^step$"],
    }
    program, least = build(HERE / "calls.c"), dict.fromkeys(prefixes, math.inf)
    for _ in range(runs):
        for name, prefix in prefixes.items():
            with tempfile.TemporaryDirectory() as folder:
                printed = subprocess.check_output([*prefix, program, str(CALLS)], cwd=folder)
            least[name] = min(least[name], float(printed))
    ours, theirs = least["census"] - least["native"], least["uftrace"] - least["native"]
    if theirs < least["native"]:
        sys.exit("uftrace did not patch the function")
    print(f"per call: census {ours:.1f} ns, uftrace {theirs:.1f} ns, ratio {ours / theirs:.2f} (limit 0.5)")
    return ours <= theirs / 2


def main_only(runs: int) -> bool:
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)
    workloads = {"lua": [build(DRIVERS / "lua_main.c", "-l:liblua5.4.a", "-lm"), f"{HERE}/work.lua"],
                 "sqlite": [build(DRIVERS / "sqlite_main.c", "-l:libsqlite3.a", "-lm"), f"{HERE}/work.sql"],
                 "objects": [f"{INPUTS}/objects"], "stencil": [f"{INPUTS}/stencil"]}
    prefix = [CENSUS, "record", "-q", "--probe", "-R", "main", "--"]
    slowdowns = []
    for name, command in workloads.items():
        seconds, [slowdown] = measure(name, command, [prefix], runs)
        print(f"main only: {name:8} {seconds:5.2f}s {slowdown:6.3f}", flush=True)
        slowdowns.append(slowdown)
    mean = math.prod(slowdowns) ** (1 / len(slowdowns))
    print(f"main only: geomean {mean:14.3f} (limit 1.02)")
    return bool(mean <= 1.02)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-n", type=int, default=7, help="runs of each command")
    parser.add_argument("--only", choices=["calls", "main"])
    args = parser.parse_args()
    parts = {"calls": cost_per_call, "main": main_only}
    return int(not all([part(args.n) for name, part in parts.items() if args.only in (None, name)]))


if __name__ == "__main__":
    sys.exit(main())
