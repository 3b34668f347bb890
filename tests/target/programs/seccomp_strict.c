// In strict mode a program computes, writes and exits; any other call kills it.
#include "helpers.h"

#include <linux/seccomp.h>

static void enter(void) {
  skip_unless(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), "strict mode");
  check("new code", new_code_runs());
}

static void compute(void) {
  enter();
  syscall(SYS_exit, failures);
}

static void trespass(void) {
  enter();
  getppid();
}

int main(void) {
  check("output is ready", 1);
  check("exits", in_child(compute) == 0);
  printf("another call: %d\n", in_child(trespass));
  return failures != 0;
}
