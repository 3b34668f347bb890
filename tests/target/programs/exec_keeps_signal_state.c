// exec from a second thread keeps the pid, pending and ignored signals, timers and descriptors, and nothing else.
#include "helpers.h"

#include <sys/time.h>

static char *self;

static void ignore(int sig, siginfo_t *info, void *context) { (void)sig, (void)info, (void)context; }

static void *replace(void *unused) {
  char pid[16];
  snprintf(pid, sizeof pid, "%d", getpid());
  sigaltstack(&(stack_t){.ss_sp = map_pages(NULL, 16, RW, 0), .ss_size = 16 * PAGE}, NULL);
  change_mask(SIG_BLOCK, SIGTRAP);
  change_mask(SIG_BLOCK, SIGSEGV);
  raise(SIGTRAP);
  raise(SIGSEGV);
  execl(self, self, pid, NULL);
  return unused;
}

static void check_inheritance(int pid) {
  sigset_t pending;
  struct itimerval timer;
  stack_t stack;
  sigpending(&pending);
  getitimer(ITIMER_REAL, &timer);
  sigaltstack(NULL, &stack);
  check("leads the process", getpid() == pid && gettid() == pid);
  check("SIGTRAP is pending", sigismember(&pending, SIGTRAP) && is_blocked(SIGTRAP));
  check("SIGSEGV is pending", sigismember(&pending, SIGSEGV) && is_blocked(SIGSEGV));
  check("ignored", signal(SIGFPE, SIG_DFL) == SIG_IGN && signal(SIGPIPE, SIG_DFL) == SIG_IGN);
  check("handlers are gone", signal(SIGBUS, SIG_DFL) == SIG_DFL && signal(SIGUSR1, SIG_DFL) == SIG_DFL);
  check("the timer runs", timer.it_value.tv_sec > 100);
  check("no alternate stack", stack.ss_flags == SS_DISABLE);
  check("descriptors", dup(0) == 3 && dup(1) == 5 && dup(2) == 6);
}

int main(int argc, char **argv) {
  if (argc > 1) {
    check_inheritance(atoi(argv[1]));
    return failures != 0;
  }
  self = argv[0];
  closefrom(3);
  open("/dev/null", O_RDONLY | O_CLOEXEC);
  open("/dev/null", O_RDONLY);
  signal(SIGFPE, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  handle(SIGBUS, ignore, 0);
  handle(SIGUSR1, ignore, 0);
  alarm(1000);
  pthread_t thread;
  pthread_create(&thread, NULL, replace, NULL);
  pthread_join(thread, NULL);
  return 1;
}
