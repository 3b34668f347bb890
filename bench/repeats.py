#!/usr/bin/python3
"""Check that --reproducible gives each workload one total, with no hash seed set and with another core kept busy.

    repeats.py [-n RUNS] [--only gzip,lua]

Runs alternate between --flat and call paths. Prints how many different totals there were, and fails unless it is one.
"""
import argparse
import json
import os
import subprocess
import sys
import tempfile
from subprocess import DEVNULL

from slowdown import HERE, INPUTS, workloads

CENSUS = HERE.parent / "build" / "bin" / "census"
SEEDS = ["PYTHONHASHSEED", "PERL_HASH_SEED", "PERL_PERTURB_KEYS"]
LOAD = ["nice", "-n", "19", "sha256sum", "/dev/zero"]  # takes a core that nothing else wants


def total(command: list[str], flags: list[str], folder: str) -> int:
    env = {name: value for name, value in os.environ.items() if name not in SEEDS}
    with tempfile.TemporaryFile() as output:
        subprocess.run([str(CENSUS), "record", "-q", "--reproducible", *flags, "--", *command], stdin=DEVNULL,
                       stdout=output, stderr=output, env=env, cwd=folder, check=True)
    report = subprocess.check_output([CENSUS, "report", "--json", "--top", "1"], cwd=folder, stderr=DEVNULL)
    return int(json.loads(report)["totals"]["instructions"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-n", type=int, default=10, help="runs of each workload")
    parser.add_argument("--only", default=",".join(workloads()), help="workloads, with commas between")
    args = parser.parse_args()
    if not set(args.only.split(",")) <= set(workloads()):
        parser.error(f"--only takes some of: {','.join(workloads())}")
    if not (INPUTS / "stencil").exists():
        subprocess.run([sys.executable, HERE / "make_inputs.py", INPUTS], check=True)

    print(f"{'':8} {'totals':>6} {'least':>16} {'spread':>8}")
    varied = False
    with subprocess.Popen(LOAD) as load, tempfile.TemporaryDirectory() as folder:
        try:
            for name in args.only.split(","):
                totals = {total(workloads()[name], [] if run % 2 else ["--flat"], folder) for run in range(args.n)}
                print(f"{name:8} {len(totals):6} {min(totals):16,} {max(totals) - min(totals):8,}", flush=True)
                varied |= len(totals) > 1
        finally:
            load.kill()
    return int(varied)


if __name__ == "__main__":
    sys.exit(main())
