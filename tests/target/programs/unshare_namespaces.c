// A single-threaded program enters new user and pid namespaces, where its child is process 1 and can exec.
#include "helpers.h"

static void as_init(void) {
  check("process 1", getpid() == 1 && getppid() == 0 && new_code_runs());
  _exit(execl("/bin/sh", "sh", "-c", "exit $(($$ + 10))", NULL));
}

static void in_namespaces(void) {
  skip_unless(!unshare(CLONE_NEWUSER | CLONE_NEWPID), "user namespaces");
  check("exec", in_child(as_init) == 11);
}

int main(void) {
  check("nothing is shared", !unshare(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD) || errno == EPERM);
  check("first namespace", in_child(in_namespaces) == 0);
  check("the same pid again", in_child(in_namespaces) == 0);
  return failures != 0;
}
