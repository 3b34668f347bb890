// A parent traces its child through exec, sees its signals, changes its data and lets it run to the end.
#include "helpers.h"

#include <sys/ptrace.h>

static volatile long shared = 1;

static int next_stop(pid_t child) {
  int status;
  return waitpid(child, &status, 0) == child && WIFSTOPPED(status) ? WSTOPSIG(status) : -1;
}

int main(int argc, char **argv) {
  if (argc > 1) return 7;
  pid_t child = fork();
  if (!child) {
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL)) _exit(1);
    raise(SIGUSR1);
    if (shared == 2) execl("/proc/self/exe", argv[0], "again", NULL);
    _exit(2);
  }
  skip_unless(next_stop(child) == SIGUSR1, "ptrace");
  check("reads data", ptrace(PTRACE_PEEKDATA, child, &shared, NULL) == 1);
  ptrace(PTRACE_POKEDATA, child, &shared, 2L);
  ptrace(PTRACE_CONT, child, NULL, NULL);
  check("stops at exec", next_stop(child) == SIGTRAP);
  ptrace(PTRACE_CONT, child, NULL, NULL);
  check("runs to its end", status_of(child) == 7);
  return failures != 0;
}
