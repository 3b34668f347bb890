// Writable code runs with the alignment check on, wherever it starts, as the JVM's test of the processor does.
#include "helpers.h"

int main(void) {
  static const char CODE[] =
      "\x9c\x81\x0c\x24\x00\x00\x04\x00\x9d"  // pushf; orl $0x40000, (%rsp); popf
      "\xb8\x07\x00\x00\x00\xeb\x00"          // mov $7, %eax; jmp 1f
      "\xe8\x02\x00\x00\x00\xeb\x01\xc3"      // 1: call 2f; jmp 3f; 2: ret
      "\x9c\x81\x24\x24\xff\xff\xfb\xff\x9d"  // 3: pushf; andl $~0x40000, (%rsp); popf
      "\xc3";
  char *page = map_pages(NULL, 1, RWX, 0);
  int same = 1;
  for (size_t shift = 0; shift < 8; shift++) same &= always_returns(memcpy(page + 65 * shift, CODE, sizeof CODE), 7);
  check("runs at every alignment", same);
  return failures != 0;
}
