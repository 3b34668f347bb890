"""census bench, and the gate on its results. Each lap calls `spin`, whose count is known."""
import csv
import os
import pty
import re
import shutil
from pathlib import Path

import pytest

from harness import CENSUS, ROOT, Census, compile_program

HERE = Path(__file__).parent
ODD_NAME = 'a|<b, c>*(d)[1]"e"'
LIMIT = ["--benchmark-limit", "instructions=1%"]
SPIN = r'''void spin(long n);
asm(".text\n.type spin, @function\nspin: dec %rdi\n jnz spin\n ret\n.size spin, . - spin");
'''
MARKED = "#include <census/markers.h>\n#include <stdlib.h>\n#include <string.h>\n" + SPIN + r"""
// Each argument is NAME=LAPS,WORK.
int main(int count, char **words) {
  spin(9000);
  for (int i = 1; i < count; i++) {
    char *rest = words[i], *name = strsep(&rest, "=");
    for (long laps = strtol(rest, &rest, 10), work = atol(rest + 1); laps--;) {
      CENSUS_REGION(name);
      spin(work);
    }
  }
}
"""
BUMP = """#include <string.h>
#include <unistd.h>
void *malloc(size_t size) { return sbrk((size + 16) & ~15); }
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t size) { return old ? memmove(malloc(size), old, size) : malloc(size); }
void free(void *block) {}
"""


def laps_of(census, *arguments):
    return {row["name"]: row for row in census.rows("benchmark", *arguments)}


def spins(census, *arguments):
    """The instructions of `spin` in one lap of each benchmark."""
    return {name: row["instructions"] for name, row in laps_of(census, "--focus", "spin", *arguments).items()}


def with_shared_cache(folder):
    """Most of a recording's time would go into reading the C library's symbols again."""
    census = Census(folder)
    census.env["XDG_CACHE_HOME"] = str(folder.parent / "bench-cache")
    return census


@pytest.fixture
def census(tmp_path):
    return with_shared_cache(tmp_path)


@pytest.fixture(scope="module")
def google(tmp_path_factory):
    """census, in a folder with old.data and new.data."""
    census = with_shared_cache(tmp_path_factory.mktemp("google"))
    for name, flags in [("old", []), ("new", ["-DMORE"])]:
        compile_program(HERE / "suite.cc", census.folder / "suite", "-O1", "-lbenchmark", *flags)
        result = census.run("bench", "-q", "-o", f"{name}.data", "--", "./suite", status=len(flags),
                            env={"NOISE": name * 100} if flags else {})
    assert result.stdout == "" and 'complains failed: no "disk"' in result.stderr
    assert not list(census.tmpdir.iterdir())
    return census


@pytest.mark.xdist_group("google")
class TestGoogleBenchmark:
    def test_a_result_is_one_warm_lap_without_the_set_up(self, google):
        assert spins(google, "old.data") == {
            "sized/100/iterations:7": 201, "sized/200/threads:3": 401, "sized/300/min_time:2.000": 601, ODD_NAME: 602,
            "lazy": 21, "allocates": 0, "Fixture/changed": 0}
        rows = laps_of(google, "old.data")
        assert [rows[name]["laps"] for name in rows if "sized" in name and "min_time" not in name] == [3, 7]
        assert rows["sized/300/min_time:2.000"]["instructions"] < 601 + 30 and rows["lazy"]["cycles"]

    def test_other_benchmarks_change_nothing(self, google):
        rows = google.json("diff", "old.data", "new.data", "--by", "benchmark", "--metric", "instructions")["rows"]
        assert {row["name"][:15]: row["status"] for row in rows} == {
            "Fixture/changed": "changed", "an added one, w": "added", "crashes": "failed", "complains": "failed"}

    def test_a_regression_names_its_benchmark_and_line(self, google):
        lines = (HERE / "suite.cc").read_text().splitlines()
        line = 1 + next(i for i, text in enumerate(lines) if "the slower line" in text)
        google.run("baseline", "old.data", "-o", "old.txt")
        for old in ["old.data", "old.txt"]:
            result = google.json("check", old, "new.data", *LIMIT, status=1)
            [row] = result["rows"]
            assert (row["name"], row["level"], row["lines"][0]["line"]) == ("Fixture/changed", "benchmark", line)
            assert "execution" in row["cause"]
            assert result["totals"]["failed"] == ["crashes", "complains"] and len(result["totals"]["added"]) == 1
        comment = google.run("check", "old.data", "new.data", *LIMIT, "--markdown", status=1).stdout
        assert r'| a\|\<b, c\>\*(d)\[1\]"e" | same |' in comment and "SIGABRT" in comment
        assert re.search(rf"\| Fixture/changed \| broke a limit .*suite.cc:{line}.*Cause: ", comment, re.DOTALL)
        assert "crashes failed" in google.run("baseline", "new.data", status=2).stderr

    def test_a_name_chooses_a_benchmark(self, google):
        assert google.counts("function", "old.data", "--benchmark", ODD_NAME)["spin"] == 602
        table = google.run("report", "old.data", "--by", "benchmark", "--benchmark", ODD_NAME, "--csv").stdout
        assert [row["name"] for row in csv.DictReader(table.splitlines())] == [ODD_NAME]

    def test_markers_beside_a_suite_are_not_dropped(self, google):
        (google.folder / "marked.c").write_text(MARKED)
        compile_program(google.folder / "marked.c", google.folder / "marked")
        assert "markers too" in google.run("bench", "--", "sh", "-c", "./suite; ./marked a=1,1", status=125).stderr

    def test_another_allocator_after_a_run_without_it(self, google):
        (google.folder / "bump.c").write_text(BUMP)
        bump = compile_program(google.folder / "bump.c", google.folder / "bump.so", "-shared", "-fPIC")
        google.run("bench", "-q", "-o", "bump.data", "--", "env", f"LD_PRELOAD={bump}", "./suite",
                   "--benchmark_filter=lazy")
        assert spins(google, "bump.data") == {"lazy": 21}

    def test_a_script_starts_a_stripped_suite_with_a_filter(self, google):
        google.native("strip", "suite", "-o", "stripped")
        google.run("bench", "-q", "-o", "some.data", "--", "sh", "-ec", "./stripped --benchmark_filter=lazy; true")
        assert laps_of(google, "some.data").keys() == {"lazy"}
        assert "none matches" in google.run("bench", "--", "./suite", "--benchmark_filter=nothing", status=125).stderr
        (google.folder / "list").write_text("none: ./suite --benchmark_filter=nothing\n")
        google.run("bench", "-q", "--from", "list")
        assert laps_of(google).keys() == {"none"}


def test_criterion(census, build):
    program = build(HERE / "criterion.cc", "-O0")
    census.run("bench", "-q", "--", program, "--bench")
    assert spins(census) == {"group/a (b)": 201, "slow": 401, "twice": 802, "reads": 401}
    census.native("strip", program)
    assert "strip = false" in census.run("bench", "--", program, status=125).stderr


GO_SUITE = """package suite
import ("os"; "testing")
var sink int
//go:noinline
func spin(n int) { for i := 0; i < n; i++ { sink += i } }
func BenchmarkPanics(b *testing.B) { panic("boom") }
func BenchmarkReset(b *testing.B) { spin(9000); b.ResetTimer(); for i := 0; i < b.N; i++ { spin(100) } }
func BenchmarkPrints(b *testing.B) { b.Log("--- SKIP: BenchmarkNo"); os.Stdout.WriteString("Benchmarking... ") }
func BenchmarkMap(b *testing.B) { m := map[string]int{}; for i := 0; i < 2000; i++ { m[string(rune(i))] = i } }
func BenchmarkParent(b *testing.B) {
  spin(9000)
  b.Run("a (b)", func(b *testing.B) { b.StopTimer(); spin(9000); b.StartTimer(); spin(200) })
  b.ResetTimer()
  b.Run("c", func(b *testing.B) { spin(300) })
  b.Run("c/d", func(b *testing.B) { b.Skip("not today") })
}
"""


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_go(census, tmp_path):
    (tmp_path / "go.mod").write_text("module suite\n")
    (tmp_path / "suite_test.go").write_text(GO_SUITE)
    result = census.run("bench", "-q", "--", "go", "test", "-vet=off", "-bench", ".", status=1)
    assert re.search("BenchmarkPanics failed: .*boom", result.stderr)
    assert re.search("BenchmarkParent/c/d was skipped: .*not today", result.stderr)
    rows = laps_of(census, "--focus", "suite.spin")
    names = ["BenchmarkReset", "BenchmarkParent/a_(b)", "BenchmarkParent/c"]
    assert rows.keys() == {*names, "BenchmarkPanics", "BenchmarkPrints", "BenchmarkMap"}
    assert "entered unseen" not in result.stderr
    one, two, three = (rows[name]["instructions"] for name in names)
    assert three - two == two - one > 0 and one < 2 * (two - one)


@pytest.fixture
def marked(census, build):
    """marked(file, "NAME=LAPS,WORK", ...) counts a suite of markers."""
    program = build(MARKED, "-O1")
    return lambda file, *words: census.run("bench", "-q", "-o", file, "--", program, *words)


def test_a_marked_region_is_judged_by_one_lap(census, marked, tmp_path):
    marked("old.data", "a=3,100", "b=1,200", "gone=1,1")
    marked("new.data", "new=1,900", "b=5,300", "a=10,100")
    assert spins(census, "new.data") == {"a": 201, "b": 601, "new": 1801}
    result = census.run("check", "old.data", "new.data", *LIMIT, "--markdown", status=2)
    assert "'gone'" in result.stderr and "no verdict" in result.stdout
    [row] = census.json("check", "old.data", "new.data", *LIMIT, "--allow-removed", "gone", status=1)["rows"]
    assert (row["name"], row["change"]) == ("b", 200)
    assert [(each["name"], each["old"], each["new"]) for each in row["functions"]] == [("spin", 401, 601)]
    assert "from 1 to 5" in census.run("diff", "old.data", "new.data", "--benchmark", "b").stderr
    (tmp_path / "limits").write_text("benchmark * instructions=0%\nbenchmark b instructions=60%\nallow-removed gone\n")
    totals = census.json("check", "old.data", "new.data", "--config", "limits")["totals"]
    assert (totals["added"], totals["removed"]) == (["new"], ["gone"])


HELPED = "#include <census/markers.h>\n#include <valgrind/callgrind.h>\n" + SPIN + r"""
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
static pthread_barrier_t barrier;
static void *serve(void *unused) {
  for (long work = 100;; work += 100) pthread_barrier_wait(&barrier), spin(work), pthread_barrier_wait(&barrier);
}
static void ask(void) { pthread_barrier_wait(&barrier), pthread_barrier_wait(&barrier); }
static void start(char *program) {
  if (!fork()) spin(100), execl(program, program, "child", NULL);
  wait(NULL);
}
int main(int count, char **words) {
  if (*words[1] == 'c') return spin(200), 0;
  if (*words[1] == 'd') {
    start(*words);
    CALLGRIND_ZERO_STATS;
    start(*words);
    CALLGRIND_DUMP_STATS_AT("children");
    return 0;
  }
  pthread_barrier_init(&barrier, NULL, 2);
  { CENSUS_REGION("starts"); pthread_create(&(pthread_t){0}, NULL, serve, NULL); ask(); }
  { CENSUS_REGION("asks"); ask(); }
  ask();
  { CENSUS_REGION("children"); start(*words); }
  { CENSUS_REGION("outer"); for (int i = 0; i < 3; i++) { CENSUS_REGION("inner"); spin(100); } spin(1); }
}
"""


def test_a_lap_has_its_threads_children_and_inner_regions(census, build):
    program = build(HELPED, "-O1", "-pthread")
    census.run("bench", "-q", "--", program, "markers")
    assert spins(census) == {"starts": 201, "asks": 401, "children": 602, "outer": 606}
    census.run("bench", "-q", "--", program, "dumps")
    assert spins(census) == {"children": 602}
    census.record(program, "markers")
    assert census.counts("function", "--region", "children")["spin"] == 602


def test_one_benchmark_is_checked_against_a_profile_or_a_baseline(census, marked):
    marked("old.data", "a=3,100", "ab=1,200", "gone=1,1")
    marked("new.data", "a=3,100", "ab=1,300", "new=1,1")
    census.run("baseline", "old.data", "-o", "old.txt")
    for old in ["old.data", "old.txt"]:
        for name, status in [("a", 0), ("ab", 1), ("new", 0), ("gone", 2), ("misspelt", 2)]:
            census.run("check", old, "new.data", *LIMIT, "--benchmark", name, status=status)
        diff = census.json("diff", old, "new.data", "--by=benchmark", "--benchmark=ab", "--metric=instructions")
        assert [(row["name"], row["change"]) for row in diff["rows"]] == [("ab", 200)]
    census.run("check", "old.txt", "new.data", "--limit", "instructions=1%", "--benchmark", "a", status=2)
    census.run("diff", "old.txt", "new.data", "--by", "line", "--benchmark", "a", status=2)


def test_the_limits_of_the_guide(census, marked, tmp_path):
    guide = (ROOT / "docs" / "gating.md").read_text()
    (tmp_path / "perf.limits").write_text(re.findall(r"(?s)```\n(# perf.limits.*?)```", guide)[0])
    marked("old.data", "same=1,1000", "slower=1,1000", "idle=1,1000")
    marked("new.data", "same=1,1000", "slower=1,1020", "idle=1,10")
    rows = census.json("check", "old.data", "new.data", "--config", "perf.limits", status=1)["rows"]
    assert {row["name"] for row in rows} == {"slower", "idle"}


def test_a_slack_ceiling_is_told_of(census, marked):
    marked("new.data", "a=1,1000")
    cost = laps_of(census, "new.data")["a"]["instructions"]
    for ceiling, is_slack in [(2 * cost, False), (2 * cost + 1, True)]:
        warnings = census.json("check", "new.data", "--benchmark-limit", f"a:instructions={ceiling}")["warnings"]
        assert any("slack" in text for text in warnings) == is_slack


def test_the_store_has_a_history_of_each(census, marked):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    census.native(*git, "init")
    for words in [["a=1,100", "b=1,100"], ["a=2,150", "c=1,100"]]:
        census.native(*git, "commit", "--allow-empty", "-m", "a change")
        marked("census.data", *words)
        census.run("store", "add", "--name", "suite")
    rows = census.json("store", "log", "--metric", "instructions")["rows"]
    assert [(row["benchmark"], row.get("status"), row.get("change")) for row in rows] == [
        ("a", "changed", 100), ("c", "added", None), ("b", "removed", None), ("a", None, None), ("b", None, None)]
    assert [row["benchmark"] for row in census.json("store", "log", "--benchmark", "a")["rows"]] == ["a", "a"]


def test_callgrinds_requests_as_codspeed_makes_them(census, build):
    program = build("#include <stdlib.h>\n#include <valgrind/callgrind.h>\n" + SPIN + r"""
        int main(void) {
          if (!RUNNING_ON_VALGRIND || !getenv("CODSPEED_ENV")) return 1;
          CALLGRIND_DUMP_STATS_AT("Metadata: test 1.0");
          for (int i = 1; i <= 2; i++) {
            spin(9000);
            CALLGRIND_ZERO_STATS;
            CALLGRIND_START_INSTRUMENTATION;
            spin(100 * i);
            CALLGRIND_TOGGLE_COLLECT;
            spin(9000);
            CALLGRIND_TOGGLE_COLLECT;
            spin(1);
            CALLGRIND_STOP_INSTRUMENTATION;
            CALLGRIND_DUMP_STATS_AT(i == 1 ? "a.py::one" : "a.py::two");
          }
        }""")
    census.run("bench", "-q", "--", program)
    assert spins(census) == {"a.py::one": 204, "a.py::two": 404}


def test_a_list_of_commands(census, build, tmp_path):
    build(MARKED, "-O1")
    (tmp_path / "list").write_text("\ufeff# a comment\r\nwhole: ./program\r\n\r\nbad: false\r\n"
                                   'parts: ./program a=2,$WORK && test -z "$NOISE"\r\n')
    result = census.run("bench", "-q", "--env", "WORK", "--from", "list", env={"WORK": "100", "NOISE": "1"}, status=1)
    assert "bad failed: it exited with status 1" in result.stderr
    rows = laps_of(census, "--focus", "spin")
    costs = {name: row.get("instructions") for name, row in rows.items()}
    assert costs == {"whole": 18001, "parts/a": 201, "bad": None}
    assert census.json("check", "--benchmark-limit", "instructions=1G", status=1)["totals"]["failed"] == ["bad"]


def test_a_command_that_cannot_start_costs_no_other_result(census, tmp_path):
    (tmp_path / "list").write_text("missing: ./missing\nbuilt in: exit 3\ntext: ./list\ngood: true\n")
    assert "built in failed: it exited with status 3" in census.run("bench", "--from", "list", status=1).stderr
    assert {name for name, row in laps_of(census).items() if row.get("failure")} == {"missing", "built in", "text"}
    assert laps_of(census)["good"]["instructions"]


@pytest.mark.parametrize("text, cause", [("a: true\na: true\n", "list:2: 'a' is the name"), ("true\n", "list:1: write"),
                                         ("# nothing\n", "lists no command")])
def test_a_bad_list(census, tmp_path, text, cause):
    (tmp_path / "list").write_text(text)
    assert cause in census.run("bench", "--from", "list", status=125).stderr


def test_nothing_passes_without_a_benchmark(census):
    assert "has no benchmarks" in census.run("bench", "--", "true", status=125).stderr
    census.run("bench", "--", "./missing", status=127)
    census.run("bench", "--", "false", status=1)
    assert not census.json("check", "--limit", "instructions=1G", status=1)["totals"]["passed"]
    census.record("true")
    assert "has no benchmarks" in census.run("check", "--benchmark-limit", "instructions=1G", status=2).stderr


def test_progress_shows_on_a_terminal(census, build):
    screen, terminal = pty.openpty()
    census.native("setsid", "-wc", "sh", "-c", '"$0" bench -- "$1" a=1,1', CENSUS, build(MARKED),
                  stdin=terminal, stderr=terminal)
    assert b"census: running program" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
