// RIP-relative operands reach their data when an immediate follows the
// displacement, when the instruction uses other registers implicitly, and when
// they are the operand of push, pop, call or jump.
#define _GNU_SOURCE
#include <stdio.h>

#include "check.h"

__attribute__((aligned(16))) unsigned long cell[2];
void *destination;
long immediates(void), multiply(void), exchange_16(void), shuffle(void), high_byte(void), push_pop(void), branch(void),
    three_registers(void);

__asm__(
    ".pushsection .text\n"
    ".globl immediates; .type immediates, @function\n"
    "immediates:\n"
    "  movq $0x11223344, cell(%rip)\n"
    "  addb $1, cell(%rip)\n"
    "  xorw $0x100, cell(%rip)\n"
    "  lock orl $0x40000000, cell(%rip)\n"
    "  shlq $4, cell(%rip)\n"
    "  btsq $40, cell(%rip)\n"
    "  imul $3, cell(%rip), %rax\n"
    "  ret\n"
    ".size immediates, . - immediates\n"
    ".globl multiply; .type multiply, @function\n"
    "multiply:\n"
    "  movq $-1, cell(%rip)\n"
    "  mov $6, %eax\n"
    "  mulq cell(%rip)\n"
    "  mov $2, %ecx\n"
    "  shld %cl, %rax, cell(%rip)\n"
    "  mov cell(%rip), %rax\n"
    "  add %rdx, %rax\n"
    "  ret\n"
    ".size multiply, . - multiply\n"
    ".globl exchange_16; .type exchange_16, @function\n"
    "exchange_16:\n"
    "  push %rbx\n"
    "  movq $1, cell(%rip)\n"
    "  movq $2, cell + 8(%rip)\n"
    "  mov $1, %eax\n"
    "  mov $2, %edx\n"
    "  mov $30, %ebx\n"
    "  mov $40, %ecx\n"
    "  lock cmpxchg16b cell(%rip)\n"
    "  mov cell(%rip), %rax\n"
    "  add cell + 8(%rip), %rax\n"
    "  pop %rbx\n"
    "  ret\n"
    ".size exchange_16, . - exchange_16\n"
    ".globl shuffle; .type shuffle, @function\n"
    "shuffle:\n"
    "  movq $99, cell + 8(%rip)\n"
    "  pshufd $0x4e, cell(%rip), %xmm9\n"
    "  movq %xmm9, %rax\n"
    "  ret\n"
    ".size shuffle, . - shuffle\n"
    ".globl high_byte; .type high_byte, @function\n"
    "high_byte:\n"
    "  movb $0x12, cell(%rip)\n"
    "  xor %eax, %eax\n"
    "  mov cell(%rip), %ah\n"
    "  ret\n"
    ".size high_byte, . - high_byte\n"
    ".globl push_pop; .type push_pop, @function\n"
    "push_pop:\n"
    "  movq $55, cell(%rip)\n"
    "  push cell(%rip)\n"
    "  pop cell + 8(%rip)\n"
    "  mov cell + 8(%rip), %rax\n"
    "  ret\n"
    ".size push_pop, . - push_pop\n"
    ".globl branch; .type branch, @function\n"
    "branch:\n"
    "  lea 1f(%rip), %rax\n"
    "  mov %rax, destination(%rip)\n"
    "  xor %eax, %eax\n"
    "  call *destination(%rip)\n"
    "  jmp *destination(%rip)\n"
    "1: inc %eax\n"
    "  ret\n"
    ".size branch, . - branch\n"
    ".globl three_registers; .type three_registers, @function\n"
    "three_registers:\n"
    "  movq $-1, cell(%rip)\n"
    "  mov $9, %edx\n"
    "  mulx cell(%rip), %rcx, %rsi\n"
    "  andn cell(%rip), %rcx, %rdi\n"
    "  lea (%rsi, %rdi), %rax\n"
    "  ret\n"
    ".size three_registers, . - three_registers\n"
    ".popsection\n");

int main(void) {
  check("trailing immediates", immediates() == (0x512232450 | 1L << 40) * 3);
  check("mul and shld", multiply() == 4);
  check("cmpxchg16b", exchange_16() == 70);
  check("pshufd", shuffle() == 99);
  check("high byte register", high_byte() == 0x1200);
  check("push and pop", push_pop() == 55);
  check("call and jump", branch() == 2);
  check("VEX-encoded", !__builtin_cpu_supports("bmi2") || three_registers() == 16);
  return failures != 0;
}
