#!/usr/bin/python3
"""Check that a merge takes time in proportion to the number of profiles, and memory in proportion to its result.

    merge.py [-n PROFILES]

Records that many ranks of sort, each with its own input, and merges an eighth, a quarter, half and all of them. Fails
if the CPU time for each profile rises by half, or if the peak memory beyond that of merging one profile is more than
twice the size of the result.
"""
import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL

CENSUS = str(Path(__file__).resolve().parent.parent / "build" / "bin" / "census")
ORDERS = ["-n", "-r", "-u", "-V", "-f", "-g", "-h"]
MAX_TIME_GROWTH = 1.5
MAX_MEMORY_PER_BYTE = 2


def record(rank: int, folder: str) -> str:
    lines = "".join(f"{number * 7919 % (rank + 2)}\n" for number in range(rank % 100 + 2))
    subprocess.run([CENSUS, "record", "-q", "-o", "run.%r.data", "--", "sort", ORDERS[rank % len(ORDERS)]], text=True,
                   input=lines, stdout=DEVNULL, env=dict(os.environ, PMI_RANK=str(rank)), cwd=folder, check=True)
    return f"{folder}/run.{rank}.data"


def cost(*arguments: str) -> tuple[float, int]:
    """The least CPU seconds of three runs, and the peak bytes. time stands between, or Python's memory would count."""
    command = ["/usr/bin/time", "-f", "%U %S %M", CENSUS, *arguments]
    runs = [subprocess.run(command, stdout=DEVNULL, stderr=subprocess.PIPE, check=True).stderr.split()[-3:]
            for _ in range(3)]
    return min((float(user) + float(system), int(kib) << 10) for user, system, kib in runs)


def total(profile: str) -> int:
    report = subprocess.check_output([CENSUS, "report", "--by", "thread", "--json", "--top", "1", "-i", profile])
    return int(json.loads(report)["totals"]["instructions"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-n", type=int, default=1000, help="profiles to record")
    count = parser.parse_args().n
    with tempfile.TemporaryDirectory() as folder:
        files, merged = [record(rank, folder) for rank in range(count)], f"{folder}/all.data"
        _, least_bytes = cost("merge", "-q", "-o", merged, files[0])
        print(f"{'profiles':>8} {'seconds':>8} {'ms each':>8} {'inputs MB':>10} {'result MB':>10} {'peak MB':>8}")
        each = []
        for some in files[:count // 8], files[:count // 4], files[:count // 2], files:
            seconds, peak_bytes = cost("merge", "-q", "-o", merged, *some)
            each.append(seconds / len(some))
            result_bytes = os.path.getsize(merged)
            print(f"{len(some):8} {seconds:8.2f} {1000 * each[-1]:8.2f} {sum(map(os.path.getsize, some)) / 1e6:10.1f}",
                  f"{result_bytes / 1e6:10.1f} {peak_bytes / 1e6:8.1f}", flush=True)
        print(f"report, with the spread across ranks: {cost('report', '-i', merged)[0]:.2f}s")
        adds_up = total(merged) == sum(map(total, files))
    growth, memory = each[-1] / each[0], (peak_bytes - least_bytes) / result_bytes
    print(f"time for each: x{growth:.2f}; added memory: x{memory:.2f} of the result; the totals add up: {adds_up}")
    return int(growth > MAX_TIME_GROWTH or memory > MAX_MEMORY_PER_BYTE or not adds_up)


if __name__ == "__main__":
    sys.exit(main())
