#!/usr/bin/python3
"""Measure how long each view of a workload's profile takes, as a fraction of the time that recording it took.

    views.py [WORKLOAD]

The workload is one of slowdown.py's, by default cc1. The exit status is 1 if a view is slower than the recording, or
if a view of its call paths takes more than a tenth of that recording's time.
"""
import subprocess
import sys
import tempfile

from slowdown import HERE, INPUTS, timed, workloads

CENSUS = str(HERE.parent / "build" / "bin" / "census")
VIEWS = [
    "mix",
    "mix --by flops --per thread",
    "mix --by form --per function",
    "report --by block --disassemble",
    "report --by instruction",
    "report --by loop",
    "coverage --by function",
    "coverage --by block",
    "coverage --by line --system",
    "annotate malloc",
]
PATH_VIEWS = ["report", "report --by path", "report --own-code", "tree", "tree --bottom-up", "callers malloc"]


def seconds_of(*arguments: str) -> float:
    seconds, output = timed([CENSUS, *arguments])
    if output is None:
        sys.exit(f"census {' '.join(arguments)} failed")
    return seconds


def prepare_workload(usage: str | None) -> str:
    """The name of the workload that the command line chooses, once its inputs are made."""
    name = sys.argv[1] if len(sys.argv) > 1 else "cc1"
    if name not in workloads():
        sys.exit(usage)
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)
    return name


def main() -> int:
    name = prepare_workload(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        profile = f"{folder}/census.data"
        recording = seconds_of("record", "--flat", "-q", "-o", profile, "--", *workloads()[name])
        print(f"{f'record --flat: {recording:.2f}s':34} {'text':>6} {'json':>6}")
        worst = 0.0
        for view in VIEWS:
            ratios = [seconds_of(*f"{view} {style}".split(), "-i", profile) / recording for style in ("", "--json")]
            print(f"{view:34}", *(f"{ratio:6.2f}" for ratio in ratios), flush=True)
            worst = max(worst, *ratios)
        recording = seconds_of("record", "-q", "-o", profile, "--", *workloads()[name])
        print(f"{f'record: {recording:.2f}s':34} {'text':>6}")
        slowest_path_view = 0.0
        for view in PATH_VIEWS:
            ratio = seconds_of(*view.split(), "-i", profile) / recording
            print(f"{view:34} {ratio:6.2f}", flush=True)
            slowest_path_view = max(slowest_path_view, ratio)
    return int(worst > 1 or slowest_path_view > 0.1)


if __name__ == "__main__":
    sys.exit(main())
