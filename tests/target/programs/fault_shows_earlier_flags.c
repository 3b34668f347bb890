// When an instruction that would overwrite all flags, or a register, faults, the handler sees their old values.
#include "helpers.h"

enum { ARITHMETIC_FLAGS = 0x8d5 };
void after_jump(long flags), after_branch(long flags), after_call(long flags), after_return(long flags);
static volatile greg_t seen_flags, seen_rax;

__asm__(
    ".pushsection .text\n"
    ".macro start name; \\name: xor %esi, %esi; mov %rdi, %rax; push %rdi; popfq; .endm\n"
    "start after_jump; jmp 1f; ud2\n"
    "1: add (%rsi), %ecx; xor %eax, %eax; ret\n"
    "start after_branch; jc 1f; mov (%rsi), %eax; cmp %eax, %eax; ret\n"
    "1: cmp (%rsi), %ecx; mov $0, %eax; ret\n"
    "start after_call; call 1f; ret\n"
    "1: test %ecx, (%rsi); mov $0, %eax; ret\n"
    "start after_return; call 1f; sub %ecx, (%rsi); mov $0, %eax\n"
    "1: ret\n"
    ".popsection\n");

static void skip(int sig, siginfo_t *info, void *context) {
  greg_t *r = registers_of(context);
  seen_flags = r[REG_EFL] & ARITHMETIC_FLAGS;
  seen_rax = r[REG_RAX];
  r[REG_RIP] += 2;
}

static int keeps_flags(void (*function)(long)) {
  int same = 1;
  for (long i = 0; i < 2048; i++) {
    long flags = (i * 37) & ARITHMETIC_FLAGS;
    function(flags);
    same &= seen_flags == flags && seen_rax == flags;
  }
  return same;
}

int main(void) {
  handle(SIGSEGV, skip, 0);
  check("after a jump", keeps_flags(after_jump));
  check("after a branch", keeps_flags(after_branch));
  check("after a call", keeps_flags(after_call));
  check("after a return", keeps_flags(after_return));
  return failures != 0;
}
