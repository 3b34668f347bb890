// Branches may land inside other instructions or past a prefix, data may follow a call or a branch that is always
// taken, and instructions may be fifteen bytes long but no longer.
#include "helpers.h"

int inside_immediate(void), past_prefix(void), data_in_code(void), longest(void), too_long(void);

__asm__(
    ".pushsection .text\n"
    "inside_immediate: xor %edx, %edx\n"
    "1: mov $0xc3c2048d, %eax\n"  // from its second byte: lea (%rdx, %rax, 8), %eax; ret
    "  mov $1, %eax; inc %edx; jmp 1b + 1\n"
    "past_prefix: mov $-1, %eax; mov $2, %ecx\n"
    "1: add $2, %rax; dec %ecx; jnz 1b + 1; ret\n"
    "data_in_code: call 1f; .byte 6, 0xff, 0xff, 0x0f, 0x04\n"
    "1: pop %rax; movzbl (%rax), %eax; stc; jc 2f; .byte 0x06, 0x62, 0xe9\n"
    "2: ret\n"
    "too_long: .byte 0x2e\n"
    "longest: .fill 10, 1, 0x2e; mov $15, %eax; ret\n"
    ".popsection\n");

static void run_too_long(void) { too_long(); }

int main(void) {
  check("inside an immediate", always_returns(inside_immediate, 9));
  check("past a prefix", always_returns(past_prefix, 3));
  check("data in code", always_returns(data_in_code, 6));
  check("fifteen bytes", always_returns(longest, 15));
  check("sixteen bytes", in_child(run_too_long) == 128 + SIGSEGV);
  return failures != 0;
}
