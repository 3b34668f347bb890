// backtrace finds the program's own return addresses, also through a signal frame.
// flags: -rdynamic -fno-optimize-sibling-calls -ldl
#include "helpers.h"

#include <dlfcn.h>
#include <execinfo.h>

static char names[256];

static void collect(int sig, siginfo_t *info, void *context) {
  void *frames[32];
  int count = backtrace(frames, 32), used = 0;
  for (int i = 0; i < count; i++) {
    Dl_info place;
    if (dladdr(frames[i], &place) && place.dli_sname && !strncmp(place.dli_sname, "level_", 6))
      used += snprintf(names + used, sizeof names - used, "%s ", place.dli_sname + 6);
  }
}

__attribute__((noinline)) void level_inner(int by_signal) {
  if (by_signal)
    __asm__ volatile("int3; nop" ::: "memory");
  else
    collect(0, NULL, NULL);
}

__attribute__((noinline)) void level_middle(int by_signal) { level_inner(by_signal); }
__attribute__((noinline)) void level_outer(int by_signal) { level_middle(by_signal); }

int main(void) {
  handle(SIGTRAP, collect, 0);
  for (int by_signal = 0; by_signal < 2; by_signal++) {
    int right = 1;
    for (int i = 0; i < 100; i++) {
      names[0] = 0;
      level_outer(by_signal);
      right &= !strcmp(names, "inner middle outer ");
    }
    check(by_signal ? "from a handler" : "directly", right);
  }
  return failures != 0;
}
