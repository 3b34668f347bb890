// The three fixed entries of the vsyscall page can be called or jumped to, although the page cannot be read.
#include "helpers.h"

#include <sys/time.h>
#include <time.h>

static long (*const entries[])(void *, void *, void *) = {(void *)0xffffffffff600000, (void *)0xffffffffff600400,
                                                          (void *)0xffffffffff600800};

__attribute__((noinline)) static long by_tail_call(time_t *now) { return entries[1](now, NULL, NULL); }

static int kernel_has_page(void) {
  char line[512];
  int found = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) found |= strstr(line, "[vsyscall]") != NULL;
  fclose(maps);
  return found;
}

static void between_entries(void) { call((char *)entries[0] + 1); }

int main(void) {
  struct timeval precise;
  time_t now = 0;
  unsigned cpu = ~0u;
  skip_unless(kernel_has_page(), "vsyscall");
  check("gettimeofday", entries[0](&precise, NULL, NULL) == 0 && labs(precise.tv_sec - time(NULL)) < 10);
  long result = by_tail_call(&now);
  check("time", result == now && labs(now - time(NULL)) < 10);
  check("getcpu", entries[2](&cpu, NULL, NULL) == 0 && cpu != ~0u);
  check("other addresses fault", in_child(between_entries) == 128 + SIGSEGV);
  return failures != 0;
}
