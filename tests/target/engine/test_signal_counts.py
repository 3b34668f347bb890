"""Signals and faults neither lose counts nor add any. An instruction that faults does not count."""
import signal

import pytest

from engine.counted import assert_counts, both_thresholds, build_with_work, work_counts

pytestmark = both_thresholds


def test_timer_signal_at_10_khz(census, build, env):
    program = build_with_work(build, """
        #include <sys/time.h>
        volatile long ticks;
        void tick(int, siginfo_t *, void *);
        FUNCTION(tick, "incq ticks(%rip); ret");
        int main(void) {
          long calls = 0;
          handle(SIGALRM, tick, 0);
          setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
          for (; ticks < 2000; calls++)
            if (work(1000) != 500) return 1;
          change_mask(SIG_BLOCK, SIGALRM);
          printf("%ld %ld", calls, ticks);
        }""")
    calls, ticks = map(int, census.record(program, env=env).stdout.split())
    assert_counts(census, {name: calls * count for name, count in work_counts(1000).items()} | {"tick": 2 * ticks})


# Three instructions, a load of two bytes that faults on every third call, then four more.
FAULTING = """
    #include <setjmp.h>
    static sigjmp_buf top;
    static int readable;
    void faulting(int *);
    FUNCTION(faulting, "mov $1, %%eax; add $2, %%eax; nop; mov (%%rdi), %%ecx; test %%eax, %%eax; jz 1f; nop; 1: ret");
    static void on_fault(int sig, siginfo_t *info, void *context) { %s; }
    int main(void) {
      handle(SIGSEGV, on_fault, 0);
      for (volatile int i = 0; i < 3000; i++)
        if (!sigsetjmp(top, 1)) faulting(i %% 3 ? &readable : NULL);
    }"""


@pytest.mark.parametrize("handler, per_fault", [
    pytest.param("registers_of(context)[REG_RIP] += 2", 7, id="skipped"),
    pytest.param("registers_of(context)[REG_RDI] = (greg_t)&readable", 8, id="retried"),
    pytest.param("siglongjmp(top, 1)", 3, id="left"),
])
def test_fault_in_the_middle_of_a_block(census, build, env, handler, per_fault):
    census.record(build_with_work(build, FAULTING % handler), env=env)
    assert_counts(census, {"faulting": 2000 * 8 + 1000 * per_fault})
    assert census.json("report")["complete"]


def test_interrupted_rep_counts_once(census, build, env):
    program = build_with_work(build, """
        void fill(char *, long);
        FUNCTION(fill, "mov %rsi, %rcx; rep stosb; ret");
        static void on_fault(int sig, siginfo_t *info, void *context) {
          mprotect((void *)((long)info->si_addr & -PAGE), PAGE, RW);
        }
        int main(void) {
          handle(SIGSEGV, on_fault, 0);
          for (int i = 0; i < 10; i++) fill(map_pages(NULL, 5, PROT_NONE, 0), 5 * PAGE);
        }""")
    census.record(program, env=env)
    assert_counts(census, {"fill": 30})


@pytest.mark.parametrize("instruction, death", [
    ("mov 0, %eax", signal.SIGSEGV),
    ("div %ecx", signal.SIGFPE),
    ("ud2", signal.SIGILL),
])
def test_crash(census, build, env, instruction, death):
    program = build_with_work(build, f"""
        void crash(void);
        FUNCTION(crash, "xor %ecx, %ecx; nop; nop; {instruction}; nop; ret");
        int main(void) {{
          setrlimit(RLIMIT_CORE, &(struct rlimit){{0, 0}});
          work(100000);
          crash();
        }}""")
    census.record(program, env=env, status=128 + death)
    assert census.json("report")["exit_status"] == 128 + death
    assert_counts(census, work_counts(100000) | {"crash": 3})
