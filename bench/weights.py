#!/usr/bin/python3
"""Fit the weights of --cycles to native CPU time, on other programs than those of slowdown.py.

    weights.py [--census PATH] record    record each program once
    weights.py time                      time each natively; repeat it on a quiet machine, and the least stands
    weights.py fit START                 print weights, from those in the file START

A weight is drawn towards its start, which should come from machine.c. Those for writes, fetches, targets and returns
are then set to the ones that they resemble. Run slowdown.py once first, to make the inputs.
Needs the Debian packages mawk jq bc m4 lz4 tcl binutils diffutils.
"""
import argparse
import json
import math
import random
import shlex
from pathlib import Path

from estimates import cpu_seconds, mean_error, misses, total
from slowdown import INPUTS

FOLDER = INPUTS / "weights"
FITTED = ["l1i_miss", "l1d_miss", "l2_miss", "l2_overlapped", "ll_miss", "ll_overlapped", "ll_streamed", "tlb_miss",
          "branch_miss", "instruction", "load", "store", "taken_branch", "block_latency"]
PULL = 0.03  # a weight at e times its start counts as much as one program's squared error of this size
PROGRAMS = {
    "awk": "mawk '{ for (i = 1; i <= NF; i++) n[$i]++ } END { print length(n) }' text",
    "awk sums": "mawk 'BEGIN { for (i = 0; i < 3e6; i++) s += sqrt(i) / (i % 7 + 1); print s }'",
    "sort": "sort --parallel=1 words",
    "sed": "sed -E 's/([a-e]+)t /\\1/g' text",
    "grep": "sh -c \"grep -cE '(ta|eo)[a-z]+n .*[rd]{2}' text text text text > count\"",
    "sha256sum": "sha256sum text text text text text text",
    "md5sum": "md5sum" + " text" * 16,
    "jq": "jq -Rn '[inputs | split(\" \") | map({w: ., n: length})] | add | group_by(.n) | length' short",
    "bc": "bc -lq pi.bc",
    "m4": "m4 count.m4",
    "lz4": "lz4 -9 -c text",
    "bash": "bash -c 'for ((i = 0; i < 40000; i++)); do s=${s:0:9}$i; done'",
    "tcl": "tclsh sums.tcl",
    "objdump": "objdump -d /usr/bin/bash",
    "diff": "sh -c 'diff words other; [ $? = 1 ]'",
    "awk table": "mawk 'BEGIN { for (i = 0; i < 6e5; i++) n[i * 7919 % 400009]++; print length(n) }'",
    "shuf": "shuf --random-source=text many",
    "tsort": "tsort pairs",
}


def prepare() -> None:
    FOLDER.mkdir(exist_ok=True)
    text = (INPUTS / "text16").read_text()[:5_000_000]
    words = text.split()[:400_000]
    rng = random.Random(1)
    files = {
        "text": text,
        "short": text[:500_000],
        "words": "\n".join(words),
        "other": "\n".join(word for i, word in enumerate(words) if i % 23),
        "many": "".join(f"{i}\n" for i in range(1_500_000)),
        "pairs": "".join(f"{rng.randrange(i)} {i}\n" for i in rng.sample(range(1, 100_000), 99_999)),
        "pi.bc": "scale=800\n4*a(1)\nquit\n",
        "count.m4": "define(`up',`ifelse($1,0,,`eval($1*$1%7)up(decr($1))')')up(80000)\n",
        "sums.tcl": "proc f {} {for {set i 0} {$i < 300000} {incr i} {dict incr d [expr {$i * 7 % 50021}]}}; f\n",
    }
    for name, contents in files.items():
        (FOLDER / name).write_text(contents)


def time_all(names: list[str]) -> None:
    path = FOLDER / "times.json"
    least = json.loads(path.read_text()) if path.exists() else {}
    for _ in range(5):
        for name in names:
            least[name] = min(least.get(name, math.inf), cpu_seconds(shlex.split(PROGRAMS[name]), FOLDER))
    path.write_text(json.dumps(least))


def cycles(census: str, name: str, weights: dict[str, float]) -> int:
    text = "".join(f"{key} {value}\n" for key, value in weights.items())
    return total(census, f"{FOLDER}/{name}.data", "cycles", text)


def fit(census: str, names: list[str], start: dict[str, float]) -> None:
    """Takes the cycles to be linear in the weights, and searches one weight at a time."""
    seconds = json.loads((FOLDER / "times.json").read_text())
    base = {name: cycles(census, name, start) for name in names}
    parts = {name: {key: cycles(census, name, start | {key: 2 * start[key]}) - base[name] for key in FITTED}
             for name in names}

    def errors(factors: dict[str, float]) -> dict[str, float]:
        added = {name: sum(parts[name][key] * (factors[key] - 1) for key in FITTED) for name in names}
        return misses({name: (base[name] + added[name]) / seconds[name] for name in names})

    def loss(factors: dict[str, float]) -> float:
        return sum(miss**2 for miss in errors(factors).values()) + PULL * sum(math.log(f)**2 for f in factors.values())

    best = unchanged = dict.fromkeys(FITTED, 1.0)
    for key in FITTED * 200:
        best = min((best | {key: best[key] * step} for step in (1, 0.98, 1.02)), key=loss)
    for name in names:
        print(f"# {name:10} estimate over time {math.exp(errors(unchanged)[name]):.2f}, then "
              f"{math.exp(errors(best)[name]):.2f}; {base[name] / seconds[name] / 1e9:.2f} GHz at the start")
    print(f"# error {mean_error(errors(best)):.3f}")
    for key in FITTED:
        print(key, round(start[key] * best[key], None if key in FITTED[:FITTED.index("instruction")] else 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--census", default=str(INPUTS.parent / "bin" / "census"))
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(PROGRAMS))
    parser.add_argument("step", choices=["record", "time", "fit"])
    parser.add_argument("start", nargs="?", type=Path)
    args = parser.parse_args()
    if args.step == "fit" and not args.start:
        parser.error("fit needs START")
    prepare()
    if args.step == "time":
        time_all(args.only)
    elif args.step == "fit":
        lines = [line.partition("#")[0].split() for line in args.start.read_text().splitlines()]
        start = {words[0]: float(words[1]) for words in lines if words}
        if lacking := [key for key in FITTED if not start.get(key)]:
            parser.error(f"START needs a weight above 0 for {', '.join(lacking)}")
        fit(args.census, args.only, start)
    else:
        for name in args.only:
            record = [args.census, "record", "-q", "--cycles", "-o", f"{name}.data", "--"]
            cpu_seconds(record + shlex.split(PROGRAMS[name]), FOLDER)


if __name__ == "__main__":
    main()
