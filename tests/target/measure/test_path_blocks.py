"""Blocks per call path, with counts from arithmetic."""
import collections

import pytest

from engine.counted import build_with_work
from measure.regions import build_bare, record

with_paths = pytest.mark.parametrize("mode", ["paths", "paths-hot"])


@with_paths
def test_each_path_has_its_own_counts(census, build, mode):
    program = build_bare(build, """
        call few; start; call many; stop; quit
    function few
        mov $3, %edx; call laps; ret
    function many
        mov $5000, %edx; jmp laps
    function laps
        nop
     1: dec %edx; jnz 1b
        ret""")
    record(census, mode, program, "--per-path")
    rows = census.rows("block", "--per-path", "--focus", "laps")
    assert sorted((row["path"][1], row["executions"], row["instructions"]) for row in rows) == [
        ("few", 1, 1), ("few", 1, 1), ("few", 3, 6), ("many", 1, 1), ("many", 1, 1), ("many", 5000, 10000)]
    rows = census.rows("block", "--per-path", "--region", "1", "--disassemble")
    assert sum(row["instructions"] for row in rows) == 1 + 2 + 10002
    assert [line["text"].split()[0] for line in rows[0]["disassembly"]] == ["dec", "jnz"]


@with_paths
def test_paths_add_up_to_the_flat_counts(census, build, mode):
    program = build_with_work(build, r"""
        #include <sys/time.h>
        static void tick(int number, siginfo_t *info, void *context) { work(2); }
        static void child(void) { work(1000); }
        __attribute__((noipa)) int chosen(void) {
          pthread_t thread;
          pthread_create(&thread, 0, work_in_thread, (void *)200000);
          work(200000);
          pthread_join(thread, 0);
          return in_child(child);
        }
        int main(void) {
          handle(SIGALRM, tick, SA_RESTART);
          setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, 0);
          return chosen();
        }""")
    record(census, mode, program, "--per-path", "--only-in", "chosen")
    flat, by_path = collections.Counter(), collections.Counter()
    for counts, options in (flat, []), (by_path, ["--per-path"]):
        for row in census.rows("block", *options):
            counts[row["module"], row["address"]] += row["executions"]
    assert by_path == flat


def test_the_missing_option_is_named(census, build):
    program = build_bare(build, "quit")
    assert "drop --flat" in census.run("record", "--flat", "--per-path", program, status=125).stderr
    census.record(program)
    assert "record --per-path" in census.run("report", "--by", "block", "--per-path", status=2).stderr
    assert "needs --by block" in census.run("report", "--by", "line", "--per-path", status=2).stderr


@with_paths
def test_counts_outlive_generations_and_a_kill(census, build, mode, monkeypatch):
    """Each of 2^10 paths runs the leaf's loop, in five rounds that take many generations of the tree."""
    levels = "".join(f"function f{level}\n call f{level + 1}; call f{level + 1}; ret\n" for level in range(10))
    program = build_bare(build, """
        mov $5, %ebx
     2: call f0; dec %ebx; jnz 2b
        mov $39, %eax; syscall; mov %eax, %edi; mov $9, %esi; mov $62, %eax; syscall
    """ + levels + """
    function f10
        mov $3, %edx; stc
     1: adc $0, %ecx; dec %edx; jnz 1b
        ret""")
    monkeypatch.setenv("CENSUS_MAX_PATHS", "8192")
    record(census, mode, program, "--per-path", status=137)
    rows = census.rows("block", "--per-path", "--focus", "f10")
    assert sum(row["executions"] for row in rows) == 1024 * 5 * (1 + 3 + 1)
    assert len({row["executions"] for row in rows}) == 2
