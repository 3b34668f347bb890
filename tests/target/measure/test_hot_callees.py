"""A small callee that a hot unit takes in has its own paths and counts, however the thread leaves it."""
import pytest

from engine.counted import THRESHOLDS
from measure.pathed import build_with_spin, paths, spun

pytestmark = pytest.mark.parametrize("env", [THRESHOLDS["default"], THRESHOLDS["3"] | {"CENSUS_MAX_PATHS": "5000"}],
                                     ids=["default", "hot"])


@pytest.mark.parametrize("flags", [[], ["--flat"]], ids=["paths", "flat"])
def test_guesses_that_fail_late(census, build, env, flags):
    program = build_with_spin(build, """
        void leaf(int laps), other(int laps);
        FUNCTION(leaf, "test %edi, %edi; jnz 1f; ret; 1: call spin; ret");
        FUNCTION(other, "nop; ret");
        void (*volatile table[])(int) = {leaf, other};
        KEEP void direct(void) { for (int i = 0; i < 40000; i++) leaf(i % 10000 == 9999); }
        KEEP void indirect(void) { for (int i = 0; i < 40000; i++) table[i >= 30000](0); }
        int main(void) { indirect(); direct(); }""")
    census.record(program, env=env, flags=flags)
    counts = census.counts()
    assert (counts["leaf"], counts["other"], counts["spin"]) == (3 * 70000 + 4, 2 * 10000, spun(1, 4)[1])
    if flags:
        return
    found = paths(census)
    assert {path: cost for path, cost in found.items() if path.count(" ") > 1} == {
        "main indirect leaf": (30000, 3 * 30000), "main indirect other": (10000, 2 * 10000),
        "main direct leaf": (40000, 3 * 40000 + 4), "main direct leaf spin": spun(1, 4)}
    assert [found[f"main {name}"][1] for name in ("direct", "indirect")] == [counts["direct"], counts["indirect"]]


def test_faults_in_the_callee(census, build, env):
    program = build_with_spin(build, """
        int readable;
        void leaf(int *), loop(int laps, int *each[]);
        FUNCTION(leaf, "push %rbx; mov (%rdx), %ecx; pop %rbx; ret");
        FUNCTION(loop, "1: mov -8(%rsi, %rdi, 8), %rdx; call leaf; dec %edi; jnz 1b; ret");
        static void mend(int signal, siginfo_t *info, void *context) {
          ((ucontext_t *)context)->uc_mcontext.gregs[REG_RDX] = (greg_t)&readable;
        }
        int *each[30000];
        int main(void) {
          sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = mend, .sa_flags = SA_SIGINFO}, 0);
          for (int i = 0; i < 30000; i++) each[i] = i % 100 ? &readable : 0;
          loop(30000, each);
        }""", "-D_GNU_SOURCE")
    census.record(program, env=env)
    found = paths(census)
    assert (found["main loop"], found["main loop leaf"]) == ((1, 4 * 30000 + 1), (30000, 4 * 30000))
    assert {path: calls for path, (calls, _) in found.items() if path.endswith("mend")} == {
        "main loop leaf [signal] mend": 300}
    assert census.counts()["loop"] == 4 * 30000 + 1


def test_timer_signals_anywhere(census, build, env):
    program = build_with_spin(build, """
        #include <stdio.h>
        #include <sys/time.h>
        volatile long ticks;
        void tick(int), loop(int laps);
        FUNCTION(tick, "incq ticks(%rip); ret");
        FUNCTION(loop, "mov %edi, %esi; 1: mov $3, %edi; call spin; dec %esi; jnz 1b; ret");
        int main(void) {
          long calls = 0;
          signal(SIGALRM, tick);
          setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0);
          for (; ticks < 300; calls++) loop(1000);
          printf("%ld", calls);
        }""")
    calls = int(census.record(program, env=env).stdout)
    found = paths(census)
    assert (found["main loop"], found["main loop spin"]) == ((calls, 4002 * calls), spun(3, 1000 * calls))
    counts = census.counts()
    assert (counts["loop"], counts["spin"]) == (4002 * calls, 7000 * calls)


def test_a_call_just_after_frames_were_left(census, build, env):
    program = build_with_spin(build, """
        void outer(int laps);
        FUNCTION(outer, "mov %edi, %esi; 1: mov %rsp, %rdx; call inner; ud2\\n"
                        "back: mov $1, %edi; call spin; dec %esi; jnz 1b; ret");
        FUNCTION(inner, "lea back(%rip), %rax; mov %rdx, %rsp; jmp *%rax");
        int main(void) { outer(20000); }""")
    census.record(program, env=env)
    assert paths(census)["main outer spin"] == spun(1, 20000)
