"""What a user would guess of the command line works: a profile by position, --own-code, and more values of --by."""
import json

import pytest
from harness import run

SOURCE = """#include <stdlib.h>
#include <string.h>
#include "helper.h"
static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
__attribute__((noinline)) void sort(int *v, int n) { qsort(v, n, sizeof *v, compare); }
void *volatile kept;
__attribute__((noinline)) void make(const char *text) {
  kept = strdup(text);
  free(kept);
  kept = malloc(100);
}
int main(int count, char **words) {
  int v[50];
  for (int i = 0; i < 50; i++) v[i] = scramble(i * count);
  sort(v, 50);
  make("abc");
  make("abcdefg");
  return !words;
}
"""
OWN = {"main", "sort", "compare", "make", "scramble"}


@pytest.fixture
def recorded(census):
    (census.folder / "helper.h").write_text("static int scramble(int i) { return i * 37 % 50; }\n")
    (census.folder / "p.c").write_text(SOURCE)
    run("gcc", "-g", "-O0", "-o", "p", "p.c", cwd=census.folder)
    census.record("./p", flags=["--heap", "-o", "p.data"])
    return census


def table(census, *arguments):
    return json.loads(census.run(*arguments, "--json", "p.data").stdout)


def rows(census, *arguments):
    return table(census, *arguments)["rows"]


def test_a_profile_is_named_by_position_or_by_option(recorded):
    for command in ("report", "tree", "callers make", "callees main", "annotate make", "mix", "coverage", "heap",
                    "export -f folded", "baseline", "symbolize -q -o named.data", "merge -q -o all.data"):
        words = command.split()
        assert recorded.run(*words, "p.data").stdout == recorded.run(*words, "-i", "p.data").stdout
    assert recorded.run("callers", "p.data", "make").stdout == recorded.run("callers", "make", "p.data").stdout


def test_a_second_input_option_is_refused(recorded):
    for command in "diff", "check --limit instructions=1G", "growth", "baseline":
        assert "-i names one profile" in recorded.run(*command.split(), "-i", "other", "-i", "p.data", status=2).stderr


def test_an_export_names_why_it_could_not_be_written(recorded):
    with open("/dev/full", "w") as full:
        assert "No space left" in recorded.run("export", "-f", "callgrind", "p.data", stdout=full, status=2).stderr


def test_files_are_the_sums_of_their_lines(recorded):
    for flags in ([], ["--own-code"]):
        files = table(recorded, "report", "--by", "file", *flags)
        lines = rows(recorded, "report", "--by", "line", *flags)
        assert sum(row["instructions"] for row in files["rows"]) == files["totals"]["instructions"]
        named = {row["file"]: row["instructions"] for row in files["rows"] if "file" in row}
        assert named == {file: sum(row["instructions"] for row in lines if row.get("file") == file) for file in named}
        assert {str(recorded.folder / "helper.h"), str(recorded.folder / "p.c")} <= set(named)


def test_own_code_leaves_no_library_on_a_path_and_loses_nothing(recorded):
    total = table(recorded, "report")["totals"]["instructions"]
    for view in (["tree"], ["report", "--by", "path"]):
        found = rows(recorded, *view, "--own-code")
        assert sum(row["instructions"] for row in found) == total
        assert {name for row in found for name in row["path"][1:]} == OWN
        assert ["main", "sort", "compare"] in [row["path"][1:] for row in found]
    folded = recorded.run("export", "-f", "folded", "--own-code", "p.data").stdout
    stacks = [line.split() for line in folded.splitlines()]
    assert "malloc" not in recorded.run("export", "-f", "callgrind", "--own-code", "p.data").stdout
    assert sum(int(cost) for _, cost in stacks) == total
    assert {name for stack, _ in stacks for name in stack.split(";")[1:]} == OWN
    assert [row["name"] for row in rows(recorded, "callees", "sort", "--own-code")] == ["compare"]
    callers = rows(recorded, "callers", "malloc", "--own-code")
    assert {(row["line"], row["calls"]) for row in callers if row["name"] == "make"} == {(8, 2), (10, 2)}
    recorded.run("html", "--own-code", "p.data")


def test_a_difference_in_a_library_goes_to_its_caller(recorded):
    (recorded.folder / "p.c").write_text(SOURCE.replace("malloc(100)", "calloc(9000, 1)"))
    run("gcc", "-g", "-O0", "-o", "p", "p.c", cwd=recorded.folder)
    recorded.record("./p", flags=["--heap", "-o", "p.data"])
    for by in ("function", "path"):
        changed = rows(recorded, "diff", "--own-code", "--by", by, "p.data.old")
        assert {row["name"] for row in changed if row["change"]} - {"_start"} == {"make"}


def test_the_heap_by_function_and_by_line(recorded):
    def figures(*flags):
        return {(row["line"], row["allocations"], row["bytes"], row["lost_bytes"])
                for row in rows(recorded, "heap", *flags) if row["function"] == "make"}
    assert figures("--by", "line") == {(8, 2, 4 + 8, 0), (10, 2, 200, 100)}
    assert figures("--by", "function") == {(7, 4, 212, 100)}
    assert figures("--by", "line", "--leaks") == {(10, 2, 200, 100)}
    assert {tuple(row["path"][1:]) for row in rows(recorded, "heap", "--own-code", "--focus", "make")} == {
        ("main", "make", "malloc")}
