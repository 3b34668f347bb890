// A program starts with a tiny or unlimited stack, with little address space, and without address randomisation.
#include "helpers.h"

#include <sys/personality.h>

static int resource;
static rlim_t limit;

static void start_again(void) { execl("/proc/self/exe", "again", "again", NULL); }

static void limit_and_start(void) {
  struct rlimit both;
  getrlimit(resource, &both);
  both.rlim_cur = limit < both.rlim_max ? limit : both.rlim_max;
  if (resource != RLIMIT_STACK) both.rlim_max = both.rlim_cur;
  setrlimit(resource, &both);
  start_again();
}

static void fix_addresses(void) {
  personality(ADDR_NO_RANDOMIZE);
  start_again();
}

static void use_old_layout(void) {
  personality(ADDR_COMPAT_LAYOUT);
  start_again();
}

static int starts_under(int which, rlim_t value) {
  resource = which;
  limit = value;
  int all = 1;
  for (int i = 0; i < 3; i++) all &= in_child(limit_and_start) == 7;
  return all;
}

int main(int argc, char **argv) {
  (void)argv;
  if (argc > 1) return new_code_runs() && malloc(1 << 20) ? 7 : 1;
  check("small stack", starts_under(RLIMIT_STACK, 40 << 10));
  check("unlimited stack", starts_under(RLIMIT_STACK, RLIM_INFINITY));
  check("small address space", starts_under(RLIMIT_AS, 16 << 20));
  check("small data", starts_under(RLIMIT_DATA, 4 << 20));
  check("few descriptors", starts_under(RLIMIT_NOFILE, 4));
  check("no files", starts_under(RLIMIT_FSIZE, 0));
  check("no queued signals", starts_under(RLIMIT_SIGPENDING, 0));
  check("fixed addresses", in_child(fix_addresses) == 7);
  check("old layout", in_child(use_old_layout) == 7);
  return failures != 0;
}
