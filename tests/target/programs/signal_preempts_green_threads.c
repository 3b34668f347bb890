// A timer's handler switches between stacks, so handlers return out of order, long after they began.
#include "helpers.h"

#include <sys/time.h>

enum { TASKS = 3, SWITCHES = 90 };
static ucontext_t tasks[TASKS];
static volatile int switches, wrong, started = 1;

static void preempt(int sig, siginfo_t *info, void *context) {
  int from = switches++ % TASKS;
  swapcontext(&tasks[from], &tasks[(from + 1) % TASKS]);
}

__attribute__((noinline)) static long triangle(long n) {
  volatile long kept = n;
  long rest = n ? triangle(n - 1) : 0;
  return rest + kept;
}

static void compute(void) { wrong |= triangle(50) != 1275; }

static void task(void) {
  started++;
  change_mask(SIG_UNBLOCK, SIGALRM);
  for (;;) compute();
}

int main(void) {
  change_mask(SIG_BLOCK, SIGALRM);  // tasks start blocked, since swapcontext sets the mask before the stack
  for (int i = 1; i < TASKS; i++) {
    getcontext(&tasks[i]);
    tasks[i].uc_stack = (stack_t){.ss_sp = map_pages(NULL, 32, RW, 0), .ss_size = 32L * PAGE};
    makecontext(&tasks[i], task, 0);
  }
  handle(SIGALRM, preempt, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  change_mask(SIG_UNBLOCK, SIGALRM);
  while (switches < SWITCHES) compute();
  change_mask(SIG_BLOCK, SIGALRM);
  check("all ran and were right", started == TASKS && !wrong);
  return failures != 0;
}
