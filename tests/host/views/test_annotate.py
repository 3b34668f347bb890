"""census annotate."""
import os
import re

import pytest

SOURCE = """\
int unused(void) { return 3; }
int count(int n) {
  int found = 0;  // so far

  for (int i = 0; i < n; i++)
\tif (i % 4 == 0)
      found++;
  return found;
}
int main(void) { return count(100) - 25; }
"""
EXECUTIONS = {2: 1, 3: 1, 4: None, 5: 101, 6: 100, 7: 25, 8: 1, 9: 1}


def rows(census, kind, *arguments):
    return [row for row in census.json("annotate", *arguments)["rows"] if row["kind"] == kind]


def test_a_function(census, build):
    program = build(SOURCE)
    census.record(program)
    source, code = rows(census, "source", "count"), rows(census, "instruction", "count")
    assert {row["line"]: row.get("executions") for row in source} == EXECUTIONS
    assert all(row["source"] == SOURCE.split("\n")[row["line"] - 1] for row in source)
    listing = census.native("objdump", "--disassemble=count", "--no-show-raw-insn", program).stdout
    assert [row["address"] for row in code] == [int(word, 16) for word in re.findall(r" (\w+):\t", listing)]
    assert [(row["taken"], row["not_taken"]) for row in code if "taken" in row] == [(75, 25), (100, 1)]
    assert sum(row["executions"] for row in code) == sum(row.get("instructions", 0) for row in source)
    assert [row["target"] for row in rows(census, "instruction", "main") if "target" in row] == ["count"]
    assert {row["executions"] for row in rows(census, "instruction", "unused")} == {0}


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_the_line_of_an_inlined_call_has_its_own_laps_and_not_the_callees(census, build, level):
    census.record(build("""\
volatile int sink, laps = 100, calls = 7;
static inline __attribute__((always_inline)) void spin(void) {
  for (int i = 0; i < laps; i++)
    sink = i;
}
int main(void) {
  spin();
  do spin(); while (--calls);
}
""", level))
    found = {row["line"]: row.get("executions") for row in rows(census, "source", "program.c")}
    assert (found[4], found[7], found[8]) == (800, 1, 7)


def test_text_has_two_panes_and_fits(census, build):
    census.record(build(SOURCE))
    wide = census.run("annotate", "count").stdout
    assert re.search(r"\n +25 +[\d.]+% +7 +found\+\+; +\| +25  \w+  add ", wide) and "taken 75.0%" in wide
    assert " 6          if (i % 4" in wide
    narrow = census.run("annotate", "program.c", env={"COLUMNS": "60"}).stdout
    assert max(map(len, narrow.split("\n"))) <= 60 and "#####" in narrow and "taken 75.0%" in narrow


@pytest.mark.parametrize("start, ending", [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n"), (b"", b"\r")])
def test_a_file_however_it_was_saved(census, build, tmp_path, start, ending):
    source = tmp_path / "my count.c"
    source.write_bytes(start + SOURCE.encode().replace(b"\n", ending).replace(b"so far", b"caf\xe9 \x1b[2J"))
    census.record(build(source))
    found = rows(census, "source", "my count.c")
    assert {row["line"]: row.get("executions") for row in found} == {1: 0} | EXECUTIONS | {10: 1}
    assert [row["source"] for row in found] == SOURCE.replace("so far", "caf\\xe9 \x1b[2J").split("\n")[:-1]
    text = census.run("annotate", "./my count.c", "--source-only").stdout
    assert "|" not in text and "caf\\xe9 \\x1b[2J" in text


def test_moved_and_changed_source(census, build, tmp_path):
    census.record(build(SOURCE))
    moved = (tmp_path / "program.c").rename(tmp_path / "tmp" / "program.c")
    missing = census.json("annotate", "count")
    assert "cannot read" in missing["warnings"][0] and "--source-map" in missing["warnings"][0]
    assert [row["line"] for row in missing["rows"] if row.get("executions") == 101][0] == 5
    arguments = "count", "--source-map", f"{tmp_path}/=tmp", "--source-map", f"{tmp_path.parent}=nowhere"
    assert not census.json("annotate", *arguments)["warnings"]
    assert rows(census, "source", *arguments)[0]["source"] == "int count(int n) {"
    moved.write_text("\n" + SOURCE)
    assert "changed after the recording" in census.run("annotate", *arguments).stderr
    assert "needs OLD=NEW" in census.run("annotate", "count", "--source-map", "tmp", status=2).stderr


def test_a_source_that_changed_before_the_recording(census, build, tmp_path):
    program = build(SOURCE)
    os.utime(program, (1, 1))
    (tmp_path / "program.c").write_text("\n" + SOURCE)
    census.record(program)
    assert "or the build" in census.run("annotate", "count").stderr


def test_what_cannot_be_shown_is_explained(census, build):
    census.record(build(SOURCE, "-g0"))
    assert "did you mean 'count'" in census.run("annotate", "cuont", status=2).stderr
    assert "no line data" in census.run("annotate", "program.c", status=2).stderr
    result = census.run("annotate", "count")
    assert "no line data for count" in result.stderr and "taken 75.0%" in result.stdout


def test_a_library_function_gets_its_unrun_code_from_disk(census, build):
    census.record(build("#include <stdlib.h>\nint main(void) { return !malloc(9); }"))
    executions = [row["executions"] for row in rows(census, "instruction", "malloc", "--focus", "libc.so.6")]
    assert executions[0] == 1 and 0 in executions
