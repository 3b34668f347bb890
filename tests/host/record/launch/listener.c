// Prints its pid, then the number of each real-time signal, SIGINT, SIGHUP or SIGUSR1 that it gets. SIGRTMAX, which
// Linux delivers after all those, ends it. With an argument, it first makes a process group of its own.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  (void)argv;
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGINT);
  sigaddset(&wanted, SIGHUP);
  sigaddset(&wanted, SIGUSR1);
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++) sigaddset(&wanted, signal);
  sigprocmask(SIG_BLOCK, &wanted, NULL);
  if (argc > 1) setpgid(0, 0);
  dprintf(STDOUT_FILENO, "%d\n", getpid());
  for (int signal; (signal = sigwaitinfo(&wanted, NULL)) != SIGRTMAX;)
    if (signal > 0) dprintf(STDOUT_FILENO, "%d\n", signal);
  return 0;
}
