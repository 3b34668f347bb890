// xbegin either starts a transaction or goes to its fallback. Without RTM it may raise SIGILL instead, at its own
// address.
#include "helpers.h"

int transact(void);
extern char begin_site[], fallback[];

__asm__(
    ".pushsection .text\n"
    "transact: xor %edx, %edx\n"
    "begin_site: xbegin fallback\n"
    "  inc %edx; xend; jmp 1f\n"
    "fallback: inc %edx\n"
    "1: mov %edx, %eax; ret\n"
    ".popsection\n");

static void on_illegal(int sig, siginfo_t *info, void *context) {
  if (info->si_addr != begin_site || registers_of(context)[REG_RIP] != (greg_t)begin_site) _exit(2);
  registers_of(context)[REG_RIP] = (greg_t)fallback;
}

int main(void) {
  handle(SIGILL, on_illegal, 0);
  check("exactly one path takes effect", always_returns(transact, 1));
  return failures != 0;
}
