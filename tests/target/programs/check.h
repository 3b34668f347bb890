// How a behaviour program reports: one line for each check. It exits with `failures != 0`.
#pragma once

#include <stdio.h>

static int failures;

static inline void check(const char *what, int ok) {
  printf("%s: %s\n", what, ok ? "ok" : "FAILED");
  fflush(stdout);
  failures += !ok;
}
