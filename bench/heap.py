#!/usr/bin/python3
"""Measure what `record --heap` costs: time beside the default mode and heaptrack, and memory as allocations grow.

Times are slowdowns over a native run, each the least of interleaved runs; `inf` marks a failure of heaptrack. The
status is 1 if --heap takes over 1.25 times the default mode's time in the geometric mean, or if ten times the
allocations take 5% more memory.
"""
import argparse
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from slowdown import HERE, INPUTS, timed, workloads

MAX_TIME_RATIO, MAX_MEMORY_RATIO = 1.25, 1.05
# It would take over 24 GiB for cc1.
HEAPTRACK = ["prlimit", f"--as={3 << 30}", "heaptrack", "-o", "{tmp}/heaptrack"]
CHURN = r"""
#include <pthread.h>
#include <stdlib.h>
static long laps;
static void *churn(void *unused) {
  static __thread void *live[20000];
  unsigned state = 1;
  for (long i = 0; i < laps; i++) {
    state = state * 1664525 + 1013904223;
    size_t slot = (state >> 8) % 20000;
    free(live[slot]);
    live[slot] = malloc(16 + slot % 200);
  }
  return unused;
}
int main(int count, char **words) {
  pthread_t thread;
  laps = atol(words[1]) / 2;
  pthread_create(&thread, NULL, churn, NULL);
  churn(NULL);
  return pthread_join(thread, NULL);
}
"""


def compare_times(census: str, names: list[str], runs: int) -> float:
    record = [census, "record", "-q", "-o", "{tmp}/profile"]
    prefixes: list[list[str]] = [[], [*record, "--"], [*record, "--heap", "--"], HEAPTRACK]
    print(f"{'':8} {'native':>6} {'default':>10} {'--heap':>10} {'heaptrack':>10} {'heap/default':>13}")
    rows = []
    for name in names:
        results = [[timed(prefix + workloads()[name]) for prefix in prefixes] for _ in range(runs)]
        for (_, expected), *recorded, _ in results:
            for mode, (_, output) in zip(("the default mode", "--heap"), recorded):
                if output is None or output != expected:
                    sys.exit(f"{name} {'failed' if output is None else 'had another output'} under {mode}")
        native, *others = (min(math.inf if output is None else seconds for seconds, output in column)
                           for column in zip(*results))
        rows.append([*(seconds / native for seconds in others), others[1] / others[0]])
        print(f"{name:8} {native:5.2f}s", *(f"{ratio:10.2f}" for ratio in rows[-1]), flush=True)
    means: list[float] = [math.prod(column) ** (1 / len(column)) for column in zip(*rows)]
    print(f"{'geomean':15}", *(f"{mean:10.2f}" for mean in means))
    return means[-1]


def compare_memory(census: str) -> float:
    print(f"\n{'allocations':>11} {'peak RSS':>12} {'profile':>12}   (two threads, 40,000 live blocks)")
    peaks: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        program, profile = Path(folder, "churn"), Path(folder, "profile")
        subprocess.run(["gcc", "-O2", "-pthread", "-xc", "-", "-o", str(program)], input=CHURN, text=True, check=True)
        record = [census, "record", "-q", "--heap", "-o", str(profile), "--", str(program)]
        subprocess.run([*record, "1000"], check=True)  # fills the cache of symbols
        for allocations in 2_000_000, 20_000_000:
            _, status, usage = os.wait4(os.posix_spawnp(census, [*record, str(allocations)], os.environ), 0)
            if status:
                sys.exit("the recording failed")
            peaks.append(usage.ru_maxrss)
            print(f"{allocations:11,} {usage.ru_maxrss:8,} KiB {profile.stat().st_size >> 10:8,} KiB")
    print(f"{'ratio':11} {peaks[1] / peaks[0]:12.2f}")
    return peaks[1] / peaks[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=3, help="runs of each command")
    parser.add_argument("--only", default=",".join(workloads()), help="workloads, with commas between")
    parser.add_argument("--census", default=str(HERE.parent / "build/bin/census"))
    args = parser.parse_args()
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)
    census = os.path.abspath(args.census)
    time_ratio = compare_times(census, args.only.split(","), args.n)
    return int(max(time_ratio / MAX_TIME_RATIO, compare_memory(census) / MAX_MEMORY_RATIO) > 1)


if __name__ == "__main__":
    sys.exit(main())
