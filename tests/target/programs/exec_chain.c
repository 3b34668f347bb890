// Each exec starts with exactly the arguments and environment given, and keeps
// the pid, signal mask, ignored signals and descriptors not marked close-on-exec.
// The chain goes through execve, fexecve and an exec from a second thread.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static char *next[] = {"a made-up name", NULL, NULL, NULL, NULL};
static char *only_variable[] = {"ONLY=this", NULL};

static void on_signal(int sig) {}

static void *exec_from_thread(void *unused) {
  execve(next[2], next, only_variable);
  exit(2);
}

int main(int argc, char **argv) {
  if (argc == 1) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, on_signal);
    dup2(1, 40);
    dup3(1, 41, O_CLOEXEC);
    next[1] = "1";
    next[2] = realpath("/proc/self/exe", NULL);
    if (asprintf(&next[3], "%d", getpid()) < 0) return 2;
    execve(next[2], next, only_variable);
    return 2;
  }
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  printf("stage %s\n", argv[1]);
  check("  arguments", argc == 4 && !strcmp(argv[0], next[0]));
  check("  environment", environ[0] && !strcmp(environ[0], "ONLY=this") && !environ[1]);
  check("  pid", atoi(argv[3]) == getpid());
  check("  signals", sigismember(&mask, SIGHUP) && !sigismember(&mask, SIGINT) && signal(SIGUSR1, SIG_IGN) == SIG_IGN &&
                         signal(SIGUSR2, on_signal) == SIG_DFL);
  check("  descriptors", fcntl(40, F_GETFD) == 0 && fcntl(41, F_GETFD) == -1);
  if (failures || argv[1][0] == '3') return failures != 0;
  next[2] = argv[2];
  next[3] = argv[3];
  if (argv[1][0] == '1') {
    next[1] = "2";
    fexecve(open(argv[2], O_RDONLY | O_CLOEXEC), next, only_variable);
    return 2;
  }
  pthread_t thread;
  next[1] = "3";
  pthread_create(&thread, NULL, exec_from_thread, NULL);
  for (;;) pause();
}
