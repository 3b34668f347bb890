// When no more processes are allowed, fork, vfork and new threads fail with EAGAIN, and work again afterwards.
#include "helpers.h"

static void *identity(void *value) { return value; }
static void leave(void) {}

int main(void) {
  skip_unless(getuid() != 0 || setuid(54321) == 0, "another user");
  struct rlimit limit;
  getrlimit(RLIMIT_NPROC, &limit);
  setrlimit(RLIMIT_NPROC, &(struct rlimit){0, limit.rlim_max});
  pthread_t thread;
  int refused = 0;
  for (int i = 0; i < 300; i++) {
    pid_t child = i % 2 ? fork() : vfork();
    if (!child) _exit(0);
    refused += child == -1 && errno == EAGAIN && pthread_create(&thread, NULL, identity, NULL) == EAGAIN;
  }
  check("refused", refused == 300);
  setrlimit(RLIMIT_NPROC, &limit);
  check("allowed again",
        in_child(leave) == 0 && !pthread_create(&thread, NULL, identity, NULL) && !pthread_join(thread, NULL));
  return failures != 0;
}
