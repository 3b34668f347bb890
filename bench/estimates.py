"""What the benchmarks of --cycles share: a command's CPU time, a profile's total, and the error of estimates."""
import json
import math
import os
import resource
import subprocess
import tempfile
from pathlib import Path


def cpu_seconds(command: list[str], folder: Path | None = None) -> float:
    env = dict(os.environ, PYTHONHASHSEED="0", PERL_HASH_SEED="0")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def total(census: str, profile: str, metric: str, weights: str = "") -> int:
    report = [census, "report", profile, "--by", "process", "--json", *(["--weights", "/dev/stdin"] if weights else [])]
    return int(json.loads(subprocess.check_output(report, input=weights, text=True))["totals"][metric])


def estimate(record: list[str], metric: str, command: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        cpu_seconds([*record, "-q", "-o", f"{folder}/p", "--", *command])
        return total(record[0], f"{folder}/p", metric)


def misses(ratios: dict[str, float]) -> dict[str, float]:
    """The logarithms of estimates over times, once one scale is fitted to all."""
    scale = sum(map(math.log, ratios.values())) / len(ratios)
    return {name: math.log(ratio) - scale for name, ratio in ratios.items()}


def mean_error(logs: dict[str, float]) -> float:
    return math.exp(sum(abs(log) for log in logs.values()) / len(logs)) - 1
