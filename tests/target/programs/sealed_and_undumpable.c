// A program that seals its mappings, cannot be dumped and denies itself files runs new code, threads and children.
#include "helpers.h"

static void *run(void *unused) { return new_code_runs() ? unused : &failures; }
static void child(void) { failures += !new_code_runs(); }

int main(void) {
  char *code = map_pages(NULL, 1, RW, 0), path[64];
  write_constant_function(code, 1);
  mprotect(code, PAGE, RX);
  int is_sealed = syscall(462, code, PAGE, 0) == 0;  // mseal
  check("sealed", always_returns(code, 1) && (!is_sealed || munmap(code, PAGE) == -1) && always_returns(code, 1));
  prctl(PR_SET_DUMPABLE, 0);
  check("own name", readlink("/proc/self/exe", path, sizeof path) > 0);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  uint64_t handled = (1 << 13) - 1;
  long rules = syscall(444, &handled, sizeof handled, 0);  // landlock_create_ruleset
  skip_unless(rules >= 0 && syscall(446, rules, 0) == 0, "Landlock");
  check("no files", open("/etc/passwd", O_RDONLY) == -1);
  pthread_t thread;
  void *result;
  check("thread", !pthread_create(&thread, NULL, run, NULL) && !pthread_join(thread, &result) && !result);
  check("child", in_child(child) == 0);
  check("exec is refused", execl("/bin/false", "false", NULL) == -1 && errno == EACCES);
  return failures != 0;
}
