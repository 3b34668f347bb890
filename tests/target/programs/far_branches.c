// Far returns, calls and jumps within the 64-bit code segment work, and iretq also loads the flags and the stack.
// flags: -no-pie -fno-pie
#include "helpers.h"

int far_return(void), interrupt_return(void), far_call(void), far_jump(void);

__asm__(
    ".pushsection .text\n"
    "far_return: mov %cs, %eax; push %rax; push $1f; lretq; ud2\n"
    "1: mov $1, %eax; ret\n"
    "interrupt_return: mov %rsp, %rdx; sub $40, %rsp\n"
    "  mov %ss, %eax; push %rax; push %rdx; stc; pushfq; mov %cs, %eax; push %rax; push $1f; clc; iretq; ud2\n"
    "1: mov $1, %eax; adc $0, %eax; ret\n"
    // The 32-bit operand form is the one that Intel and AMD agree on.
    "far_call: movl $1f, far_pointer; mov %cs, far_pointer + 4; lcall *far_pointer; inc %eax; ret\n"
    "1: mov $2, %eax; lretl\n"
    "far_jump: movl $1f, far_pointer; mov %cs, far_pointer + 4; ljmp *far_pointer; ud2\n"
    "1: mov $4, %eax; ret\n"
    ".lcomm far_pointer, 8\n"
    ".popsection\n");

int main(void) {
  check("lretq", always_returns(far_return, 1));
  check("iretq", always_returns(interrupt_return, 2));
  check("lcall", always_returns(far_call, 3));
  check("ljmp", always_returns(far_jump, 4));
  return failures != 0;
}
