// Real-time signals queue with their values and arrive in the kernel's order; standard ones merge.
#include "helpers.h"

enum { FLOOD = 500 };
static volatile int values[FLOOD], count;

static void on_signal(int sig, siginfo_t *info, void *context) { values[count++ % FLOOD] = info->si_value.sival_int; }

static void queue(pid_t pid, int sig, int value) {
  while (sigqueue(pid, sig, (union sigval){.sival_int = value})) sched_yield();
}

static void print_order(const sigset_t *during_handler) {
  const int signals[] = {SIGRTMIN + 1, SIGRTMIN, SIGUSR1};
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO, .sa_mask = *during_handler};
  sigset_t all, old;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &old);
  for (int i = 0; i < 3; i++) sigaction(signals[i], &action, NULL);
  for (int i = 0; i < 9; i++) queue(getpid(), signals[i % 3], i);
  sigprocmask(SIG_SETMASK, &old, NULL);
  for (int i = 0; i < count; i++) printf("%d ", values[i]);
  check("delivered", count == 7);
  count = 0;
}

int main(void) {
  sigset_t mask;
  sigfillset(&mask);
  print_order(&mask);
  sigemptyset(&mask);
  print_order(&mask);  // the frames pile up, so the last signal's handler runs first

  pid_t child = fork();
  if (child == 0) {
    for (int i = 0; i < FLOOD; i++) queue(getppid(), SIGRTMIN, i);
    _exit(0);
  }
  while (count < FLOOD) continue;
  int ordered = status_of(child) == 0 && count == FLOOD;
  for (int i = 0; i < FLOOD; i++) ordered &= values[i] == i;
  check("flood from another process", ordered);
  return failures != 0;
}
