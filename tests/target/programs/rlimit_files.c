// With no descriptor left and a file size limit of zero, a program runs new code, threads and children, and gets
// SIGXFSZ for its own writes alone.
#include "helpers.h"

static volatile int oversize;

static void on_oversize(int sig, siginfo_t *info, void *context) { oversize++; }
static void work(void) { _exit(new_code_runs() ? 7 : 1); }
static void *in_thread(void *ok) { return new_code_runs() ? ok : NULL; }

static void limited(void) {
  pthread_t thread;
  void *ok;
  int file = memfd_create("data", 0);
  char *code = map_pages(NULL, 1, RWX, 0);
  handle(SIGXFSZ, on_oversize, 0);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
  write_constant_function(code, 3);
  if (open("/dev/null", O_RDONLY) != -1 || errno != EMFILE) _exit(2);
  if (!always_returns(code, 3) || in_child(work) != 7) _exit(3);
  if (pthread_create(&thread, NULL, in_thread, code) || pthread_join(thread, &ok) || !ok) _exit(4);
  if (oversize || write(file, "x", 1) != -1 || errno != EFBIG || oversize != 1) _exit(5);
}

static void exec_under_limit(void) {
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){4, 4});
  _exit(execl("/bin/true", "true", NULL));
}

int main(void) {
  check("limits", in_child(limited) == 0);
  check("exec with one free descriptor", in_child(exec_under_limit) == 0);
  return failures != 0;
}
