// Control that leaves or enters other than by a call: constructors, longjmp, a handler and atexit.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static jmp_buf top;
static volatile int total;

__attribute__((constructor)) static void before(void) { total = 1; }
static void after(void) { printf("%d\n", total); }
static void on_signal(int sig) { total += sig; }

static void descend(int depth) {
  if (depth % 7 == 6) longjmp(top, 1);
  if (depth > 0) descend(depth - 1);
  total += depth;
}

int main(void) {
  atexit(after);
  signal(SIGUSR1, on_signal);
  for (volatile int depth = 0; depth < 20; depth++)
    if (setjmp(top))
      raise(SIGUSR1);
    else
      descend(depth);
  return 0;
}
