// Calls and returns need not pair up: code reads its own address with call/pop,
// jumps with push/ret, edits return addresses and uses stack-relative targets.
#define _GNU_SOURCE
#include <stdio.h>

#include "check.h"

long own_address(void), push_then_ret(void), retpoline(long (*)(void)), inline_data(void), skip_a_frame(void),
    callee_pops(void), target_on_stack(void);
extern char after_call[];

__asm__(
    ".pushsection .text\n"
    ".globl own_address; .type own_address, @function\n"
    "own_address:\n"
    "  call after_call\n"
    "after_call: pop %rax\n"
    "  ret\n"
    ".size own_address, . - own_address\n"
    ".globl push_then_ret; .type push_then_ret, @function\n"
    "push_then_ret:\n"
    "  lea 1f(%rip), %rax\n"
    "  push %rax\n"
    "  ret\n"
    "  ud2\n"
    "1: mov $2, %eax\n"
    "  ret\n"
    ".size push_then_ret, . - push_then_ret\n"
    ".globl retpoline; .type retpoline, @function\n"
    "retpoline:\n"
    "  call 2f\n"
    "1: pause\n"
    "  jmp 1b\n"
    "2: mov %rdi, (%rsp)\n"
    "  ret\n"
    ".size retpoline, . - retpoline\n"
    ".globl inline_data; .type inline_data, @function\n"
    "inline_data:\n"
    "  call 1f\n"
    "  .long 0x06060606  # data, not a valid instruction\n"
    "  ret\n"
    "1: mov (%rsp), %rax\n"
    "  mov (%rax), %eax\n"
    "  addq $4, (%rsp)\n"
    "  ret\n"
    ".size inline_data, . - inline_data\n"
    ".globl skip_a_frame; .type skip_a_frame, @function\n"
    "skip_a_frame:\n"
    "  call 1f\n"
    "  ud2\n"
    "1: add $8, %rsp\n"
    "  mov $5, %eax\n"
    "  rep ret\n"
    ".size skip_a_frame, . - skip_a_frame\n"
    ".globl callee_pops; .type callee_pops, @function\n"
    "callee_pops:\n"
    "  push $2\n"
    "  push $4\n"
    "  call 1f\n"
    "  ret\n"
    "1: mov 8(%rsp), %rax\n"
    "  add 16(%rsp), %rax\n"
    "  ret $16\n"
    ".size callee_pops, . - callee_pops\n"
    ".globl target_on_stack; .type target_on_stack, @function\n"
    "target_on_stack:\n"
    "  lea 1f(%rip), %rax\n"
    "  push %rax\n"
    "  call *(%rsp)\n"
    "  pop %rdx\n"
    "  mov %rdx, -8(%rsp)\n"
    "  call *-8(%rsp)\n"
    "  ret\n"
    "1: mov $7, %eax\n"
    "  ret\n"
    ".size target_on_stack, . - target_on_stack\n"
    ".popsection\n");

#define REPEATEDLY(what, condition)                    \
  do {                                                 \
    int ok = 1;                                        \
    for (int i = 0; i < 20000; i++) ok &= (condition); \
    check(what, ok);                                   \
  } while (0)

int main(void) {
  REPEATEDLY("call and pop", own_address() == (long)after_call);
  REPEATEDLY("push and ret", push_then_ret() == 2);
  REPEATEDLY("retpoline", retpoline(push_then_ret) == 2);
  REPEATEDLY("data after a call", inline_data() == 0x06060606);
  REPEATEDLY("return past a frame", skip_a_frame() == 5);
  REPEATEDLY("ret with an operand", callee_pops() == 6);
  REPEATEDLY("call through the stack", target_on_stack() == 7);
  return failures != 0;
}
