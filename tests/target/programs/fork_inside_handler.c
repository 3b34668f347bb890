// A handler on the alternate stack forks, and both processes return from it. Each then has its own generated code,
// except in pages that fork leaves out.
#include "helpers.h"

static volatile pid_t child = -1;
static char *left_out;

static void on_signal(int sig, siginfo_t *info, void *context) { child = fork(); }
static void call_left_out(void) { call(left_out); }

int main(void) {
  char *code = map_pages(NULL, 1, RWX, 0);
  write_constant_function(code, 1);
  check("before", always_returns(code, 1));
  sigaltstack(&(stack_t){.ss_sp = map_pages(NULL, 16, RW, 0), .ss_size = 16L * PAGE}, NULL);
  handle(SIGUSR1, on_signal, SA_ONSTACK);
  raise(SIGUSR1);
  if (child == 0) {
    write_constant_function(code, 2);
    return always_returns(code, 2) && !is_blocked(SIGUSR1) ? 20 : 1;
  }
  check("child", status_of(child) == 20);
  check("parent", always_returns(code, 1) && !is_blocked(SIGUSR1));

  left_out = map_pages(NULL, 1, RW, 0);
  write_constant_function(left_out, 3);
  mprotect(left_out, PAGE, RX);
  madvise(left_out, PAGE, MADV_DONTFORK);
  check("MADV_DONTFORK", always_returns(left_out, 3) && in_child(call_left_out) == 128 + SIGSEGV);
  return failures != 0;
}
