#!/usr/bin/python3
"""Measure how far `census record --time` is from the truth, for sleeps and for compute-bound functions.

    sleeps.py [-n RUNS] [CENSUS]

Prints each function's time for one call, natively and as census reports it, each the least over the runs. A sleep's
truth is the time that it asks for. Exits 1 if a sleep is more than 5% off.
"""
import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SLEEPS_NS = {"timed_sleep_10ms": 10e6, "timed_sleep_30ms": 30e6}
TOLERANCE = 0.05


def own_times(*command: str) -> dict[str, float]:
    lines = subprocess.check_output(command, text=True).splitlines()
    return {name: float(ns) for name, ns in map(str.split, lines)}


def reported_times(census: str, profile: str) -> dict[str, float]:
    rows = json.loads(subprocess.check_output([census, "report", "-i", profile, "--by", "time", "--json"]))["rows"]
    return {row["name"]: row["time_ns"] / row["calls"] for row in rows}


def least(runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: min(run[name] for run in runs) for name in runs[0]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-n", type=int, default=5, dest="runs")
    parser.add_argument("census", nargs="?", default=str(HERE.parent / "build" / "bin" / "census"))
    options = parser.parse_args()
    native, slowed, reported = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        program, profile = f"{folder}/sleeps", f"{folder}/profile"
        subprocess.run(["gcc", "-O2", "-g", HERE / "sleeps.c", "-o", program], check=True)
        for _ in range(options.runs):
            native.append(own_times(program))
            slowed.append(own_times(options.census, "record", "-q", "-o", profile, "--time", "-R", "^timed_", program))
            reported.append(reported_times(options.census, profile))

    truth, took, said = least(native) | SLEEPS_NS, least(slowed), least(reported)
    print(f"{'function':<20}{'true ns':>12}{'reported ns':>14}{'ratio':>8}{'slowdown':>10}")
    for name, ns in truth.items():
        print(f"{name:<20}{ns:>12,.0f}{said[name]:>14,.0f}{said[name] / ns:>8.3f}{took[name] / ns:>10.2f}")
    return int(any(abs(said[name] / ns - 1) > TOLERANCE for name, ns in SLEEPS_NS.items()))


if __name__ == "__main__":
    sys.exit(main())
