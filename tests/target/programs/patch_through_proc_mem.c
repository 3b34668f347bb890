// Writes to /proc/self/mem change read-only code that has already run.
#include "helpers.h"

int patched(void);
__asm__(".pushsection .text; patched: mov $1, %eax; ret; .popsection");

int main(void) {
  int memory = open("/proc/self/mem", O_RDWR), value = 2;
  off_t immediate = (off_t)patched + 1;
  check("before", always_returns(patched, 1));
  skip_unless(pwrite(memory, &value, 4, immediate) == 4, "forced writes");
  check("pwrite", always_returns(patched, 2));
  value = 3;
  lseek(memory, immediate, SEEK_SET);
  check("write to a duplicate", write(dup(memory), &value, 4) == 4 && always_returns(patched, 3));
  return failures != 0;
}
