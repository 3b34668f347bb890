// A vfork child may take a signal, vfork again, crash or be killed, and its parent goes on.
#include "helpers.h"

static volatile int handled_by;

static void note(int sig, siginfo_t *info, void *context) {
  (void)sig, (void)info, (void)context, handled_by = getpid();
}
static void take_signal(void) { kill(getpid(), SIGUSR1); }
static void crash(void) { __builtin_trap(); }
static void be_killed(void) { kill(getpid(), SIGKILL); }

__attribute__((noinline)) static int in_vfork_child(void (*body)(void)) {
  pid_t child = vfork();
  if (child) return status_of(child);
  body();
  _exit(5);
}

static void nest(void) { _exit(in_vfork_child(be_killed) - 128); }
static void fork_again(void) { _exit(in_child(take_signal) + 6); }

int main(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  handle(SIGUSR1, note, 0);
  check("handler", in_vfork_child(take_signal) == 5 && handled_by && handled_by != getpid());
  check("crash", in_vfork_child(crash) == 128 + SIGILL);
  check("killed", in_vfork_child(be_killed) == 128 + SIGKILL);
  check("nested", in_vfork_child(nest) == SIGKILL);
  check("fork", in_vfork_child(fork_again) == 6);
  check("new code", new_code_runs());
  return failures != 0;
}
