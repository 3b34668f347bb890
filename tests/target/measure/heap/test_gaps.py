"""No gate passes where census could not look, and what it could see is still judged."""
import sqlite3
from subprocess import PIPE

import pytest

from harness import CENSUS
from measure.heap.heaped import FLAGS, PRELUDE, record, sums

LEAK = "FUNCTION void lose(void) { void *volatile block = malloc(100); block = NULL; }"
HEAP = ["--heap"]


def leak_gate(census, *options):
    return census.run("heap", "--fail-on-leak", *options, status=None).returncode


def gate(census, limit, *options):
    return census.run("check", "--limit", limit, *options, status=None).returncode


@pytest.fixture
def programs(build):
    build(PRELUDE + "int main(void) { free(malloc(5)); }", *FLAGS, name="clean")
    build(PRELUDE + LEAK + "int main(void) { lose(); }", *FLAGS, name="leaky")
    build(PRELUDE + LEAK + "int main(void) { lose(); }", *FLAGS, "-static", "-s", name="hidden")


def test_a_child_whose_allocator_is_not_found(census, programs):
    result = census.record("sh", "-c", "./hidden; ./clean; true", flags=HEAP)
    assert "no malloc was found in hidden" in result.stderr
    assert (leak_gate(census), gate(census, "allocations=1M"), gate(census, "instructions=1G")) == (2, 2, 0)
    assert (leak_gate(census, "--process", "clean"), gate(census, "allocations=1", "--process", "clean")) == (0, 0)
    assert sqlite3.connect(census.folder / "census.data").execute(
        "SELECT name, aspect FROM gaps JOIN processes ON processes.id = process").fetchall() == [
            ("hidden", "allocations")]


def test_merges_baselines_and_the_store_keep_a_gap(census, programs):
    census.run("record", "-q", "--heap", "-o", "whole.data", "--", "./clean")
    census.record("sh", "-c", "./hidden; ./clean; true", flags=HEAP)
    census.run("merge", "-o", "all.data", "whole.data", "census.data")
    assert [leak_gate(census, "-i", "all.data", *rank) for rank in ([], ["--rank", "0"], ["--rank", "1"])] == [2, 0, 2]
    census.run("baseline", "-o", "base")
    census.native("git", "init", "-q")
    census.native("git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-q", "--allow-empty", "-m", "one")
    census.run("store", "add", "--name", "it")
    for old in "base", "@HEAD:it":
        assert [gate(census, limit, old, "whole.data") for limit in ("allocations=1%", "instructions=1%")] == [2, 0]


@pytest.mark.parametrize("script, status", [("./clean; ./clean", 0), ("./leaky; ./clean", 1), ("exec ./leaky", 1)])
def test_a_script_is_gated(script, status, census, programs):
    census.record("sh", "-c", script, flags=HEAP)
    assert leak_gate(census) == status


@pytest.mark.parametrize("program, status", [("clean", 0), ("leaky", 1)])
def test_make_is_gated(program, status, census, programs):
    (census.folder / "Makefile").write_text(f"test:\n\t./clean && ./{program}\n")
    census.record("make", "test", flags=HEAP, env={"MAKEFLAGS": "", "MAKELEVEL": ""})
    assert leak_gate(census) == status


@pytest.mark.parametrize("flags", [[], ["-O2", "-static"]], ids=["dynamic", "static"])
@pytest.mark.parametrize("call", [
    'execl("/bin/true", "true", strdup("word"), NULL)',
    'execvp(strdup("true"), words())',
    'execve(strdup("/bin/true"), words(), words())',
    'fexecve(open("/bin/true", 0), words(), words())',
    'syscall(59, strdup("/bin/true"), words(), NULL)',
])
def test_what_is_lost_before_exec_is_a_leak_and_what_is_passed_is_not(call, flags, census, build):
    record(census, build, LEAK + """
        FUNCTION char **words(void) { char **all = calloc(2, 8); all[0] = strdup("true"); return all; }
        int main(void) { lose(); %s; return 1; }""" % call, *flags)
    assert census.json("heap")["totals"]["lost_bytes"] == 100 and leak_gate(census) == 1


FAILED_EXEC = LEAK + """
    char *volatile kept;
    FUNCTION void hold(void) { kept = (char *)malloc(64) + 8; }
    FUNCTION void later(void) { kept = malloc(7); }
    int main(int count, char **words) {
      hold(), lose();
      char *large = calloc(1, 100000), *many[200] = {0};
      for (int i = 0; i < 199; i++) many[i] = memset(large, 'x', 99999);
      execv("/bin/true", many);
      free(large), free(kept - 8), later();
      if (count > 1) raise(SIGKILL);
    }"""


def test_a_program_goes_on_after_an_exec_that_failed(census, build):
    record(census, build, FAILED_EXEC)
    rows = census.json("heap")["rows"]
    assert [sums(rows, name, "live_bytes", "lost_bytes", "interior_bytes") for name in ("hold", "lose", "later")] == [
        (0, 0, 0), (100, 100, 0), (7, 0, 0)]
    record(census, build, FAILED_EXEC, arguments=["die"], status=137)
    assert leak_gate(census, "--ignore", "lose") == 2


def test_a_child_that_is_not_followed(census, programs):
    census.record("./clean", flags=[*HEAP, "--no-children"])
    assert (leak_gate(census), gate(census, "allocations=1")) == (0, 0)
    for script in "./leaky; true", "(./leaky); true":
        census.record("sh", "-c", script, flags=[*HEAP, "--no-children"])
        assert (leak_gate(census), gate(census, "allocations=1M"), gate(census, "instructions=1G")) == (2, 2, 0)


def test_a_program_that_runs_natively(census, build, programs):
    record(census, build, """
        #include <sys/resource.h>
        int main(void) {
          close(0), dup(1);
          setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
          execl("./hidden", "hidden", NULL);
        }""")
    assert "ran natively" in census.run("heap", "--fail-on-leak", status=2).stderr.splitlines()[-1]
    assert gate(census, "allocations=1M") == 1


def test_a_raw_file_that_fills_up(census, build):
    program = build(PRELUDE + LEAK + """
        int main(void) { for (int i = 0; i < 400; i++) if (fork()) wait(NULL); else exit(0); lose(); }""", *FLAGS)
    result = census.native("sh", "-c", f"ulimit -f 8000; exec {CENSUS} record -q --heap -- {program}")
    assert "ran out of room" in result.stderr
    assert leak_gate(census, "--ignore", "lose") == 2 and gate(census, "allocations=1M") == 1


def test_a_process_that_outlives_the_run(census, build):
    source = "int main(void) { int ends[2]; pipe(ends); if (fork()) return close(ends[1]), read(ends[0], ends, 1);" \
             " close(1), close(2), close(ends[1]); read(0, ends, 1); }"
    with census.start("record", "-q", *HEAP, "--", build(PRELUDE + source, *FLAGS), stdin=PIPE) as recorder:
        assert recorder.wait() == 0 and leak_gate(census) == 2


def test_an_allocator_that_was_missed_or_misnamed(census, build):
    source = """
        static char arena[64];
        FUNCTION void *get(size_t size) { return arena; }
        FUNCTION void *other_get(size_t size) { return arena + 32; }
        FUNCTION void put(void *block) {}
        int main(void) { put(get(1)); put(other_get(1)); }"""
    for names, status in ("get,put", 2), ("got", 2), ("get,put,other_get(size)", 0):
        record(census, build, source, options=["--allocator", names])
        assert (leak_gate(census), gate(census, "allocations=2")) == (status, status)


@pytest.mark.parametrize("option", ["--process", "--thread", "--region", "--focus"])
def test_a_filter_that_chooses_nothing(option, census, programs):
    census.record("./leaky", flags=HEAP)
    assert leak_gate(census, option, "nosuch") == 2


def test_a_region_that_never_began(census, programs):
    census.record("./leaky", flags=[*HEAP, "--only-in", "nosuch"])
    assert leak_gate(census) == 2


def test_calls_that_were_not_kept_spoil_no_count(census, build):
    source = "int main(void) { for (int i = 0; i < 100; i++) free(malloc(1)); }"
    assert "only the first" in record(census, build, source, options=["--trace", "--max-calls", "16"]).stderr
    assert (leak_gate(census), gate(census, "allocations=100"), gate(census, "allocations=99")) == (0, 0, 1)


def test_a_merged_rank_that_was_recorded_without_its_heap(census, programs):
    census.record("./clean", flags=[*HEAP, "-o", "seen.data"])
    census.record("./leaky", flags=["-o", "unseen.data"])
    census.run("merge", "-o", "census.data", "seen.data", "unseen.data")
    assert [leak_gate(census, *rank) for rank in ([], ["--rank", "0"], ["--rank", "1"])] == [2, 0, 2]


def test_coverage_of_what_was_not_seen(census, build, programs):
    def coverage_gate(*options):
        return census.run("coverage", "--fail-under", "50", *options, status=None).returncode

    build("int main(void) {}", "-g0", name="bare")
    census.record("sh", "-c", "./clean; ./bare")
    assert (coverage_gate(), coverage_gate("--ignore", "bare"), coverage_gate("--by", "function")) == (2, 0, 0)
    assert coverage_gate("--by", "branch") == 2
    census.record("sh", "-c", "./clean; ulimit -n 4; exec ./leaky")
    assert "ran natively" in census.run("coverage", "--fail-under", "50", status=2).stderr.splitlines()[-1]
