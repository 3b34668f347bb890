"""Runs with many processes and threads, whose raw file is read, and shrunk, while they come and go."""
import os

from harness import TIMEOUT_SECONDS

LAP = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void *lap(void *);
__asm__(".type lap, @function\nlap: mov $1000, %ecx\n1: dec %ecx\njnz 1b\nret\n.size lap, . - lap");
"""
LAP_INSTRUCTIONS = 1 + 2 * 1000 + 1

# Each worker runs a lap, a lap in a thread, a lap in a forked child, and enough code to fill megabytes of log. The
# parent starts a batch of them at first and for each line of input.
BATCH, BULK_BRANCHES = 4, 100000
WORKERS = LAP + r"""
void bulk(void);
__asm__(".type bulk, @function\nbulk: .rept %d\n jz 1f\n1:\n.endr\nret\n.size bulk, . - bulk");
static int work(void) {
  pthread_t thread;
  lap(0), bulk();
  pthread_create(&thread, 0, lap, 0), pthread_join(thread, 0);
  if (fork() == 0) lap(0), _exit(0);
  return wait(0) < 0;
}
int main(int count, char **arguments) {
  if (count > 1) return work();
  do {
    for (int i = 0; i < %d; i++, wait(0))
      if (vfork() == 0) _exit(execl(arguments[0], arguments[0], "work", NULL));
    dprintf(1, "%%d\n", getpid());
  } while (getchar() != EOF);
}
""" % (BULK_BRANCHES, BATCH)

# Threads and vfork children take turns in one bank, until the input ends. Then it prints how many laps they ran.
TENANTS = LAP + r"""
#include <poll.h>
int main(void) {
  int laps = 1;
  lap(0);
  for (dprintf(1, "%d\n", getpid()); poll(&(struct pollfd){0, POLLIN}, 1, 1) == 0; laps += 2) {
    pthread_t thread;
    pthread_create(&thread, 0, lap, 0), pthread_join(thread, 0);
    if (vfork() == 0) lap(0), _exit(0);
    wait(0);
  }
  printf("%d\n", laps);
}
"""


def test_finished_processes_are_erased_and_no_count_is_lost(census, launch, build):
    process = launch(build(WORKERS, "-static"))
    [raw] = census.tmpdir.glob("*.raw")
    batches, first_size = 1, raw.stat().st_blocks
    while raw.stat().st_blocks > 0.7 * batches * first_size:
        assert batches < 20, "the raw file only grows"
        print(file=process.stdin, flush=True)
        process.stdout.readline()
        batches += 1
    census.run("snapshot", process.pid, "-o", "snapshot.data")
    os.link(raw, kept := census.folder / "kept.raw")
    process.stdin.close()
    assert process.wait(TIMEOUT_SECONDS) == 0
    census.run("recover", "-o", "recovered.data", kept)

    workers = batches * BATCH
    for profile in ("snapshot.data", "census.data", "recovered.data"):
        counts = census.counts("function", "-i", profile)
        assert (counts["lap"], counts["bulk"]) == (3 * workers * LAP_INSTRUCTIONS, workers * (BULK_BRANCHES + 1))
    for view in ("function", "thread", "syscall"):
        recorded, recovered = (census.json("report", "--by", view, "-i", name)
                               for name in ("census.data", "recovered.data"))
        assert recorded == recovered and recorded["complete"]


def test_banks_are_reused_while_they_are_read(census, launch, build):
    process = launch(build(TENANTS, "-static"))
    for _ in range(10):
        census.run("snapshot", "-q", process.pid, "-o", "snapshot.data")
        report = census.json("report", "-i", "snapshot.data", "--by", "thread", "--focus", "lap")
        assert not any("damaged" in warning for warning in report["warnings"])
        # Only the last tenant can have been caught in the middle of its lap.
        assert sum(row["instructions"] != LAP_INSTRUCTIONS for row in report["rows"]) <= 1
    process.stdin.close()
    laps = int(process.stdout.readline())
    assert process.wait(TIMEOUT_SECONDS) == 0
    assert census.json("report")["complete"]
    assert census.counts()["lap"] == laps * LAP_INSTRUCTIONS
