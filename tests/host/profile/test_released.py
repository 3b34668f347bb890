"""The profiles that releases wrote still open whole. `make fixtures` made them from released/sample.c."""
import gzip
import re
import sqlite3
from pathlib import Path

import pytest

from harness import ROOT

RELEASED = sorted((Path(__file__).parent / "released").glob("*.data.gz"))
BENCHMARKS = sorted(RELEASED[0].parent.glob("*.bench.gz"))
COUNTS = range(10, 101, 10)


@pytest.fixture(params=RELEASED, ids=lambda path: path.name)
def released(request, census):
    (census.folder / "census.data").write_bytes(gzip.decompress(request.param.read_bytes()))
    baseline = request.param.with_name(request.param.name.replace(".data.", ".baseline."))
    (census.folder / "baseline.txt").write_bytes(gzip.decompress(baseline.read_bytes()))
    return census


def named(rows, name):
    return [row for row in rows if row["name"] == name]


def test_every_release_has_one():
    releases = re.findall(r"^## ([\d.]+)$", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert releases and sorted(f"{release}.data.gz" for release in releases) == [path.name for path in RELEASED]
    assert len(BENCHMARKS) == len(releases) - 1  # 0.1.0 had no `bench`


@pytest.mark.parametrize("path", BENCHMARKS, ids=lambda path: path.name)
def test_benchmarks_and_their_cycles(path, census):
    (census.folder / "census.data").write_bytes(gzip.decompress(path.read_bytes()))
    rows = census.rows("benchmark", "--metric", "instructions,cycles")
    (sample,), (broken,) = named(rows, "sample"), named(rows, "broken")
    assert sample["laps"] == 1 and sample["cycles"] > 0 and broken["failure"]
    functions = census.rows("function", "--benchmark", "sample")
    assert sum(row["instructions"] for row in functions) == sample["instructions"]
    assert [row["calls"] for row in named(functions, "fill")] == [len(COUNTS)]


def test_every_view_adds_up_to_the_stored_total(released):
    (total,) = sqlite3.connect(released.folder / "census.data").execute("SELECT instructions FROM run").fetchone()
    for view in ["function", "module", "line", "block", "path", "thread", "process"]:
        assert sum(row["instructions"] for row in released.rows(view)) == total, view
    assert sum(row["count"] for row in released.json("mix")["rows"]) == total


def test_it_is_left_as_it_was_and_a_merge_of_it_has_the_present_format(released):
    old = released.folder / "census.data"
    before = old.read_bytes()
    released.run("merge", "-o", "new.data", old)
    new = sqlite3.connect(released.folder / "new.data")
    assert new.execute("SELECT machine, user_version FROM run, pragma_user_version").fetchall() == [("x86-64", 2)]
    assert released.rows("function", "-i", "new.data") == released.rows("function")
    assert old.read_bytes() == before


def test_its_baseline_has_the_figures_that_it_has_now(released):
    metrics = (released.folder / "baseline.txt").read_text().split("\nmetrics ")[1].split("\n")[0].split()
    assert len(metrics) >= 11
    for view in "function", "module", "region":
        for start in range(0, len(metrics), 12):  # as many as one table shows
            chosen = ",".join(metrics[start:start + 12])
            assert released.json("diff", "baseline.txt", "--by", view, "--metric", chosen)["rows"] == []
    assert released.json("diff", "baseline.txt", "--by", "line")["rows"] == []
    (released.folder / "limits").write_text("".join(f"function * {name}=+0 {name}=-0\n" for name in metrics))
    released.run("check", "baseline.txt", "census.data", "--config", "limits", "--min-change", "0")


def test_calls_loops_and_arguments(released):
    (fill,) = named(released.rows(), "fill")
    assert (fill["calls"], fill["line"]) == (len(COUNTS), 6) and fill["time_ns"] >= 0
    assert [row["args"] for row in named(released.rows("call"), "fill")] == [{"count": count} for count in COUNTS]
    assert [row["iterations"] for row in released.rows("loop", "--focus", "fill")] == [sum(COUNTS)]


def test_heap_objects_and_findings(released):
    assert [row["lost_bytes"] for row in released.json("heap")["rows"]] == [48]
    assert [row["bytes_written"] for row in named(released.rows("object"), "table")] == [8 * sum(COUNTS)]
    assert [row["value"] for row in released.rows("finding") if row["path"][-1] == "fill"] == [8 * sum(COUNTS[:-1])]


@pytest.mark.parametrize("sql, leaks, allocations, instructions", [
    ("", 0, 0, 0),
    ("UPDATE heaps SET is_scanned = 0; UPDATE processes SET ending = 'exec'", 2, 0, 0),
    ("INSERT INTO warnings VALUES (NULL, '--allocator f matches no function; was it inlined, or stripped?')", 2, 2, 0),
    ("DELETE FROM heap_sites; UPDATE modules SET name = 'ld-musl-x86_64.so.1' WHERE name = 'libc.so.6'", 2, 2, 0),
    ("UPDATE run SET complete = 0; INSERT INTO warnings VALUES (NULL, 'the raw file ran out of room')", 2, 1, 1),
    ("UPDATE run SET complete = 0; INSERT INTO warnings VALUES (NULL, 'a was killed; its counts stop there')", 0, 1, 1),
    ("UPDATE run SET complete = 0", 2, 1, 1),
])
def test_format_1_gets_its_gaps(sql, leaks, allocations, instructions, census):
    (census.folder / "census.data").write_bytes(gzip.decompress(RELEASED[0].read_bytes()))
    sqlite3.connect(census.folder / "census.data").executescript(sql).connection.close()
    census.run("merge", "-o", "new.data", "census.data")
    (census.folder / "known").write_text("main\n")
    for name in "census.data", "new.data":
        census.run("heap", "-i", name, "--fail-on-leak", "--suppressions", "known", status=leaks)
        census.run("check", name, "--limit", "allocations=1M", status=allocations)
        census.run("check", name, "--limit", "instructions=1G", status=instructions)
