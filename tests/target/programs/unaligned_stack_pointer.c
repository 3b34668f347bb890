// Calls, returns, system calls and signals work at every alignment of the stack pointer.
#include "helpers.h"

long misaligned(long bytes, long depth);
static volatile int handled, misaligned_handlers;

__asm__(
    ".pushsection .text\n"
    "misaligned: xor %edx, %edx; lea 1f(%rip), %r8\n"
    "1: sub %rdi, %rsp; dec %rsi; js 2f\n"
    "  call *%r8; inc %rdx; jmp 3f\n"
    "2: mov $39, %eax; syscall; int3; call 4f\n"
    "3: add %rdi, %rsp\n"
    "4: mov %rdx, %rax; ret\n"
    ".popsection\n");

static void on_trap(int sig, siginfo_t *info, void *context) {
  misaligned_handlers += (uintptr_t)__builtin_frame_address(0) % 16 != 0;
  handled++;
}

int main(void) {
  int right = 1;
  handle(SIGTRAP, on_trap, 0);
  for (long bytes = 0; bytes < 17; bytes++)
    for (long depth = 0; depth < 40; depth++) right &= misaligned(bytes, depth) == depth;
  check("returns", right);
  check("handlers are aligned", handled == 17 * 40 && !misaligned_handlers);
  return failures != 0;
}
