"""--args keeps the exact values that a program passes."""
import csv
import json
import struct
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("arguments.c")
NEAREST_FLOAT_TO_A_TENTH = struct.unpack("f", struct.pack("f", 0.1))[0]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_values_are_exact(census, build, level):
    census.record(build(SOURCE, level), flags=["--args", "-R", "^(integers|small|reals|around|text)$"])
    expected = []
    for lap in range(3):
        expected += [
            ("integers", dict(a=-128, b=255, c=-300, d=4000000000, e=-2**63, f=2**40, g=lap - 1, h=2**64 - 1)),
            ("small", dict(yes=True, no=False, letter=ord("x"), side=7 if lap else -3)),
            ("reals", dict(a=0.5, b=0.1, c=-1e300, d="inf", e="nan", f=5e-324, g=7, h=lap,
                           i=NEAREST_FLOAT_TO_A_TENTH, j=1 / 3)),
            ("around", dict(before=lap, large=None, pointer=0xdead0000beef)),
        ]
    expected += [("text", {"string": length}) for length in (0, 5, None, None, None, None, 8190)]
    report = census.json("report", "--by", "call")
    assert [(row["name"], row["args"]) for row in report["rows"]] == expected
    assert report["complete"] and not report["warnings"]

    shown = census.run("report", "--by", "call").stdout
    for arguments in "yes=true, no=false, letter='x', side=BELOW", "large=?, pointer=0xdead0000beef", "string=char[5]":
        assert arguments in shown
    table = csv.DictReader(census.run("report", "--by", "call", "--csv").stdout.splitlines())
    assert [(row["name"], json.loads(row["args"])) for row in table] == expected


def test_missing_debug_data_is_named(census, build):
    census.record(build(SOURCE, "-g0"), flags=["--args", "-R", "text"])
    report = census.json("report", "--by", "call")
    assert [row["args"] for row in report["rows"]] == [{}] * 7
    assert "no debug data" in report["warnings"][0] and "-g" in report["warnings"][0]
