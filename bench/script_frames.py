#!/usr/bin/python3
"""Measure what `record --script-frames` costs beside the default mode, on a real program in each language.

Times are slowdowns over a native run, each the least of interleaved runs. The status is 1 if the option takes over 1.3
times the default mode's time on any. The Python must be 3.12 or later, and have Jinja; node needs `npm ci`.
"""
import argparse
import os
import sys

from slowdown import HERE, timed

MAX_RATIO = 1.3
PARSE = """const acorn = require(process.argv[1]), text = fs.readFileSync(process.argv[2], "utf8");
console.log(acorn.parse(text, {ecmaVersion: "latest", locations: true}).body.length)"""


def workloads(python: str) -> dict[str, list[str]]:
    modules = HERE.parent / "node_modules"
    return {
        "jinja": [python, f"{HERE}/scripts/render.py"],
        "acorn": ["node", "-e", PARSE, f"{modules}/acorn", f"{modules}/typescript/lib/_tsc.js"],
        "javac": ["javac", "-d", ".", f"{HERE}/everyday/Words.java"],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=3, help="runs of each command")
    parser.add_argument("--only", default=",".join(workloads("")), help="workloads, with commas between")
    parser.add_argument("--python", default="python3")
    parser.add_argument("--census", default=str(HERE.parent / "build/bin/census"))
    args = parser.parse_args()
    record = [os.path.abspath(args.census), "record", "-q", "-o", "{tmp}/profile"]
    prefixes: list[list[str]] = [[], [*record, "--"], [*record, "--script-frames", "--"]]
    print(f"{'':8} {'native':>6} {'default':>10} {'frames':>10} {'ratio':>10}")
    worst = 0.0
    for name in args.only.split(","):
        results = [[timed(prefix + workloads(args.python)[name]) for prefix in prefixes] for _ in range(args.n)]
        if any(output is None or output != runs[0][1] for runs in results for _, output in runs):
            sys.exit(f"{name} failed, or had another output under census")
        native, default, frames = (min(seconds for seconds, _ in column) for column in zip(*results))
        print(f"{name:8} {native:5.2f}s {default / native:10.2f} {frames / native:10.2f} {frames / default:10.2f}")
        worst = max(worst, frames / default)
    return int(worst > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
