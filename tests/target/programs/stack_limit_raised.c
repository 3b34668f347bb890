// The first thread's stack follows a limit that is raised while the program runs, and the C library can describe it.
#include "helpers.h"

__attribute__((noinline)) static int descend(int pages) {
  volatile char room[PAGE];
  room[0] = 1;
  int below = pages > 1 ? descend(pages - 1) : 0;
  return below + room[0];
}

static void overflow(void) { descend(40 << 8); }

int main(void) {
  struct rlimit limit;
  pthread_attr_t attributes;
  void *low;
  size_t size;
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = 32 << 20;
  skip_unless(!setrlimit(RLIMIT_STACK, &limit), "32 MiB of stack");
  check("described", !pthread_getattr_np(pthread_self(), &attributes) &&
                         !pthread_attr_getstack(&attributes, &low, &size) &&
                         (size_t)((char *)&limit - (char *)low) < size && size > 31 << 20);
  check("past the limit", in_child(overflow) == 128 + SIGSEGV);
  check("within the limit", descend(20 << 8) == 20 << 8);
  return failures != 0;
}
