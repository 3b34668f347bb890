"""Threads and child processes are counted exactly, into one profile."""
import re
import struct

import pytest

from engine.counted import assert_counts, both_thresholds, build_with_work, work_counts
from harness import ROOT

pytestmark = both_thresholds

UNIT_LIMITS = (ROOT / "src/target/engine/translate/graph.h").read_text()
# The most by which a thread that is stopped from outside may be miscounted.
TRANSLATION_UNIT_INSTRUCTIONS = int(re.search(r"MAX_GRAPH_INSTRUCTIONS = (\d+)", UNIT_LIMITS)[1])
# More than a thread, or a process from exec to exit, runs in the C library.
THREAD_OVERHEAD, PROCESS_OVERHEAD = 20_000, 1_000_000

# The children are forked while the threads run, and after the parent has counted in the same function.
THREADS_AND_CHILDREN = """
    int main(int argc, char **argv) {
      pthread_t threads[8];
      work(1000);
      for (long i = 0; i < 8; i++) pthread_create(&threads[i], NULL, work_in_thread, (void *)((i + 1) * 1000000));
      for (long i = 0; i < 4; i++)
        if (!fork()) {
          work((i + 10) * 1000000);
          if (argc > 1) raise(SIGKILL);
          _exit(0);
        }
      for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
      while (wait(NULL) > 0) continue;
      if (argc > 1) raise(SIGKILL);
    }"""
THREAD_LAPS = [millions * 1_000_000 for millions in range(1, 9)]
CHILD_LAPS = [millions * 1_000_000 for millions in range(10, 14)]


def assert_rows_exceed(rows, laps, overheads):
    """Each row, from the smallest, has the work of one list of laps and less than its overhead besides."""
    counts = sorted(row["instructions"] for row in rows)
    assert len(counts) == len(laps)
    for count, own_laps, overhead in zip(counts, laps, overheads):
        assert 0 < count - sum(work_counts(*own_laps).values()) < overhead


def test_threads_and_children_in_one_function(census, build, env):
    census.record(build_with_work(build, THREADS_AND_CHILDREN), env=env)
    assert_counts(census, work_counts(1000, *THREAD_LAPS, *CHILD_LAPS))
    report = census.json("report")
    assert (report["complete"], report["warnings"]) == (True, [])

    threads, processes = census.rows("thread"), census.rows("process")
    for rows in threads, processes:
        assert sum(row["instructions"] for row in rows) == report["totals"]["instructions"]
    each_thread = [[laps] for laps in [1000, *THREAD_LAPS, *CHILD_LAPS]]
    assert_rows_exceed(threads, each_thread, [PROCESS_OVERHEAD] + [THREAD_OVERHEAD] * 12)
    assert_rows_exceed(processes, [*each_thread[-4:], [1000, *THREAD_LAPS]], [THREAD_OVERHEAD] * 4 + [PROCESS_OVERHEAD])
    assert {row["name"] for row in processes} == {"program"}


def test_sigkill_after_the_work(census, build, env):
    census.record(build_with_work(build, THREADS_AND_CHILDREN), "kill", env=env, status=137)
    assert_counts(census, work_counts(1000, *THREAD_LAPS, *CHILD_LAPS))
    report = census.json("report")
    assert not report["complete"] and report["warnings"]


def test_short_threads_that_follow_one_another(census, build, env):
    program = build_with_work(build, """
        int main(void) {
          for (long laps = 2; laps <= 1000; laps += 2) {
            pthread_t thread;
            pthread_create(&thread, NULL, work_in_thread, (void *)laps);
            pthread_join(thread, NULL);
          }
        }""")
    census.record(program, env=env)
    assert_counts(census, work_counts(*range(2, 1001, 2)))
    assert len(census.rows("thread")) == 501


@pytest.mark.parametrize("ending, status", [("raise(SIGKILL)", 137), ("_exit(0)", 0)], ids=["killed", "exit"])
def test_threads_stopped_in_mid_run(census, build, env, tmp_path, ending, status):
    """Each thread keeps its laps in a file. Two laps are ten instructions of `forever` and two of `leaf`."""
    program = build_with_work(build, """
        void *forever(void *);
        FUNCTION(forever, "1: incq (%%rdi); testb $1, (%%rdi); jz 2f; call leaf; nop; 2: jmp 1b");
        int main(void) {
          volatile long (*laps)[8] = mmap(NULL, PAGE, RW, MAP_SHARED, open("laps", O_RDWR), 0);
          pthread_t thread;
          for (int i = 0; i < 4; i++) pthread_create(&thread, NULL, forever, (void *)laps[i]);
          for (int i = 0; i < 4; i++)
            while (*laps[i] < 1000000) usleep(100);
          %s;
        }""" % ending)
    (tmp_path / "laps").write_bytes(bytes(4 * 64))
    census.record(program, env=env, status=status)
    laps = sum(count for count, in struct.iter_unpack("q56x", (tmp_path / "laps").read_bytes()))
    counts = census.counts()
    assert abs(counts["forever"] - 5 * laps) + abs(counts["leaf"] - laps) <= 4 * TRANSLATION_UNIT_INSTRUCTIONS
    assert all(0 <= row["executions"] < 2**40 for row in census.rows("block"))


def test_exec_chain(census, build, env):
    """Each stage is given one argument fewer, and first makes an exec that fails."""
    program = build_with_work(build, """
        int main(int argc, char **argv) {
          work(argc * 1000);
          execl("missing", "missing", NULL);
          work(10);
          argv[argc - 1] = NULL;
          return argc > 1 ? execv(argv[0], argv) : 9;
        }""")
    census.record("sh", "-c", f"exec '{program}' a b c", env=env, status=9)
    assert_counts(census, work_counts(4000, 3000, 2000, 1000, 10, 10, 10, 10))
    assert census.json("report")["complete"]


SPAWNING = """
    #include <spawn.h>
    int main(int argc, char **argv) {
      char *again[] = {argv[0], "child", NULL};
      if (argc > 1) return work(70000) != 35000;
      work(100);
      for (volatile int i = 0; i < 6; i++) {
        pid_t child = i < 4 ? vfork() : fork();
        if (child == 0) {
          work(3000);
          _exit(i % 2 ? execv(argv[0], again) : 0);
        }
        if (status_of(child)) return 1;
      }
      pid_t child;
      if (posix_spawn(&child, argv[0], NULL, NULL, again, environ) || status_of(child)) return 2;
      work(200);
    }"""


def test_vfork_fork_and_spawn(census, build, env):
    census.record(build_with_work(build, SPAWNING), env=env)
    assert_counts(census, work_counts(100, 200, *[3000] * 6, *[70000] * 4))
    assert census.json("report")["complete"]


def test_no_children(census, build, env):
    census.record(build_with_work(build, SPAWNING), flags=["--no-children"], env=env)
    assert_counts(census, work_counts(100, 200))
    assert len(census.rows("process")) == 1


def test_no_children_still_counts_threads(census, build, env):
    census.record(build_with_work(build, THREADS_AND_CHILDREN), flags=["--no-children"], env=env)
    assert_counts(census, work_counts(1000, *THREAD_LAPS))


def test_children_are_followed_after_a_child_of_vfork_has_emptied_the_cache(census, build, env):
    program = build_with_work(build, r"""
        int main(void) {
          char *code = mmap(NULL, PAGE, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          memcpy(code, "\xb8\0\0\0\0\xc3", 6);  // mov eax, imm32; ret
          if (vfork() == 0) {
            for (int i = 0; i < 20000; i++) code[1] = i % 2, ((int (*)(void))code)();
            _exit(0);
          }
          for (int i = 0; i < 4; i++) {
            wait(NULL);
            usleep(100000);  // so that the importer catches up
            if (vfork() == 0) execl("/bin/true", "true", NULL);
          }
          wait(NULL);
          work(1000);
        }""")
    census.record(program, flags=["--flat"], env=env)
    assert census.json("report")["warnings"] == []
    assert [row["name"] for row in census.rows("process")].count("true") == 4
    assert_counts(census, work_counts(1000))
