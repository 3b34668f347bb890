// A trapped call raises SIGSYS with the program's own address and arguments, and the handler supplies the result.
#include "filter.h"

long trapped_call(long argument);
extern char after_call[];
static volatile int wrong;

__asm__(".pushsection .text; trapped_call: mov $110, %eax; syscall; after_call: ret; .popsection");

static void emulate(int sig, siginfo_t *info, void *context) {
  greg_t *r = registers_of(context);
  wrong |= info->si_call_addr != after_call || info->si_syscall != SYS_getppid || info->si_errno != 5;
  wrong |= r[REG_RIP] != (greg_t)after_call || r[REG_RCX] != (greg_t)after_call || r[REG_RAX] != SYS_getppid;
  r[REG_RAX] = r[REG_RDI] * 2;
}

static void unhandled(void) { trapped_call(0); }

int main(void) {
  int emulated = 1;
  skip_unless(install_filter((int[]){SYS_getppid}, 1, SECCOMP_RET_TRAP | 5, SECCOMP_RET_ALLOW), "seccomp");
  check("kills without a handler", in_child(unhandled) == 128 + SIGSYS);
  handle(SIGSYS, emulate, 0);
  for (long i = 0; i < 500; i++) emulated &= trapped_call(i) == 2 * i;
  check("result", emulated);
  check("context", !wrong);
  return failures != 0;
}
