// A child stops and continues, by SIGSTOP or from its SIGTSTP handler as editors do, and its parent hears of it
// unless it asked for SA_NOCLDSTOP.
#include "helpers.h"

static volatile int continued, notices;

static void on_continue(int sig, siginfo_t *info, void *context) { continued++; }
static void on_child(int sig, siginfo_t *info, void *context) { notices++; }

static void on_suspend(int sig, siginfo_t *info, void *context) {
  signal(sig, SIG_DFL);
  raise(sig);
}

static int stops_with(pid_t child, int sig) {
  int status;
  return waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status) && WSTOPSIG(status) == sig;
}

static int notices_with(int flags) {
  notices = 0;
  handle(SIGCHLD, on_child, SA_RESTART | flags);
  pid_t child = fork();
  if (child == 0) {
    setpgid(0, 0);  // an orphaned group would not stop for SIGTSTP
    handle(SIGCONT, on_continue, 0);
    handle(SIGTSTP, on_suspend, 0);
    raise(SIGSTOP);
    raise(SIGTSTP);
    _exit(continued);
  }
  check("SIGSTOP", stops_with(child, SIGSTOP) && !kill(child, SIGCONT));
  check("SIGTSTP", stops_with(child, SIGTSTP));
  int before_exit = notices;
  check("continued twice", !kill(child, SIGCONT) && status_of(child) == 2);
  return before_exit;
}

int main(void) {
  check("SA_NOCLDSTOP", notices_with(SA_NOCLDSTOP) == 0);
  check("told of stops", notices_with(0) > 0);
  return failures != 0;
}
