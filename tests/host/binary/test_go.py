"""A stripped Go program gives the answers that its symbols and DWARF would.

GO names another version of Go, and GOFLAGS=-buildmode=pie checks that kind, for which Go rebuilds its library.
"""
import os
import random
from pathlib import Path

import pytest
from harness import BUILD, run

SOURCE = Path(__file__).parent / "sample.go"


def go_build(folder, *flags):
    variables = {"GOCACHE": str(BUILD / "go-cache"), "GOPROXY": "off", "GOTOOLCHAIN": "local", "HOME": str(folder)}
    run(os.environ.get("GO", "go"), "build", *flags, "-o", folder / "program", SOURCE, env=os.environ | variables)
    return folder / "program"


def inspect(what, program, **options):
    output = run(BUILD / "tests" / "binary_inspect", what, program, env={"XDG_CACHE_HOME": "/dev/null"}, **options)
    return [line.split("\t") for line in output.stdout.splitlines()]


@pytest.mark.parametrize("flags", [[], ["-ldflags=-linkmode=external"]], ids=["plain", "cgo"])
def test_functions_lines_and_inlined_frames(tmp_path, flags):
    program, stripped = go_build(tmp_path, *flags), tmp_path / "stripped"
    run("strip", program, "-o", stripped)
    whole = [row for row in inspect("functions", program) if ".go:" in row[10] and row[2] == "0"]
    found = {row[0]: row for row in inspect("functions", stripped)}
    assert len(whole) > 500
    assert [found[row[0]][1] for row in whole] == [row[1] for row in whole]
    plain = [row for row in whole if not set(row[7]) & set("[·") and not row[7].endswith(".abi0")]
    assert [found[row[0]][7].replace("·", ".") for row in plain] == [row[7] for row in plain]
    addresses = [int(row[0]) + offset for row in plain for offset in range(int(row[1]))]
    question = "".join(f"{address:x}\n" for address in random.Random(1).sample(addresses, 1000))
    expected, ours = inspect("lines", program, input=question), inspect("lines", stripped, input=question)
    assert sum(len(row) > 1 for row in expected) > 50
    assert [row[::2] for row in ours] == [row[::2] for row in expected]


def test_a_recording_and_its_coverage(census):
    census.record(go_build(census.folder, "-ldflags=-s -w"))
    row = census.rows()[0]
    assert (row["name"], row["file"], row["calls"]) == ("main.cold", str(SOURCE), 1)
    assert {"main.add", "main.square"} <= {row["name"] for row in census.rows("function", "--inlined")}
    lines = {row["line"]: row["executions"] for row in census.json("coverage", "--by", "line")["rows"]
             if row["file"] == str(SOURCE)}
    assert (lines[6], lines[9]) == (1000000, 1000000)
