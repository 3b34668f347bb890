#!/usr/bin/env python3
"""Prints what regions, predicates and blocks per path cost, as ratios to a recording without them."""
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = r"""
#include <census/markers.h>
#include <stdio.h>
__attribute__((noipa)) int format(int i) {
  char text[64];
  return snprintf(text, sizeof text, "%d %.3f", i, i / 7.0);
}
int main(void) {
  long sum = 0;
  for (int i = 0; i < 1000000; i++) {
    CENSUS_REGION("lap");
    sum += format(i);
  }
  return !sum;
}
"""
MODES: list[list[str]] = [["--flat"], []]
CASES: list[tuple[str, list[str]]] = [
    ("plain", []),
    ("plain", ["--only-in", "main"]),
    ("plain", ["--only-in", "format"]),
    ("marked", []),
    ("plain", ["--start-at", "icount:1000000"]),
    ("plain", ["--predicates"]),
    ("plain", ["--per-path"]),
]


def seconds(command: list[str], folder: str) -> float:
    """The best of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    census = sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "build/bin/census")
    with tempfile.TemporaryDirectory() as folder:
        for name, flag in ("plain", "-DCENSUS_NO_MARKERS"), ("marked", "-UCENSUS_NO_MARKERS"):
            subprocess.run(["gcc", "-O2", "-I", str(ROOT / "include"), flag, "-xc", "-", "-o", name],
                           input=PROGRAM, text=True, cwd=folder, check=True)
        for mode in MODES:
            base = 0.0
            for name, options in CASES:
                if mode and "--per-path" in options:
                    continue
                taken = seconds([census, "record", "-q", *mode, *options, "--", f"./{name}"], folder)
                base = base or taken
                print(f"{taken / base:5.2f}  {taken:6.2f} s  {' '.join([*mode, *options, name])}", flush=True)


if __name__ == "__main__":
    main()
