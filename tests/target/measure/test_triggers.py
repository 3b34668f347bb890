"""Triggers at functions and at counts of instructions, and --only-in, with totals from arithmetic."""
import pytest

from engine.counted import build_with_work, work_counts
from measure.regions import build_bare, every_mode, record, regions, sizes, warnings

# `step` takes 7 instructions, and the loop 3 more; the whole takes 1 + 10 * 3000 + 3.
STEPS = """
    mov $3000, %r8d
 1: call step; dec %r8d; jnz 1b
    call last
function step
    add $1, %r9; mov $39, %eax; syscall; add $1, %r9; add $1, %r9; nop; ret
function last
    quit"""


def at(*counts):
    return [word for index, count in enumerate(counts) for word in (("--start-at", "--stop-at")[index % 2], count)]


@every_mode
def test_icount(census, build, mode):
    program = build_bare(build, STEPS)
    counts = [0, 1, 4, 5, 5, 17, 12003, 25008, 25009]
    record(census, mode, program, *at(*(f"icount:{count}" for count in counts)))
    assert sizes(census) == [1, 1, 12, 13005, 30005 - 25009]
    assert census.counts("function", "--region", "2") == {"step": 1}
    assert census.counts("syscall", "--region", "2", column="calls") == {"getpid": 1}
    record(census, mode, program, *at("icount:+6,001", "icount:+997"))
    assert sizes(census) == [997] * 4


@every_mode
def test_icount_under_signals_and_in_threads(census, build, mode):
    program = build_with_work(build, r"""
        #include <sys/time.h>
        static void tick(int number, siginfo_t *info, void *context) {}
        int main(void) {
          pthread_t thread;
          handle(SIGALRM, tick, SA_RESTART);
          setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0);
          pthread_create(&thread, 0, work_in_thread, (void *)4000000);
          work(4000000);
          pthread_join(thread, 0);
        }""")
    record(census, mode, program, *at("icount:1000003", "icount:15000000"))
    assert sizes(census) == [13999997] * 2


@every_mode
def test_functions(census, build, mode):
    program = build_bare(build, STEPS)
    record(census, mode, program, *at("function:step", "function:^l.st$"))
    assert sizes(census) == [10 * 3000]
    if "flat" not in mode:
        assert census.counts(column="calls")["step"] == 3000
    record(census, mode, program, *at("function:step", "function:step"))
    assert sizes(census) == [10] * 2999 + [13]
    record(census, mode, program, *at("function:last", "icount:+2"))
    assert sizes(census) == [2]


@every_mode
def test_only_in(census, build, mode):
    program = build_bare(build, """
        mov $20000, %r8d
     1: call outer; call helper; dec %r8d; jnz 1b
        mov $50, %edi; call recursive
        quit
    function outer
        call helper; nop; jmp helper
    function helper
        spin 1; ret
    function recursive
        dec %edi; jz 1f; call recursive
     1: ret""")
    record(census, mode, program, "--only-in", "outer", "--only-in", "recursive")
    assert census.counts() == {"outer": 3 * 20000, "helper": 8 * 20000, "recursive": 4 * 50 - 1}
    assert [row["entries"] for row in census.rows("region")] == [20001]
    if "flat" not in mode:
        outer, = [row for row in census.rows("path") if row["path"] == ["_start", "outer"]]
        assert (outer["calls"], outer["inclusive"]) == (20000, 11 * 20000)


@every_mode
def test_only_in_follows_threads_children_and_escapes(census, build, mode):
    program = build_with_work(build, r"""
        #include <setjmp.h>
        #define OWN __attribute__((noipa))
        static jmp_buf escape;
        static ucontext_t scheduler, coroutine;
        static pthread_t thread;
        OWN int chosen_spawn(void) { pthread_create(&thread, 0, work_in_thread, (void *)2000); return fork(); }
        OWN void chosen_jump(int size) { volatile char room[size]; room[0] = 0; work(4); longjmp(escape, 1); }
        OWN void chosen_yield(void) { work(6); swapcontext(&coroutine, &scheduler); work(8); }
        static void body(void) { work(100); chosen_yield(); work(100); }
        int main(void) {
          static char stack[1 << 16];
          work(100);
          int child = chosen_spawn();
          if (!child) { work(20); _exit(0); }
          pthread_join(thread, 0); status_of(child);
          for (volatile int i = 0; i < 300; i++) { if (!setjmp(escape)) chosen_jump(100); work(100); }
          getcontext(&coroutine);
          coroutine.uc_stack = (stack_t){stack, 0, sizeof stack}; coroutine.uc_link = &scheduler;
          makecontext(&coroutine, body, 0);
          swapcontext(&scheduler, &coroutine); work(100); swapcontext(&scheduler, &coroutine); work(100);
        }""")
    record(census, mode, program, "--only-in", "chosen_")
    assert census.counts()["work"] == work_counts(2000, 20, 6, 8, *[4] * 300)["work"]
    if "flat" not in mode:
        jumps = [row["path"][-3:] for row in census.rows("path") if row["path"][-1] == "chosen_jump"]
        assert [path[1:] for path in jumps] == [["main", "chosen_jump"]]


def test_only_in_with_exceptions_libraries_and_times(census, build):
    program = build(r"""
        #include <cstdlib>
        __attribute__((noipa)) void noise() {}
        __attribute__((noipa)) void mark() {}
        namespace ns { __attribute__((noipa)) void thrower() { mark(); throw 1; } }
        int compare(const void *, const void *) { mark(); return 0; }
        int main() {
          int pair[2];
          for (int i = 0; i < 5; i++) { try { ns::thrower(); } catch (int) {} noise(); mark(); }
          qsort(pair, 2, sizeof *pair, compare);
        }""", "-O1", "-fcf-protection=none", language="cc")
    census.record(program, flags=["--only-in", "ns::thrower", "--only-in", "qsort", "--trace", "-R", "mark|thrower"])
    assert census.counts()["mark"] == 6 and "noise" not in census.counts()
    paths = [row["path"] for row in census.rows("path")]
    assert not any("[unknown]" in path for path in paths)
    assert any(path[-3:-1] == ["__libc_start_call_main", "main"] for path in paths)
    assert census.counts("time", column="calls") == {"mark": 6, "ns::thrower": 5}
    assert len(census.rows("call")) == 11


@pytest.mark.parametrize("options, cause", [
    (["--start-at", "marker"], "--start-at=marker never started a region, so nothing was counted: the program ran no"),
    (["--start-at", "ssc:5"], "no SSC mark with that tag"),
    (["--start-at", "icount:99999"], "no thread ran that many instructions"),
    (["--only-in", "absent"], "'absent' matches no function"),
    (["--start-at", "function:unused"], "no function that it matches was called"),
    (["--stop-at", "marker"], "--stop-at=marker never stopped a region"),
])
def test_a_trigger_that_never_fires_is_named(census, build, options, cause):
    program = build_bare(build, "quit\nfunction unused\nret")
    assert cause in census.run("record", *options, "--", program).stderr
    assert cause in warnings(census)
    assert regions(census) == ([("region 1", 3)] if "--stop-at" in options else [])


@pytest.mark.parametrize("options, message", [
    (["--start-at", "main"], "expected marker, toggle, ssc:TAG, function:PATTERN"),
    (["--start-at", "icount:-1"], "whole number"),
    (["--stop-at", "icount:+0"], "at least 1"),
    (["--start-at", "ssc:xyz"], "number of 32 bits"),
    (["--only-in", ""], "the pattern is empty"),
    (["--only-in", "a"] * 13, "12 patterns at most"),
    (at("icount:9", "icount:5"), "icount:+5"),
])
def test_bad_triggers_are_refused(census, options, message):
    assert message in census.run("record", *options, "--", "true", status=125).stderr
