// Privileged instructions, wild addresses, misalignment and unmasked floating-point errors raise the processor's own
// signal, code and trap number.
#include "helpers.h"

#include <setjmp.h>

static sigjmp_buf top;
static char *volatile site;

static void on_fault(int sig, siginfo_t *info, void *context) {
  greg_t *r = registers_of(context);
  __asm__ volatile("add $-128, %%rsp; pushfq; andq $~0x40000, (%%rsp); popfq; sub $-128, %%rsp" ::: "cc");  // clears AC
  printf("signal %d, code %d, trap %lld, %s, ", sig, info->si_code, r[REG_TRAPNO],
         info->si_addr == site ? "own address" : "other address");
  check("at the instruction", r[REG_RIP] == (greg_t)site);
  siglongjmp(top, 1);
}

#define PROVOKE(before, instruction) \
  if (!sigsetjmp(top, 1))            \
  __asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, %0;" before "; 1:" instruction : "=m"(site) : : "rax", "xmm0")

int main(void) {
  const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  for (int i = 0; i < 4; i++) handle(signals[i], on_fault, 0);
  PROVOKE("", "hlt");
  PROVOKE("", "cli");
  PROVOKE("", "int $0x21");
  PROVOKE("", ".byte 0x06");
  PROVOKE("", ".byte 0xf0, 0x90");  // lock nop
  PROVOKE("bts $62, %%rax", "mov (%%rax), %%eax");
  PROVOKE("", "movaps 1(%%rsp), %%xmm0");
  PROVOKE("push $0; ldmxcsr (%%rsp); xorps %%xmm0, %%xmm0", "divss %%xmm0, %%xmm0");
  PROVOKE("pushfq; orq $0x40000, (%%rsp); popfq", "mov 1(%%rsp), %%eax");
  return failures != 0;
}
