// A signal whose frame cannot be written becomes SIGSEGV, which a handler on another stack can catch. So does a
// sigreturn from an unreadable frame.
#include "helpers.h"

static void on_signal(int sig, siginfo_t *info, void *context) { _exit(sig); }

static void signal_on_bad_stack(void) {
  char *stack = map_pages(NULL, 16, PROT_READ, 0) + 16L * PAGE;
  handle(SIGUSR1, on_signal, 0);
  __asm__ volatile("mov %0, %%rsp; syscall; ud2" : : "r"(stack), "a"(SYS_kill), "D"(getpid()), "S"(SIGUSR1));
}

static void caught_on_alternate_stack(void) {
  sigaltstack(&(stack_t){.ss_sp = map_pages(NULL, 16, RW, 0), .ss_size = 16L * PAGE}, NULL);
  handle(SIGSEGV, on_signal, SA_ONSTACK);
  signal_on_bad_stack();
}

static void bad_alternate_stack(void) {
  sigaltstack(&(stack_t){.ss_sp = map_pages(NULL, 16, PROT_NONE, 0), .ss_size = 16L * PAGE}, NULL);
  handle(SIGSEGV, on_signal, SA_ONSTACK);
  raise(SIGSEGV);
}

static void bad_sigreturn(void) { __asm__ volatile("mov $4096, %%esp; syscall; ud2" : : "a"(SYS_rt_sigreturn)); }

int main(void) {
  check("read-only stack", in_child(signal_on_bad_stack) == 128 + SIGSEGV);
  check("caught", in_child(caught_on_alternate_stack) == SIGSEGV);
  check("inaccessible alternate stack", in_child(bad_alternate_stack) == 128 + SIGSEGV);
  check("sigreturn", in_child(bad_sigreturn) == 128 + SIGSEGV);
  return failures != 0;
}
