"""tree, callers, callees, report --by path and --own-code, on programs whose costs are known."""
import sqlite3

import pytest

from harness import Census, compile_program
from measure.pathed import build_with_spin, ending_in, functions, paths, spun

SHOP = """
static inline __attribute__((always_inline)) void wrap(void) {
  spin(3000);  // in wrap
}
KEEP void pack(void) {
  spin(20000);  // first in pack
  spin(10000);  // second in pack
}
KEEP void ship(void) {
  pack();  // in ship
  wrap();  // calls wrap
}
KEEP int order(const void *left, const void *right) { spin(50); return left != right; }
int main(void) {
  for (int i = 0; i < 10; i++) ship();  // calls ship
  pack();  // in main
  qsort((int[]){1, 2}, 2, sizeof(int), order);
}
"""
PACK = spun(20000)[1] + spun(10000)[1]


def line_of(source, text):
    return next(number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    census = Census(tmp_path_factory.mktemp("shop"))

    def build(text, *flags):
        (census.folder / "shop.c").write_text(text)
        return compile_program(census.folder / "shop.c", census.folder / "shop", *flags)

    census.summary = census.run("record", "--", build_with_spin(build, SHOP)).stderr
    census.line = lambda text: line_of(census.folder / "shop.c", text)
    return census


def tree(census, *options):
    return {" ".join(row["path"]): row for row in census.json("tree", *options)["rows"]}


def drawing(census, *options):
    heading, *lines = census.run("tree", *options).stdout.splitlines()[2:]
    return [line[heading.index("function"):] for line in lines if not line.startswith("There are more rows")]


def test_the_summary_has_the_hottest_path(shop):
    line, = (line for line in shop.summary.splitlines() if line.startswith("Hottest path ("))
    assert line.endswith("main > ship > pack > spin")


def test_frames_have_call_sites_and_inlined_calls(shop):
    row, = (row for row in shop.rows("path") if "wrap" in row["path"])
    assert row["path"][-4:] == ["main", "ship", "wrap", "spin"]
    assert [(frame["function"], frame["line"], frame.get("inlined")) for frame in row["frames"][-4:-1]] == [
        ("main", shop.line("calls ship"), None), ("ship", shop.line("calls wrap"), None),
        ("wrap", shop.line("in wrap"), True)]
    assert all(frame["address"] for frame in row["frames"])
    assert (row["calls"], row["instructions"]) == spun(3000, 10)


@pytest.mark.parametrize("column", ["instructions", "inclusive", "calls"])
def test_the_top_rows_are_the_first_of_all(shop, column):
    everything = shop.rows("path", "--sort", column)
    assert [row[column] for row in shop.rows("path", "--sort", column, "--top", "7")] == [
        row[column] for row in everything[:7]]
    assert f"{len(everything) - 20} more rows" in shop.run("report", "--by", "path", "--sort", column).stdout


def test_the_tree_merges_call_sites(shop):
    rows = tree(shop, "--root", "main", "--ignore", "qsort")
    assert (rows["main ship pack spin"]["calls"], rows["main ship pack spin"]["instructions"]) == (20, 10 * PACK)
    assert rows["main ship wrap spin"]["inclusive"] == spun(3000, 10)[1]
    assert rows["main ship wrap"]["inlined"] and "calls" not in rows["main ship wrap"]
    for path, row in rows.items():
        within = [other for other in rows.values() if other["path"][:len(row["path"])] == row["path"]]
        assert row["inclusive"] == sum(other["instructions"] for other in within), path


def test_the_tree_is_drawn(shop):
    assert drawing(shop, "--root", "main", "--focus", "pack", "--focus", "ship") == [
        "main", "├ ship", "│ ├ pack", "│ │ ↳ spin", "│ └ wrap (inlined)", "│   ↳ spin", "└ pack", "  ↳ spin"]
    assert drawing(shop, "--root", "main", "--top", "3") == ["main", "↳ ship", "↳ pack"]
    assert drawing(shop, "--root", "ship", "--depth", "2") == ["ship", "├ pack", "└ wrap (inlined)"]
    assert drawing(shop, "--root", "main", "--depth", "2", "--main-only", "--sort", "name") == [
        "main", "├ order", "├ pack", "└ ship"]
    assert 20 <= len(drawing(shop)) <= 50


def test_the_tree_from_the_bottom_up(shop):
    rows = tree(shop, "--bottom-up", "--root", "main")
    assert next(iter(rows)) == "spin"
    assert {path: (rows[path]["calls"], rows[path]["instructions"]) for path in rows if "pack spin" in path} == {
        "pack spin": (22, 11 * PACK), "ship pack spin": (20, 10 * PACK), "main ship pack spin": (20, 10 * PACK),
        "main pack spin": (2, PACK)}
    assert rows["pack"]["inclusive"] == functions(shop)["pack"]["inclusive"]


def test_callers_and_callees(shop):
    def sites(*command):
        return [(row["name"], row["line"], row["calls"], row["inclusive"]) for row in shop.json(*command)["rows"]]

    each = functions(shop)["pack"]["instructions"] // 11 + PACK
    assert sites("callers", "pack") == [("ship", shop.line("in ship"), 10, 10 * each),
                                        ("main", shop.line("in main"), 1, each)]
    assert sites("callees", "pack") == [("spin", shop.line("first in pack"), *spun(20000, 11)),
                                        ("spin", shop.line("second in pack"), *spun(10000, 11))]
    assert sites("callers", "pack", "--ignore", "ship") == [("main", shop.line("in main"), 1, each)]
    assert shop.json("callees", "wrap")["rows"][0]["path"] == ["ship", "wrap", "spin"]


def test_filters_choose_paths(shop):
    assert ending_in("spin", paths(shop, "--focus", "ship", "--ignore", "pack")) == {"main ship spin": spun(3000, 10)}
    assert {row["frames"][-1]["module"] for row in shop.rows("path", "--main-only")} == {"shop"}
    assert functions(shop, "--focus", "ship")["ship"] == functions(shop)["ship"]


@pytest.mark.parametrize("command, warning", [
    (["callers", "pakc"], "did you mean 'pack'"), (["tree", "--root", "nothing_at_all"], "matches no function"),
    (["callees", "spin"], "no call from 'spin'")])
def test_an_empty_result_says_why(shop, command, warning):
    assert warning.lower() in " ".join(shop.json(*command)["warnings"]).lower()


@pytest.mark.parametrize("command, error", [
    (["tree", "--sort", "path"], "ordered by inclusive"), (["callers", "(a"], "(a"),
    (["report", "--by", "block", "--own-code"], "--own-code needs")])
def test_bad_options(shop, command, error):
    assert error in shop.run(*command, status=2).stderr


def test_a_flat_profile_names_the_remedy(census):
    census.record("true", flags=["--flat"])
    for command in "tree", "callers main", "callees main", "report --by path", "report --own-code":
        assert "record again without --flat" in census.run(*command.split(), status=2).stderr
    assert not {"inclusive", "calls"} & census.rows()[0].keys()


@pytest.mark.parametrize("change", [
    "paths SET nodes = x'0501'", "paths SET nodes = x'00ffff7f'", "paths SET edges = x'630000'",
    "paths SET edges = x'01ffff7f00'", "scopes SET paths = x'0201'", "paths SET nodes = x''"])
def test_malformed_paths_are_refused(shop, census, change):
    (census.folder / "census.data").write_bytes((shop.folder / "census.data").read_bytes())
    with sqlite3.connect(census.folder / "census.data") as database:
        database.execute("UPDATE " + change)
    assert "call paths are malformed" in census.run("tree", status=2).stderr


LIBRARY_USER = """
#include <algorithm>
#include <cstdlib>
#include <vector>
__attribute__((noipa)) void allocate() {
  for (int i = 0; i < 1000; i++) {
    void *volatile block = malloc(64);  // allocates
    free(block);  // frees
  }
}
__attribute__((noipa)) void arrange(std::vector<int> &numbers) {
  std::sort(numbers.begin(), numbers.end(), [](int left, int right) {  // sorts
    return left % 1009 < right % 1009;  // compares
  });
}
int main() {
  allocate();
  std::vector<int> numbers;
  for (int i = 0; i < 20000; i++)
    numbers.push_back(i * 7919);  // fills
  arrange(numbers);
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_own_code_takes_the_cost_of_libraries(census, build, level):
    census.record(build(LIBRARY_USER, level, "-Wl,-z,now", language="cc"))
    source, total = census.folder / "program.cc", census.json("report")["totals"]["instructions"]
    own, plain = functions(census, "--own-code"), functions(census)
    assert own["allocate"]["instructions"] == plain["allocate"]["inclusive"]
    assert not any(name.startswith(("std::", "malloc")) for name in own)

    rows = census.rows("line", "--own-code")
    assert sum(row["instructions"] for row in rows) == total
    assert sum(row["instructions"] for row in census.rows("function", "--own-code")) == total
    assert {row.get("file") for row in rows} == {str(source), None}

    def cost(rows, text):
        return sum(row["instructions"] for row in rows
                   if (row.get("file"), row.get("line")) == (str(source), line_of(source, text)))

    flat = census.rows("line")
    call, = (row for row in census.json("callees", "allocate")["rows"] if row["line"] == line_of(source, "allocates"))
    assert cost(rows, "allocates") == cost(flat, "allocates") + call["inclusive"] + 1000  # a jump in the stub for each
    assert cost(rows, "compares") == cost(flat, "compares") > 20000
    assert cost(rows, "fills") > cost(flat, "fills") + 20000
    assert sum(cost(rows, text) for text in ("sorts", "compares", "  });")) > 0.99 * plain["arrange"]["inclusive"]


def test_a_root_that_no_path_goes_through_is_explained(census, build):
    census.record(build('#include <stdio.h>\nint main(void) { puts(""); }'))
    assert "no call path goes through --root 'puts@plt'" in census.run("tree", "--root", "puts@plt").stderr
