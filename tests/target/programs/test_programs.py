"""Each behaviour program gives the same output and status under census as natively, and leaves a profile."""
import sys
from pathlib import Path

import pytest

from harness import CENSUS
from programs import compare

SOURCES = sorted(Path(__file__).parent.glob("[!.]*.c*"))

FEW_PATHS = "CENSUS_MAX_PATHS=100"  # so that trees start new generations, and paths are shortened
# A name, then variables for the environment and options for `record`.
MODES = {
    "flat": ([], ["--flat"]),
    "flat-hot": (["CENSUS_HOT_THRESHOLD=1"], ["--flat"]),
    "paths": ([], []),
    "paths-hot": (["CENSUS_HOT_THRESHOLD=1", FEW_PATHS], []),
    "scheduled": (["CENSUS_HOT_THRESHOLD=3"], ["--reproducible"]),
    "time": (["CENSUS_HOT_THRESHOLD=3", FEW_PATHS],
             ["--args", "--time-loops", "--min-instructions", "1", "-I", "^[a-m]"]),
    "data": (["CENSUS_HOT_THRESHOLD=3", FEW_PATHS], ["--data"]),
    "cycles": (["CENSUS_HOT_THRESHOLD=3", FEW_PATHS], ["--cycles"]),
    "heap": (["CENSUS_HOT_THRESHOLD=3", FEW_PATHS], ["--heap", "--trace"]),
}


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_behaves_as_natively(source, census, tmp_path):
    program = compare.build(source, tmp_path)
    status, output = compare.run([program], tmp_path)
    assert status != "timeout" and b"FAILED" not in output, "the program fails without census"

    for mode, (variables, options) in MODES.items():
        record = ["env", f"TMPDIR={census.tmpdir}", f"XDG_CACHE_HOME={census.env['XDG_CACHE_HOME']}", *variables]
        record += [CENSUS, "record", "-q", "-o", mode, *options, "--", program]
        observed_status, observed_output = compare.run(record, tmp_path, errors=sys.stderr.fileno())
        assert (observed_output.decode(), observed_status) == (output.decode(), status), mode

        report = census.json("report", "--by", "module", "-i", mode)
        instructions = {row["name"]: row["instructions"] for row in report["rows"]}
        assert instructions[source.stem] > 0, mode
        assert sum(row["instructions"] for row in report["rows"]) == report["totals"]["instructions"], mode
        if "--flat" not in options:
            check_paths(census, mode, report["totals"]["instructions"])


def check_paths(census, mode, total):
    """The paths add up to the flat count, and every instruction has a path."""
    view = ["-i", mode, "--metric", "instructions"]
    flat = census.json("report", *view)["rows"]
    own = census.json("tree", "--bottom-up", "--depth", "1", *view)["rows"]
    assert sum(row["instructions"] for row in own) == total, mode
    assert all(row["instructions"] <= row["inclusive"] <= total for row in flat), mode
    starts = census.json("tree", "--depth", "1", *view)["rows"]
    assert "[unknown]" not in [row["name"] for row in starts], mode
