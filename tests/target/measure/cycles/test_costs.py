"""Branches, chains of latency and the kernel cost what the model says, however the code was translated."""
import shutil

import pytest

from measure.cycles.modelled import assembled, measured, metrics_of, repeated

LAPS = 40000
RANDOM = "imul rbx, rbp; inc rbx\n"
SEED = "mov rbp, 6364136223846793005\n"
TARGETS = "jmp 2f\n.balign 16\n1:\n.rept 4\njmp 3f\n.balign 16\n.endr\n2: shl eax, 4; add rax, offset 1b; jmp rax\n3:"


@pytest.mark.parametrize("body, rate", [
    ("test r15b, 1; jz 1f; nop; 1:", 0),
    ("test r15b, 7; jz 1f; nop; 1:", 0),
    (repeated(40, "nop", "r14"), 0),
    (RANDOM + "test rbx, rbx; js 1f; nop; 1:", 0.5),
    ("mov eax, r15d; and eax, 3\n" + TARGETS, 0),
    (RANDOM + "mov rax, rbx; shr rax, 62\n" + TARGETS, 0.75),
    ("call 1f; jmp 2f; 1: ret; 2:", 0),
    ("push offset 1f; ret; 1:", 1),
], ids=["alternating", "pattern", "loop", "random", "targets in turn", "random targets", "return", "false return"])
def test_branches_are_mispredicted_as_often_as_chance_says(census, build, body, rate):
    census.record(assembled(build, SEED + repeated(LAPS, body)), flags=["--cycles"])
    assert census.json("report")["totals"]["branch_misses"] / LAPS == pytest.approx(rate, abs=0.02)


@pytest.mark.parametrize("body, cycles", [
    ("imul rax, rax; imul rax, rax", 6),
    ("divsd xmm0, xmm1", 13),
    ("imul rax, rax; test r15, r15; jz 1f; imul rax, rax; 1: imul rax, rax", 9),
    ("mov rax, [data]; imul rax, rax; mov [data], rax", 7),
    ("mov rax, [data + rax]; mov rax, [data + rax]", 8),
])
def test_a_loop_takes_as_long_as_its_chain(census, build, body, cycles):
    found = measured(census, assembled(build, "xor eax, eax\n" + repeated(LAPS, body)))
    assert found["execution_cycles"] / LAPS == pytest.approx(cycles, rel=0.01)


@pytest.mark.parametrize("load, stalls", [("rax, [data]", 1), ("eax, [data + 2]", 1), ("ax, [data + 6]", 0),
                                          ("rax, [data + 8]", 0)])
def test_a_load_stalls_unless_one_store_has_all_its_bytes(census, build, load, stalls):
    found = measured(census, assembled(build, repeated(LAPS, f"mov [data], ebx; mov [data + 4], ebx; mov {load}")))
    assert found["execution_cycles"] // LAPS // 16 == stalls


def test_independent_work_overlaps(census, build):
    body = "imul rax, rbx, 3; imul rcx, rbx, 3; imul rdx, rbx, 3"
    assert measured(census, assembled(build, repeated(LAPS, body)))["execution_cycles"] < 3 * LAPS


def test_a_miss_costs_more_where_one_load_feeds_the_next(census, build):
    def cost(feed):
        body = RANDOM + f"mov rsi, rbx; shr rsi, 38; {feed} mov al, [data + rsi]"
        found = measured(census, assembled(build, SEED + "xor eax, eax\n" + repeated(LAPS, body)))
        return found["memory_cycles"], found["ll_misses"]

    (apart, misses), (chained, same_misses) = cost(""), cost("add rsi, rax;")
    assert misses == same_misses > 0.9 * LAPS and chained > 3 * apart


def test_the_kernel_is_paid_by_call_and_by_line(census, build):
    (census.folder / "weights").write_text("syscall 100\nslow_syscall 1000\ncopied_line 10\npage_fault 0\n")
    body = 'jmp 1f; 2: .asciz "/dev/zero"; 1: mov eax, 2; lea rdi, [2b]; xor esi, esi; syscall; mov edi, eax\n'
    body += repeated(50, "xor eax, eax; lea rsi, [data]; mov edx, 2 << 20; syscall")
    found = measured(census, assembled(build, body), "--weights", "weights")
    assert (found["kernel_cycles"], found["page_faults"]) == (51 * 100 + 1000 + 50 * (2 << 14) * 10, 512)


BUSY = """
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static sigjmp_buf back;
static void on_fault(int number) { siglongjmp(back, number); }
static int order(const void *left, const void *right) { return strcmp(*(char **)left, *(char **)right); }
static void *work(void *unused) {
  char *words[3000];
  for (int i = 0; i < 3000; i++) snprintf(words[i] = malloc(50 + i % 99), 50, "%d %g", i * 7919 % 3001, i / 7.);
  qsort(words, 3000, sizeof *words, order);
  for (int i = 0; i < 3000; i++) free(words[i]);
  return unused;
}
int main(void) {
  signal(SIGSEGV, on_fault);
  for (volatile int i = 0; i < 50; i++)
    if (!sigsetjmp(back, 1)) *(volatile int *)8 = i;
  work(0);
  if (!fork()) exit(work(0) != 0);
  wait(0);
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  pthread_join(thread, 0);
}"""


def test_every_figure_repeats_whatever_is_hot(census, build):
    program, seen = build(BUSY, "-O2", "-w", "-pthread"), []
    for threshold in "1", "30", "8000", "8000", "1000000000":
        census.record(program, flags=["--cycles", "--reproducible"],
                      env={"CENSUS_HOT_THRESHOLD": threshold.zfill(10)})
        rows = census.rows("instruction", "--metric", "cycles,l1i_misses,l1d_misses,branch_misses")
        seen.append((census.json("report")["totals"], sorted(map(str, rows))))
    assert [totals for totals, _ in seen] == [seen[0][0]] * 5 and all(rows == seen[0][1] for _, rows in seen)


def test_paths_and_code_agree_in_new_generations_and_merges(census, build):
    census.record(build(BUSY, "-O2", "-w", "-pthread"), flags=["--cycles"], env={"CENSUS_MAX_PATHS": "100"})
    shutil.copy(census.folder / "census.data", census.folder / "copy.data")
    census.run("merge", "-o", "twice.data", "census.data", "copy.data")
    once, twice = (census.json("report", "-i", name)["totals"] for name in ("census.data", "twice.data"))
    for metric in "cycles", "l1d_misses", "branch_misses", "page_faults":
        assert twice[metric] == 2 * once[metric]
        for by in "path", "thread":
            assert sum(row[metric] for row in census.rows(by, "--metric", metric, "-i", "twice.data")) == twice[metric]


SHARED = """
#include <pthread.h>
static volatile char table[16 << 10] __attribute__((aligned(64)));
__attribute__((noipa)) void first(void) { for (int i = 0; i < sizeof table; i += 64) table[i] = 1; }
__attribute__((noipa)) void *second(void *unused) { for (int i = 0; i < sizeof table; i += 64) table[i]; return 0; }
int main(void) {
  pthread_t thread;
  first();
  pthread_create(&thread, 0, second, 0);
  pthread_join(thread, 0);
}"""


def test_threads_share_only_the_last_level_and_the_pages(census, build):
    census.record(build(SHARED, "-O1", "-pthread"), flags=["--cache", "prefetch=off"])
    found = metrics_of(census, "second")
    assert [found[key] for key in ("l1d_misses", "l2_misses", "ll_misses", "page_faults")] == pytest.approx(
        [256, 256, 0, 0], abs=2)


def test_a_region_has_its_own_events(census, build):
    census.record(build(SHARED, "-O1", "-pthread"), flags=["--cycles", "--only-in", "first"])
    assert census.json("report")["totals"]["l1d_misses"] == pytest.approx(256, abs=1)


def test_misses_by_object(census, build):
    census.record(build("""
        #include <stdlib.h>
        volatile char small[4096], large[1 << 20] __attribute__((aligned(64)));
        int main(void) {
          volatile char *block = aligned_alloc(64, 100 << 10);
          for (int lap = 0; lap < 5; lap++) {
            for (int i = 0; i < 1 << 20; i += 64) large[i] = small[0];
            for (int i = 0; i < 100 << 10; i += 64) block[i] = 1;
          }
        }""", "-O1"), flags=["--data", "--cache", "prefetch=off"])
    large, block, *rest = census.rows("object")
    assert (large["name"], large["l1d_misses"], large["ll_misses"]) == ("large", 5 << 14, 1 << 14)
    assert (block["kind"], block["l1d_misses"]) == ("heap", pytest.approx(5 * 1600, abs=1))
    assert sum(row["l1d_misses"] for row in [large, block, *rest]) == census.json("report")["totals"]["l1d_misses"]
