// Under a 512 MiB address space limit, huge allocations fail cleanly and modest
// ones, and new threads, still work.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "check.h"

static void *format_number(void *text) {
  snprintf(text, 16, "%.2e", strtod("12345", NULL));
  return NULL;
}

int main(void) {
  struct rlimit limit = {512 << 20, 512 << 20}, seen;
  check("limit is set", !setrlimit(RLIMIT_AS, &limit) && !getrlimit(RLIMIT_AS, &seen) && seen.rlim_cur == 512 << 20);
  void *volatile huge = malloc(1ul << 30);
  check("1 GiB is refused", !huge);
  void *volatile modest = malloc(128 << 20);
  check("128 MiB is granted", modest != NULL);
  pthread_t thread;
  char text[16] = "";
  check("a thread runs", !pthread_create(&thread, NULL, format_number, text) && !pthread_join(thread, NULL) &&
                             !strcmp(text, "1.23e+04"));
  return failures != 0;
}
