"""What `census heap` shows, and its gate."""
import sqlite3

import pytest

from harness import Census, compile_program
from measure.heap.heaped import FLAGS, PRELUDE, line_of, record

SOURCE = PRELUDE + """
    static inline __attribute__((always_inline)) void *inlined(void) { return malloc(10); }
    FUNCTION void known(void) { void **outer = inlined(); *outer = strdup("child"); }
    FUNCTION void known_too(void) { calloc(4, 5); }
    FUNCTION void tidy(void) {
      void *block = malloc(1000);
      block = realloc(block, 3000);
      free(block);
    }
    FUNCTION void known_to(void) {}
    int main(void) { known(); known_too(); known_to(); for (int i = 0; i < 50; i++) tidy(); }
"""


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    census = Census(tmp_path_factory.mktemp("leaky"))
    (census.folder / "leaky.c").write_text(SOURCE)
    program = compile_program(census.folder / "leaky.c", census.folder / "program", *FLAGS)
    summary = census.run("record", "--heap", "--trace", "--", program).stderr
    assert "Heap: 103 allocations, 200,036 bytes, 3,036 at the peak, 36 lost" in summary
    assert "Next: census heap" in summary
    return census


def test_sites_name_the_users_line(leaky):
    rows = leaky.json("heap")["rows"]
    assert [row["bytes"] for row in rows] == [150000, 50000, 20, 10, 6]
    assert rows[0]["peak_share"] == 3000 / 3036
    assert rows[3]["path"][-4:] == ["main", "known", "inlined", "malloc"]
    assert rows[4]["path"][-3:] == ["known", "strdup", "malloc"]
    assert rows[4]["site"] == f"known (leaky.c:{line_of(SOURCE, 'child')})"


def test_filters(leaky):
    assert [row["bytes"] for row in leaky.json("heap", "--focus", "known")["rows"]] == [10, 6]
    assert [row["bytes"] for row in leaky.json("heap", "--leaks", "--main-only")["rows"]] == [20, 10]
    assert "no allocations are left" in leaky.run("heap", "--ignore", "main").stderr


@pytest.mark.parametrize("view", ["site", "time", "call", "bad-free"])
def test_every_format(view, leaky):
    text = leaky.run("heap", "--by", view, env={"COLUMNS": "80"}).stdout
    assert max(map(len, text.splitlines())) <= 80 and "lost_bytes 36" in text
    assert "lost_bytes 36" in leaky.run("heap", "--by", view, "--markdown").stdout
    rows = leaky.json("heap", "--by", view)["rows"]
    assert len(leaky.run("heap", "--by", view, "--csv").stdout.splitlines()) == len(rows) + 1


def test_calls(leaky):
    calls = leaky.json("heap", "--by", "call", "--focus", "tidy")["rows"]
    assert [call["name"] for call in calls] == ["malloc", "realloc", "free"] * 50
    first, second, third = calls[:3]
    assert first["args"] == {"size": 1000} and first["line"] == line_of(SOURCE, "malloc(1000)")
    assert second["args"] == {"pointer": first["result"], "size": 3000}
    assert third["args"] == {"pointer": second["result"]} and "result" not in third
    assert [call["bytes"] for call in calls[:3]] == [1000, 3000, 0]
    assert leaky.json("heap", "--by", "call", "--focus", "tidy", "--top", "3")["rows"] == calls[:3]


def test_calls_past_the_limit_are_still_counted(census, build):
    source = "int main() { for (int i = 0; i < 50; i++) delete new long; }"
    record(census, build, source, options=["--trace", "--max-calls", "21"], language="cc")
    calls = census.json("heap", "--by", "call")
    assert [call["name"] for call in calls["rows"][1:]] == ["operator new", "operator delete"] * 10
    assert calls["totals"]["allocations"] == 51 and not calls["complete"]


def test_few_rows_still_span_the_run(leaky):
    every = leaky.json("heap", "--by", "time")["rows"]
    few = leaky.json("heap", "--by", "time", "--top", "4")["rows"]
    assert [row["time_ns"] for row in every] == sorted(row["time_ns"] for row in every)
    assert len(few) == 4 and (few[-1]["time_ns"], few[-1]["live_bytes"]) == (every[-1]["time_ns"], 36)
    assert max(row["peak_bytes"] for row in few) == 3036


def block(*frames, kind="Memcheck:Leak"):
    return "{\n  <name>\n  " + "\n  ".join([kind, *frames]) + "\n}\n"


@pytest.mark.parametrize("rules, lost", [
    ("", 36),
    ("known\n", 20),
    ("known_to\n", 36),
    ("^known_t\n", 16),
    ("leaky.c\n", 0),
    (f"leaky.c:{line_of(SOURCE, 'calloc')}\n", 16),
    ("inlined\n", 26),
    ("inlined\nknown_too\n", 0),
    ("\ufeff# known\r\n\r\n  known  # a reason\r\nknown_too\r\n", 0),
    ("leak:known\n", 0),
    ("LEAK: ^known$\n", 20),
    ("leak:kn*too\n", 16),
    (block("match-leak-kinds: definite", "fun:calloc", "fun:known_too", "fun:main", "fun:(below main)"), 16),
    (block("fun:calloc", "fun:main"), 36),
    (block("fun:malloc", "...", "fun:main"), 20),
    (block("fun:malloc", "fun:known"), 26),
    (block("fun:?alloc", "obj:*/program", "src:leaky.c"), 0),
    (block("match-leak-kinds: reachable", "..."), 36),
    (block("write(buf)", "...", kind="Memcheck:Param"), 36),
])
def test_suppressions(rules, lost, leaky, tmp_path):
    (tmp_path / "known leaks").write_bytes(rules.encode())
    heap = leaky.json("heap", "--fail-on-leak", "--suppressions", tmp_path / "known leaks", status=int(lost != 0))
    assert heap["totals"]["lost_bytes"] == sum(row["lost_bytes"] for row in heap["rows"]) == lost
    assert sum(row.get("suppressed_bytes", 0) for row in heap["rows"]) == 36 - lost


@pytest.mark.parametrize("rules, status, message", [
    (b"tidy\n", 0, "rules:1 matches no leak"), (b"known\n\na(b\n", 2, "rules:3"), (b"leak:\n", 2, "needs a function"),
    (b"{\nname\n", 2, "has no }"), (block("main").encode(), 2, "rules:4: a frame is"),
    ("known".encode("utf-16"), 2, "UTF-16"), (b"rule\n" * 10001, 2, "more than 10000"), (None, 2, "cannot open")])
def test_troubled_suppressions(rules, status, message, leaky, tmp_path):
    if rules:
        (tmp_path / "rules").write_bytes(rules)
    assert message in leaky.run("heap", "--suppressions", tmp_path / "rules", status=status).stderr


def test_kept_calls_of_allocators_are_not_taken_for_an_empty_selection(leaky):
    assert "see `census heap --by call`" in leaky.run("report", "--by", "call").stderr
    assert "--trace --time" in leaky.run("export", "--format", "chrome", status=2).stderr


def test_text_groups_the_digits_of_moments(leaky):
    for view in "call", "time":
        assert f'{leaky.json("heap", "--by", view)["rows"][-1]["time_ns"]:,}' in leaky.run(
            "heap", "--by", view, "--top", "0").stdout


def test_the_gate_passes_only_what_was_scanned(census, build):
    source = "void *kept; int main(int count, char **words) { kept = malloc(5); if (count > 1) raise(SIGKILL); }"
    record(census, build, source)
    census.run("heap", "--fail-on-leak")
    assert "--heap --trace" in census.run("heap", "--by", "call").stderr
    record(census, build, source, arguments=["die"], status=137)
    assert "was not scanned" in census.run("heap", "--fail-on-leak", status=2).stderr
    heap = census.json("heap")
    assert heap["totals"]["live_bytes"] == 5 and "lost_bytes" not in heap["totals"]


def test_a_profile_without_a_heap(census):
    census.record("true")
    assert "record --heap" in census.run("heap", status=2).stderr


def test_a_damaged_profile(leaky, tmp_path):
    (tmp_path / "damaged").write_bytes((leaky.folder / "census.data").read_bytes())
    with sqlite3.connect(tmp_path / "damaged") as database:
        database.execute("UPDATE heap_sites SET node = 99999999")
    assert "damaged" in leaky.run("heap", "-i", tmp_path / "damaged", status=2).stderr


def test_the_heap_s_figures_are_metrics_of_paths(census, build):
    source = """
        FUNCTION void brief(void) { free(malloc(100)); }
        FUNCTION void lose(void) { calloc(3, 1000); }
        int main(int count, char **words) {
          for (int i = 0; i < 7; i++) brief();
          lose();
          if (count > 1) raise(SIGKILL);
        }"""
    record(census, build, source)
    for metric, brief, lose in ("allocations", 7, 1), ("bytes", 700, 3000), ("lost_bytes", 0, 3000):
        report = census.json("report", "--metric", metric)
        inclusive = {row["name"]: row["inclusive"] for row in report["rows"]}
        assert (inclusive.get("brief", 0), inclusive["lose"], report["totals"][metric]) == (brief, lose, brief + lose)
    callers = census.run("callers", "malloc", "--metric", "bytes")
    assert "700" in callers.stdout and "no metric" not in callers.stderr
    assert "did you mean 'bytes'" in census.run("tree", "--metric", "byte", status=2).stderr
    record(census, build, source, arguments=["killed"], status=137)
    for command in ["tree"], ["export", "--format", "folded"]:
        assert "not scanned for leaks" in census.run(*command, "--metric", "lost_bytes", status=2).stderr
