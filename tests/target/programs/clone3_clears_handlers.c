// clone3 with CLONE_CLEAR_SIGHAND resets the child's handlers but not what it ignores; bad arguments fail cleanly.
#include "helpers.h"

#include <linux/sched.h>

static volatile int handled;

static void on_signal(int sig, siginfo_t *info, void *context) { handled++; }

int main(void) {
  int pidfd = -1;
  struct clone_args args = {
      .flags = CLONE_CLEAR_SIGHAND | CLONE_PIDFD, .pidfd = (uintptr_t)&pidfd, .exit_signal = SIGCHLD};
  handle(SIGUSR1, on_signal, 0);
  signal(SIGUSR2, SIG_IGN);
  pid_t child = (pid_t)syscall(SYS_clone3, &args, sizeof args);
  if (child == 0) {
    struct sigaction old;
    sigaction(SIGUSR1, NULL, &old);
    handle(SIGHUP, on_signal, 0);
    kill(getpid(), SIGHUP);
    kill(getpid(), SIGUSR2);
    if (old.sa_handler == SIG_DFL && handled == 1) kill(getpid(), SIGUSR1);
    _exit(1);
  }
  skip_unless(child > 0, "clone3");
  check("child took the default action", status_of(child) == 128 + SIGUSR1);
  check("pidfd", pidfd > 2);
  check("parent keeps its handler", !raise(SIGUSR1) && handled == 1);
  args.flags = CLONE_CLEAR_SIGHAND | CLONE_SIGHAND | CLONE_VM;
  check("contradictory flags", syscall(SYS_clone3, &args, sizeof args) == -1 && errno == EINVAL);
  check("short arguments", syscall(SYS_clone3, &args, 8) == -1 && errno == EINVAL);
  check("unreadable arguments", syscall(SYS_clone3, 8L, sizeof args) == -1 && errno == EFAULT);
  return failures != 0;
}
