"""Which calls are timed, and how their times relate. How long they are is for bench/sleeps.py."""
import signal

import pytest

PRELUDE = """
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#define F __attribute__((noipa))
volatile long sink;
F void t_leaf(void) { for (int i = 0; i < 100; i++) sink++; }
"""
ROUNDING = 20  # each time is cut to whole nanoseconds


@pytest.fixture
def trace(census, build):
    """Record the functions named t_*, check what must always hold, and return the calls as "depth name" words."""

    def trace(source, *flags, level="-O1", language="c", status=0):
        program = build(PRELUDE + source, level, "-pthread", language=language)
        census.record(program, flags=["--trace", "-R", "^t_", *flags], status=status)
        calls = census.rows("call")
        for call in calls:
            assert call["self_time_ns"] <= call["time_ns"] <= call["elapsed_ns"] + ROUNDING
        for row in census.rows("time"):
            assert row["calls"] == sum(call["name"] == row["name"] for call in calls)
            assert row["self_time_ns"] <= row["time_ns"]
        return " ".join(f"{call['depth']}{call['name'][2:]}{'' if call['returned'] else '!'}" for call in calls)

    return trace


def by_name(census, view="function", *arguments):
    return {row["name"]: row for row in census.rows(view, *arguments)}


def close(left, right):
    return abs(left - right) <= ROUNDING


def test_times_add_up(census, trace):
    assert trace("""
        F void untimed(void) { t_leaf(); sink++; }
        F void t_outer(void) { t_leaf(); untimed(); t_leaf(); sink++; }
        int main(void) { t_outer(); t_leaf(); }
    """) == "0outer 1leaf 1leaf 1leaf 0leaf"
    outer, *leaves = census.rows("call")
    assert close(outer["time_ns"], outer["self_time_ns"] + sum(leaf["time_ns"] for leaf in leaves[:3]))
    for leaf in leaves[:3]:
        assert outer["start_ns"] < leaf["start_ns"] < leaf["start_ns"] + leaf["elapsed_ns"]
        assert leaf["start_ns"] + leaf["elapsed_ns"] < outer["start_ns"] + outer["elapsed_ns"]

    rows = by_name(census)
    durations = sorted(leaf["time_ns"] for leaf in leaves)
    leaf = rows["t_leaf"]
    assert close(leaf["time_ns"], sum(durations)) and leaf["self_time_ns"] == leaf["time_ns"]
    assert (leaf["min_ns"], leaf["max_ns"]) == (durations[0], durations[-1])
    assert leaf["p50_ns"] == pytest.approx(durations[1], rel=0.035, abs=1)
    assert leaf["p99_ns"] == pytest.approx(durations[3], rel=0.035, abs=1)
    assert "time_ns" not in rows["untimed"] and "time_ns" not in rows["main"]

    paths = [row["time_ns"] for row in census.rows("path") if row["name"] == "t_leaf"]
    assert sorted(paths) == durations


def test_inclusive_instructions(census, build):
    program = build("""
        .intel_syntax noprefix
        .macro function name; .globl \\name; .type \\name, @function; \\name:
        .endm
        function spin; dec edi; jnz spin; ret; .size spin, . - spin
        function between; call spin; ret; .size between, . - between
        function timed; nop; call between; ret; .size timed, . - timed
        function main
            push rbx; mov ebx, 1
        1:  mov edi, ebx; call timed; inc ebx; cmp ebx, 1500; jne 1b
            pop rbx; xor eax, eax; ret
        .size main, . - main
        .section .note.GNU-stack, "", @progbits
    """, language="S")
    census.record(program, flags=["--trace", "-R", "timed"])
    assert [row["instructions"] for row in census.rows("call")] == [2 * laps + 6 for laps in range(1, 1500)]


def test_recursion_counts_once(census, trace):
    assert trace("""
        F void t_down(int n) { if (n) t_down(n - 1); else t_leaf(); sink++; }
        int main(void) { t_down(2); }
    """) == "0down 1down 2down 3leaf"
    calls, row = census.rows("call"), by_name(census)["t_down"]
    assert row["time_ns"] == calls[0]["time_ns"] == by_name(census, "path")["t_down"]["time_ns"]
    assert close(row["self_time_ns"], calls[0]["time_ns"] - calls[3]["time_ns"])


def test_tail_calls_do_not_pile_up(trace):
    assert trace("""
        void t_pong(int n);
        F void t_ping(int n) { if (n) t_pong(n); else t_leaf(); }
        F void t_pong(int n) { t_ping(n - 1); }
        int main(void) { t_ping(2); t_leaf(); }
    """, level="-O2") == "0ping 1pong 0ping 1pong 0ping 1leaf 0leaf"


def test_longjmp(trace):
    assert trace("""
        jmp_buf back;
        F void t_jump(void) { longjmp(back, 1); }
        F void t_between(void) { t_jump(); sink++; }
        F void t_set(void) { if (!setjmp(back)) t_between(); t_leaf(); sink++; }
        int main(void) { t_set(); t_leaf(); }
    """) == "0set 1between 2jump 1leaf 0leaf"


def test_exception(trace):
    assert trace("""
        struct Guard { ~Guard() { t_leaf(); } };
        F void t_throw() { throw 1; }
        F void t_between() { Guard guard; t_throw(); }
        F void t_catch() { try { t_between(); } catch (int) { t_leaf(); } sink++; }
        int main() { t_catch(); t_leaf(); }
    """, language="cc", level="-O2") == "0catch 1between 2throw 2leaf 1leaf 0leaf"


def test_signal_handler(trace):
    assert trace("""
        F void t_handler(int number) { t_leaf(); sink++; }
        F void t_raise(void) { raise(SIGUSR1); t_leaf(); sink++; }
        int main(void) { signal(SIGUSR1, t_handler); t_raise(); }
    """) == "0raise 1handler 2leaf 1leaf"


COROUTINE = """
    ucontext_t host, guest;
    char stack[1 << 16];
    F void t_guest(void) { t_leaf(); swapcontext(&guest, &host); t_leaf(); sink++; }
    F void *t_resume(void *unused) { swapcontext(&host, &guest); sink++; return NULL; }
    F void t_meanwhile(void) { usleep(1000); sink++; }
    int main(void) {
        getcontext(&guest);
        guest.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        guest.uc_link = &host;
        makecontext(&guest, t_guest, 0);
        t_resume(NULL);
        t_meanwhile();
        pthread_t thread;
        %s
    }
"""


@pytest.mark.parametrize("again", ["t_resume(0);", "pthread_create(&thread, 0, t_resume, 0); pthread_join(thread, 0);"])
def test_suspended_coroutine_takes_no_time(census, trace, again):
    assert trace(COROUTINE % again) == "0resume 0guest 1leaf 0meanwhile 0resume 1leaf"
    guest, meanwhile = (by_name(census, "call")[name] for name in ("t_guest", "t_meanwhile"))
    assert guest["time_ns"] <= guest["elapsed_ns"] - meanwhile["elapsed_ns"]
    assert close(by_name(census)["t_guest"]["time_ns"], guest["time_ns"])


def test_threads(census, trace):
    calls = trace("""
        F void *t_work(void *count) { for (long i = 0; i < (long)count; i++) t_leaf(); return NULL; }
        int main(void) {
            pthread_t threads[4];
            for (long i = 0; i < 4; i++) pthread_create(&threads[i], NULL, t_work, (void *)(100 * i + 100));
            for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
        }
    """)
    assert sorted(calls.split()) == ["0work"] * 4 + ["1leaf"] * 1000
    tids = {call["tid"] for call in census.rows("call")}
    assert sorted(by_name(census, "time", "--thread", tid)["t_leaf"]["calls"] for tid in tids) == [100, 200, 300, 400]


def test_fork_makes_no_call(census, trace):
    assert trace("""
        F int t_fork(void) { int child = fork(); if (child) wait(NULL); t_leaf(); return child; }
        int main(void) { t_fork(); }
    """) == "0fork 1leaf 1leaf"
    rows = by_name(census, "time", "--process", census.rows("call")[1]["pid"])
    assert rows["t_fork"]["calls"] == 0 and "max_ns" not in rows["t_fork"]
    assert close(rows["t_fork"]["time_ns"], rows["t_fork"]["self_time_ns"] + rows["t_leaf"]["time_ns"])


@pytest.mark.parametrize("ending, status", [
    ("exit(3)", 3), ("raise(SIGKILL)", 128 + signal.SIGKILL), ('execl("/bin/true", "true", NULL)', 0)])
def test_calls_still_open_at_the_end(census, trace, ending, status):
    assert trace("""
        F void t_inner(void) { t_leaf(); %s; }
        F void t_outer(void) { t_inner(); sink++; }
        int main(void) { t_outer(); }
    """ % ending, status=status) == "0outer! 1inner! 2leaf"
    rows = by_name(census)
    assert rows["t_outer"]["time_ns"] >= rows["t_inner"]["time_ns"] > rows["t_leaf"]["time_ns"] > 0
    assert rows["t_inner"]["p50_ns"] == rows["t_inner"]["time_ns"]


def test_a_program_that_forbids_the_clock(census, trace):
    assert trace("""
        #include <sys/prctl.h>
        int main(void) { prctl(PR_SET_TSC, PR_TSC_SIGSEGV); t_leaf(); }
    """) == "0leaf"
    assert census.json("report")["warnings"] == [] and by_name(census)["t_leaf"]["time_ns"] > 0


def test_limits_are_stated(census, build):
    program = build(PRELUDE + """
        F void t_down(int n) { if (n) t_down(n - 1); sink++; }
        int main(int count, char **words) { t_down(atoi(words[1])); t_leaf(); }
    """, "-O1")
    for flags, depth, kept, words in [(["--trace", "--max-calls", "30"], 99, 30, "first 30 calls"),
                                      (["--args", "--max-calls", "30"], 99, 3 + 1, "first 3 calls"),
                                      (["--time"], 140000, 0, "131072")]:
        census.record(program, depth, flags=[*flags, "-R", "^t_"])
        report = census.json("report", "--by", "call")
        assert len(report["rows"]) == kept and not report["complete"]
        [warning] = (text for text in report["warnings"] if "timed" in text)
        assert words in warning
        assert census.counts("time", column="calls") == {"t_down": min(depth + 1, 131072), "t_leaf": 1}


LOOPS = """
    F void t_nest(int n) {
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < n * n; j++) sink++;
            t_leaf();
        }
        for (int i = 0; i < n; i++) if (sink++ == -1) return;
    }
    int main(void) { t_nest(20); t_nest(20); }
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_loops(census, trace, level):
    trace(LOOPS, "--time-loops", level=level)
    outer, inner, last = sorted(census.rows("loop", "--focus", "t_nest"), key=lambda row: row["first_line"])
    rows = by_name(census)
    assert close(outer["time_ns"], outer["self_time_ns"] + rows["t_leaf"]["time_ns"])
    assert 0 < inner["time_ns"] == inner["self_time_ns"] <= outer["self_time_ns"]
    assert outer["time_ns"] + last["time_ns"] <= rows["t_nest"]["time_ns"]
    assert close(outer["min_ns"] + outer["max_ns"], outer["time_ns"])  # it was entered twice
    assert all("time_ns" not in row for row in census.rows("loop", "--ignore", "^t_"))


def test_blocks_add_up_to_their_function(census, trace):
    trace(LOOPS, "--time-blocks")
    for name, function in by_name(census, "time").items():
        blocks = census.rows("block", "--focus", name)
        for key in "time_ns", "self_time_ns":
            assert sum(block[key] for block in blocks) <= function[key]
            assert close(sum(block[key] for block in blocks), function[key])
