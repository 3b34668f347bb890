// Makes as many calls of a small function as its argument says, and prints the nanoseconds of CPU time that each took.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile long sink;

__attribute__((noipa)) void step(long n) {
  volatile long copy = n * 3 + 1;
  sink = copy;
}

static double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv) {
  long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
  double start = now_ns();
  for (long i = 0; i < count; i++) step(i);
  printf("%f\n", (now_ns() - start) / (double)count);
}
