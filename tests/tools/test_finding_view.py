"""report --by finding, and the exports of a plug-in's metrics."""
import csv
import io

import pytest

from export import decoders, readers
from export.sample import export
from harness import Census, compile_program, run
from tools.findings import findings

PROGRAM = """#include <string.h>
volatile long cells[1000];
static inline __attribute__((always_inline)) void put(int i) { cells[i] = i, cells[i + 500] = i; }
__attribute__((noipa)) void first(void) {
  for (int i = 0; i < 500; i++) put(i);
}
__attribute__((noipa)) void second(size_t size) {
  memset((void *)cells, 1, size);
  asm("");
}
int main(void) {
  first();
  second(sizeof cells);
}
"""


@pytest.fixture(scope="module")
def wasteful(tmp_path_factory):
    census = Census(tmp_path_factory.mktemp("wasteful"))
    (census.folder / "waste.c").write_text(PROGRAM)
    program = compile_program(census.folder / "waste.c", census.folder / "waste", "-O1", "-Wl,-z,now")
    census.summary = census.run("record", "--tool", "dead-stores", "--", program).stderr
    return census


def places(frames):
    return [(frame["function"], frame["line"]) for frame in frames]


def test_a_row_has_both_paths_with_their_lines(wasteful):
    rows = findings(wasteful, "--focus", "first")
    assert sum(row["value"] for row in rows if row["other_function"] == "second") == 8000
    row = rows[0]
    assert (row["tool"], row["metric"], row["unit"]) == ("dead-stores", "dead_bytes", "bytes")
    assert places(row["frames"][-3:]) == [("main", 12), ("first", 5), ("put", 3)] and row["site"] == "put (waste.c:3)"
    assert places(row["other_frames"][-3:-1]) == [("main", 13), ("second", 8)]
    assert "memset" in row["other_path"][-1] and (row["other_site"], row["other_line"]) == ("second (waste.c:8)", 8)


def test_shares_are_of_all_the_bytes_written(wasteful):
    report = wasteful.json("report", "--by", "finding")
    rows, totals = report["rows"], report["totals"]
    assert sum(row["value"] for row in rows) == totals["dead_bytes"] < totals["dead_bytes_out_of"]
    assert totals["dead_bytes_share"] == pytest.approx(totals["dead_bytes"] / totals["dead_bytes_out_of"], abs=1e-4)
    assert rows[0]["share"] == pytest.approx(rows[0]["value"] / totals["dead_bytes_out_of"], abs=1e-4)
    assert f"dead-stores: dead_bytes {totals['dead_bytes']:,}, " in wasteful.summary
    assert wasteful.summary.endswith("Next: census report --by finding\n")
    assert findings(wasteful, "--top", "3") == rows[:3] and rows[0]["value"] >= rows[1]["value"]


def test_text_says_what_each_path_did(wasteful):
    text = wasteful.run("report", "--by", "finding", "--main-only").stdout
    assert "dead store: put:3 < first:5 < main:12\n" in text and " < second:8 < main:13\n" in text
    assert "overwritten by: " in text and "dead_bytes_share" in text


def test_an_empty_view_says_why(wasteful, census):
    assert "--focus" in wasteful.run("report", "--by", "finding", "--focus", "first", "--ignore", "main").stderr
    assert "it has dead_bytes" in wasteful.run("report", "--by", "finding", "--metric", "dead", status=2).stderr
    census.record("true")
    assert "record with --tool" in census.run("report", "--by", "finding", status=2).stderr


def test_a_hostile_name_stays_text(census, build):
    program = build(PROGRAM, "-g0")
    run("objcopy", "--redefine-sym", b"first==x\n\x1b[2J\xff", program)
    census.record(program, flags=["--tool", "dead-stores"])
    assert r"=x\n\x1b[2J\xff < main" in census.run("report", "--by", "finding", "--top", "0").stdout
    rows = csv.DictReader(io.StringIO(census.run("report", "--by", "finding", "--csv").stdout))
    assert r"'=x\n\x1b[2J\xff" in [row["site"] for row in rows]


def test_paths_export_a_tool_s_metric(wasteful):
    total = wasteful.json("report", "--by", "finding")["totals"]["dead_bytes"]
    kind, stacks = readers.pprof(export(wasteful, "pprof", "--metric", "dead_bytes"))
    assert (kind, sum(stacks.values())) == ("dead_bytes/bytes", total)
    _, metrics = decoders.hpcrun(export(wasteful, "hpcrun"))
    assert list(metrics) == ["instructions", "calls", "dead_bytes"] and sum(metrics["dead_bytes"].values()) == total


def test_hpcrun_puts_the_second_path_below_the_first(wasteful):
    _, metrics = decoders.hpcrun(export(wasteful, "hpcrun", "--findings"))
    assert sum(metrics.pop("dead_bytes").values()) == sum(row["value"] for row in findings(wasteful)) and not metrics
    _, metrics = decoders.hpcrun(export(wasteful, "hpcrun", "--findings", "--root", "main", "--focus", "first"))
    row = findings(wasteful, "--focus", "first")[0]
    ours = [row["frames"][-3], row["frames"][-2], *row["other_frames"][-3:]]
    assert [frame["address"] for frame in ours] in [[address for _, address in path] for path in metrics["dead_bytes"]]
