// enter, xlat, pushes and pops through rsp, 16-bit pushes, 32-bit addresses and the direction flag work as defined.
// flags: -no-pie -fno-pie -mno-red-zone
#include "helpers.h"

#define RESULT(code)                                                                                     \
  ({                                                                                                     \
    long result_;                                                                                        \
    __asm__ volatile("" code : "=a"(result_)::"rbx", "rcx", "rdx", "rsi", "rdi", "r11", "cc", "memory"); \
    result_;                                                                                             \
  })
#define CHECK(what, code, expected)                                    \
  do {                                                                 \
    int same = 1;                                                      \
    for (int i = 0; i < 9000; i++) same &= RESULT(code) == (expected); \
    check(what, same);                                                 \
  } while (0)

long table[2] = {0x0807060504030201, 0};

int main(void) {
  CHECK("enter", "push %%rbp; mov %%rsp, %%rbp; enter $24, $1; mov %%rbp, %%rax; sub %%rsp, %%rax; leave; pop %%rbp",
        32);
  CHECK("xlat", "mov $table, %%ebx; mov $3, %%eax; xlat", 4);
  CHECK("pop through rsp", "push $1; push $2; pop (%%rsp); pop %%rax", 2);
  CHECK("pop rsp", "mov %%rsp, %%rax; push %%rsp; pop %%rsp; sub %%rsp, %%rax", 0);
  CHECK("16-bit push", "xor %%eax, %%eax; pushw $5; call 1f; jmp 2f; 1: ret; 2: popw %%ax", 5);
  CHECK("call through rsp", "push $1f; call *(%%rsp); jmp 2f; 1: mov $6, %%eax; ret $8; 2:", 6);
  CHECK("dropped argument", "push $9; call 1f; mov -8(%%rsp), %%rax; jmp 2f; 1: ret $8; 2:", 9);
  CHECK("return address below a dropped argument",
        "push $9; call 1f; 2: mov -16(%%rsp), %%rax; sub $2b, %%rax; jmp 3f; 1: ret $8; 3:", 0);
  CHECK("call below rsp", "movq $1f, -8(%%rsp); call *-8(%%rsp); jmp 2f; 1: mov $7, %%eax; ret; 2:", 7);
  CHECK("eip-relative", "addr32 movzbl table(%%eip), %%eax", 1);
  CHECK("32-bit jump operand",
        "movq $1f, table+8; mov $-1, %%rcx; shl $32, %%rcx; or $table, %%rcx; jmp *8(%%ecx); 1: mov $8, %%eax", 8);
  CHECK("absolute address", "movabs table, %%al; movzbl %%al, %%eax", 1);
  CHECK("return address after return", "call 1f; 2: mov -8(%%rsp), %%rax; sub $2b, %%rax; jmp 3f; 1: ret; 3:", 0);
  CHECK("direction",
        "std; mov $39, %%eax; syscall; mov $1f, %%ecx; call *%%rcx; jmp 2f; 1: ret; 2: pushf; cld; pop %%rax; and "
        "$0x400, %%eax",
        0x400);
  CHECK("id flag",
        "pushf; xorl $0x200000, (%%rsp); mov (%%rsp), %%ebx; popf; mov $39, %%eax; syscall; pushf; pop %%rax; xor "
        "%%ebx, %%eax; and $0x200000, %%eax",
        0);
  CHECK("MMX", "mov $9, %%eax; movq %%rax, %%mm3; mov $39, %%eax; syscall; movq %%mm3, %%rax; emms", 9);
  CHECK("stack segment", "mov %%ss, %%eax; mov %%eax, %%ss; mov %%cs, %%eax", 0x33);
  return failures != 0;
}
