// In an empty root, as another user, a program still runs new code, threads and children.
#include "helpers.h"

#include <grp.h>

enum { NOBODY = 65534 };
static char root[] = "rootXXXXXX";

static void work(void) { check("  new code", new_code_runs()); }

static void *in_thread(void *unused) {
  work();
  return NULL;
}

static void confined(void) {
  pthread_t thread;
  skip_unless(!chroot(root) && !chdir("/"), "chroot");
  skip_unless(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY), "changing user");
  check("nothing is visible", access("/proc/self", F_OK) == -1);
  check("thread", !pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL));
  check("child", in_child(work) == 0);
  check("exec fails", execl("/bin/true", "true", NULL) == -1);
}

int main(void) {
  if (!mkdtemp(root)) return 2;
  check("confined", in_child(confined) == 0);
  rmdir(root);
  return failures != 0;
}
