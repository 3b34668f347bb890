"""Builds programs around work.h, and says what their counts must be."""
from pathlib import Path

import pytest

# Values of CENSUS_HOT_THRESHOLD: with 1, code is laid out again as hot at once.
THRESHOLDS = {"default": {}} | {runs: {"CENSUS_HOT_THRESHOLD": runs} for runs in ("1", "3", "500")}
both_thresholds = pytest.mark.parametrize("env", [THRESHOLDS["default"], THRESHOLDS["1"]], ids=["default", "hot"])


def build_with_work(build, text, *flags, name=None):
    return build('#include "work.h"\n' + text, "-O1", "-pthread", "-I", Path(__file__).parent, *flags, name=name)


def work_counts(*laps):
    """The instructions that one call of `work` for each number of laps runs."""
    return {"work": sum(2 + 4 * count + count // 2 for count in laps), "leaf": sum(laps)}


def assert_counts(census, expected):
    counts = census.counts()
    assert {name: counts.get(name, 0) for name in expected} == expected
