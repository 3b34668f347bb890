// A return only reads its stack, so a chain of returns can run from read-only memory.
#include "helpers.h"

long run_chain(void *const *chain);
extern char add_one[], add_ten[], leave_chain[];

__asm__(
    ".pushsection .text\n"
    ".globl run_chain; .type run_chain, @function\n"
    "run_chain:\n"
    "  mov %rsp, %rdx\n"
    "  xor %eax, %eax\n"
    "  mov $100, %ecx\n"
    "  mov $1000, %esi\n"
    "  mov %rdi, %rsp\n"
    "  stc\n"
    "  ret\n"
    "add_one: adc $0, %rax\n"
    "  stc\n"
    "  ret\n"
    "add_ten: adc $9, %rax\n"
    "  stc\n"
    "  ret\n"
    "leave_chain: mov %rdx, %rsp\n"
    "  add %rcx, %rax\n"
    "  add %rsi, %rax\n"
    "  ret\n"
    ".size run_chain, . - run_chain\n"
    ".popsection\n");

int main(void) {
  void **chain = (void **)map_pages(NULL, 1, RW, 0);
  memcpy(chain, (void *[]){add_one, add_ten, add_one, leave_chain}, 4 * sizeof *chain);
  mprotect(chain, PAGE, PROT_READ);
  int same = 1;
  for (int i = 0; i < 200; i++) same &= run_chain(chain) == 1112;
  check("registers and flags", same);
  return failures != 0;
}
