"""No access is lost, repeated or reordered, whatever interrupts the program."""
import pytest

from measure.access.plugins import build_plugin

INTERRUPTED = r"""
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
volatile long first[8], second[8], before_fault, after_fault, ticks;
char filled[1 << 20], *page;
static sigjmp_buf out;
static volatile int jumps;
static void tick(int number) { ticks++; }
static void fault(int number) {
  if (jumps) siglongjmp(out, 1);
  mprotect(page, 4096, PROT_READ | PROT_WRITE);
}
static void *work(void *unused) {
  for (int lap = 0; lap < 40000; lap++) {
    first[lap & 7] = second[first[0] & 7];
    __asm__ volatile("push %0; add %%rax, (%%rsp); pop %0" : "+m"(second[1]) : : "cc");
    if (lap % 2000 == 0) {
      char *to = filled;
      long count = sizeof filled;
      __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : : "memory");
    }
  }
  return unused;
}
int main(void) {
  signal(SIGSEGV, fault);
  page = mmap(0, 4096, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (volatile int lap = 0; lap < 100; lap++) {
    mprotect(page, 4096, 0);
    jumps = lap % 2;
    if (sigsetjmp(out, 1)) continue;
    __asm__ volatile("movq $1, %0; movb $1, (%2); movq $1, %1" : "=m"(before_fault), "=m"(after_fault) : "r"(page));
  }
  if (!fork()) return work(0) != 0;
  wait(0);
  signal(SIGALRM, tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 700}, {0, 700}}, 0);
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  work(0);
  pthread_join(thread, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
}
"""


@pytest.mark.parametrize("flags", [[], ["-DVALUES"]], ids=["addresses", "values"])
def test_signals_faults_threads_and_children(census, build, flags):
    program = build(INTERRUPTED, "-O2", "-pthread", "-mno-red-zone")
    census.record(program, flags=["--data", "--tool", build_plugin(census.folder, "digest.c", *flags)])
    traffic = {row["name"]: (row["bytes_read"], row["bytes_written"]) for row in census.rows("object")}
    laps = 3 * 40000
    assert traffic["first"] == (8 * laps, 8 * laps)
    assert traffic["second"] == (16 * laps, 8 * laps)
    assert traffic["filled"] == (0, 3 * 20 << 20)
    assert (traffic["before_fault"], traffic["after_fault"]) == ((0, 8 * 100), (0, 8 * 50))

    def by_path(column, *arguments):
        sums = {}
        for row in census.rows("path", *arguments):
            sums[tuple(row["path"])] = sums.get(tuple(row["path"]), 0) + row[column]
        return {path: amount for path, amount in sums.items() if amount}

    assert by_path("value", "--metric", "executions") == by_path("instructions")


def test_addresses_that_are_foreseen_equal_those_taken_at_each_instruction(census):
    """Without values, a group of addresses is worked out ahead of its instructions."""
    script = "my %h; $h{$_ * 7 % 1000} .= sprintf('%x', $_) for 1 .. 500; print length join '', sort %h"
    hashes = []
    for flags, threshold in ([], "0050"), (["-DVALUES"], "8000"):
        options = ["--reproducible", "--tool", build_plugin(census.folder, "digest.c", *flags)]
        env = {"CENSUS_HOT_THRESHOLD": threshold}
        hashes.append(census.record("perl", "-e", script, flags=options, env=env).stderr)
    assert int(hashes[0], 16) == int(hashes[1], 16) != 0


def test_a_free_in_one_thread_while_a_signal_restarts_another(census, build):
    """The free drains the waiting thread's system call, which the signal then undoes."""
    program = build(r"""
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
static int ends[2];
static void ignore(int number) {}
static void *await(void *byte) { return (void *)read(ends[0], byte, 1); }
int main(void) {
  pthread_t thread;
  signal(SIGUSR1, ignore);
  if (pipe(ends) || pthread_create(&thread, 0, await, &(char){0})) return 1;
  for (int lap = 0; lap < 20; lap++) usleep(2000), free(malloc(1)), pthread_kill(thread, SIGUSR1);
  return write(ends[1], "", 1) != 1 || pthread_join(thread, 0);
}""", "-pthread", "-fno-builtin")
    census.record(program, flags=["--data", "--tool", build_plugin(census.folder, "digest.c")])
    totals = census.json("report", "--metric", "executions")["totals"]
    assert totals["executions"] == totals["instructions"]
