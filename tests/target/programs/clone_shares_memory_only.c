// A CLONE_VM child that is no thread runs beside its parent with its own pid and handlers, and ends alone.
#include "helpers.h"

static volatile int turn, handled_by, child_pid;

static void in_parent(int sig, siginfo_t *info, void *context) { handled_by = 1; }
static void in_other(int sig, siginfo_t *info, void *context) { handled_by = 2; }

static int other(void *killed) {
  child_pid = getpid();
  handle(SIGUSR1, in_other, 0);
  kill(child_pid, SIGUSR1);
  turn = 1;
  while (turn != 2) sched_yield();
  if (killed) kill(child_pid, SIGKILL);
  _exit(5);
}

int main(void) {
  char *stack = map_pages(NULL, 64, RW, 0) + 64L * PAGE;
  handle(SIGUSR1, in_parent, 0);
  for (int round = 0; round < 4; round++) {
    pid_t child = clone(other, stack, CLONE_VM | SIGCHLD, round % 2 ? stack : NULL);
    while (turn != 1) sched_yield();
    check("own pid and handler", child_pid == child && handled_by == 2);
    check("parent's handler", !raise(SIGUSR1) && handled_by == 1);
    turn = 2;
    check("ended alone", status_of(child) == (round % 2 ? 128 + SIGKILL : 5) && new_code_runs());
  }
  return failures != 0;
}
