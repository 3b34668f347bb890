// The programs of overheads.py: `busy N`, `threads N`, `processes N`, and `measure COMMAND ...`.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BUSY_STEPS = 100000000, SHORT_STEPS = 100, MAX_BUSY_THREADS = 64 };

static __attribute__((noinline)) uint64_t step(uint64_t number) { return number % 2 ? 3 * number + 1 : number / 2; }

static void *work(void *steps) {
  uint64_t number = 1;
  for (uintptr_t i = 0; i < (uintptr_t)steps; i++) number = number == 1 ? i + 2 : step(number);
  return (void *)number;
}

static int run_threads(long count, long at_once, uintptr_t steps) {
  pthread_t threads[MAX_BUSY_THREADS];
  for (long done = 0; done < count; done += at_once) {
    for (long i = 0; i < at_once; i++)
      if (pthread_create(&threads[i], NULL, work, (void *)steps) != 0) return 1;
    for (long i = 0; i < at_once; i++) pthread_join(threads[i], NULL);
  }
  return 0;
}

// Every other one goes on to exec.
static int run_processes(long count) {
  for (long i = 0; i < count; i++) {
    if (fork() == 0) _exit(i % 2 ? execl("/bin/true", "true", NULL) : !work((void *)SHORT_STEPS));
    int status;
    if (wait(&status) < 0 || status != 0) return 1;
  }
  return 0;
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Prints the wall time and the peak memory. A child's peak starts at its parent's size, so the parent must be small.
static int measure(char **command) {
  double start = seconds_now();
  if (fork() == 0) {
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    _exit(execvp(command[0], command));
  }
  int status;
  struct rusage usage;
  if (wait3(&status, 0, &usage) < 0) return 1;
  printf("%f %ld\n", seconds_now() - start, usage.ru_maxrss * 1024);
  return status != 0;
}

int main(int count, char **arguments) {
  if (count < 3) return 2;
  long number = strtol(arguments[2], NULL, 10);
  if (strcmp(arguments[1], "busy") == 0 && number <= MAX_BUSY_THREADS) return run_threads(number, number, BUSY_STEPS);
  if (strcmp(arguments[1], "threads") == 0) return run_threads(number, 1, SHORT_STEPS);
  if (strcmp(arguments[1], "processes") == 0) return run_processes(number);
  return strcmp(arguments[1], "measure") == 0 ? measure(arguments + 2) : 2;
}
