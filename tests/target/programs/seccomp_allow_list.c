// A sandbox that kills for all but the few calls it makes goes on running new code and handlers.
#include "filter.h"

static volatile int handled;

static void on_signal(int sig, siginfo_t *info, void *context) { handled++; }

static void sandboxed(void) {
  const int allowed[] = {SYS_write, SYS_rt_sigreturn, SYS_exit_group};
  handle(SIGTRAP, on_signal, 0);
  skip_unless(install_filter(allowed, 3, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS), "seccomp");
  check("new code", new_code_runs());
  __asm__ volatile("int3" ::: "memory");
  check("handler", handled == 1);
}

static void trespass(void) {
  sandboxed();
  getppid();
}

int main(void) {
  check("output is ready", 1);
  check("within the list", in_child(sandboxed) == 0);
  printf("outside the list: %d\n", in_child(trespass));
  return failures != 0;
}
