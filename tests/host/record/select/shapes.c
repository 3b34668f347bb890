// Functions of known shapes, for the selection rules.
#include <stdio.h>
#include <stdlib.h>

#define TIMES_8(statement) statement statement statement statement statement statement statement statement

volatile int sink;

int tiny(int x) { return x + 1; }

void tiny_too(void) { sink = 0; }

void straight(void) { TIMES_8(TIMES_8(sink = sink + 1;)) }

static void looping(int n) {
  for (int i = 0; i < n; i++) sink = i;
}

__attribute__((weak)) void weak_loop(int n) {
  while (n--) sink = n;
}

__attribute__((visibility("protected"))) void nested(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) sink = n / (j + 1);
}

int indirect(int (*function)(int)) { return function(1); }

void greets(const char *name) { puts(name); }

void forever(void) {
  for (;;) sink++;
}

int main(int argc, char **argv) {
  looping(tiny(argc));
  return !argv;
}
