#!/usr/bin/python3
"""Measure `record --data` beside Valgrind's DHAT.

Times are slowdowns over the least of three native runs. The status is 1 unless --data is at least twice as fast as
DHAT in the geometric mean. All the workloads take about a quarter of an hour, most of it DHAT's.
"""
import argparse
import math
import os
import subprocess
import sys

from slowdown import HERE, INPUTS, measure, workloads

LEAST_SPEEDUP = 2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(workloads()), help="workloads, with commas between")
    parser.add_argument("--census", default=str(HERE.parent / "build/bin/census"))
    args = parser.parse_args()
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)
    prefixes = [[os.path.abspath(args.census), "record", "-q", "--data", "-o", "{tmp}/profile", "--"],
                ["valgrind", "--tool=dhat", "--dhat-out-file={tmp}/dhat"]]
    print(f"{'':8} {'native':>6} {'--data':>10} {'DHAT':>10} {'speedup':>10}")
    rows = []
    for name in args.only.split(","):
        native_time, (data, dhat) = measure(name, workloads()[name], prefixes, 3)
        if math.inf in (data, dhat):
            sys.exit(f"{name} failed, or its output differed")
        rows.append([data, dhat, dhat / data])
        print(f"{name:8} {native_time:5.2f}s", *(f"{ratio:10.2f}" for ratio in rows[-1]), flush=True)
    means: list[float] = [math.prod(column) ** (1 / len(column)) for column in zip(*rows)]
    print(f"{'geomean':15}", *(f"{mean:10.2f}" for mean in means))
    return int(means[-1] < LEAST_SPEEDUP)


if __name__ == "__main__":
    sys.exit(main())
