#!/usr/bin/python3
"""Check that --reproducible gives threaded programs one total, and measure what their schedule costs.

    threads.py [-n RUNS] [--only go,make] [--cycles]

The first run has an empty cache. Of the others, one has a low hot threshold and one a single core. Prints how many
different totals there were, and the least CPU time over that with --parallel. Fails unless each has one total.
"""
import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL

from slowdown import HERE

CENSUS = HERE.parent / "build" / "bin" / "census"
SOURCES = HERE / "threaded"
PREFIXES = {2: ["env", "CENSUS_HOT_THRESHOLD=50"], 3: ["taskset", "-c", str(min(os.sched_getaffinity(0)))]}
MAKE = ["make", "-s", "-B", "-j2", f"VPATH={HERE}", "calls.o", "sleeps.o", "stencil.o"]
# What builds each program, and what runs it.
PROGRAMS = {
    "go": (["go", "build", f"{SOURCES}/trees.go"], ["./trees"]),
    "java": (["javac", "-d", ".", f"{SOURCES}/Pool.java"], ["java", "-cp", ".", "Pool"]),
    "node": (["true"], ["node", f"{SOURCES}/pool.mjs"]),
    "openmp": (["gcc", "-O2", "-fopenmp", f"{SOURCES}/dynamic.c", "-o", "dynamic"], ["./dynamic"]),
    "python": (["true"], ["/usr/bin/python3", f"{SOURCES}/pool.py"]),
    "make": (MAKE, MAKE),  # every run finds the old objects
}


def record(prefix: list[str], flags: list[str], command: list[str], folder: Path) -> tuple[str, float]:
    """The totals, and the CPU time. The profile is kept out of the program's folder."""
    profile = folder / "profiles" / "profile"
    # The program sees the threshold's variable, so the default is written with as many digits as the low one.
    env = os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "CENSUS_HOT_THRESHOLD": "00"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*prefix, str(CENSUS), "record", "-q", "--reproducible", *flags, "-o", str(profile), "--", *command],
                   stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, env=env, cwd=folder / "program", check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = json.loads(subprocess.check_output([CENSUS, "report", "--json", "--top", "1", profile], stderr=DEVNULL))
    totals = " ".join(f"{report['totals'][key]:,}" for key in ("instructions", "cycles") if key in report["totals"])
    return totals, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(name: str, flags: list[str], runs: int, folder: Path) -> bool:
    build, command = PROGRAMS[name]
    for part in "program", "profiles":
        (folder / part).mkdir()
    subprocess.run(build, cwd=folder / "program", check=True)
    results = [record(PREFIXES.get(run, []), flags, command, folder) for run in range(runs)]
    parallel = min(record([], [*flags, "--parallel"], command, folder)[1] for _ in range(min(runs, 3)))
    totals = {total for total, _ in results}
    print(f"{name:8} {len(totals):6} {min(seconds for _, seconds in results) / parallel:8.2f}  {min(totals)}",
          flush=True)
    return len(totals) == 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-n", type=int, default=10, help="runs of each program")
    parser.add_argument("--only", default=",".join(PROGRAMS), help="some of %(default)s")
    parser.add_argument("--cycles", action="store_true", help="compare cycles too")
    args = parser.parse_args()
    if not set(args.only.split(",")) <= set(PROGRAMS):
        parser.error(f"--only takes some of: {','.join(PROGRAMS)}")
    print(f"{'':8} {'totals':>6} {'CPU time':>8}")
    repeats = True
    for name in args.only.split(","):
        if not shutil.which(PROGRAMS[name][0][0]):
            sys.exit(f"{PROGRAMS[name][0][0]} is not installed: run `scripts/install-packages bench node`")
        with tempfile.TemporaryDirectory() as folder:
            repeats &= measure(name, ["--cycles"] if args.cycles else [], args.n, Path(folder))
    return int(not repeats)


if __name__ == "__main__":
    sys.exit(main())
