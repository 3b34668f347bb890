// Threads that compute and check their results, under a rain of signals, until standard input ends. Each line of input
// makes `counted` run that many times, and is answered with "ok".
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static void check(int is_right, const char *what) {
  if (is_right) return;
  (void)!write(STDERR_FILENO, what, strlen(what));
  _exit(1);
}

APART long counted(long n) { return n + 1; }
APART long fibonacci(long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
APART long forwards(long n) { return fibonacci(n); }
APART long three(void) { return fibonacci(4); }
__attribute__((noipa, optimize("O0,align-functions=1,no-omit-frame-pointer"))) long cramped(void) { return three(); }
__attribute__((noipa, optimize("O0,align-functions=1,no-omit-frame-pointer"))) long calls_cramped(void) {
  return cramped() + cramped();
}

APART double sum_to(long n) {
  double sum = 0;
  for (long i = 1; i <= n; i++) sum += (double)i;
  return sum;
}

static void on_tick(int signal) {
  (void)signal;
  check(sum_to(100) == 5050 && forwards(5) == 5, "a handler's result");
}

static void mask_ticks(int how) {
  sigset_t ticks;
  sigemptyset(&ticks);
  sigaddset(&ticks, SIGALRM);
  pthread_sigmask(how, &ticks, NULL);
}

APART void *compute(void *rounds) {
  mask_ticks(SIG_UNBLOCK);
  for (long i = 0; i != (long)rounds; i++)
    check(forwards(12) == 144 && calls_cramped() == 6 && sum_to(1000) == 500500, "a result");
  return NULL;
}

static volatile int is_warm;  // the C library has all the memory that it will need

static void *start_threads(void *unused) {
  for (pthread_t thread;; usleep(500)) {
    check(pthread_create(&thread, NULL, compute, (void *)3) == 0, "pthread_create");
    pthread_join(thread, NULL);
    is_warm = 1;
  }
  return unused;
}

static void *wait_for_ever(void *unused) {
  struct epoll_event event;
  epoll_wait(epoll_create1(0), &event, 1, -1);
  check(0, "epoll_wait was interrupted");
  return unused;
}

// The argument is the number of threads that never rest.
int main(int argc, char **argv) {
  pthread_t thread;
  mask_ticks(SIG_BLOCK);
  signal(SIGALRM, on_tick);
  for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i > 0; i--)
    pthread_create(&thread, NULL, compute, (void *)-1);
  pthread_create(&thread, NULL, start_threads, NULL);
  pthread_create(&thread, NULL, wait_for_ever, NULL);
  while (!is_warm) usleep(1000);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 700}, {0, 700}}, NULL);
  for (char line[32] = "0"; line[0]; line[0] = fgets(line, sizeof line, stdin) ? line[0] : 0) {
    for (long i = strtol(line, NULL, 10); i > 0; i--) check(counted(i) == i + 1, "counted");
    puts("ok");
    fflush(stdout);
  }
  _exit(ferror(stdin));
}
